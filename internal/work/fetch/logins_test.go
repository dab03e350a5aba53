package fetch

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/render"
	"github.com/crawlplan/crawlplan/plugins"
)

func TestTheLoginLedgerAdmitsOneAtATime(t *testing.T) {
	ctx, ledger := t.Context(), LoginLedger{Workspace: storage.Folder(t.TempDir()), Run: "1", Crawl: "main"}
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			defer assert.Must(ledger.Lock(ctx, "a.test:81"))()
			assert.NoError(t, ledger.SetFailures(ctx, "a.test:81", assert.Must(ledger.Failures(ctx, "a.test:81"))+1))
		})
	}
	workers.Wait()
	assert.Equal(t, []int{4, 0}, []int{assert.Must(ledger.Failures(ctx, "a.test:81")), assert.Must(ledger.Failures(ctx, "b.test"))})
	assert.NoError(t, ForgetFailedLogins(ctx, ledger.Workspace, "1"))
	assert.Equal(t, 0, assert.Must(ledger.Failures(ctx, "a.test:81")))
}

// tokenApp is a site of scripts that keeps a token in localStorage. A token is good for three pages.
type tokenApp struct {
	pages map[string]string

	mu     sync.Mutex
	logins int
	left   map[string]int
}

func (a *tokenApp) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch token := in.Header.Get("Authorization"); {
	case in.URL.Path == "/api/login" && in.PostFormValue("secret") == "c0rrect":
		a.logins++
		token = fmt.Sprint("hunter2-token-", a.logins)
		a.left = map[string]int{token: 3}
		fmt.Fprint(out, token)
	case in.URL.Path == "/api/page" && a.left[token] > 0:
		a.left[token]--
		fmt.Fprintf(out, "private %s, with %s", in.FormValue("name"), token)
	case strings.HasPrefix(in.URL.Path, "/api/"):
		out.WriteHeader(http.StatusUnauthorized)
	case in.URL.Path == "/robots.txt":
		http.NotFound(out, in)
	default:
		page, found := a.pages[in.URL.Path]
		if !found {
			page = a.pages["/"]
		}
		fmt.Fprint(out, `<!doctype html><title>App</title><script>
			const load = (name) => fetch('/api/page?name=' + name, {headers: {Authorization: localStorage.token ?? ''}})
			const logIn = async (secret, to = '/api/login') => { localStorage.token = await (await fetch(to, {method: 'POST', body: new URLSearchParams({secret})})).text() }
			</script>`+page)
	}
}

// bothStates has routes, no form element, and the login and the page in one tree, of which it hides one.
const bothStates = `<div id=in hidden><input id=user><input id=pass type=password><button onclick="logIn(pass.value).then(draw)">Sign in</button></div>
	<div id=app hidden><a href="#/logout">Leave</a><main></main></div>
	<script>async function draw() {
		const answer = await load(location.hash.slice(2))
		document.getElementById('in').hidden = answer.ok, app.hidden = !answer.ok
		document.querySelector('main').textContent = await answer.text()
	}; draw()</script>`

func TestLoginsThatScriptsDraw(t *testing.T) {
	if _, err := browser.Find(""); err != nil {
		testenv.Missing(t, "Chromium")
	}
	browsers, host := render.NewHost(nil), plugins.NewHost(nil)
	defer browsers.Close()
	defer host.Close()
	crawl := func(app *tokenApp, loginPath string, paths ...string) (map[string]*record.FullPage, error) {
		site, hosts := httptest.NewServer(app), fetcher.NewHosts()
		defer site.Close()
		defer hosts.Close()
		shared := settings.Defaults()
		shared.Render.When.Source, shared.Render.Timeout, shared.Render.Tabs = settings.RenderAuto, 2*time.Minute, 1
		shared.HTTP.Delay, shared.HTTP.Connections, shared.HTTP.AllowPrivate = 0, 2, []string{"127.0.0.0/8"}
		shared.HTTP.Hosts = map[string]settings.Host{"127.0.0.1": {PlainHTTP: true, Login: &settings.Login{
			URL: site.URL + loginPath, Form: map[string]string{"user": "bot", "pass": "c0rrect"},
		}}}
		renderer := assert.Must(browsers.Renderer(t.Context(), shared, assert.Must(urlrules.NewAssets(t.Context(), host, shared.Assets, nil))))
		client := assert.Must(fetcher.New(hosts, settings.Agent{Name: "testbot"}, shared.HTTP))
		client.UseBrowser(renderer)
		var mu sync.Mutex
		pages := map[string]*record.FullPage{}
		return pages, client.Fetch(t.Context(), func(_ context.Context, add func(fetcher.Request)) error {
			for _, path := range paths {
				add(fetcher.Request{URL: site.URL + path})
			}
			return nil
		}, fetcher.Options{Turns: true, QueuesIdle: true}, func(response *fetcher.Response) error {
			page, err := RenderUnstored(t.Context(), renderer, response.URL, response)
			mu.Lock()
			defer mu.Unlock()
			pages[strings.TrimPrefix(response.URL, site.URL)] = page
			return err
		})
	}
	wantPrivate := func(pages map[string]*record.FullPage, prefix string) {
		t.Helper()
		for _, name := range []string{"a", "b", "c"} {
			assert.Contains(t, pages[prefix+name].DOMBytes, "private "+name+", with ***")
		}
	}

	app := &tokenApp{pages: map[string]string{"/": bothStates}}
	pages, err := crawl(app, "/", "/#/a", "/#/logout", "/#/b", "/#/c")
	assert.NoError(t, err)
	wantPrivate(pages, "/#/")
	assert.Equal(t, []any{"logout", 2}, []any{pages["/#/logout"].Code, app.logins})

	loginPage := func(to string) string {
		return `<form method=post><input name=user><input name=pass type=password><button>Go</button></form><script>
			document.forms[0].addEventListener('submit', (e) => { e.preventDefault(); logIn(e.target.pass.value, '` + to + `').then(() => location = '/') })</script>`
	}
	app = &tokenApp{pages: map[string]string{"/login": loginPage("/api/login"), "/": `<main></main><script>load(location.pathname.slice(1)).then(async (answer) =>
		answer.ok ? document.querySelector('main').textContent = await answer.text() : location = '/login')</script>`}}
	pages, err = crawl(app, "/login", "/a", "/b", "/c")
	assert.NoError(t, err)
	wantPrivate(pages, "/")

	other := &tokenApp{}
	elsewhere := httptest.NewServer(other)
	defer elsewhere.Close()
	app.pages["/login"] = loginPage(elsewhere.URL + "/api/login")
	_, err = crawl(app, "/login", "/a")
	assert.Contains(t, fmt.Sprint(err), "credentials go to no other")
	assert.Equal(t, 0, other.logins)
}
