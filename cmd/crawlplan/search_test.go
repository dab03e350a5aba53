package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/dev/testsearch"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// newOrchard has a home page that links to six others, each about one fruit.
func newOrchard(t *testing.T) *website {
	pages := map[string]string{"/": "<title>Orchard</title>"}
	for n, fruit := range []string{"apple", "pear", "plum", "fig", "lime", "date"} {
		pages["/"] += fmt.Sprintf(`<p><a href="/%d">tree %d</a>`, n, n)
		pages[fmt.Sprint("/", n)] = fmt.Sprintf("<title>The %s</title><p>A fruit called %[1]s.", fruit)
	}
	return newStaticSite(t, pages)
}

// indexingPlan crawls all of a loopback site in every run, then does the given steps.
func indexingPlan(seed, steps string) string {
	return `version: 1
vars: {deny: nothing-is-denied}
agent: {name: testbot, contact: "https://example.org/bot"}
http: {delay: 0s, connections: 8, allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
urls:
  filters:
    - uses: regex
      with:
        rules: ['-${{ vars.deny }}', '+^http://127\.0\.0\.1:', '-.']
steps:
  - {uses: inject, with: {urls: ["` + seed + `"]}}
  - id: crawl
    repeat: {max: 20, until: steps.generate.urls == 0}
    steps: [{uses: generate}, {uses: fetch}, {uses: updatedb}]
` + steps
}

// wantIndexed runs the plan, and checks the outputs of its index step.
func wantIndexed(p *testProject, added, deleted, documents int64, args ...string) {
	p.t.Helper()
	p.run(append([]string{"run"}, args...)...)
	run := jsonLines[journal.Summary](p, "runs", "--json", "--limit", "1")[0]
	got := [3]int64{run.Sum("index", "added"), run.Sum("index", "deleted"), run.Sum("index", "documents")}
	if want := [3]int64{added, deleted, documents}; got != want {
		p.t.Errorf("added, deleted and documents are %v, want %v", got, want)
	}
}

func searchHits(p *testProject, query string, args ...string) []search.Hit {
	p.t.Helper()
	return jsonLines[search.Hit](p, append([]string{"search", "--json", query}, args...)...)
}

// wantFound checks the last parts of the URLs that a query finds, in any order.
func wantFound(p *testProject, query, want string, args ...string) {
	p.t.Helper()
	var got []string
	for _, hit := range searchHits(p, query, args...) {
		got = append(got, hit.URL[strings.LastIndex(hit.URL, "/"):])
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		p.t.Errorf("%s finds %v, want %s", query, got, want)
	}
}

func TestIndexFollowsTheCrawl(t *testing.T) {
	t.Parallel()
	site := newOrchard(t)
	plan := func(with string) string {
		return indexingPlan(site.URL, "  - uses: dedup\n  - {uses: index, with: {"+with+"}}\n")
	}
	p := newProject(t, map[string]string{"crawl.yaml": plan("")})
	wantIndexed(p, 7, 0, 7)
	wantIndexed(p, 0, 0, 7)
	wantFound(p, "fruits -plum", "/0 /1 /3 /4 /5")
	wantFound(p, `"tree 2"`, "/ /2")

	site.put("/0", "<title>The apple</title><p>A fruit for cider.")
	site.change(routes{"/1": nil})
	site.change(routes{"/2": movedTo(301, "/0")})
	site.put("/3", `<meta name="robots" content="noindex">A fruit.`)
	p.write("crawl.yaml", plan("max_delete: 30%"))
	// The page that moved to a kept URL does not count.
	assert.Contains(t, p.exit(exitFailed, "run", "--var", "deny=/4$").stderr, "3 of the index's 7 pages would be deleted", "max_delete allows 2")
	wantFound(p, "fruit", "/0 /1 /2 /3 /4 /5")
	p.write("crawl.yaml", plan("max_delete: 3"))
	wantIndexed(p, 1, 4, 3, "--var", "deny=/4$")
	wantFound(p, "fruit", "/0 /5")
	wantFound(p, "cider", "/0")

	site.put("/5", "<title>The apple</title><p>A fruit for cider.")
	wantIndexed(p, 1, 1, 3) // /4 is admitted again, and /5 is a duplicate
	p.write("crawl.yaml", plan("shards: 2"))
	wantIndexed(p, 3, 0, 3)
	wantFound(p, "fruit", "/0 /4")
}

func TestRankChangesTheOrderAndAnalysesNothing(t *testing.T) {
	t.Parallel()
	site := newStaticSite(t, map[string]string{
		"/": `<a href="/a"></a><a href="/b"></a><a href="/c"></a>home`, "/a": "same words", "/b": "same words", "/c": `<a href="/b"></a>other`,
	})
	p := newProject(t, map[string]string{"crawl.yaml": indexingPlan(site.URL, "  - {uses: index, with: {rank_weight: 0}}\n")})
	wantIndexed(p, 4, 0, 4)
	segments := func() []string { files, _ := filepath.Glob(p.path(".crawlplan/crawls/main/index/*.seg")); return files }
	before, plain := segments(), searchHits(p, "words")
	p.write("crawl.yaml", indexingPlan(site.URL, "  - uses: dat\n  - uses: index\n"))
	wantIndexed(p, 0, 0, 4)
	ranked := searchHits(p, "words")
	if plain[0].Score != plain[1].Score || plain[0].URL != site.URL+"/a" || ranked[0].URL != site.URL+"/b" || !slices.Equal(before, segments()) {
		t.Errorf("by text: %v\nwith rank: %v\nsegments %v became %v", plain, ranked, before, segments())
	}
}

func TestAPageThatWaitsForParseKeepsItsEntry(t *testing.T) {
	t.Parallel()
	site := newOrchard(t)
	plan := indexingPlan(site.URL, "  - uses: index\n")
	p := newProject(t, map[string]string{"crawl.yaml": plan, "parse.yaml": "version: 1\nsteps: [{uses: parse}, {uses: index}]",
		"fetch.yaml": strings.Replace(plan, "{uses: fetch}, {uses: updatedb}", "{uses: fetch, with: {parse: false}}", 1)})
	p.run("run")
	site.put("/2", "quince")
	wantIndexed(p, 0, 0, 7, "fetch.yaml")
	wantFound(p, "plum", "/2")
	p.run("run", "parse.yaml")
	wantFound(p, "+quince -plum", "/2")
}

func TestSearchOutput(t *testing.T) {
	t.Parallel()
	site := newOrchard(t)
	site.put("/0", "<title>Evil\x1b[2J</title><p>A fruit \u202e.")
	p := newProject(t, map[string]string{"crawl.yaml": indexingPlan(site.URL, "")})
	p.run("run")
	assert.Contains(t, p.exit(exitFailed, "search", "fruit").stderr, "has no index")
	p.write("crawl.yaml", indexingPlan(site.URL, "  - uses: index\n"))
	p.run("run")
	assert.Contains(t, p.run("search", "fruit", "plum", "--limit", "2").stdout, "6 hits, showing 1 to 2", " 1. The plum", site.URL+"/2", "A **fruit** called **plum**.")
	assert.Contains(t, p.run("search", "fruit", "--offset", "5").stdout, "showing 6 to 6")
	assert.Contains(t, p.run("search", "fruit", "--per-site", "3").stdout, "6 hits, showing 1 to 3")
	assert.Contains(t, p.run("search", "-plum", "fruit", "-wplum", "-w", ".crawlplan").stdout, "5 hits")
	assert.Contains(t, p.run("search", "--", `-(( "`).stdout, "0 hits")
	if out := p.run("search", "evil").stdout + p.run("search", "evil", "--json").stdout; strings.ContainsAny(out, "\x1b\u202e") {
		t.Errorf("crawled text can act on the terminal: %q", out)
	}
	assert.Contains(t, p.exit(exitUsage, "search", strings.Repeat("a ", 600)).stderr, "600 words, and the limit is 512")
	assert.Contains(t, p.exit(exitUsage, "search", "a", "--limit", "10001").stderr, "10000")
}

func TestRebuildCuresADamagedIndex(t *testing.T) {
	t.Parallel()
	site := newOrchard(t)
	p := newProject(t, map[string]string{"crawl.yaml": indexingPlan(site.URL, "  - {uses: index, with: {rebuild: true}}\n")})
	p.run("run")
	files, _ := filepath.Glob(p.path(".crawlplan/crawls/main/index/*"))
	for _, file := range files {
		assert.NoError(t, os.Truncate(file, 10))
	}
	assert.Contains(t, p.exit(exitFailed, "search", "fruit").stderr, "is damaged")
	assert.Contains(t, p.exit(exitFailed, "check").stderr+p.exit(exitFailed, "check").stdout, filepath.Base(files[0]))
	wantIndexed(p, 7, 0, 7)
	wantFound(p, "plum", "/2")
}

func TestRollbackAndPurgeCoverTheIndex(t *testing.T) {
	t.Parallel()
	site := newOrchard(t)
	other := newStaticSite(t, map[string]string{"/": `A fruit, <a href="` + site.URL + `/0">zqxjkvw</a>`})
	etcd, _ := startCluster(t)
	plan := indexingPlan(site.URL+`", "`+strings.Replace(other.URL, "127.0.0.1", "localhost", 1),
		"  - {uses: index, with: {max_delete: 0}}\n  - {uses: deploy, with: {etcd: ['"+etcd+"']}}\n")
	p := newProject(t, map[string]string{"crawl.yaml": strings.Replace(plan, "'-.'", "'+^http://localhost:', '-.'", 1)})
	p.write("deploy.yaml", "version: 1\nsteps: [{uses: deploy, with: {etcd: ['"+etcd+"']}}]")
	p.run("run")
	site.put("/2", "quince")
	p.run("run")
	p.run("purge", "--domain", "localhost")
	wantFound(p, "zqxjkvw quince", "/2")
	wantFound(p, "zqxjkvw quince", "/ /0 /2", "--etcd", etcd)
	files, _ := filepath.Glob(p.path(".crawlplan/crawls/main/index/*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("zqxjkvw")) || bytes.Contains(data, []byte("localhost")) {
			t.Errorf("%s still holds the domain", file)
		}
	}
	first := jsonLines[journal.Summary](p, "runs", "--json")[1]
	p.run("rollback", first.ID)
	p.run("run", "deploy.yaml")
	p.run("gc", "--keep", "1")
	p.run("check")
	wantFound(p, "zqxjkvw quince plum", "/2")
	wantSameHits(t, searchHits(p, "zqxjkvw fruit"), searchHits(p, "zqxjkvw fruit", "--etcd", etcd))
	wantIndexed(p, 2, 0, 7) // the quince, and the page that lost an anchor
}

func TestANodeServesACrawlsNewestIndex(t *testing.T) {
	t.Parallel()
	site := newOrchard(t)
	p := newProject(t, map[string]string{"crawl.yaml": indexingPlan(site.URL, "  - uses: index\n")})
	p.run("run")
	addresses := []string{testenv.FreeAddress(t), testenv.FreeAddress(t)}
	startNode(p, addresses[0], "--data", "copies")
	second := startNode(p, addresses[1], "--data", ".crawlplan/crawls/main")
	p.write("servers.txt", strings.Replace(addresses[0], ":", " ", 1)+"\r\n"+addresses[1])
	wantSameHits(t, searchHits(p, "fruit plum"), searchHits(p, "fruit plum", "--servers", "servers.txt"))
	second.kill()
	assert.Contains(t, p.exit(exitFailed, "search", "plum", "--servers", "servers.txt").stderr, addresses[1], "--partial")
	assert.Contains(t, p.run("search", "plum", "--servers", "servers.txt", "--partial").stderr, "partial", addresses[1])
	site.put("/2", "quince")
	p.run("run")
	testsearch.Eventually(t, "the node serves the new commit", func() bool { return len(searchHits(p, "quince", "--servers", "servers.txt", "--partial")) == 1 })
	assert.Contains(t, p.exit(exitUsage, "node", "--listen", "0.0.0.0:0").stderr, "needs a token")
}

func TestNotifyStepPostsTheSummarySoFar(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Header.Get("X-Key") + " " + r.Header.Get("Idempotency-Key") + " " + string(body)
	}))
	defer receiver.Close()
	p := newProject(t, map[string]string{"crawl.yaml": indexingPlan(newOrchard(t).URL,
		"  - uses: index\n  - {uses: notify, with: {url: "+receiver.URL+`, headers: {X-Key: "${{ secrets.HOOK }}"}}}`)})
	p.env = []string{"HOOK=hush"}
	p.run("run")
	assert.Contains(t, <-posts, "hush ", `/notify {`, `/notify"`, `"state":"running"`, `"documents":7`)
}
