package render

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// chosenByAuto fetches all pages of a folder with no browser, and gives those that wanted one.
func chosenByAuto(t *testing.T, files fs.FS, config func(*settings.Render)) (chosen []string, pages int) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, err := fs.ReadFile(files, in.URL.Path[1:])
		if err != nil {
			http.NotFound(out, in)
			return
		}
		if strings.HasSuffix(in.URL.Path, ".html") {
			out.Header().Set("Content-Type", "text/html; charset=utf-8")
		}
		_, _ = out.Write(body)
	}))
	defer server.Close()
	var urls []string
	assert.NoError(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".html") {
			urls = append(urls, server.URL+"/"+name)
		}
		return err
	}))
	shared := loopbackSettings()
	shared.Render.When.Source, shared.Render.Browser = settings.RenderAuto, "no-such-browser"
	if config != nil {
		config(&shared.Render)
	}
	for url, row := range renderAll(t, NewHost(nil), shared, Stored{}, urls...) {
		if row.Render == record.RenderNoBrowser {
			chosen = append(chosen, strings.TrimPrefix(url, server.URL+"/"))
		}
	}
	slices.Sort(chosen)
	return chosen, len(urls)
}

var (
	article = "<h1>Tides</h1><p>" + strings.Repeat("The moon pulls the sea up the shore twice a day. ", 12) + "</p>"
	menus   = "<header><nav>" + strings.Repeat("<a href=/x>A section of the site</a>", 20) + "</nav></header><footer>All rights reserved.</footer>"
)

const analytics = `<script>(function(d){var s=d.createElement('script');s.src='//stats.example/a.js';d.head.appendChild(s)})(document)</script>`

func TestAutoTellsPagesThatScriptsFillFromThoseThatOnlyHaveScripts(t *testing.T) {
	wanted := map[string]string{
		"bare shell":         `<script src=//cdn.example/app.js></script>`,
		"root among menus":   menus + `<div id=root></div><script type=module src=//cdn.example/app.js></script>`,
		"splash":             `<div id=app><img src=logo.png></div><noscript>You need scripts.</noscript><script src=app.js></script>`,
		"custom root":        `<app-root>Loading...</app-root><script src=//cdn.example/main.js></script>`,
		"placeholder":        article + `<div>Loading…</div><script src=//cdn.example/app.js></script>`,
		"empty main":         menus + article + `<main></main><script src=//cdn.example/app.js></script>`,
		"named for content":  article + `<div id=posts></div><script src=//cdn.example/app.js></script>`,
		"inline fill":        article + `<ul id=reviews></ul><script>document.getElementById('reviews').innerHTML = '<li>Good'</script>`,
		"inline fetch":       article + `<script>fetch('/a').then(r => r.text()).then(t => document.body.append(t))</script>`,
		"own script by id":   menus + article + `<section id=prices></section><script src=prices.js></script>`,
		"own script, class":  article + `<div class="grid offers"></div><script src=prices.js></script>`,
		"empty table":        article + `<table id=prices><thead><tr><th>Price</thead><tbody></tbody></table><script src=prices.js></script>`,
		"library fills":      article + `<div id=api></div><script src=//cdn.example/ui.js></script><script>UI({dom_id: '#api'})</script>`,
		"template":           article + `<ul><li v-for="a in b">{{ a }}</ul><script src=//cdn.example/vue.js></script>`,
		"document.write":     article + `<script>for (const q of quotes) document.write('<p>' + q)</script>`,
		"redirect":           `<p>This page has moved.</p><script>location.replace('/new')</script>`,
		"shadow component":   article + `<price-list></price-list><script src=prices.js></script>`,
		"module":             article + `<div data-story></div><script type=module src=main.js></script>`,
		"module's module":    article + `<div id=tale>One moment</div><script type=module>import './main.js'</script>`,
		"empty article":      article + `<article></article><script src=bundle.js></script>`,
		"by class name":      article + `<div class=tale></div><script src=bundle.js></script>`,
		"other words":        article + `<div id=tale><img src=wheel.gif>Hold on</div><script src=bundle.js></script>`,
		"words in a root":    article + `<div id=root>Just a second</div><script src=//cdn.example/app.js></script>`,
		"busy":               article + `<div aria-busy=true>Tides</div><script src=//cdn.example/app.js></script>`,
		"replaced text":      `<div id=news>` + article + `</div><script src=bundle.js></script>`,
		"replaced number":    article + `<b class="big cost">0</b><script src=bundle.js></script>`,
		"heading and script": `<h1>Shop</h1><script src=app.js></script>`,
	}
	spared := map[string]string{
		"no script":        `<div id=root></div>`,
		"only data":        `<div id=root></div><script type=application/ld+json>{}</script>`,
		"analytics":        menus + article + analytics + `<script src=//cdn.example/a.js></script><script src=prices.js></script>`,
		"short, analytics": `<h1>Contact</h1><p>Write to us.</p>` + analytics + `<script src=stats.js></script>`,
		"image":            `<img src=photo.jpg>` + analytics,
		"hydrated":         `<div id=root>` + article + `</div><script type=module src=app.js></script>`,
		"widgets":          article + `<div id=search-results></div><div id=cookie-banner></div><div class=clearfix></div><script src=prices.js></script>`,
		"unnamed element":  article + `<div id=top></div><script src=prices.js></script>`,
		"year":             article + `<footer><span id=y></span><script>document.write(new Date().getFullYear())</script></footer>`,
		"form":             article + `<form id=f></form><script>f.onsubmit = e => fetch('/s').then(() => f.textContent = 'Thanks')</script>`,
		"on a click":       article + `<div id=answer></div><script src=bundle.js></script>`,
		"only read":        `<div id=essay>` + article + `</div><script src=bundle.js></script>`,
		"rewritten menu":   `<nav><b class=cost>0</b></nav>` + article + `<script src=bundle.js></script>`,
		"tag manager":      article + `<script>fetch('/hit'); document.head.append(tag)</script>`,
		"about loading":    article + `<h2>Loading data</h2><p>Use COPY.</p><script src=stats.js></script>`,
		"loading, a title": `<section><h1>Loading data</h1>` + article + `</section><script src=stats.js></script>`,
	}
	files := fstest.MapFS{
		"app.js":  {Data: []byte(`fetch('/data').then(r => r.text()).then(t => document.body.innerHTML = t)`)},
		"main.js": {Data: []byte(`import {draw} from "./draw.js"; draw(document.querySelector("[data-story]") ?? document.querySelector("#tale"))`)},
		"draw.js": {Data: []byte(`export const draw = async (e) => e.innerHTML = await (await fetch('/data')).text()`)},
		"bundle.js": {Data: []byte(`show(document.querySelector("article"), document.getElementsByClassName("tale"), $("#tale"));
			const n=document.getElementById("news");fetch("/data").then(t=>{n.innerHTML=t;document.querySelector("b.cost").textContent=t});
			count(document.getElementById("essay").textContent);b.addEventListener("click",()=>{$("#answer").html(42)})`)},
		"stats.js": {Data: []byte(`navigator.sendBeacon('/hit')`)},
		"prices.js": {Data: []byte(`$("#prices tbody").html(1); $('.offers').html(2); $('#search-results').html(3); $('#cookie-banner').html(4);
			customElements.define('price-list', Prices)`)},
	}
	var want []string
	for name, page := range wanted {
		want = append(want, name+".html")
		files[name+".html"] = &fstest.MapFile{Data: []byte("<!DOCTYPE html><title>Page</title><body>" + page)}
	}
	for name, page := range spared {
		files[name+".html"] = &fstest.MapFile{Data: []byte("<!DOCTYPE html><title>Page</title><body>" + page)}
	}
	chosen, _ := chosenByAuto(t, files, nil)
	assert.Equal(t, slices.Sorted(slices.Values(want)), chosen)
}

func TestAutoChoosesWhatThePlanScrollsOrPresses(t *testing.T) {
	files := fstest.MapFS{
		"button.html": {Data: []byte(article + `<button class=more>More</button><script src=none.js></script>`)},
		"feed.html":   {Data: []byte(article + `<script src=feed.js></script>`)},
		"other.html":  {Data: []byte(article + `<script src=none.js></script>`)},
		"feed.js":     {Data: []byte(`new IntersectionObserver(async () => list.append(await fetch('/more')))`)},
	}
	chosen, _ := chosenByAuto(t, files, nil)
	assert.Equal(t, []string(nil), chosen)
	chosen, _ = chosenByAuto(t, files, func(config *settings.Render) { config.Scroll, config.Click = 5, []string{".more"} })
	assert.Equal(t, []string{"button.html", "feed.html"}, chosen)
}

func TestAutoSparesTheManuals(t *testing.T) {
	for name, manual := range map[string]struct {
		folder func(testing.TB) string
		chosen []string
	}{
		"PostgreSQL": {folder: testenv.PostgresManual},
		"Python":     {testenv.PythonManual, []string{"search.html"}},
		// A script draws the sponsors. The other two are mistakes: they are little more than a diagram.
		"SQLite": {testenv.SQLiteManual, []string{"index.html", "syntax/comment-syntax.html", "syntax/numeric-literal.html"}},
		"JDK":    {testenv.JDKDocs, []string{"overview-summary.html"}}, // a redirect by script
	} {
		t.Run(name, func(t *testing.T) {
			if name == "JDK" {
				testenv.FullOnly(t)
			}
			chosen, pages := chosenByAuto(t, os.DirFS(manual.folder(t)), nil)
			t.Logf("%d of %d pages", len(chosen), pages)
			assert.Equal(t, manual.chosen, chosen)
		})
	}
}

func FuzzOutline(f *testing.F) {
	for _, seed := range []string{menus + article + analytics, "<script>", "</div><svg/><nav><template><div id=app>Loading", strings.Repeat("<nav>", 600)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, markup []byte) {
		page := outlineOf(parse.Source{Body: markup})
		page.isFilledByItself(readScript(markup))
		if page.mainLength > page.length || len(page.hooks) > maxHooks {
			t.Errorf("%q gives %+v", markup, page)
		}
	})
}
