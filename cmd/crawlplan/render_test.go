//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// drawnSite is a shell, whose script draws each hash route from a file of its own, and one ordinary page.
type drawnSite struct {
	*testProject
	site *website
}

const drawingScript = `fetch('/data' + (location.hash.slice(1) || '/home')).then(async (answer) => {
	document.title = location.hash || 'Home';
	app.innerHTML = answer.ok ? await answer.text() : answer.status == 404 ? 'Not found' : 'Something went wrong';
})`

func newDrawnSite(t *testing.T) *drawnSite {
	testenv.Program(t, "chromium-headless-shell")
	d := &drawnSite{newProject(t, nil), newWebsite(t, routes{
		"/":           htmlPage(`<link rel=stylesheet href=/app.css><noscript>Turn on scripts.</noscript><div id=app></div><script src=/app.js></script>`),
		"/app.js":     staticFile(drawingScript),
		"/app.css":    staticFile("p{}"),
		"/data/home":  staticFile(`<h1>Welcome</h1><img src=/logo.png>` + linksTo("#/", "#/tides", "#/tides#high", "#/dead", "/plain", "/plain#/x", "/old")),
		"/data/tides": staticFile(`<h1>Tides</h1><p>` + strings.Repeat("The moon pulls the sea. ", 20)),
		"/plain":      htmlPage(`<h1>Plain</h1><p>It needs no script.</p>`),
		"/old":        htmlPage(`<script>location.replace('/#/tides')</script>`),
	})}
	d.plan("when: auto", "")
	return d
}

func (d *drawnSite) plan(render, rest string) {
	d.write("crawl.yaml", fmt.Sprintf(`agent: {name: testbot}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
render: {timeout: 2m, %s}
%s
steps:
  - {uses: inject, with: {urls: ["%s/"]}}
  - {uses: crawl, with: {retries: 0}}
  - {uses: mergesegs}
  - {uses: dedup}
  - {uses: export, with: {format: jsonl, to: out}}
`, render, rest, d.site.URL))
}

// night runs the plan, and gives what it printed with the site's address left out.
func (d *drawnSite) night() string {
	d.t.Helper()
	printed := d.run("run")
	return strings.ReplaceAll(printed.stdout+printed.stderr, d.site.URL, "")
}

// pages gives the first line of each stored page's content, and the status of each other URL.
func (d *drawnSite) pages() map[string]string {
	d.t.Helper()
	pages := map[string]string{}
	for _, entry := range jsonLines[record.View](d.testProject, "readdb") {
		pages[strings.TrimPrefix(entry.URL, d.site.URL)] = "(" + entry.Status + ")"
	}
	for _, name := range d.files("out") {
		for line := range strings.Lines(d.read(name)) {
			if row := decoded[struct{ URL, Content string }](d.t, line); strings.HasSuffix(name, ".jsonl") {
				pages[strings.TrimPrefix(row.URL, d.site.URL)], _, _ = strings.Cut(row.Content, "\n")
			}
		}
	}
	return pages
}

func drawnPages() map[string]string {
	return map[string]string{"/": "Welcome", "/#/tides": "Tides", "/#/dead": "(gone)", "/plain": "Plain", "/plain#/x": "(redir_perm)", "/old": "(redir_temp)"}
}

func TestAScriptDrawnSiteOverSeveralNights(t *testing.T) {
	t.Parallel()
	d := newDrawnSite(t)
	assert.Contains(t, d.run("plan").stdout, "renders the pages that need it")
	assert.Contains(t, d.night(), "pages rendered in a browser")
	assert.Equal(t, drawnPages(), d.pages())
	visits := d.site.takeVisits()
	assert.Equal(t, []int{1, 1, 0}, []int{len(visits["/app.js"]), len(visits["/app.css"]), len(visits["/logo.png"])})
	assert.Contains(t, d.run("why", d.site.URL+"/#/tides").stdout, "it was rendered in a browser")
	assert.Contains(t, d.run("page", "--stored", d.site.URL+"/#/tides").stdout, "The moon pulls")

	// The shell would answer 304.
	d.site.change(routes{"/data/tides": staticFile(`<h1>Ebb</h1><p>` + strings.Repeat("The moon pulls the sea. ", 20))})
	d.night()
	want := drawnPages()
	want["/#/tides"] = "Ebb"
	assert.Equal(t, want, d.pages())

	d.site.change(routes{"/data/tides": reply(http.StatusServiceUnavailable, ""), "/data/home": reply(http.StatusForbidden, "")})
	assert.Contains(t, d.night(), "the data at /data/tides was not loaded: HTTP 503", "the data at /data/home was not loaded: HTTP 403")
	assert.Equal(t, want, d.pages())

	d.plan("when: auto", "assets: {filters: [{uses: regex, with: {rules: ['-\\.js$', '+.']}}]}")
	assert.Contains(t, d.night(), "the script /app.js was not loaded: rejected by")
	assert.Equal(t, want, d.pages())

	d.plan("when: auto, browser: no-such-browser", "")
	assert.Contains(t, d.night(), "the page needs a browser, but no browser")
	assert.Equal(t, want["/#/tides"], d.pages()["/#/tides"])
	d.run("check")
}

func TestWithNoBrowserAutoStoresThePlainPageUntilThereIsOne(t *testing.T) {
	t.Parallel()
	d := newDrawnSite(t)
	d.plan("when: always, browser: no-such-browser", "")
	assert.Contains(t, d.run("plan").stdout, "would fail here: render.when needs a browser")
	assert.Contains(t, d.exit(exitFailed, "run").stdout, "render.browser names no-such-browser")
	assert.Equal(t, 0, len(d.site.takeVisits()))

	d.plan("when: auto, browser: no-such-browser", "")
	d.write("crawl.yaml", strings.Replace(d.read("crawl.yaml"), "interval: 0s", "interval: 30d", 1))
	assert.Contains(t, d.night(), "they need a browser, but no browser")
	assert.Contains(t, d.run("why", d.site.URL).stdout, "it needs a browser")
	d.write("crawl.yaml", strings.Replace(d.read("crawl.yaml"), ", browser: no-such-browser", "", 1))
	d.night()
	assert.Equal(t, drawnPages(), d.pages())
}

func TestPageRendersWithNoPlan(t *testing.T) {
	t.Parallel()
	d := newDrawnSite(t)
	assert.NoError(t, os.Remove(d.path("crawl.yaml")))
	assert.Contains(t, d.run("page", d.site.URL+"/old").stdout, "redirects to "+d.site.URL+"/#/tides", "rendered in a browser", "The moon pulls")
}

// processesIn lists those that work in a folder, as each of a run's browsers does below its TMPDIR.
func processesIn(folder string) (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return slices.DeleteFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return !strings.HasPrefix(target, folder)
	})
}

func TestTheBrowserEndsWithAKilledRunWhichThenResumes(t *testing.T) {
	t.Parallel()
	d, temporary := newDrawnSite(t), t.TempDir()
	d.env = []string{"TMPDIR=" + temporary}
	spinning := make(chan struct{}, 1)
	d.site.change(routes{
		"/data/tides": staticFile(`<img src="data:," onerror="const r = new XMLHttpRequest; r.open('GET', '/spin', false); r.send(); for (;;);">`),
		"/spin":       func(http.ResponseWriter, *http.Request) { spinning <- struct{}{} },
	})
	run := d.startLive("run")
	select {
	case <-spinning:
	case <-time.After(time.Minute):
		t.Fatal("the page was not rendered")
	}
	assert.Equal(t, true, len(processesIn(temporary)) > 1)
	run.signal(syscall.SIGKILL)
	for deadline := time.Now().Add(time.Minute); len(processesIn(temporary)) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("these outlive the run: %v", processesIn(temporary))
		}
	}
	d.site.change(routes{"/data/tides": staticFile(`<h1>Tides</h1>`)})
	d.night()
	assert.Equal(t, drawnPages(), d.pages())
}

func testRenderingOnWorkers(c temporalCluster) {
	t, d := c.t, newDrawnSite(c.t)
	d.plan("when: always, browser: ./not-for-workers", "")
	d.env = c.machine(nil).env
	worker := c.worker(c.machine(nil))
	assert.Contains(t, d.run(c.run()...).stdout, "pages rendered in a browser")
	worker.kill()

	bare := c.machine(nil)
	bare.env = append(bare.env, "PATH="+t.TempDir())
	assert.Contains(t, c.worker(bare).seen.String(), "this worker renders no pages, since no browser was found")
	assert.Contains(t, d.exit(exitFailed, c.run()...).stdout, "render.when needs a browser, but no browser was found")
}

func TestUpkeepKeepsTheDOM(t *testing.T) {
	t.Parallel()
	d := newDrawnSite(t)
	d.write("crawl.yaml", strings.Replace(d.read("crawl.yaml"), "interval: 0s", "interval: 30d", 1))
	d.night()
	tides := d.site.URL + "/#/tides"
	damage := func(suffix string) {
		for _, name := range d.files(mainCrawl + "/packs") {
			if strings.HasSuffix(name, suffix) {
				d.write(name, "damaged")
			}
		}
	}
	console := startConsole(d.testProject)
	console.wants(200, "GET /url?url="+url.QueryEscape(tides), "Download the rendered DOM", "rendered in a browser")
	console.wants(200, "GET /api/dom?url="+url.QueryEscape(tides), "<h1>Tides</h1>")
	console.wants(200, "GET /api/body?url="+url.QueryEscape(tides), "<div id=app></div>")

	d.step("{uses: parse, with: {again: true}}, {uses: mergesegs, crawl: copy, with: {from: [main]}}")
	copied := jsonLines[record.PageView](d.testProject, "readseg", "--crawl", "copy", "--body", "--url", tides)[0]
	assert.Contains(t, copied.Text+copied.DOM, "Tides\nThe moon", "<h1>Tides</h1>")

	damage(".texts.zst")
	assert.Contains(t, d.run("repair").stdout, "no page is lost")
	assert.Contains(t, jsonLines[record.PageView](d.testProject, "readseg", "--url", tides)[0].Text, "The moon")
	damage(".bodies.zst")
	assert.Contains(t, d.run("repair").stdout, tides)
	d.night()
	assert.Equal(t, drawnPages(), d.pages())
	d.run("gc")
	d.run("check")

	d.run("purge", "--domain", "127.0.0.1")
	assert.NoError(t, os.RemoveAll(d.path("out")), os.RemoveAll(d.path(".crawlplan/crawls/copy")))
	assert.Equal(t, []string{}, d.filesHolding("The moon pulls"))
}

func TestARenderThatTheTimeLimitCutsOffStaysDue(t *testing.T) {
	t.Parallel()
	d := newDrawnSite(t)
	d.site.change(routes{"/app.js": neverAnswer})
	d.write("crawl.yaml", strings.Replace(d.read("crawl.yaml"), "retries: 0", "time_limit: 3s", 1))
	assert.Contains(t, d.night(), "cut short by time_limit: 3s, and leaves 1 URL due")
	assert.Equal(t, map[string]string{"/": "(unfetched)"}, d.pages())
}
