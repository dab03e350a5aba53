package fetcher

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestWhatASiteEchoesOfASessionIsHidden(t *testing.T) {
	simulate(t, func(w *web) {
		w.wiki().pages["/debug"] = func(out http.ResponseWriter, in *http.Request) {
			cookie, _ := in.Cookie("sid")
			out.Header().Set("X-Debug", cookie.Value)
			fmt.Fprintf(out, "<html>bot %s %s", cookie.Value, wikiPassword)
		}
		got := w.fetch("wiki.a.test/debug")["http://wiki.a.test/debug"]
		assert.Equal(t, "*** <html>bot *** ***", got.Header.Get("X-Debug")+" "+string(got.Body))

		w.options.StreamUpTo = 1 << 20
		assert.NoError(t, w.fetcher().fetchAll(w.t.Context(), requests("http://wiki.a.test/debug"), w.options, func(r *Response) error {
			assert.Equal(t, "<html>bot *** ***", r.Mask(string(assert.Must(io.ReadAll(r.Stream)))))
			return nil
		}))
	})
}

func TestWhatASiteEchoesOfItsHeadersIsHidden(t *testing.T) {
	for _, c := range []struct{ name, value, more, want string }{
		{"Authorization", "Bearer abc.123-xyz", "", "Bearer ***"},
		{"Authorization", "Basic Ym90OnMzY3JldCE=", " bot:s3cret!", "Basic *** bot:***"},
		{"Authorization", `Token token="0123abcd", realm=x`, "", `Token token="***", realm=x`},
		{"X-Api-Key", "sesame", "", "***"},
		{"Cookie", "theme=dark; wiki=a1b2c3d4", "", "theme=dark; wiki=***"},
		{"X-Edition", "international-2", "", "international-2"},
	} {
		simulate(t, func(w *web) {
			w.config.Hosts = map[string]settings.Host{"a.test": {PlainHTTP: true, Headers: map[string]string{c.name: c.value}}}
			w.routes["a.test/debug"] = func(out http.ResponseWriter, in *http.Request) {
				out.Header().Set("X-Debug", in.Header.Get(c.name)+c.more)
				fmt.Fprint(out, in.Header.Get(c.name)+c.more)
			}
			got := w.fetch("a.test/debug")["http://a.test/debug"]
			assert.Equal(t, []string{c.want, c.want}, []string{got.Header.Get("X-Debug"), string(got.Body)})
		})
	}
}

func TestAPasswordIsHiddenInEachSpelling(t *testing.T) {
	for _, c := range []struct{ password, text, want string }{
		{`p@ss "w/ö<&`, `p@ss "w/ö<&, p@ss &quot;w/&ouml;&lt;&amp;, p&#64;ss &#034;w&#x2F;ö&#60;&#38;`, "***, ***, ***"},
		{`p@ss "w/ö<&`, `p@ss \"w\/\u00f6\u003C& p%40ss+%22w%2f%C3%B6%3C%26 p%2540ss%20%22w/%c3%b6%3c%26`, "*** *** ***"},
		{"$1😀!!", `$1\ud83d\ude00!!`, "***"},
		{"Crawler", "The Crawler's key is Crawler", "The Crawler's key is ***"},
		{"correcthorse", "a correcthorse", "a ***"},
		{"swordfish", `A swordfish. {"password": "swordfish"} <th>Password</th><td>swordfish`, `A swordfish. {"password": "***"} <th>Password</th><td>***`},
		{"1234", `In 1234, pw=1234&pin=12345 <input name=pwd value="1234">`, `In 1234, pw=***&pin=12345 <input name=pwd value="***">`},
	} {
		var s secrets
		s.addPassword(c.password)
		assert.Equal(t, c.want, s.maskText(c.text))
	}
}

func TestOnlyCookiesThatHoldATokenAreHidden(t *testing.T) {
	for _, c := range []struct{ cookie, text, want string }{
		{"app=ab%2Bcd%2F1234%3D; HttpOnly", `ab%2Bcd%2F1234%3D ab+cd/1234= ab+cd\/1234=`, "*** *** ***"},
		{"sid=a1b2c3d4", "a1b2c3d4", "***"},
		{"wiki=0123456789abcdef", "0123456789abcdef", "***"},
		{"logged_in=true; HttpOnly", "true", "true"},
		{"login_return=%2Fdocs%2Ffirst-steps; HttpOnly", "/docs/first-steps", "/docs/first-steps"},
		{"last=https://a.test/Page1; HttpOnly", "https://a.test/Page1", "https://a.test/Page1"},
		{"tenant_id=0123456789abcdef; HttpOnly", "/t/0123456789abcdef/", "/t/0123456789abcdef/"},
	} {
		var s secrets
		s.addCookie(assert.Must(http.ParseSetCookie(c.cookie)))
		assert.Equal(t, c.want, s.maskText(c.text))
	}
}
