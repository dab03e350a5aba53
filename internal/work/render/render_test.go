package render

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/plugins"
)

func loopbackSettings() settings.Shared {
	shared := settings.Defaults()
	shared.Agent.Name, shared.HTTP.Delay, shared.HTTP.AllowPrivate = "testbot", 0, []string{"127.0.0.1/32", "127.0.0.2/32"}
	shared.Render.When.Source, shared.Render.Timeout = settings.RenderAlways, 2*time.Minute
	return shared
}

// renderAll fetches and renders URLs, and gives the row of each that was answered with a page.
func renderAll(t *testing.T, host *Host, shared settings.Shared, stored Stored, urls ...string) map[string]*record.FullPage {
	hosts := fetcher.NewHosts()
	defer hosts.Close()
	assets := assert.Must(urlrules.NewAssets(t.Context(), plugins.NewHost(nil), shared.Assets, nil))
	renderer, client := assert.Must(host.Renderer(t.Context(), shared, assets)), assert.Must(fetcher.New(hosts, shared.Agent, shared.HTTP))
	feed := func(_ context.Context, add func(fetcher.Request)) error {
		for _, url := range urls {
			add(fetcher.Request{URL: url})
		}
		return nil
	}
	var mu sync.Mutex
	rows := map[string]*record.FullPage{}
	assert.NoError(t, client.Fetch(t.Context(), feed, fetcher.Options{QueuesIdle: true, Turns: true}, func(response *fetcher.Response) error {
		if response.Turn == nil {
			return nil
		}
		row := &record.FullPage{Page: record.Page{Key: urlkey.Of(response.URL), Attempt: record.Attempt{Outcome: response.Outcome}}}
		rendered, err := renderer.Render(t.Context(), &row.Page, response, stored)
		mu.Lock()
		defer mu.Unlock()
		row.DOMBytes, rows[response.URL] = string(rendered.DOM), row
		return err
	}))
	return rows
}

// serveAt answers /page with the query's html, /NNN with that status, and all else with a script that draws.
func serveAt(t *testing.T, address string) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		requests.Add(1)
		out.Header().Set("Access-Control-Allow-Origin", "*")
		var status int
		_, _ = fmt.Sscanf(in.URL.Path, "/%d", &status)
		switch {
		case status != 0:
			out.WriteHeader(status)
		case in.URL.Path == "/robots.txt":
			fmt.Fprint(out, "User-agent: *\nDisallow: /forbidden")
		case in.URL.Path == "/page":
			out.Header().Set("Content-Type", "text/html")
			fmt.Fprint(out, "<!DOCTYPE html>", in.URL.Query().Get("html"))
		default:
			out.Header().Set("Content-Type", "text/javascript")
			fmt.Fprintf(out, "app.append('Drawn for %s, café')", in.UserAgent())
		}
	}))
	server.Listener.Close()
	server.Listener = assert.Must(net.Listen("tcp", address+":0"))
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestWhichMissingScriptsAndDataFailARender(t *testing.T) {
	testenv.Program(t, "chromium-headless-shell")
	host := NewHost(nil)
	defer host.Close()
	site, _ := serveAt(t, "127.0.0.1")
	cdn, _ := serveAt(t, "127.0.0.2")
	unlisted, leaks := serveAt(t, "127.0.0.3")
	const shell, draws = "<div id=app></div>", "<script src=/app.js></script>"
	long := Stored{Exists: true, TextLength: 5000}
	for name, c := range map[string]struct {
		html   string
		from   string
		stored Stored
		want   string // in the DOM, or else in the reason
		fails  bool
	}{
		"a script from another site":   {html: shell + "<script src=CDN/app.js></script>", want: "Drawn for testbot (crawlplan), café"},
		"outside assets.from":          {html: shell + "<script src=CDN/app.js></script>", from: "host", fails: true, want: "outside assets.from: host"},
		"forbidden by robots.txt":      {html: shell + "<script src=/forbidden.js></script>", fails: true, want: "Disallow: /forbidden"},
		"at an address not allowed":    {html: shell + "<script src=UNLISTED/app.js></script>", fails: true, want: "not in http.allow_private"},
		"the shell served as a script": {html: shell + "<script src=/page></script>", fails: true, want: "the answer is a page"},
		"a script that throws":         {html: shell + "<script>start()</script>", fails: true, want: "start is not defined"},
		"only menus are drawn":         {html: shell + "<script>app.innerHTML = '<nav>Home</nav>'; import('/404')</script>", fails: true, want: "/404 was not loaded"},
		"the site's data is down":      {html: article + "<script>fetch('/503')</script>", fails: true, want: "HTTP 503"},
		"an error message":             {html: shell + "<script>fetch('CDN/500', {method: 'POST'}).then(() => app.append('Oops'))</script>", fails: true, want: "HTTP 500"},
		"trackers that fail": {
			html: shell + draws + "<script src=CDN/503></script><script src=/404></script><script src=UNLISTED/t.js></script><script>fetch('/401')</script>",
			want: "Drawn for",
		},
		"an ordinary page":              {html: article + "<script src=/forbidden.js></script>", want: "The moon"},
		"less than is stored":           {html: shell + draws + "<script src=CDN/404></script>", stored: long, fails: true, want: "/404 was not loaded"},
		"less, lacking what it lacked":  {html: shell + draws + "<script src=CDN/404></script>", stored: Stored{true, 5000, cdn + "/404 why\n"}, want: "Drawn for"},
		"a little less than is stored":  {html: article + "<div id=tale></div><script src=/404></script>", stored: Stored{Exists: true, TextLength: 650}, fails: true, want: "/404 was not loaded"},
		"no article among much text":    {html: article + "<article></article><script src=/404></script>", fails: true, want: "/404 was not loaded"},
		"nothing, where text is stored": {html: shell + "<script>0</script>", stored: long, fails: true, want: "its scripts drew nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			shared := loopbackSettings()
			shared.Assets.From = cmp.Or(c.from, "any")
			page := site + "/page?html=" + url.QueryEscape(strings.NewReplacer("CDN", cdn, "UNLISTED", unlisted).Replace("<meta charset=utf-8>"+c.html))
			row := renderAll(t, host, shared, c.stored, page)[page]
			assert.Contains(t, row.DOMBytes+row.Reason, c.want)
			assert.Equal(t, []bool{c.fails, !c.fails}, []bool{row.Code == "render_failed", row.IsRendered()})
		})
	}
	assert.Equal(t, int64(0), leaks.Load())
}

func TestAutoKeepsARenderedPageWhoseScriptNoLongerShowsWhy(t *testing.T) {
	site, _ := serveAt(t, "127.0.0.1")
	shared := loopbackSettings()
	shared.Render.When.Source, shared.Render.Browser = settings.RenderAuto, "no-such-browser"
	for script, storedLength := range map[string]int64{"/404": 1, "/page": 1, "/200": 5000} {
		page := site + "/page?html=" + url.QueryEscape(article+"<div id=tale></div><script src="+script+"></script>")
		row := renderAll(t, NewHost(nil), shared, Stored{Exists: true, TextLength: storedLength}, page)[page]
		assert.Equal(t, script+" no_browser", script+" "+row.Code)
	}
}

func TestAFullPageDoesNotDependOnItsBrokenScript(t *testing.T) {
	site, _ := serveAt(t, "127.0.0.1")
	shared := loopbackSettings()
	shared.Render.When.Source = settings.RenderAuto
	page := site + "/page?html=" + url.QueryEscape(article+"<script src=/500></script>")
	assert.Equal(t, record.RenderSpared, renderAll(t, NewHost(nil), shared, Stored{}, page)[page].Render)
	// One with an empty element is judged again next time, whatever its ETag.
	page = site + "/page?html=" + url.QueryEscape(article+"<div id=tale></div><script src=/404></script>")
	row := renderAll(t, NewHost(nil), shared, Stored{}, page)[page]
	assert.Equal(t, "success ", row.Outcome+" "+row.Render)
}

func TestWhenA304IsTrusted(t *testing.T) {
	page := func(render, contentType string, scripts bool) *record.Page {
		return &record.Page{
			Key: urlkey.Of("http://a.test/app/x"), ContentType: contentType, Rendering: record.Rendering{Render: render}, Parse: record.Parse{Parsed: true, Scripts: scripts},
		}
	}
	pages := []*record.Page{
		page(record.RenderDone, "text/html", true), page(record.RenderSpared, "text/html", true), page(record.RenderNoBrowser, "text/html", true),
		page("", "text/html", true), page("", "text/html", false), page("", "application/pdf", false),
	}
	for when, want := range map[string]string{"never": "-+++++", "auto": "-+--++", "always": "-----+", `path startsWith "/app/"`: "-----+", `host != "a.test"`: "-+++++"} {
		shared := loopbackSettings()
		shared.Render.When.Source, shared.Render.Browser = when, "no-such-browser"
		renderer, _ := NewHost(nil).Renderer(t.Context(), shared, urlrules.Assets{}) // the want of a browser does not matter here
		got := ""
		for _, stored := range pages {
			got += map[bool]string{true: "+", false: "-"}[renderer.TrustsNotModified(stored)]
		}
		assert.Equal(t, when+" "+want, when+" "+got)
	}
}
