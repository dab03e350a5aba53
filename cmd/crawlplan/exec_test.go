//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

func TestExampleSQLiteFollowsTheCrawlThroughKills(t *testing.T) {
	t.Parallel()
	python, p := testenv.Program(t, "python3"), newProject(t, nil)
	assert.NoError(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(testenv.Repository(t), "examples", "sqlite"))))
	assert.NoError(t, os.RemoveAll(p.path("pages.db")))
	// The copy waits at the place that the file pause names.
	p.write("load.py", strings.NewReplacer(
		"            loaded += 1\n", "            loaded += 1\n            pause('midway')\n",
		"    print(json", "    pause('committed')\n    print(json",
		"def apply(", "def pause(at):\n    if open('pause').read() == at:\n        print('paused', file=sys.stderr, flush=True)\n        __import__('time').sleep(600)\n\ndef apply(",
	).Replace(p.read("load.py")))
	p.write("pause", "")
	table := func() string {
		return p.shell(".", python, "-c", "import sqlite3; print(*(r[0] for r in sqlite3.connect('pages.db').execute(\"SELECT fields ->> 'heading' FROM pages ORDER BY url\")))")
	}
	site := newWebsite(t, routes{
		"/": htmlPage("<h1>home</h1>" + linksTo("/a", "/b", "/c", "/d")), "/a": htmlPage("<h1>a</h1>"), "/b": htmlPage("<h1>b</h1>"), "/c": htmlPage("<h1>c</h1>"),
	})
	run := []string{"run", "--var", "site=" + site.URL + "/", "--var", noDelay, "--var", onLoopback}
	p.run("validate", "--strict")
	assert.Contains(t, p.run(run...).stderr, "loaded=4")
	assert.Equal(t, "home a b c\n", table())

	site.change(routes{"/a": htmlPage("<h1>a2</h1>"), "/b": reply(404, ""), "/d": htmlPage("<h1>d</h1>")})
	for _, kill := range [][2]string{{"midway", "home a b c\n"}, {"committed", "home a2 c d\n"}} {
		p.write("pause", kill[0])
		live := p.startLive(run...)
		live.await("paused")
		children := childrenOf(live.command)
		live.kill()
		wantEnded(t, children)
		assert.Equal(t, kill[1], table())
	}
	p.write("pause", "")
	site.takeVisits()
	assert.Contains(t, p.run(run...).stderr, "deleted=1, loaded=2")
	site.wantVisits(t) // the run was resumed, although the database is among the program's arguments
	assert.Equal(t, "home a2 c d\n", table())
	assert.Contains(t, p.run(run...).stderr, "deleted=0, loaded=0")
	assert.Contains(t, p.run("why", site.URL+"/a").stdout, "in the rows for python3 load.py pages.db")
}

func TestExecMovesItsCursorOnlyOnSuccess(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage("<h1>Walrus</h1><p>It swims.")})
	p := newProject(t, map[string]string{".gitignore": ".crawlplan\nrows\n"})
	p.env = []string{"KEY=first-line-of-key\nsecond-line-of-key"}
	p.write("crawl.yaml", planWithPages(site, "", `  - id: load
    uses: exec
    with:
      run: [sh, load.sh, "${{ steps.crawl.pages }}"]
      env: {KEY: "${{ secrets.KEY }}"}
      pages: {changes: own, format: chunks}
      outputs: {rows: 0, note: ""}
  - {uses: assert, with: {that: steps.load.rows + 1 == 2 && steps.load.note != ""}}`))
	p.write("load.sh", "touch started")
	p.commitAll()
	p.write("load.sh", "touch started too")
	for _, args := range [][]string{{"validate", "--strict"}, {"plan"}, {"test"}} {
		p.run(args...)
	}
	assert.Contains(t, p.run("diff", "HEAD:crawl.yaml", "crawl.yaml").stdout, "load.sh")
	assert.Equal(t, false, strings.Contains(fmt.Sprint(p.files(".")), "started"))

	for script, want := range map[string]string{
		`cat >rows; echo "bad $KEY" >&2; exit 4`: "failed (exit status 4)",
		`echo '{"rows": 1}'`:                     "exited without reading all of its input",
		`cat >rows; echo '{"rows": "1"}'`:        `gave "1" for the output rows`,
	} {
		p.write("load.sh", script)
		failed := p.exit(exitFailed, "run")
		assert.Contains(t, failed.stdout, want)
		assert.Equal(t, false, strings.Contains(failed.stdout+failed.stderr, "line-of-key"))
	}
	p.write("load.sh", `cat >rows; echo "{\"rows\": $(wc -l <rows), \"note\": \"$(echo "$KEY" | tail -1)\"}"`)
	p.run("run")
	assert.Contains(t, p.read("rows"), `{"op":"add","id":`, "It swims.")
	wantNoSecretInFiles(t, p.dir, "line-of-key")
	assert.Contains(t, p.exit(exitFailed, "run").stdout, "steps.load.rows")
	assert.Equal(t, "", p.read("rows"))
}

func TestATimeoutAndAnInterruptEndAProgramsChildren(t *testing.T) {
	t.Parallel()
	for timeout, exit := range map[string]int{"3s": exitFailed, "1h": exitInterrupted} {
		t.Run(timeout, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{
				"crawl.yaml": "version: 1\nsteps: [{uses: exec, timeout: " + timeout + ", with: {run: [sh, wait.sh]}}]",
				"wait.sh":    "trap '' TERM; sleep 600 & echo $$ $! >pids; echo waiting >&2; wait",
			})
			live := p.startLive("run")
			live.await("waiting")
			if exit == exitInterrupted {
				live.signal(syscall.SIGINT)
			}
			live.exits(exit)
			wantEnded(t, strings.Fields(p.read("pids")))
		})
	}
}

func TestValidateChecksAnExecStep(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"crawl.yaml": `version: 1
steps:
  - {id: a, uses: exec, with: {run: [x], outputs: {n: 0}}}
  - {uses: assert, with: {that: steps.a.m > 0}}
  - {id: b, uses: exec, with: {run: [], outputs: {two words: 0, list: []}, pages: {columns: [nope]}}}
  - {id: c, uses: exec, with: {run: [x, "${{ secrets.KEY }}"], files: [absent.sql], outputs: {n: "${{ steps.a.n }}"}}}
  - {id: d, uses: exec, needs: [], with: {run: [x], pages: {changes: one, where: depth < steps.a.n}}}
  - {id: e, uses: exec, needs: [], with: {run: [x], sha256: abc, pages: {changes: one}}}
`})
	assert.Contains(t, p.exit(exitProblems, "validate").stdout, "crawl.yaml:4:", "run names no program", "cannot be the name of an output",
		"the output list needs a default", `there is no column "nope"`, "cannot hold a secret", "cannot read absent.sql",
		"the defaults of outputs must be known", `cursor "one"`, "sha256 must be 64")
}

// testProgramsOnWorkers has a worker with its own page plugin, and without the script of the exec step.
func testProgramsOnWorkers(c temporalCluster) {
	t, machine := c.t, c.machine(nil)
	command := machine.newPagePlugin("count", "python")
	site := newWebsite(t, routes{"/": htmlPage("<p>two words")})
	p := c.machine(map[string]string{"load.sh": `cat >>rows; echo '{"n": 5}'`, "crawl.yaml": planWithPages(site, "", `  - uses: exec
    pages: {plugins: [{run: [`+strings.Join(command, ", ")+`]}]}
    with: {run: [sh, load.sh], pages: {columns: [fields]}, outputs: {n: 0}}
  - {uses: assert, with: {that: steps.exec.n == 5}}`), "alone.yaml": "version: 1\nsteps: [{uses: exec, with: {run: [sh, load.sh]}}]"})
	worker := c.worker(machine)
	assert.Contains(t, p.exit(exitFailed, "run", "alone.yaml", "--temporal", c.temporal.Address).stdout, "not started with --allow-plugins")
	worker.kill()
	c.worker(machine, "--allow-plugins", ".")
	p.run("run", "--temporal", c.temporal.Address)
	assert.Equal(t, `{"op":"add","fields":{"words":2}}`+"\n", machine.read("rows"))
}

func TestABasesProgramsStartInItsFolder(t *testing.T) {
	t.Parallel()
	site, p := newWebsite(t, routes{"/": htmlPage("<p>two words")}), newProject(t, nil)
	command := p.newPagePlugin("count", "python")
	p.write("load.sh", "cat >rows")
	p.write("base.yaml", planWithPages(site, "pages: {plugins: [{run: ["+strings.Join(command, ", ")+"]}]}",
		"  - {uses: exec, with: {run: [sh, load.sh], pages: {columns: [fields.words, fields.letters]}}}"))
	p.write("site/own.py", strings.NewReplacer(`"words"`, `"letters"`, ".split()", "").Replace(p.read(command[1])))
	p.write("site/crawl.yaml", "version: 1\nextends: ../base.yaml\npages: {plugins: [{run: ["+command[0]+", own.py], env: {PYTHONPATH: ../count}}]}")
	p.run("run", "site/crawl.yaml")
	assert.Equal(t, `{"op":"add","fields":{"words":2,"letters":9}}`+"\n", p.read("rows"))
}
