//go:build unix

package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/crawlplan/crawlplan/internal/app/console"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/dev/testsearch"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

const (
	hostileMarkup = `"><img class=crawled src=x onerror="alive=1"><script>alive=1</script>`
	hebrewTitle   = "\u200fשלום עולם (2)"
	localPlan     = "version: 1\nagent: {name: testbot}\nhttp: {delay: 0s, allow_private: [127.0.0.0/8], connections: 4, timeout: 5m}\n"
)

// consoleVisit is one user's visit to one console. Each of its parts goes on from where the last has left off.
type consoleVisit struct {
	browserTab
	project *testProject
	console *liveConsole
	site    *website
	proceed chan struct{} // closed once /slow may answer
	plan    string
}

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	v := &consoleVisit{browserTab: openBrowser(t), project: newProject(t, nil), proceed: make(chan struct{})}
	v.console = startConsole(v.project)
	v.serveSite()
	for _, part := range []func(){
		v.writePlanLate, v.startByDoubleClick, v.pauseOnSelection, v.cancelBesideAnotherRun, v.resume, v.search, v.recrawl,
		v.listURLs, v.readPages, v.compareVersions, v.failOnHosts, v.emptyScreens, v.editPlan, v.loseEtcd,
	} {
		part()
	}
}

func kettleCosting(price int) http.HandlerFunc {
	return htmlPage(fmt.Sprintf(`<title>The kettle</title><nav><a href="/">Home</a></nav><main><h1>The kettle</h1>
<p>It boils a litre of water in two minutes, and it costs <span class=price>%d</span> euros.<p>%s</main>`, price, strings.Repeat("It whistles. ", 60)))
}

// serveSite serves 14 pages, of which one hangs, and a link that is gone.
func (v *consoleVisit) serveSite() {
	escaped := strings.NewReplacer("<", "&lt;", `"`, "&quot;").Replace(hostileMarkup)
	home := `<meta charset=utf-8><title>Home</title><a href="/Чайник">` + hebrewTitle + "</a>" + linksTo("/kettle")
	for _, path := range []string{"/slow", "/gone?" + escaped, "/long/" + strings.Repeat("unbroken", 40), "/1", "/2", "/3", "/4", "/5", "/6", "/7", "/8", "/9"} {
		home += `<a href="` + path + `">` + escaped + "</a>"
	}
	v.site = newWebsite(v.t, routes{"/": htmlPage(home), "/kettle": kettleCosting(20), "*": func(out http.ResponseWriter, in *http.Request) {
		page := "<title>Puffin " + escaped + "</title><p>A puffin " + escaped + `<a href="/">` + escaped + "</a>"
		switch in.URL.Path {
		case "/gone":
			http.NotFound(out, in)
			return
		case "/Чайник":
			page = "<meta charset=utf-8><title>" + hebrewTitle + "</title><p>זהו קומקום חשמלי."
		case "/slow":
			select {
			case <-v.proceed:
			case <-in.Context().Done():
			}
		}
		htmlPage(page)(out, in)
	}})
}

func (v *consoleVisit) visit(path string) {
	v.t.Helper()
	v.open(v.console.url + path)
}

func (v *consoleVisit) history() []runs.Brief {
	return answerOf[runs.History](v.console, "GET /api/runs").Runs
}

// hasCounts checks a run's pages, unchanged pages and errors on every screen. It must be the newest.
func (v *consoleVisit) hasCounts(id string, pages, notModified, errors int) {
	v.t.Helper()
	for _, path := range []string{"/", "/fetching", "/runs/" + id} {
		v.visit(path)
		v.await(fmt.Sprintf(`["pages", "notmodified", "errors"].map((id) => document.getElementById(id).innerText).join() == "%d,%d,%d"`, pages, notModified, errors))
	}
	assert.Equal(v.t, fmt.Sprint(pages, errors), v.project.lastRun())
}

func (v *consoleVisit) writePlanLate() {
	v.visit("/")
	v.shows(".empty", "No runs yet", "crawlplan init")
	v.plan = localPlan + fmt.Sprintf(`recrawl: {interval: 0s}
pages:
  rules: [{where: 'title == "The kettle"', content: main, fields: {name: h1, price: {css: .price, type: number}, a_long_name_for_the_colour: .colour}}]
steps: [{uses: inject, with: {urls: [%q]}}, {uses: crawl}, {uses: dat}, {uses: index}]
`, v.site.URL)
	v.project.write("crawl.yaml", v.plan)
	v.shows(".empty button", "Run crawl.yaml")
	v.visit("/search?q=puffin")
	v.shows(".empty", "has not been built yet")
}

func (v *consoleVisit) startByDoubleClick() {
	v.visit("/")
	v.value(`[1, 2].map((detail) => document.querySelector(".empty button").dispatchEvent(new MouseEvent("click", {detail, bubbles: true, cancelable: true})))`)
	v.await(`document.querySelector(".step.running[data-step=crawl]") && document.querySelector(".step.pending[data-step=index]")`)
	v.do(chromedp.DoubleClick(chromedp.CSS(".danger"))) // sends only the second half
	// Without JavaScript, both clicks are sent.
	assert.Contains(v.t, v.console.with("Origin", v.console.url).wants(200, "POST /runs"), "Cancel the run")
	v.await("window.sameDocument = true")
	v.shows("#pages", "13")
	v.await("window.sameDocument")
	v.looksRight("running")
	assert.Equal(v.t, 1, len(v.history()))
}

func (v *consoleVisit) pauseOnSelection() {
	v.value(`getSelection().selectAllChildren(document.querySelector("h1"))`)
	v.await(`!document.querySelector("#paused").hidden`)
	v.value(`getSelection().removeAllRanges()`)
	v.await(`document.querySelector("#paused").hidden`)
}

func (v *consoleVisit) cancelBesideAnotherRun() {
	own := v.history()[0]
	v.project.write("other.yaml", "version: 1\nsteps: [{uses: inject, crawl: other, with: {urls: ['http://127.0.0.1/']}}]")
	v.project.run("run", "other.yaml")

	assert.NoError(v.t, syscall.Kill(own.PID, syscall.SIGSTOP)) // so that it is seen to be stopping
	defer func() { _ = syscall.Kill(own.PID, syscall.SIGCONT) }()
	v.visit("/")
	v.shows("#history", "other.yaml")
	v.await(`!document.querySelector("#start")`)
	v.click(".danger")
	v.shows("#state", "cancelling")
	v.shows("main [role=status]", "has been asked to stop")
	v.visit("/")
	v.shows(".actions", "Cancelling")
	v.value(`window.cancelButton = document.querySelector(".actions button")`)
	assert.NoError(v.t, syscall.Kill(own.PID, syscall.SIGCONT))
	v.await(`document.querySelector("#start") && !cancelButton.isConnected`)
}

func (v *consoleVisit) resume() {
	v.click("#start button")
	v.shows("#starts", "running")
	assert.Equal(v.t, "13", v.value(`document.querySelector("#pages").innerText`))
	close(v.proceed)
	v.shows("#state", "succeeded")
	v.shows(".step.succeeded[data-step=crawl]", "14 pages")
	v.await(`document.querySelectorAll(".chart polyline").length == 2 && !document.querySelector("[data-live]")`)
	v.looksRight("resumed")

	run := v.history()[1]
	first, second := run.Starts[0], run.Starts[1]
	assert.Equal(v.t, []any{journal.Interrupted, int64(13), journal.Succeeded, int64(1)}, []any{first.State, first.Pages, second.State, second.Pages})
	assert.Equal(v.t, fmt.Sprintf("%.3f", first.Seconds+second.Seconds), fmt.Sprintf("%.3f", run.Seconds))
	v.visit("/runs")
	v.await(`[...document.querySelectorAll("#history .start")].map((row) => row.cells[1].innerText + " " + row.cells[5].innerText).join() == "succeeded 1,interrupted 13"`)
	v.await(`[...document.querySelectorAll("#history .start [data-label=ended] time")].length == 2`)
	v.looksRight("history")
	assert.Contains(v.t, v.project.run("runs").stdout, "start 1", "start 2")
}

func (v *consoleVisit) search() {
	v.do(chromedp.KeyEvent("/puffin\r"))
	v.shows("#total", "11 hits")
	v.shows(".hits h2", "Puffin "+hostileMarkup)
	v.shows(".hits p mark", "uffin")
	v.looksRight("search")
	v.click("[rel=next]")
	v.shows("#total", "11 to 11")
	v.click(".hits .details")
	for _, part := range []string{"#title", "#text", "#inlinks q", "#links q"} {
		v.shows(part, hostileMarkup)
	}
	v.shows("#why", "at depth 1")
}

func (v *consoleVisit) recrawl() {
	v.project.run("run")
	v.hasCounts(v.history()[0].ID, 0, 14, 0)
	v.shows(".step[data-step=crawl]", "14 not modified")
	v.await(`document.querySelector(".chart.Pages figcaption b").innerText != "0" && !document.querySelector(".chart.Bytes")`)
	v.looksRight("recrawl")
}

// failOnHosts runs a plan of three crawls. The host of one is down, and that of another outlasts the step's timeout.
func (v *consoleVisit) failOnHosts() {
	down, silent := newWebsite(v.t, routes{"*": reply(500, "")}), newWebsite(v.t, routes{"*": neverAnswer})
	earlier, failed := v.history()[0].ID, ""
	withEnoughTime(v.t, func(timeout time.Duration) bool {
		v.project.write("other.yaml", localPlan+fmt.Sprintf(`steps:
  - id: the_nightly_crawl_of_each_of_the_three_shops_that_we_watch
    foreach: [{name: up, url: %q}, {name: down, url: %q}, {name: silent, url: %q}]
    crawl: ${{ item.name }}%[4]s
    steps:
      - {uses: inject, with: {urls: ["${{ item.url }}"]}}
      - {uses: generate}
      - {uses: fetch, if: item.name != "silent", with: {retries: 0}}
      - {id: hurried, uses: fetch, if: item.name == "silent", timeout: %[4]s}
`, v.site.URL, down.URL, silent.URL, timeout))
		assert.Contains(v.t, v.project.exit(3, "run", "other.yaml").stdout, "hurried (name: silent, url: "+silent.URL+")")
		failed = v.history()[0].ID
		return len(answerOf[runs.Run](v.console, "GET /api/runs/"+failed).Hosts.Failing) == 2
	})
	v.hasCounts(failed, 1, 0, 1)
	hosts := []string{strings.TrimPrefix(down.URL, "http://"), strings.TrimPrefix(silent.URL, "http://")}
	v.shows(".failure", "name: silent", "ran past its timeout")
	v.shows("#failing-hosts", hosts...)
	v.shows("#notes", "the_nightly_crawl", "failed: ")
	v.looksRight("failed")
	v.click("#fetching")
	v.shows("h1", "Fetching")
	v.shows("#failing-hosts", hosts...)
	v.shows("#slow-hosts tbody tr", hosts[1])
	v.looksRight("fetching")
	assert.Equal(v.t, 3, len(answerOf[console.Fetching](v.console, "GET /api/fetching").Fetches))

	v.visit("/fetching?run=" + earlier)
	v.shows("#failing-hosts", "No host has failed in this run")
}

func (v *consoleVisit) editPlan() {
	v.visit("/")
	v.project.write("crawl.yaml", v.plan+"colour: red\n")
	v.shows("#plan-mistake", "crawl.yaml:8", "colour")
	v.visit("/broken")
	v.shows("#plan-mistake", "colour")
	v.visit("/url?url=" + v.site.URL)
	v.shows("main", "fills once that is mended")
	v.looksRight("mistake")
	v.project.write("crawl.yaml", v.plan)
	v.shows("#title", "Home")
	v.await(`document.querySelector("#offline").hidden && !document.querySelector("#plan-mistake .notice")`)

	v.visit("/")
	v.project.write("crawl.yaml", v.plan+"workspace: elsewhere\n")
	v.shows(".empty", "No runs yet")
	v.shows("footer", "elsewhere")
	v.click(".empty button")
	v.shows("#state", "succeeded")
	assert.Equal(v.t, 1, len(jsonLines[journal.Summary](v.project, "runs", "--json", "-w", "elsewhere")))
}

func (v *consoleVisit) loseEtcd() {
	etcd := testsearch.StartEtcd(v.t, nil)
	node := startNode(v.project, testenv.FreeAddress(v.t), "--data", "data", "--etcd", etcd.Address)
	v.console = startConsole(v.project, "--read-only", "--etcd", etcd.Address, "-w", "empty")
	v.visit("/")
	v.shows(".empty", "read-only", "crawlplan run crawl.yaml")
	v.visit("/cluster")
	v.shows("#nodes", "master")
	v.looksRight("cluster")
	etcd.Stop()
	node.kill()
	v.shows("#unreachable", "cannot know")
	v.await(`!document.querySelector(".badge.master")`)
	etcd.Start()
	v.shows("main", "No index has been deployed")

	v.console.kill()
	v.await(`!document.querySelector("#offline").hidden`)
}
