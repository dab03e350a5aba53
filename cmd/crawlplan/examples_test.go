package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// example is a project that holds the example plans, and the flags that keep one of them to loopback.
type example struct {
	*testProject
	args []string
}

// newExample checks an example as it is, and prepares to run it with these vars.
func newExample(t *testing.T, name string, vars ...string) example {
	t.Helper()
	e := example{testProject: newProject(t, nil), args: []string{name}}
	assert.NoError(t, os.CopyFS(e.dir, os.DirFS(filepath.Join(testenv.Repository(t), "examples"))))
	e.run("validate", "--strict", name)
	e.run("test", name)
	for _, setting := range vars {
		e.args = append(e.args, "--var", setting)
	}
	return e
}

func (e example) crawl(exit int) output {
	e.t.Helper()
	e.run(append([]string{"plan"}, e.args...)...)
	return e.exit(exit, append([]string{"run"}, e.args...)...)
}

func (e example) finds(word, url string) {
	e.t.Helper()
	assert.Contains(e.t, e.run("search", word).stdout, url)
}

const noDelay, onLoopback = "delay=0s", "private=127.0.0.0/8"

func TestEveryExampleIsTested(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Repository(t), "examples", "*.yaml"))
	tests := (&testProject{t: t, dir: "."}).read
	for _, path := range paths {
		assert.Contains(t, tests("examples_test.go")+tests("postgres_test.go"), filepath.Base(path)+`"`)
	}
}

func TestExampleDocsNightly(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{
		"/": htmlPage(linksTo("/guide?utm_source=home", "/search?q=x")), "/guide": htmlPage("<p>walrus</p>"),
	})
	site.change(routes{"/sitemap.xml": reply(200, urlset(site.URL+"/unlinked")), "/unlinked": htmlPage("<p>narwhal</p>")})
	e := newExample(t, "docs-nightly.yaml", "site="+site.URL, noDelay, onLoopback)
	e.crawl(0)
	site.wantVisits(t, "/sitemap.xml", "/", "/guide", "/unlinked")
	e.finds("narwhal", site.URL+"/unlinked")

	site.change(routes{"/guide": htmlPage("<p>beluga</p>")})
	e.crawl(0)
	e.finds("beluga", site.URL+"/guide")
	changes := e.read("docs-markdown/changes.jsonl")
	assert.Contains(t, changes, site.URL+"/guide")
	if strings.Count(changes, "\n") != 1 {
		t.Errorf("the second night exported:\n%s", changes)
	}
}

func TestExampleManySites(t *testing.T) {
	t.Parallel()
	docs := newWebsite(t, routes{"/": htmlPage(linksTo("/a")), "/a": htmlPage("walrus")})
	blog := newWebsiteAt(t, "127.0.0.2", routes{"/": htmlPage("narwhal " + linksTo("/too-deep"))})
	sites := fmt.Sprintf(`sites=[{name: docs, url: "%s/"}, {name: blog, url: "%s/", depth: 0}]`, docs.URL, blog.URL)
	e := newExample(t, "many-sites.yaml", sites, noDelay, onLoopback)
	e.crawl(0)
	blog.wantVisits(t, "/")
	e.finds("walrus", docs.URL+"/a")
	e.finds("narwhal", blog.URL+"/")
	assert.Equal(t, 2, len(jsonLines[struct{}](e.testProject, "readdb", "--crawl", "docs")))
}

func TestExampleBroadCrawl(t *testing.T) {
	t.Parallel()
	far := newWebsiteAt(t, "127.0.0.2", routes{"/": htmlPage("walrus")})
	near := newWebsite(t, routes{"/": htmlPage(linksTo("/own", far.URL+"/")), "/own": htmlPage("")})
	e := newExample(t, "broad-crawl.yaml", "seeds=mine.txt", "batch=1", "rounds=2", noDelay, onLoopback)
	e.write("mine.txt", near.URL+"/\n")
	e.crawl(0)
	near.wantVisits(t, "/") // the second round takes the page that the ranking puts first
	e.finds("walrus", far.URL+"/")
}

func TestExampleMergeTeams(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage("walrus " + linksTo("/login")), "/login": htmlPage(""), "/theirs": htmlPage(linksTo("/?utm_source=x"))})
	team := newExample(t, "one-site.yaml")
	crawlInto := func(workspace, path string) string {
		team.run("run", "one-site.yaml", "-w", workspace, "--var", "url="+site.URL+path, "--var", noDelay, "--var", onLoopback)
		return team.path(workspace + "/crawls/main")
	}
	ours := crawlInto("a", "/")
	site.change(routes{"/?utm_source=x": htmlPage("narwhal")})
	e := newExample(t, "merge-teams.yaml", "ours="+ours, "theirs="+crawlInto("b", "/theirs"))
	e.crawl(0)
	e.wantStatuses(site, map[string]string{"/": "fetched", "/theirs": "fetched"})
	e.finds("narwhal", site.URL+"/")
}

func TestExampleLinkCheck(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage(linksTo("/a")), "/a": htmlPage(linksTo("/missing"))})
	e := newExample(t, "link-check.yaml", "site="+site.URL+"/")
	assert.Contains(t, e.crawl(3).stderr, "1 broken link")
	assert.Contains(t, e.read("link-check.md"), site.URL+"/missing")
	assert.Contains(t, e.run("readlinks", "--broken").stdout, site.URL+"/missing")
	site.change(routes{"/a": htmlPage("")})
	e.crawl(0)
	site.change(routes{"/robots.txt": reply(200, "User-agent: *\nDisallow: /")})
	assert.Contains(t, e.crawl(3).stderr, "nothing could be checked", "Disallow: /")
}

func TestExampleWorkflow(t *testing.T) {
	t.Parallel()
	e := newExample(t, "link-check.yaml")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	assert.NoError(t, yaml.Unmarshal([]byte(e.read("ci/check-plan.yml")), &workflow))
	for _, limit := range []string{"max_pages: 100000", "max_pages: 5"} {
		e.write("crawl.yaml", strings.Replace(e.read("link-check.yaml"), "max_pages: 100000", limit, 1))
		e.commitAll()
	}
	for _, step := range workflow.Jobs["check"].Steps {
		if strings.HasPrefix(step.Run, "crawlplan ") {
			e.shell(".", testenv.Program(t, "sh"), "-ec", "GITHUB_STEP_SUMMARY=summary.md; "+step.Run)
		}
	}
	assert.Contains(t, e.read("summary.md"), "! step crawl with.max_pages: 100000 -> 5")
}
