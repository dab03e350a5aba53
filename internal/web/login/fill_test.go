package login

import (
	"io"
	"mime"
	"mime/multipart"
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/web/parse"
)

func read(t testing.TB, markup string) *Page {
	t.Helper()
	return ReadPage(t.Context(), parse.Source{URL: "https://a.test/in/login?next=x", ContentType: "text/html", Body: []byte(markup)}, nil)
}

func TestFormsAreFilledAsABrowserWould(t *testing.T) {
	const own, fields = "https://a.test/in/login?next=x ", `<input name=u><input type=password name=p>`
	for _, c := range []struct {
		name, markup string
		extra        map[string]string
		want         string
	}{
		{"hidden fields, and no action", `<form method=POST><input type=hidden name=csrf value="a+/=\">` + fields + `<input type=submit value=Go></form>`, nil,
			own + "csrf=a%2B%2F%3D%5C&u=bot&p=s%26cret"},
		{"a named button", `<form method=post action=go>` + fields + `<input type=submit name=wp-submit value="Log In"></form>`, nil,
			"https://a.test/in/go u=bot&p=s%26cret&wp-submit=Log+In"},
		{"the button that logs in", `<form method=post>` + fields + `<button name=do value=1>Forgot your password?</button><button name=do value=2>Sign in</button></form>`, nil,
			own + "u=bot&p=s%26cret&do=2"},
		{"the button that the plan names", `<form method=post>` + fields + `<button name=do value=1>Log in</button><button name=do value=2 formaction=/ldap>LDAP</button></form>`,
			map[string]string{"do": "2"}, "https://a.test/ldap u=bot&p=s%26cret&do=2"},
		{"an image button", `<form method=post>` + fields + `<input type=image name=go></form>`, nil, own + "u=bot&p=s%26cret&go.x=0&go.y=0"},
		{"search and sign-up come first", `<form action=/s><input name=u></form><form method=post action=/a>` + fields + `<input name=email></form>` +
			`<form method=post action=/b>` + fields + `<input type=password name=again></form><form method=post action=/c>` + fields + `</form>`, nil,
			"https://a.test/c u=bot&p=s%26cret"},
		{"a sign-up with the same fields", `<form method=post action=/a>` + fields + `<button>Register</button></form><form method=post action=/b>` + fields + `</form>`, nil,
			"https://a.test/b u=bot&p=s%26cret"},
		{"other controls", `<form method=post>` + fields + `<select name=s><option>a<option selected value=B>b</select><select name=f><option> x y </select>` +
			`<input type=checkbox name=off><input type=checkbox name=on checked><input type=radio name=r value=1><input type=radio name=r value=2 checked>` +
			`<textarea name=t>hi</textarea><input name=d value=1 disabled><fieldset disabled><input name=e></fieldset><input type=reset name=z><input name=trap></form>`, nil,
			own + "u=bot&p=s%26cret&s=B&f=x+y&on=on&r=2&t=hi&trap="},
		{"a checkbox after its hidden twin", `<form method=post>` + fields + `<input type=hidden name=keep value=0><input type=checkbox name=keep value=1></form>`,
			map[string]string{"keep": "true"}, own + "u=bot&p=s%26cret&keep=0&keep=1"},
		{"a field that a script would add", `<form method=post>` + fields + `</form>`, map[string]string{"js": "1"}, own + "u=bot&p=s%26cret&js=1"},
		{"controls outside the form", `<form id=f method=post></form><input form=f name=u><input form=f type=password name=p>`, nil, own + "u=bot&p=s%26cret"},
		{"a form inside a table", `<table><form method=post><input type=hidden name=h value=1><tr><td>` + fields + `</td></tr></form></table>`, nil, own + "h=1&u=bot&p=s%26cret"},
		{"a base", `<base href=/app/><form method=post action=session>` + fields + `</form>`, nil, "https://a.test/app/session u=bot&p=s%26cret"},
		{"GET", `<form action="/go?old=1">` + fields + `</form>`, nil, "https://a.test/go?u=bot&p=s%26cret "},
		{"the page's charset", `<meta charset=windows-1252><form method=post>` + fields + `</form>`, map[string]string{"u": "jörg"}, own + "u=j%F6rg&p=s%26cret"},
		{"the form's charset", `<meta charset=windows-1252><form method=post accept-charset=UTF-8>` + fields + `</form>`, map[string]string{"u": "jörg"}, own + "u=j%C3%B6rg&p=s%26cret"},
	} {
		values := map[string]string{"u": "bot", "p": "s&cret"}
		for name, value := range c.extra {
			values[name] = value
		}
		if got, err := read(t, c.markup).Fill(values); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got.URL+" "+got.Body != c.want {
			t.Errorf("%s:\n got %s %s\nwant %s", c.name, got.URL, got.Body, c.want)
		}
	}
}

func TestMultipartForm(t *testing.T) {
	got, err := read(t, `<form method=post enctype=multipart/form-data><input type=hidden name=t value=1><input type=password name=p></form>`).Fill(map[string]string{"p": "a b"})
	if err != nil {
		t.Fatal(err)
	}
	_, parameters, _ := mime.ParseMediaType(got.ContentType)
	var fields []string
	parts := multipart.NewReader(strings.NewReader(got.Body), parameters["boundary"])
	for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
		value, _ := io.ReadAll(part)
		fields = append(fields, part.FormName()+"="+string(value))
	}
	if !slices.Equal(fields, []string{"t=1", "p=a b"}) {
		t.Errorf("got %q", fields)
	}
}

func TestAWrongNameIsFoundBeforeTheFormIsSent(t *testing.T) {
	page := read(t, `<form method=post><input name=log><input type=password name=pwd></form>`)
	for want, values := range map[string]map[string]string{
		`it has no form with the fields of login.form: its login form has "log", "pwd"`: {"user": "a", "password": "b"},
		`its form has no field named "user": it has "log", "pwd"`:                       {"user": "a", "pwd": "b"},
		`login.form leaves out the password: the form has "log", "pwd"`:                 {"log": "a"},
	} {
		if _, err := page.Fill(values); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLogoutLinksAreRecognized(t *testing.T) {
	for _, link := range []string{
		`href=/logout>x`, `href=/users/sign_out>x`, `href=/accounts/logout/?next=/>x`, `href=/Account/LogOff>x`, `href=/logout.action;jsessionid=1>x`,
		`href="/wp-login.php?action=logout&_wpnonce=1">x`, `href="/index.php?title=Special:UserLogout&returnto=A">x`, `href=/wiki/Special:UserLogout>x`,
		`href=/?logout>x`, `href=/index.php?route=account/logout>x`, `href=/bye> Log out `, `href=/bye>Sign Out (bot)`, `href=/bye>Abmelden`,
		`href=/bye class="nav logout">x`, `href=/bye title="Log out"><svg></svg>`, `href=/bye><img alt=Logout>`,
	} {
		if page := read(t, "<a "+link+"</a>"); len(page.Logouts) != 1 {
			t.Errorf("<a %s is taken for a page", link)
		}
	}
	for _, link := range []string{
		`href=/catalog-output>Catalog output`, `href=/wiki/How_to_log_out>How to log out`, `href=/docs/logout-settings>Logout settings`,
		`href=/search?q=logout>x`, `href=/logout/history>x`, `href=/blogout>x`, `href=/design-office>x`, `href=#>Log out`, `href=/a class=logout-help>x`,
	} {
		if page := read(t, "<a "+link+"</a>"); len(page.Logouts) != 0 {
			t.Errorf("<a %s is taken for the logout", link)
		}
	}
}

func FuzzReadPage(f *testing.F) {
	f.Add(`<table><form action=a><input name=p type=password><select name=s><option>1</select><button formaction=b form=x>Log in</button><a href=/logout>`)
	f.Fuzz(func(t *testing.T, markup string) {
		if page := read(t, markup); page != nil {
			if got, err := page.Fill(map[string]string{"p": "x"}); err == nil && !strings.HasPrefix(got.URL, "http") {
				t.Errorf("the form goes to %q", got.URL)
			}
		}
	})
}
