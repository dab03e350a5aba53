package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// webPlan crawls a test web, with a delay and a size of round that --var can set, and then does more steps.
func webPlan(web *testenv.Web, more string) string {
	seeds, _ := json.Marshal(web.Seeds)
	return fmt.Sprintf(`version: 1
vars: {delay: 0s, top: 1000}
agent: {name: testbot}
http: {delay: "${{ vars.delay }}", allow_private: [127.0.0.0/8]}
urls:
  follow: any
  filters: [{uses: prefix, with: {rules: ["http://127."]}}]
steps:
  - {uses: inject, with: {urls: %s}}
  - id: crawl
    repeat: {max: 100, until: steps.generate.urls == 0 && steps.updatedb.added == 0}
    steps: [{uses: generate, with: {top: "${{ vars.top }}"}}, {uses: fetch}, {uses: updatedb}]
%s`, seeds, more)
}

func newWebProject(t *testing.T, web *testenv.Web, more string) *testProject {
	return newProject(t, map[string]string{"crawl.yaml": webPlan(web, more)})
}

// runStates lists the states of the runs, newest first.
func runStates(p *testProject) string {
	var states []string
	for _, run := range jsonLines[journal.Summary](p, "runs", "--json") {
		states = append(states, string(run.State))
	}
	return strings.Join(states, " ")
}

func wantRuns(p *testProject, states string) {
	p.t.Helper()
	if got := runStates(p); got != states {
		p.t.Errorf("the runs are %q, want %q", got, states)
	}
}

var statusLine = regexp.MustCompile(`(?m)^\d+/\d+ spinwaiting/active, \d+ pages, \d+ errors, [\d.]+ [\d.]+ pages/s, \d+ \d+ kb/s, \d+ URLs in \d+ queues$`)

func TestRunTellsWhatItDid(t *testing.T) {
	t.Parallel()
	p := newWebProject(t, testenv.NewWeb(t, 1, 9, 0), "")
	assert.Contains(t, p.run("run", "--dry-run").stdout, "This would be a new run.")
	first := p.run("run")
	assert.Contains(t, first.stdout, "succeeded", "9 pages", filepath.Join(".crawlplan", "crawls", "main"))
	if lines := statusLine.FindAllString(first.stderr, -1); len(lines) < 3 {
		t.Errorf("want a status line for each of three fetches in:\n%s", first.stderr)
	}
	assert.Contains(t, p.run("run").stdout, "0 pages", "not due")
	wantRuns(p, "succeeded succeeded")
}

func TestRunWritesEvents(t *testing.T) {
	t.Parallel()
	events := jsonLines[struct {
		Event, Step string
		Summary     journal.Summary
		progress.Status
	}](newWebProject(t, testenv.NewWeb(t, 1, 9, 0), ""), "run", "--json")
	pages := map[string]int64{}
	for _, event := range events {
		if event.Event == "status" {
			pages[event.Step] = event.Pages
		}
	}
	last := events[len(events)-1]
	if events[0].Event != "run_started" || last.Event != "run_ended" || last.Summary.Sum("fetch", "pages") != 9 || pages["crawl[2].fetch"] != 8 {
		t.Errorf("got %+v", events)
	}
}

// listenForNotifications gives a URL, and the summaries that are posted to it.
func listenForNotifications(t *testing.T, status int) (string, chan journal.Summary) {
	posts := make(chan journal.Summary, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var run journal.Summary
		if err := json.NewDecoder(r.Body).Decode(&run); err != nil {
			t.Error(err)
		}
		posts <- run
		w.WriteHeader(status)
	}))
	t.Cleanup(hook.Close)
	return hook.URL, posts
}

func TestFailedRunNotifiesAndResumesOnlyIfAsked(t *testing.T) {
	t.Parallel()
	hook, posts := listenForNotifications(t, http.StatusOK)
	p := newWebProject(t, testenv.NewWeb(t, 1, 1, 0), `  - {uses: assert, with: {that: "false", message: too few}}
notify: {url: `+hook+`}`)
	assert.Contains(t, p.exit(exitFailed, "run").stdout, "failed", "assert: too few")
	if run := <-posts; run.State != journal.Failed || run.Sum("fetch", "pages") != 1 {
		t.Errorf("posted %+v", run)
	}
	if again := p.exit(exitFailed, "run", "--resume").stderr; strings.Contains(again, "inject") {
		t.Errorf("a step that had succeeded ran again:\n%s", again)
	}
	wantRuns(p, "failed")
	assert.Contains(t, p.exit(exitFailed, "run").stderr, "only --resume goes on with a failed run", "inject")
	wantRuns(p, "failed failed")
}

func TestUndeliveredNotificationFailsTheRun(t *testing.T) {
	t.Parallel()
	hook, _ := listenForNotifications(t, http.StatusForbidden)
	p := newWebProject(t, testenv.NewWeb(t, 1, 1, 0), "notify: {url: "+hook+"}")
	assert.Contains(t, p.exit(exitFailed, "run").stdout, "notify: the notification was not delivered")
	wantRuns(p, "failed")
}

func TestRunWritesNothingForAWrongPlan(t *testing.T) {
	t.Parallel()
	plan := webPlan(testenv.NewWeb(t, 1, 1, 0), "")
	for _, wrong := range []struct {
		old, new string
		code     int
	}{
		{"uses: fetch", "uses: fetsh", exitProblems},
		{`{uses: prefix, with: {rules: ["http://127."]}}`, `{run: [crawlplan, --help]}`, exitFailed},
	} {
		p := newProject(t, map[string]string{"crawl.yaml": strings.Replace(plan, wrong.old, wrong.new, 1)})
		p.exit(wrong.code, "run")
		if _, err := os.Stat(p.path(".crawlplan")); err == nil {
			t.Errorf("%s has left a workspace", wrong.new)
		}
	}
}

func TestRunsNameTheirCommit(t *testing.T) {
	t.Parallel()
	p := newWebProject(t, testenv.NewWeb(t, 1, 1, 0), "")
	p.write("plans/night.yaml", p.read("crawl.yaml"))
	git := func(arguments ...string) string {
		command := exec.Command(testenv.Program(t, "git"), append([]string{"-c", "user.name=t", "-c", "user.email=t@example.org"}, arguments...)...)
		command.Dir = p.dir
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	git("init")
	git("add", "plans")
	git("commit", "-m", "Add the plan")
	p.run("run", "plans/night.yaml", "-w", ".crawlplan")
	p.run("run") // a plan that git does not have
	p.write("plans/night.yaml", p.read("crawl.yaml")+"# changed")
	p.run("run", "plans/night.yaml", "-w", ".crawlplan")

	runs, commit := jsonLines[journal.Summary](p, "runs", "--json"), git("rev-parse", "HEAD")
	for i, dirty := range []bool{true, true, false} {
		if *runs[i].Git != (journal.Git{Commit: commit, Dirty: dirty}) {
			t.Errorf("run %d has %+v", i, runs[i].Git)
		}
	}
	assert.Contains(t, p.run("runs").stdout, commit[:12]+" (dirty)", runs[0].Digest[:12], runs[2].Digest[:12])
	assert.Contains(t, p.run("runs", runs[2].ID).stdout, "1 page ")
}

func wantNoSecretInFiles(t *testing.T, dir, secret string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	})
	assert.NoError(t, err)
}

func TestRunKeepsSecrets(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-T0KEN"
	seen := make(chan string, 100)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, "bad token "+r.Header.Get("Authorization"))
		}
	}))
	defer site.Close()
	p := newProject(t, map[string]string{"crawl.yaml": `version: 1
agent: {name: testbot}
http:
  delay: 0s
  allow_private: [127.0.0.0/8]
  hosts: {127.0.0.1: {plain_http: true, headers: {Authorization: "${{ secrets.TOKEN }}"}}}
notify: {url: "` + site.URL + `/${{ secrets.TOKEN }}", headers: {Authorization: "${{ secrets.TOKEN }}"}}
steps: [{uses: inject, with: {urls: [` + site.URL + `]}}, {uses: generate}, {uses: fetch}]`})
	assert.Contains(t, p.exit(exitFailed, "run").stderr, "secrets.TOKEN is not set")
	p.env = []string{"TOKEN=" + secret}
	for _, flags := range [][]string{{"run"}, {"run", "--json", "--log-format=json"}} {
		if out := p.exit(exitFailed, flags...); strings.Contains(out.stdout+out.stderr, secret) {
			t.Errorf("the secret is printed: %+v", out)
		}
	}
	if sent := <-seen; sent != secret {
		t.Errorf("the site got %q", sent)
	}
	wantNoSecretInFiles(t, p.dir, secret)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"mine/crawl.yaml": "version: 1"})
	for range 2 {
		assert.Contains(t, p.run("demo").stdout, "12 pages", "404", "Disallow: /staff/", "/shore/pools.html",
			"# Puffin", "bird,wingspan,season,url", "Puffin,55,April to August,")
	}
	p.run("test", "crawlplan-demo/crawl.yaml")
	assert.Contains(t, p.exit(exitUsage, "demo", "mine").stderr, "is not the demo's plan")
}

func TestAFailureIsPrintedOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"crawl.yaml": `
steps:
  - {id: mild, uses: assert, continue_on_error: true, with: {that: 1 > 2, message: a few}}
  - steps: [{uses: assert, with: {that: 1 > 2, message: "too few\npages"}}]
`})
	together, _ := p.command("run").CombinedOutput()
	apart := p.exit(exitFailed, "run", "--quiet")
	for _, printed := range []string{string(together), apart.stdout, apart.stderr} {
		for _, cause := range []string{"a few", "too few", "pages: 1 > 2"} {
			assert.Equal(t, []any{cause, 1}, []any{cause, strings.Count(printed, cause)})
		}
	}
}
