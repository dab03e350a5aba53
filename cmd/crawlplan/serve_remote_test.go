//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/console"
	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/base/httpserver"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/dev/testsearch"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// stallingSite has three pages that answer, one that fails, and one that hangs until it is mended.
func stallingSite(t *testing.T) (site *website, plan string) {
	site = newWebsite(t, routes{
		"/": htmlPage("<title>Home</title>" + linksTo("/a", "/b", "/locked", "/slow")), "/slow": neverAnswer, "/locked": reply(403, ""),
		"*": htmlPage("<title>A fruit</title>"),
	})
	return site, localPlan + fmt.Sprintf("steps: [{uses: inject, with: {urls: [%q]}}, {uses: crawl}, {uses: index}]\n", site.URL)
}

// watch waits for a condition, and checks meanwhile that the run's counts do not fall.
func (c *liveConsole) watch(run *runs.Run, what string, holds func() bool) {
	c.t.Helper()
	testsearch.Eventually(c.t, what, func() bool {
		before := run.Counts
		*run = answerOf[runs.Run](c, "GET /api/runs/"+run.ID)
		if run.Pages < before.Pages || run.Errors < before.Errors || run.Bytes < before.Bytes {
			c.t.Errorf("the counts have fallen from %+v to %+v", before, run.Counts)
		}
		return holds()
	})
}

// stopAndResume starts a run of a stallingSite from the console, has it stopped, and resumes it there.
func (c *liveConsole) stopAndResume(site *website, stop func(runs.Run), stopped journal.State) (run runs.Run) {
	c.t.Helper()
	run.ID = answerOf[console.Action](c, "POST /api/runs").Run
	c.watch(&run, "all but one URL have answered", func() bool { return run.Pages == 3 && run.Errors == 1 })
	stop(run)
	c.watch(&run, "the run has stopped", func() bool { return run.State == stopped })
	assert.Equal(c.t, strings.TrimPrefix(site.URL, "http://"), run.Hosts.Failing[0].Name)
	site.change(routes{"/slow": htmlPage("<title>At last</title>")})
	assert.Equal(c.t, run.ID, answerOf[console.Action](c, "POST /api/runs").Run)
	c.watch(&run, "the run has succeeded", func() bool { return run.State == journal.Succeeded })

	listed := answerOf[runs.History](c, "GET /api/runs").Runs[0]
	assert.Equal(c.t, []any{int64(4), int64(1), run.Counts}, []any{listed.Pages, listed.Errors, listed.Counts})
	assert.Equal(c.t, []any{stopped, int64(3), int64(1)}, []any{listed.Starts[0].State, listed.Starts[0].Pages, listed.Starts[1].Pages})
	assert.Equal(c.t, 2, answerOf[console.Found](c, "GET /api/search?q=fruit").Total)
	assert.Equal(c.t, "Home", answerOf[browse.Listing](c, "GET /api/urls").Rows[0].Title)
	c.wants(200, "GET /api/body?url="+site.URL+"/slow", "At last")
	return run
}

func (c *liveConsole) cancel(run runs.Run) { c.wants(200, "POST /api/runs/"+run.ID+"/cancel") }

func startConsoleWithToken(p *testProject, flags ...string) *liveConsole {
	return startConsole(p, append(flags, "--token", "sesame")...).with("Authorization", "Bearer sesame")
}

// withEnoughTime repeats a run whose step is to time out, with twice the time, until the step has first come far enough.
func withEnoughTime(t *testing.T, cameFarEnough func(timeout time.Duration) bool) {
	t.Helper()
	for timeout := 3 * time.Second; !cameFarEnough(timeout); timeout *= 2 {
		if timeout > time.Minute {
			t.Fatalf("a step that had %s shows too little of its work", timeout)
		}
	}
}

// testConsoleOnTemporal is a part of TestWorkers, whose servers it shares.
func testConsoleOnTemporal(c temporalCluster) {
	site, plan := stallingSite(c.t)
	c.worker(c.machine(nil))
	p := c.machine(map[string]string{"crawl.yaml": plan})
	served := startConsoleWithToken(p, "--temporal", c.temporal.Address, c.workspace())
	run := served.stopAndResume(site, served.cancel, journal.Interrupted)
	served.wants(200, "GET /runs/"+run.ID, "on Temporal as")

	// A step that times out leaves no result, so its hosts come from the worker's reports.
	site.change(routes{"/slow": neverAnswer})
	withEnoughTime(c.t, func(timeout time.Duration) bool {
		p.write("crawl.yaml", localPlan+fmt.Sprintf("steps: [{uses: inject, crawl: in%[1]s, with: {urls: [%[2]q]}}, {uses: crawl, crawl: in%[1]s, timeout: %[1]s}]\n", timeout, site.URL))
		run = runs.Run{}
		run.ID = answerOf[console.Action](served, "POST /api/runs").Run
		served.watch(&run, "the run has failed", func() bool { return run.State == journal.Failed })
		return run.Pages == 3 && run.Errors == 1
	})
	assert.Equal(c.t, int64(1), run.Hosts.Failing[0].Failed)
}

// testConsoleOnS3 is a part of TestWorkers too.
func testConsoleOnS3(c temporalCluster) {
	site, plan := stallingSite(c.t)
	served := startConsoleWithToken(c.machine(map[string]string{"crawl.yaml": plan}), c.workspace())
	run := served.stopAndResume(site, served.cancel, journal.Interrupted)
	served.wantDescribed(run.ID, site.URL+"/a")
	served.wants(200, "GET /", "s3://"+testenv.S3Bucket)
}

func TestConsoleCountsAKilledRunOnce(t *testing.T) {
	t.Parallel()
	site, plan := stallingSite(t)
	p := newProject(t, map[string]string{"crawl.yaml": plan})
	startConsoleWithToken(p).stopAndResume(site, func(run runs.Run) { assert.NoError(t, syscall.Kill(run.PID, syscall.SIGKILL)) }, journal.Killed)
	assert.Equal(t, "4 1", p.lastRun())
}

func TestConsoleShowsTheRunsOfFormat1(t *testing.T) {
	p := frozenProject(t, "format1")
	c := startConsole(p, "-w", "workspace")
	history := answerOf[runs.History](c, "GET /api/runs").Runs
	var frozenPages, pages int64
	for line := range strings.Lines(p.read("runs.jsonl")) {
		frozenPages += decoded[journal.Summary](t, line).Sum("fetch", "pages")
	}
	for _, run := range history {
		assert.Equal(t, []any{1, run.Counts}, []any{len(run.Starts), run.Starts[0].Counts})
		c.wants(200, "GET /runs/"+run.ID, "Steps")
		assert.Equal(t, run.Counts, answerOf[console.Fetching](c, "GET /api/fetching?run="+run.ID).Run.Counts)
		pages += run.Pages
	}
	assert.Equal(t, frozenPages, pages)
}

const proxyConfig = `daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
	access_log off;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	server {
		listen %s ssl; ssl_certificate %s; ssl_certificate_key %s;
		location / { proxy_pass %s; proxy_set_header Host $http_host; proxy_redirect off; }
	}
}`

func TestConsoleBehindATLSProxy(t *testing.T) {
	t.Parallel()
	const name = "crawl.example"
	p := newProject(t, map[string]string{"crawl.yaml": "version: 1\nsteps: [{uses: inject, with: {urls: ['http://127.0.0.1/']}}]"})
	c := startConsole(p, "--token", "sesame", "--host", name)
	certificate, address := testsearch.NewCertificate(t), testenv.FreeAddress(t)
	p.write("nginx.conf", fmt.Sprintf(proxyConfig, address, certificate.File, certificate.KeyFile, c.url))
	nginx := exec.CommandContext(t.Context(), testenv.Program(t, "nginx"), "-p", p.dir, "-c", p.path("nginx.conf"), "-e", "error.log")
	assert.NoError(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	testenv.AwaitListener(t, address)

	client := http.Client{Transport: &http.Transport{TLSClientConfig: assert.Must(httpserver.TLS(certificate.File, "", ""))}}
	send := func(method, path, password, origin string) (status int, landed, body string) {
		request := assert.Must(http.NewRequest(method, "https://"+address+path, nil))
		request.Host = name
		request.SetBasicAuth("", password)
		request.Header.Set("Origin", origin)
		response := assert.Must(client.Do(request))
		defer response.Body.Close()
		return response.StatusCode, response.Request.URL.String(), string(assert.Must(io.ReadAll(response.Body)))
	}
	status, _, _ := send(http.MethodGet, "/", "wrong", "")
	assert.Equal(t, http.StatusUnauthorized, status)
	status, _, _ = send(http.MethodPost, "/runs", "sesame", "https://other.example")
	assert.Equal(t, http.StatusForbidden, status)

	status, landed, body := send(http.MethodPost, "/runs", "sesame", "https://"+name)
	id := jsonLines[journal.Summary](p, "runs", "--json")[0].ID
	assert.Equal(t, []any{http.StatusOK, "https://" + address + "/runs/" + id}, []any{status, landed})
	assert.Contains(t, body, id, `href="/static/console.css"`)
	if strings.Contains(body, `="http:`) {
		t.Errorf("a link leaves the proxy:\n%s", body)
	}
	c.with("Authorization", "Bearer sesame").awaitRun(id, journal.Succeeded)
	_, landed, _ = send(http.MethodGet, "/runs", "sesame", "")
	assert.Equal(t, "https://"+address+"/", landed)
}
