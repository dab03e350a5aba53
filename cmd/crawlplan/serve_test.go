//go:build unix

package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/crawlplan/crawlplan/internal/app/console"
	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/app/console/control"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/dev/testsearch"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// liveConsole is a serve process, and a client of it.
type liveConsole struct {
	*liveCommand
	url     string
	headers []string // names and values, for each request
}

func startConsole(p *testProject, flags ...string) *liveConsole {
	p.t.Helper()
	c := &liveConsole{liveCommand: p.startLive(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)}
	c.await("the console is at ")
	printed := strings.Fields(c.seen.String())
	c.url = printed[len(printed)-1]
	return c
}

func (c *liveConsole) with(headers ...string) *liveConsole {
	return &liveConsole{c.liveCommand, c.url, slices.Concat(c.headers, headers)}
}

// send requires a status. A request is a method, a path and maybe a body, with spaces between them.
func (c *liveConsole) send(want int, line string) (string, http.Header) {
	c.t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequest(parts[0], c.url+parts[1], strings.NewReader(parts[2]))
	assert.NoError(c.t, err)
	for header := range slices.Chunk(c.headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	assert.NoError(c.t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != want {
		c.t.Fatalf("%.200s with %q: status %d, want %d\n%s", line, c.headers, response.StatusCode, want, body)
	}
	return string(body), response.Header
}

func (c *liveConsole) wants(status int, line string, parts ...string) string {
	c.t.Helper()
	body, _ := c.send(status, line)
	assert.Contains(c.t, body, parts...)
	return body
}

// answerOf waits until the answer is about the newest commit.
func answerOf[T any](c *liveConsole, line string) T {
	c.t.Helper()
	var body string
	testsearch.Eventually(c.t, line+" is counted", func() bool {
		body = c.wants(200, line)
		return !strings.Contains(body, `"counting":true`)
	})
	return decoded[T](c.t, body)
}

func (c *liveConsole) awaitRun(id string, state journal.State) {
	c.t.Helper()
	testsearch.Eventually(c.t, "the run is "+string(state), func() bool { return answerOf[runs.Run](c, "GET /api/runs/"+id).State == state })
}

// wantDescribed checks the answer of every GET of the API against its OpenAPI document.
func (c *liveConsole) wantDescribed(run, page string) {
	c.t.Helper()
	document, compiler := answerOf[map[string]any](c, "GET /api/openapi.json"), jsonschema.NewCompiler()
	assert.NoError(c.t, compiler.AddResource("api.json", document))
	versions := answerOf[browse.Page](c, "GET /api/url?url="+page).Versions
	segment := versions[len(versions)-1].Segment
	queries := map[string]string{
		"/api/url": "?url=" + page, "/api/version": "?url=" + page, "/api/compare": "?url=" + page + "&old=" + segment + "&new=" + segment, "/api/search": "?q=fruit",
	}
	for path, methods := range document["paths"].(map[string]any) {
		if methods.(map[string]any)["get"] == nil || path == "/api/body" || path == "/api/dom" {
			continue
		}
		described, err := compiler.Compile("api.json#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/get/responses/200/content/application~1json/schema")
		if err == nil {
			err = described.Validate(answerOf[any](c, "GET "+strings.Replace(path, "{id}", run, 1)+queries[path]))
		}
		if err != nil || described.Validate(map[string]any{}) == nil {
			c.t.Errorf("%s is not as described, or anything would be: %v", path, err)
		}
	}
}

func TestConsoleAnswersAboutACrawl(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{
		"/": htmlPage("<title>Home</title>" + linksTo("/a", "/b", "/gone", "/moved", "/locked")), "/moved": movedTo(301, "/gone"),
		"/a": htmlPage("<title>A</title>A fruit." + linksTo("/b", "/gone")), "/b": htmlPage("<title>B</title>More fruit."), "/locked": reply(403, ""),
	})
	plan := sitePlan{seeds: []string{site.URL}, atTheEnd: "uses: dat\n  - uses: index"}
	p := newProject(t, map[string]string{"crawl.yaml": plan.String()})
	c := startConsole(p)
	for _, page := range []string{"/", "/fetching", "/urls"} {
		c.wants(200, "GET "+page, "Run crawl.yaml")
	}
	c.wants(200, "GET /search?q=fruit", "has not been built yet")
	c.wants(404, "GET /api/search?q=fruit", "has no index")
	p.run("run")

	run := answerOf[runs.Run](c, "GET /api/runs/"+answerOf[runs.History](c, "GET /api/runs").Runs[0].ID)
	loop, charted := run.Graph[1], 0.0
	for i, rate := range run.Rates.Pages {
		charted += rate * min(run.Rates.Span, run.Seconds-float64(i)*run.Rates.Span)
	}
	assert.Equal(t, "3 pages, 1 errors, 3.0 charted; crawl: 3 of 30, fetch 3", fmt.Sprintf("%d pages, %d errors, %.1f charted; %s: %d of %d, %s %v",
		run.Pages, run.Errors, charted, loop.ID, loop.Round, loop.Max, loop.Children[1].ID, loop.Children[1].Sum["pages"]))
	assert.Equal(t, map[string]int{"fetched": 3, "gone": 1, "redir_perm": 1, "unfetched": 1}, answerOf[browse.Overview](c, "GET /api/crawl").ByStatus)
	assert.Equal(t, "B", answerOf[browse.Ranking](c, "GET /api/top").Pages[0].Title)
	assert.Equal(t, 1, int(answerOf[console.Fetching](c, "GET /api/fetching").Hosts.Failing[0].Failed))
	broken := answerOf[browse.BrokenLinks](c, "GET /api/broken?limit=1")
	assert.Equal(t, []any{site.URL + "/gone", 3, true}, []any{broken.Targets[0].URL, broken.Targets[0].Links, broken.More})

	for query, want := range map[string]string{
		"": "/ /a /b /gone /locked /moved", "status=fetched": "/ /a /b", "status=denied": "", "depth=0": "/", "text=o&depth=1": "/gone /locked /moved",
		"host=127.0.0.1&status=gone": "/gone", "host=127.0.0.2": "", "host=" + site.URL + "&text=GONE": "/gone",
		"where=" + url.QueryEscape("http_status > 400"): "/gone /locked",
	} {
		var paths []string
		for listing, more := (browse.Listing{}), true; more; more = listing.Next != "" {
			listing = answerOf[browse.Listing](c, "GET /api/urls?limit=2&from="+listing.Next+"&"+query)
			for _, row := range listing.Rows {
				paths = append(paths, strings.TrimPrefix(row.URL, site.URL))
			}
		}
		assert.Equal(t, query+": "+want, query+": "+strings.Join(paths, " "))
	}

	page := answerOf[browse.Page](c, "GET /api/url?url="+site.URL+"/x/../a")
	assert.Equal(t, []any{"fetched", 1, 1, 2}, []any{page.Why.State, page.Why.Linked, len(page.Versions), page.LinkCount})
	body, header := c.send(200, "GET /api/body?url="+site.URL+"/b")
	assert.Equal(t, []string{"<title>B</title>More fruit.", "application/octet-stream"}, []string{body, header.Get("Content-Type")})
	c.wantDescribed(run.ID, site.URL+"/a")
	for line := range strings.Lines(c.wants(200, "GET /metrics", `crawlplan_crawl_urls{crawl="main",status="fetched"} 3`, "crawlplan_last_run_pages 3")) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "crawlplan_") {
			t.Errorf("a metric lacks the prefix: %s", line)
		}
	}

	plan.urls = `filters: [{uses: regex, with: {rules: ['-/a$', '+.']}}]`
	p.write("crawl.yaml", plan.String())
	c.wants(200, "GET /url?url="+site.URL+"/a", "rejected by")
	c.wants(400, "GET /urls?where=nonsense", "unknown name nonsense", `value="nonsense"`)
	c.wants(400, "GET /api/urls?limit=0", "limit must be a whole number from 1 to 1000")
	c.wants(400, "GET /api/urls?state=gone", "no parameter")
	c.wants(400, "GET /api/search?q=a&offset=20000", "no further")
	c.wants(404, "GET /runs/none", "there is no run")
	c.wants(404, "GET /crawl?crawl="+p.path(".crawlplan/crawls/main"), "the plan has no crawl")
	c.signal(syscall.SIGINT)
	c.exits(0)
}

func TestConsoleShowsEachCrawlOfAPlan(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"crawl.yaml": `version: 1
steps:
  - uses: inject
    foreach: [first, second]
    crawl: ${{ item }}
    with: {urls: ["http://127.0.0.1/${{ item }}"]}
  - {uses: assert, with: {that: steps.inject.total.urls > 2, message: too few seeds}}
  - {uses: mergedb, crawl: first}
`})
	p.exit(3, "run")
	c := startConsole(p, "--read-only")
	c.wants(200, "GET /urls", "http://127.0.0.1/first")
	c.wants(200, "GET /search?q=fruit", "- uses: index")
	c.wants(200, "GET /urls?crawl=second", "http://127.0.0.1/second", `href="/top?crawl=second"`)
	c.with("Origin", c.url).wants(403, "POST /api/runs", "--read-only")
	id := answerOf[runs.History](c, "GET /api/runs").Runs[0].ID
	c.wants(200, "GET /runs/"+id, "too few seeds", "2 items", "2 added", `class="step failed"`, `class="step blocked"`)

	assert.NoError(t, os.RemoveAll(p.path(".crawlplan/runs/"+id)))
	startConsole(p).wants(200, "GET /runs/"+id, "Its totals are left", "× 2")
}

func TestConsoleLetsInOnlyItsOwn(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	assert.Contains(t, p.exit(2, "serve", "--listen", "0.0.0.0:0").stderr, "needs a token")
	const allowed = "only watches"

	open := startConsole(p)
	open.with("Host", "other.example").wants(403, "GET /api/runs")
	open.wants(403, "POST /api/runs", "own pages")
	open.with("Origin", "http://other.example").wants(403, "POST /api/runs", "own pages")
	open.with("Origin", open.url, "Sec-Fetch-Site", "same-site").wants(403, "POST /runs", "own pages")
	own := open.with("Origin", open.url)
	own.wants(403, "POST /api/runs", allowed)
	own.wants(414, "GET /search?q="+strings.Repeat("a", 40<<10))
	own.wants(413, "POST /api/notifications "+strings.Repeat(" ", 4<<20+1))
	own.wants(400, "POST /api/notifications {}")
	own.wants(404, `POST /api/notifications {"run": "../elsewhere"}`)

	locked := startConsole(p, "--token", "sesame", "--host", "crawl.example")
	locked.wants(200, "GET /healthz")
	for _, path := range []string{"/", "/api/runs", "/metrics"} {
		locked.wants(401, "GET "+path)
	}
	bearer, signedIn := locked.with("Authorization", "Bearer sesame"), locked.with("Authorization", "Basic OnNlc2FtZQ==")
	bearer.wants(403, "POST /api/runs", allowed)
	bearer.with("Host", "crawl.example").wants(200, "GET /", "crawlplan init")
	bearer.with("Host", "other.example").wants(403, "GET /", "--host")
	signedIn.wants(200, "GET /")
	signedIn.with("Origin", "http://other.example").wants(403, "POST /api/runs", "own pages")
}

func TestConsoleControlsOnlyItsPlan(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": neverAnswer})
	plan := sitePlan{seeds: []string{site.URL}}.String()
	p := newProject(t, map[string]string{"crawl.yaml": plan, "other.yaml": plan})
	c := startConsole(p, "--token", "sesame").with("Authorization", "Bearer sesame")
	c.wants(400, "POST /api/runs?plan=other.yaml")
	c.wants(400, `POST /api/runs {"plan": "other.yaml"}`)

	id := answerOf[console.Action](c, "POST /api/runs").Run
	c.wants(409, "POST /api/runs", "has not ended")
	c.wants(200, "POST /api/runs/"+id+"/cancel")
	c.awaitRun(id, journal.Interrupted)
	c.wants(409, "POST /api/runs/"+id+"/cancel", "is not running")

	for tries := 0; tries < 100 && p.command("gc").Run() != nil; tries++ { // a run records its end before it lets go of its crawl
		time.Sleep(50 * time.Millisecond)
	}
	resumed := p.startLive("run")
	resumed.await("resuming")
	c.awaitRun(id, journal.Running)
	c.wants(409, "POST /api/runs", "is held by run "+id)
	c.wants(200, "POST /api/runs/"+id+"/cancel")
	resumed.exits(130)

	other := p.startLive("run", "other.yaml")
	other.await("inject: done")
	id = answerOf[runs.History](c, "GET /api/runs").Runs[0].ID
	c.wants(409, "POST /api/runs/"+id+"/cancel", "controls only")
	other.kill()
	c.awaitRun(id, journal.Killed)

	c.wants(200, "POST /api/runs")
	c.signal(syscall.SIGTERM)
	c.exits(0)
	assert.Equal(t, journal.Interrupted, jsonLines[journal.Summary](p, "runs", "--json")[0].State)
}

func TestANotifiedRunReachesTheCluster(t *testing.T) {
	t.Parallel()
	site, address := newOrchard(t), testenv.FreeAddress(t)
	etcd, nodes := startCluster(t)
	p := newProject(t, map[string]string{"crawl.yaml": indexingPlan(site.URL, "  - {uses: index, with: {shards: 3}}\n") +
		"notify:\n  url: http://" + address + "/api/notifications\n  headers:\n    Authorization: Bearer ${{ secrets.CRAWLPLAN_TOKEN }}\n"})
	p.env = []string{"CRAWLPLAN_TOKEN=sesame"}
	start := func() *liveConsole {
		return startConsole(p, "--listen", address, "--etcd", etcd, "--deploy").with("Authorization", "Bearer sesame")
	}
	c := start()
	deployed := func(version int) (deploys []control.Deploy) {
		testsearch.Eventually(t, fmt.Sprint("version ", version, " is deployed"), func() bool {
			state := answerOf[console.Cluster](c, "GET /api/cluster")
			deploys = state.Deploys
			return len(deploys) == version && deploys[0].Version == version && state.Report.Versions[0].Version == version
		})
		return deploys
	}
	p.run("run")
	first := deployed(1)[0].Run
	assert.Equal(t, 0, answerOf[console.Found](c, "GET /api/search?q=quince").Total)

	site.put("/0", `<title>The apple</title><a href="/new">a new tree</a>`)
	site.put("/new", "<title>The quince</title>")
	second := answerOf[console.Action](c, "POST /api/runs").Run
	deployed(2)
	wantFound(p, "quince", "/new", "--etcd", etcd)
	c.wants(200, "GET /search?q=quince", "1 hit", "on the cluster", site.URL+"/new")
	c.wants(200, "GET /cluster", slices.Collect(maps.Keys(nodes))...)
	c.wants(200, "GET /metrics", "crawlplan_cluster_nodes 3", "crawlplan_notifications_total 2")
	c.wantDescribed(second, site.URL+"/new")
	for node := range nodes {
		assert.Contains(t, metricsAt(t, strings.TrimPrefix(node, "http://")), "crawlplan_node_shards")
	}

	// Neither a repeat nor a late post deploys again, though the console has forgotten all but its files.
	c.kill()
	c = start()
	for _, run := range []string{second, first} {
		c.wants(200, `POST /api/notifications {"run": "`+run+`"}`, `"deploy":true`)
	}
	site.put("/new", "<title>The medlar</title>")
	p.run("run")
	deployed(3)
	c.signal(syscall.SIGINT)
	assert.Equal(t, 1, strings.Count(c.exits(0), "deployed the index"))
}
