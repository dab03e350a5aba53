package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

var teamSites = []string{"sites/blog.yaml", "sites/docs.yaml", "sites/shop.yaml"}

func newTeam(t *testing.T) *testProject {
	p := newProject(t, nil)
	assert.NoError(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(testenv.Repository(t), "examples/team"))))
	return p
}

func (p *testProject) replace(name, old, new string) {
	p.t.Helper()
	assert.Contains(p.t, p.read(name), old)
	p.write(name, strings.Replace(p.read(name), old, new, 1))
}

func TestExampleTeam(t *testing.T) {
	t.Parallel()
	p := newTeam(t)
	for _, stage := range []string{"stages/staging.yaml", "stages/production.yaml"} {
		p.run(append([]string{"validate", "--strict", "--var-file", stage, "base.yaml"}, teamSites...)...)
	}
	assert.Equal(t, "sites/blog.yaml: 2 tests passed\nsites/docs.yaml: 3 tests passed\nsites/shop.yaml: 3 tests passed\n",
		p.run(append([]string{"test", "--var-file", "stages/production.yaml"}, teamSites...)...).stdout)

	site := newWebsite(t, routes{
		"/robots.txt":  reply(200, "User-agent: *\nDisallow: /"),
		"/":            htmlPage(linksTo("/admin/", "/v1/old", "/item/kettle?utm_source=home")),
		"/v1/old":      htmlPage("<p>An older version"),
		"/item/kettle": reply(200, p.read("sites/samples/kettle.html"), "Content-Type", "text/html"),
	})
	p.write("loopback.yaml", fmt.Sprintf("scheme: http\nprivate: [127.0.0.0/8]\nhosts: {docs: %[1]q, blog: %[1]q, shop: %[1]q}", strings.TrimPrefix(site.URL, "http://")))
	run := func(plan, stage string) {
		p.run("run", plan, "--var-file", "stages/"+stage+".yaml", "--var-file", "loopback.yaml")
	}
	run("sites/docs.yaml", "staging")
	site.wantVisits(t, "/", "/item/kettle")
	assert.Contains(t, strings.Join(p.files("out/staging/docs"), " "), "item/kettle-")
	run("sites/shop.yaml", "staging")
	site.wantVisits(t, "/", "/item/kettle", "/v1/old")
	assert.Contains(t, p.read("out/staging/prices.csv"), "Kettle,24.5")
	run("sites/blog.yaml", "production")
	site.wantVisits(t)

	shown := strings.Join(strings.Fields(p.run("plan", "sites/docs.yaml", "--var-file", "stages/staging.yaml", "--var", "delay=2s").stdout), " ")
	assert.Contains(t, shown, "vars.stage: staging (stages/staging.yaml:1)", "vars.delay: 2s (--var)", "vars.site: docs (sites/docs.yaml:7)",
		"agent.name: teambot (base.yaml:21)", "- regex (base.yaml:39) - traps (base.yaml:41) - regex#2 (sites/docs.yaml:11)",
		"after index; from sites/docs.yaml:18", "max_pages: 100000 (base.yaml:57)")
}

func TestSeveralPlansAreAllTestedThoughOneFails(t *testing.T) {
	t.Parallel()
	p := newTeam(t)
	p.replace("sites/blog.yaml", "1d", "daily")
	p.replace("sites/docs.yaml", "/v1/install", "/install")
	got := p.exit(1, append([]string{"test"}, teamSites...)...)
	assert.Contains(t, got.stderr, "sites/blog.yaml:10:13")
	assert.Contains(t, got.stdout, "sites/blog.yaml: not tested", "sites/docs.yaml: 1 of 3 tests failed", "sites/shop.yaml: 3 tests passed", "2 of 3 plans failed")
}

func TestDiffTakesTheBaseFromEachRevision(t *testing.T) {
	t.Parallel()
	p := newTeam(t)
	p.shell(".", "sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm first")
	p.replace("base.yaml", "interval: 7d", "interval: 3d")
	p.replace("base.yaml", "  robots: obey", "  robots: obey\n  added: 1")
	p.replace("rules/never.txt", "-/admin/", "-/staff/")
	p.replace("stages/staging.yaml", "delay:", "added: 2\ndelay:")
	for _, flags := range [][]string{{"--static"}, nil} {
		got := p.run(append([]string{"diff", "HEAD:sites/docs.yaml", "sites/docs.yaml", "--var-file", "stages/staging.yaml"}, flags...)...).stdout
		assert.Contains(t, got, "recrawl.interval", "7d", "3d", "../rules/never.txt", "-/staff/", "vars.added")
	}
	if got := p.run("diff", "--static", "HEAD:sites/blog.yaml", "sites/blog.yaml").stdout; strings.Contains(got, "recrawl.interval") {
		t.Errorf("the blog has its own interval, and yet:\n%s", got)
	}
}

func TestAProgramOfTheBaseStartsInItsFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"team/base.yaml": "steps: [{id: theirs, uses: exec, with: {run: [sh, mark.sh]}}]", "team/mark.sh": "echo team > mark",
		"crawl.yaml": "extends: team/base.yaml\nsteps: [{id: ours, uses: exec, with: {run: [sh, mark.sh]}}]", "mark.sh": "echo site > mark",
	})
	p.run("run")
	assert.Equal(t, "team\nsite\n", p.read("team/mark")+p.read("mark"))
}
