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

func planWithPages(site *website, pages, steps string) string {
	return fmt.Sprintf(`version: 1
agent: {name: testbot}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
steps:
  - {uses: inject, with: {urls: [%q]}}
  - uses: crawl
%s
%s`, site.URL+"/", steps, pages)
}

// newPagePlugin runs plugin new, and gives the plugin's command.
func (p *testProject) newPagePlugin(name, lang string) []string {
	p.t.Helper()
	p.run("plugin", "new", name, "--kind", "page", "--lang", lang)
	if lang == "python" {
		return []string{testenv.PluginPython(p.t), name + "/" + name + ".py"}
	}
	p.shell(name, testenv.Program(p.t, "go"), "build")
	return []string{"./" + name + "/" + name}
}

func TestAChangedPagePluginShowsOfflineAndRerunsFromStoredBodies(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage("<title>Home</title><p>walrus and three more " + linksTo("/short")), "/short": htmlPage("<p>narwhal")})
	p := newProject(t, map[string]string{"saved.html": "<p>one two", ".gitignore": ".crawlplan\n__pycache__\n*.csv\n"})
	command := p.newPagePlugin("count", "python")
	plan := planWithPages(site, `pages:
  plugins:
    - run: [`+strings.Join(command, ", ")+`]
      with: {min_words: 0}
      env: {TOKEN: "${{ secrets.TOKEN }}"}
  tests:
    - {file: saved.html, url: "https://example.org/", fields: {words: 2}}
`, `  - uses: extract
  - {uses: index, with: {max_delete: 100%}}
  - {uses: export, with: {format: csv, to: a.csv, columns: [title, fields.words], max_delete: 100%}}`)
	p.write("crawl.yaml", plan)
	p.run("validate", "--strict")
	assert.Contains(t, p.exit(exitFailed, "test").stderr, "secrets.TOKEN is not set")
	p.env = []string{"TOKEN=hunter2hunter2"}
	assert.Contains(t, p.run("test").stdout, "1 test passed")
	assert.Contains(t, p.run("run").stdout, "words is filled on 2 of 2 pages")
	p.commitAll()
	site.takeVisits()

	source := p.read(command[1])
	p.write(command[1], strings.Replace(source, `= words`, `= -words; page.title = "Walrus house"`, 1))
	p.write("crawl.yaml", strings.Replace(plan, "min_words: 0", "min_words: 2", 1))
	assert.Contains(t, p.exit(exitProblems, "test").stdout, "words of saved.html should be 2, but is -2")
	assert.Contains(t, p.run("diff", "HEAD:crawl.yaml", "crawl.yaml").stdout, "with.min_words: 0 -> 2", "count/count.py", "words changes on 1 of 2 pages", "the title changes on 1", "count: it has too few words")
	assert.Contains(t, p.run("page", "--stored", site.URL+"/").stdout, "Walrus house", "count (crawl.yaml:12)", "-6")
	assert.Contains(t, p.run("why", site.URL+"/short").stdout, "skipped by the plugin count: it has too few words")
	assert.Contains(t, p.run("run").stdout, "skipped by the plugin count: it has too few words")
	site.wantVisits(t)
	assert.Equal(t, "title,words\nWalrus house,-6\n", p.read("a.csv"))
	assert.Contains(t, p.run("search", "house").stdout, "Walrus house")
	assert.Equal(t, false, strings.Contains(p.run("search", "narwhal").stdout, "/short"))

	p.write(command[1], strings.Replace(source, `= words`, `= __import__("os").environ["TOKEN"] + str(int(__import__("os").environ["TOKEN"]))`, 1))
	for _, args := range [][]string{{"run"}, {"why", site.URL + "/"}, {"page", "saved.html"}} {
		printed, _ := p.command(args...).CombinedOutput()
		assert.Contains(t, string(printed), "ValueError")
		if strings.Contains(string(printed), "hunter2") {
			t.Errorf("%s shows the secret:\n%s", args[0], printed)
		}
	}
}

func TestWhatOnlyAPagePluginKnowsIsCheckedBeforeTheFirstRequest(t *testing.T) {
	t.Parallel()
	site, p := newWebsite(t, routes{}), newProject(t, nil)
	plugins := "pages:\n  plugins: [{run: [" + strings.Join(p.newPagePlugin("count", "python"), ", ") + "]}]\n"
	for want, plan := range map[string]string{
		`crawl.yaml:7:60: no page rule or plugin has the field "wrods"`: planWithPages(site, plugins, "  - {uses: export, with: {to: out, columns: [fields.words, fields.wrods]}}"),
		`has the field "wrods"`:                       planWithPages(site, plugins, "  - {uses: export, with: {to: out, where: fields.wrods > 1}}"),
		"words is number in this plugin, and text at": planWithPages(site, plugins+"  rules: [{fields: {words: p}}]", "  - uses: extract"),
	} {
		p.write("crawl.yaml", plan)
		p.run("validate")
		for _, command := range []string{"test", "run"} {
			failed := p.exit(exitProblems, command)
			assert.Contains(t, failed.stdout+failed.stderr, want)
		}
	}
	site.wantVisits(t)
}

func TestExamplePagePlugins(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "catdoc")
	p, folder := newProject(t, nil), "examples/page-plugins"
	for _, name := range []string{folder, "plugins/sdk/python"} {
		assert.NoError(t, os.CopyFS(p.path(name), os.DirFS(filepath.Join(testenv.Repository(t), name))))
	}
	p.dir = p.path(folder)
	assert.NoError(t, os.RemoveAll(p.path("mask_emails/mask_emails")))
	p.shell(".", testenv.Program(t, "go"), "build", "-C", testenv.Repository(t), "-o", p.path("mask_emails/mask_emails"), "./"+folder+"/mask_emails")
	python := testenv.PluginPython(t)
	p.run("validate", "--strict")
	assert.Contains(t, p.run("test", "--var", "python="+python).stdout, "2 tests passed")
	p.run("plugin", "check", "--env", "PYTHONPATH=../../plugins/sdk/python", "--", python, "word_files/word_files.py")

	site := newWebsite(t, routes{
		"/":           htmlPage(p.read("samples/contact.html") + linksTo("/broken.doc")),
		"/tides.rtf":  reply(200, p.read("samples/tides.rtf"), "Content-Type", "application/rtf"),
		"/broken.doc": reply(200, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1 cut off", "Content-Type", "application/msword"),
	})
	summary := p.run("run", "--var", "python="+python, "--var", "site="+site.URL+"/", "--var", noDelay, "--var", onLoopback).stdout
	assert.Contains(t, summary, "word_files: catdoc cannot read it", "stored for the page plugin word_files to read: application/rtf")
	assert.Equal(t, false, strings.Contains(summary, "cannot be read"))
	p.run("export", "--var", "python="+python, "--format", "markdown", "--to", "corpus")
	exported := p.read("pages.jsonl")
	for _, name := range p.files("corpus") {
		exported += p.read(name)
	}
	assert.Contains(t, exported, `"title":"Tide tables"`, "title: Tide tables", `"paragraphs":3`, "## Groups", "Write to hidden@example.invalid")
	assert.Equal(t, false, strings.Contains(exported, "@example.org"))
	why := p.run("why", "--var", "python="+python, site.URL+"/tides.rtf").stdout
	assert.Contains(t, why, "Tide tables", "word_files (crawl.yaml:", "in the index")
	assert.Equal(t, false, strings.Contains(why, "cannot be read"))
	assert.Contains(t, p.run("search", "café").stdout, site.URL+"/tides.rtf")
	assert.Equal(t, false, strings.Contains(p.run("search", "warden").stdout, site.URL))
}

// The manual's own code blocks, in an empty folder.
func TestThePagePluginTutorial(t *testing.T) {
	t.Parallel()
	_, tutorial, _ := strings.Cut(documentation(t)["docs/plugins.md"], "## Page plugins")
	for lang, source := range map[string]string{"go": "count/main.go", "python": "count/count.py"} {
		t.Run(lang, func(t *testing.T) {
			t.Parallel()
			site, p := newWebsite(t, routes{"/": htmlPage("<title>Tides</title><p>high at noon today")}), newProject(t, nil)
			command := p.newPagePlugin("count", lang)
			if lang == "go" {
				p.shell("count", "go", "test", "-vet=off")
			} else {
				p.shell(".", command[0], "count/test_count.py")
			}
			assert.Contains(t, p.run(append([]string{"plugin", "check", "--"}, command...)...).stdout, "words is number", "pages a second", "ok    clean exit")
			plan := strings.Replace(codeBlocks(tutorial, "yaml")[0], "python3, count/count.py", strings.Join(command, ", "), 1)
			p.write("crawl.yaml", plan+"http: {delay: 0s, allow_private: [127.0.0.0/8]}\n")
			p.run("run", "--var", "site="+site.URL+"/")
			assert.Equal(t, "url,title,words\n"+site.URL+"/,Tides,4\n", p.read("pages.csv"))

			p.write(source, codeBlocks(tutorial, lang)[0])
			if lang == "go" {
				p.shell("count", "go", "build")
			}
			p.run("run", "--var", "site="+site.URL+"/")
			assert.Equal(t, "url,title,minutes\n"+site.URL+"/,Tides,0.02\n", p.read("pages.csv"))
			site.wantVisits(t, "/")
			p.run("export", "--format", "csv", "--to", "b.csv", "--columns", "fields.minutes", "--where", "fields.minutes > 0")
			assert.Equal(t, "minutes\n0.02\n", p.read("b.csv"))
		})
	}
}
