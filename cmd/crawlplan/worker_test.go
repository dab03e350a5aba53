//go:build unix

package main

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/search"
)

// temporalCluster is a Temporal server and an S3 store. Each test has its own task queue and workspace on them.
type temporalCluster struct {
	t        *testing.T
	temporal *testenv.TemporalServer
	s3       string
}

var notWord = regexp.MustCompile(`\W+`)

func (c temporalCluster) in(t *testing.T) temporalCluster {
	c.t = t
	return c
}

func (c temporalCluster) name() string { return notWord.ReplaceAllString(c.t.Name(), "-") }

func (c temporalCluster) workspace() string {
	return "--workspace=s3://" + testenv.S3Bucket + "/" + c.name()
}

// machine is a folder of its own, with access to the servers.
func (c temporalCluster) machine(files map[string]string) *testProject {
	p := newProject(c.t, files)
	p.env = append(testenv.S3Environment(c.s3), "TEMPORAL_TASK_QUEUE="+c.name(), "TMPDIR="+c.t.TempDir())
	return p
}

func (c temporalCluster) worker(p *testProject, flags ...string) *liveCommand {
	worker := p.startLive(append([]string{"worker", "--temporal", c.temporal.Address}, flags...)...)
	worker.await("taking work")
	return worker
}

func (c temporalCluster) run(flags ...string) []string {
	return append([]string{"run", "--temporal", c.temporal.Address, c.workspace()}, flags...)
}

// everyStep adds the built-in steps that webPlan lacks, but for deploy, which needs search nodes.
const everyStep = `  - {uses: sitemap}
  - {uses: parse, with: {again: true}}
  - {uses: updatedb}
  - {uses: mergesegs}
  - {uses: mergedb}
  - {uses: invertlinks}
  - {uses: dat, with: {parts: 2, rounds: 3}}
  - {uses: dedup}
  - {uses: index, with: {shards: 2}}
  - {uses: export, with: {format: jsonl, to: %q}}
  - {uses: notify, with: {url: %q}}
  - {uses: assert, with: {that: steps.export.pages == steps.crawl.total.fetch.pages}}
`

const (
	clusterHosts = 6
	clusterPages = 30
	clusterDelay = 150 * time.Millisecond
)

// clusterRun is a run in the middle of its largest fetch.
type clusterRun struct {
	temporalCluster
	web     *testenv.Web
	client  *liveCommand
	restart func() *liveCommand // starts the client again
	workers []*liveCommand
	store   *testenv.Relay
}

var disturbances = map[string]func(*clusterRun){
	"client killed": func(s *clusterRun) {
		assert.Contains(s.t, s.restart().exits(exitHeld), "is held by run")
		s.client.kill()
		s.client = s.restart()
		s.client.await("attached to run")
	},
	"worker killed": func(s *clusterRun) { s.workers[0].kill() },
	"worker stopped": func(s *clusterRun) {
		s.workers[0].signal(syscall.SIGTERM)
		s.workers[0].exits(0)
	},
	"workers paused": func(s *clusterRun) {
		s.workers[0].signal(syscall.SIGSTOP)
		s.workers[1].signal(syscall.SIGSTOP)
		time.Sleep(time.Second)
		s.worker(s.machine(nil))
		s.web.Await(s.t, len(s.web.Visits())+3*clusterHosts) // the third has their tasks
		s.workers[0].signal(syscall.SIGCONT)
		s.workers[1].signal(syscall.SIGCONT)
	},
	"store away": func(s *clusterRun) { s.store.BreakFor(10 * time.Second) },
}

func restartServer(s *clusterRun) {
	s.temporal.Kill()
	time.Sleep(8 * time.Second)
	s.temporal.Start()
}

func TestWorkers(t *testing.T) {
	t.Parallel()
	c := temporalCluster{t, testenv.Temporal(t), testenv.S3(t)}
	tests := map[string]func(temporalCluster){
		"kills": testKills, "race": testRaceOnS3, "cancel": testCancel, "plugins": testWorkerPlugins, "programs": testProgramsOnWorkers, "mistakes": testClusterMistakes, "tls": testTLS,
		"rendering": testRenderingOnWorkers, "login": testLoginOnWorkers,
		"audit": testAuditOnWorkers, "console": testConsoleOnTemporal, "console on S3": testConsoleOnS3,
	}
	if testenv.Full() {
		maps.Copy(tests, map[string]func(temporalCluster){
			"assets": testAssetsOnWorkers, "crawl step": testCrawlStepOnWorkers, "redirects": testRedirectsAcrossShares, "fetch worker killed": testFetchWorkerKilled, "fetch worker stopped": testFetchWorkerStopped,
			"fetch worker paused": testFetchWorkerPaused, "fetch workflow terminated": testFetchWorkflowTerminated,
		})
		for name, disturb := range disturbances {
			tests[name] = func(c temporalCluster) { testLikeALocalRun(c, disturb) }
		}
		t.Run("server restarted", func(t *testing.T) { testLikeALocalRun(c.in(t), restartServer) }) // alone, as all share the server
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(c.in(t))
		})
	}
}

func testKills(c temporalCluster) {
	testLikeALocalRun(c, func(s *clusterRun) {
		disturbances["client killed"](s)
		disturbances["worker killed"](s)
	})
}

func testLikeALocalRun(c temporalCluster, disturb func(*clusterRun)) {
	t := c.t
	hook, _ := listenForNotifications(t, http.StatusOK)
	web := testenv.NewWeb(t, clusterHosts, clusterPages, 0)
	local := newWebProject(t, web, fmt.Sprintf(everyStep, "out", hook))
	local.run("run")
	before := len(web.Visits())

	s := &clusterRun{web: web, store: testenv.NewRelay(t, c.s3)}
	c.s3 = s.store.Address
	s.temporalCluster, s.workers = c, []*liveCommand{c.worker(c.machine(nil)), c.worker(c.machine(nil))}
	p := c.machine(map[string]string{"crawl.yaml": webPlan(web, fmt.Sprintf(everyStep, "s3://"+testenv.S3Bucket+"/out-"+c.name(), hook))})
	s.restart = func() *liveCommand { return p.startLive(c.run("--var", "delay="+clusterDelay.String())...) }
	s.client = s.restart()
	web.Await(t, before+13*clusterHosts)
	disturb(s)
	out := s.client.exits(0)

	assert.Contains(t, out, fmt.Sprint("Fetched  ", clusterHosts*clusterPages, " pages"))
	if !statusLine.MatchString(out) {
		t.Error("there is no status line")
	}
	wantSameResult(t, resultOf(local), resultOf(p, c.workspace()))
	wantSameHits(t, jsonLines[search.Hit](local, "search", "kelp gull", "--json"), jsonLines[search.Hit](p, "search", "kelp gull", "--json", c.workspace()))
	wantDelaysKept(t, web.Visits()[before:])
	p.run("check", c.workspace())
}

func wantDelaysKept(t *testing.T, visits []testenv.Visit) {
	t.Helper()
	slices.SortFunc(visits, func(a, b testenv.Visit) int {
		return cmp.Or(strings.Compare(a.Host, b.Host), a.Arrived.Compare(b.Arrived))
	})
	for i, visit := range visits[1:] {
		if pause := visit.Arrived.Sub(visits[i].Answered); visit.Host == visits[i].Host && pause < clusterDelay {
			t.Errorf("%s%s came %v after %s", visit.Host, visit.Path, pause, visits[i].Path)
		}
	}
}

func testRaceOnS3(c temporalCluster) {
	files := map[string]string{"crawl.yaml": webPlan(testenv.NewWeb(c.t, 1, 9, 0), "")}
	ended := make(chan *liveCommand, 2)
	var racers []*liveCommand
	for range 2 {
		racer := c.machine(files).startLive("run", c.workspace(), "--var", "delay=1h")
		racers = append(racers, racer)
		go func() {
			_ = racer.wait()
			ended <- racer
		}()
	}
	loser := <-ended
	assert.Contains(c.t, loser.exits(exitHeld), "is held by run")
	winner := racers[1-slices.Index(racers, loser)]
	winner.await("generate: done")
	winner.kill()
	assert.Contains(c.t, c.machine(files).run("run", c.workspace()).stdout, "9 pages")
}

func testCancel(c temporalCluster) {
	t, web := c.t, testenv.NewWeb(c.t, 1, 25, 0)
	p := c.machine(map[string]string{"crawl.yaml": webPlan(web, "")})
	run := []string{"run", "--temporal", c.temporal.Address, "--var", "delay=400ms"} // in a shared folder
	client := p.startLive(run...)
	client.await("waiting for a worker")
	assert.Contains(t, p.exit(exitHeld, "run").stderr, "on Temporal")
	client.signal(syscall.SIGINT)
	client.exits(exitInterrupted)

	worker := c.worker(c.machine(nil))
	client = p.startLive(run...)
	web.Await(t, 3)
	client.signal(syscall.SIGINT)
	assert.Contains(t, client.exits(exitInterrupted), "resuming")
	wantRuns(p, "interrupted")

	client = p.startLive(run...)
	client.await("resuming")
	web.Await(t, len(web.Visits())+1)
	client.kill()
	requestCancel(p)
	for runStates(p) == "running" {
		time.Sleep(200 * time.Millisecond)
	}
	wantRuns(p, "interrupted")
	worker.signal(syscall.SIGTERM)
	if log := worker.exits(0); strings.Contains(log, "error:") {
		t.Errorf("the worker takes a cancellation for an error:\n%s", log)
	}

	assert.Contains(t, p.run("run", "--var", "delay=400ms").stdout, "25 pages")
	wantRuns(p, "succeeded")
}

func testWorkerPlugins(c temporalCluster) {
	t, python := c.t, testenv.PluginPython(c.t)
	web := testenv.NewWeb(t, 1, 1, 0)
	plan := strings.Replace(webPlan(web, ""), "filters: [", fmt.Sprintf("filters: [{run: [%s, own/own.py], env: {KEY: '${{ secrets.KEY }}'}}, ", python), 1)
	plan = strings.Replace(plan, fmt.Sprintf("urls: [%q]", web.Seeds[0]), "file: seeds.txt", 1)
	p := c.machine(map[string]string{"crawl.yaml": plan, "seeds.txt": web.Seeds[0] + "\nnot a URL\n"})
	run := []string{"run", "--temporal", c.temporal.Address}

	machine := c.machine(nil)
	machine.env = append(machine.env, "KEY=only-on-the-worker")
	machine.run("plugin", "new", "own", "--lang", "python")
	worker := c.worker(machine)
	assert.Contains(t, p.exit(exitFailed, run...).stdout, "not started with --allow-plugins")
	worker.kill()
	metrics := testenv.FreeAddress(t)
	c.worker(machine, "--allow-plugins", ".", "--metrics", metrics)
	out := p.run(run...)
	assert.Contains(t, out.stdout, "1 page ")
	assert.Contains(t, out.stderr, "seeds.txt:2")
	assert.Contains(t, metricsAt(t, metrics), "crawlplan_fetch_pages_total 1\n", `crawlplan_tasks_total{state="succeeded",uses="fetch"}`)
	wantNoSecretInFiles(t, p.dir, "only-on-the-worker")
	p.write("crawl.yaml", strings.Replace(plan, "env: {", "sha256: "+strings.Repeat("ab", 32)+", env: {", 1))
	assert.Contains(t, p.exit(exitProblems, run...).stderr, "sha256")
	if copies, _ := os.ReadDir(machine.dir); len(copies) != 1 {
		t.Errorf("the worker has written to its folder: %v", copies)
	}
}

func testClusterMistakes(c temporalCluster) {
	t, web := c.t, testenv.NewWeb(c.t, 1, 1, 0)
	p := c.machine(map[string]string{"crawl.yaml": webPlan(web, "  - {uses: export, with: {format: jsonl, to: out}}")})
	assert.Contains(t, p.exit(exitFailed, "run", "--temporal", testenv.FreeAddress(t)).stderr, "cannot use Temporal at 127.0.0.1")
	assert.Contains(t, p.exit(exitFailed, c.run("--namespace", "none")...).stderr, "cannot use namespace none")
	assert.Contains(t, p.exit(exitFailed, c.run("--tls")...).stderr, "cannot use Temporal")
	assert.Contains(t, p.exit(exitFailed, "run", "-w", "s3://none").stderr, "the bucket does not exist")

	stranger := c.machine(nil)
	stranger.env = append(stranger.env, "AWS_SECRET_ACCESS_KEY=wrong")
	c.worker(stranger)
	assert.Contains(t, p.exit(exitFailed, c.run()...).stderr, "access was refused", "on their own machines")
	if visits := web.Visits(); visits != nil {
		t.Errorf("the site has seen %v", visits)
	}
	p.run("run", c.workspace()) // the crawl is free again
}

// testTLS puts the server behind a gateway that wants TLS and an API key.
func testTLS(c temporalCluster) {
	plain := &http.Transport{Protocols: &http.Protocols{}}
	plain.Protocols.SetUnencryptedHTTP2(true)
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.temporal.Address})
	server.Transport, server.ErrorLog = plain, log.New(io.Discard, "", 0)
	gateway := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		server.ServeHTTP(w, r)
	}))
	gateway.EnableHTTP2 = true
	gateway.StartTLS()
	defer gateway.Close()
	p := c.machine(map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}))})
	worker := []string{"worker", "--temporal", gateway.Listener.Addr().String(), "--tls-ca-path", "ca.pem", "--api-key"}
	assert.Contains(c.t, p.exit(exitFailed, append(worker, "wrong")...).stderr, "cannot use", "401")
	live := p.startLive(append(worker, "right")...)
	live.await("taking work")
	live.kill()
}
