package main

import (
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// results gives what why says of each index and export, a line each.
func (p *testProject) results(args ...string) string {
	p.t.Helper()
	var lines []string
	for _, result := range jsonLines[explain.Report](p, append([]string{"why", "--json"}, args...)...)[0].Results {
		lines = append(lines, strings.ReplaceAll(result.String(), p.dir+"/", ""))
	}
	return strings.Join(lines, "\n")
}

func TestWhyAPageIsNotInTheResults(t *testing.T) {
	t.Parallel()
	const twin = "<title>Twin</title><p>The same words on two pages."
	site := newWebsite(t, routes{
		"/":        htmlPage("<title>Home</title>" + linksTo("/a", "/a2", "/blank", "/titled", "/print", "/hidden", "/file", "/gone", "/x.zip")),
		"/a":       htmlPage(twin),
		"/a2":      htmlPage(twin),
		"/blank":   htmlPage("<p>"),
		"/titled":  htmlPage("<title>Only a title</title>"),
		"/print":   htmlPage("<title>Print</title>On paper"),
		"/hidden":  htmlPage("<meta name=robots content=noindex>Not for search"),
		"/file":    reply(200, "\x00\x01", "Content-Type", "application/x-thing"),
		"/unknown": htmlPage("<title>New</title>A new page"),
	})
	p := newProject(t, map[string]string{"seeds.txt": site.URL + "/x/../\n", "crawl.yaml": `
vars: {fail: false, reject: zip}
agent: {name: test}
http: {allow_private: [127.0.0.0/8], delay: 0s}
urls: {filters: [{uses: regex, with: {rules: ['-${{ vars.reject }}$', '+^http://127\.0\.0\.1:']}}]}
pages: {rules: [{where: 'title == "Print"', skip: true}]}
steps:
  - {uses: inject, with: {file: seeds.txt}}
  - uses: crawl
  - uses: dedup
  - {uses: assert, with: {that: '!vars.fail', message: too few pages}}
  - uses: index
  - {uses: export, with: {format: markdown, to: md, where: 'title != "Home"'}}
`})
	typed := strings.TrimPrefix(site.URL, "http://")
	assert.Contains(t, p.run("why", typed).stdout, site.URL+"/\nwaiting: it is a seed (", "seeds.txt:1")

	p.exit(exitFailed, "run", "--var=fail=true")
	assert.Contains(t, p.results(typed+"/a"), "not in the index: run ", " failed before index: assert: too few pages", " failed before export")

	p.run("run")
	for path, want := range map[string][2]string{
		"/":       {"in the index", `not in the export to md: its where leaves it out: title != "Home"`},
		"/a2":     {"not in the index: it is a duplicate of " + site.URL + "/a", "in the export to md"},
		"/blank":  {"not in the index: it gives no content", "in the export to md"},
		"/titled": {"in the index: it gives no content, so only its title and the links to it find it", "in the export to md"},
		"/print":  {"not in the index: a page rule skips it", "not in the export to md: a page rule skips it"},
		"/hidden": {"not in the index: it says noindex", "in the export to md"},
		"/file":   {"not in the index: its type, application/x-thing, cannot be read", "not in the export to md: its type, application/x-thing, cannot be read"},
		"/gone":   {"not in the index: the crawl has no page for it", "not in the export to md: the crawl has no page for it"},
	} {
		assert.Equal(t, want[0]+"\n"+want[1], p.results(typed+path))
	}
	assert.Contains(t, p.run("why", typed+"/file").stdout, "parsing: application/x-thing is a type that cannot be read, so the page is only stored")
	assert.Contains(t, p.results(typed+"/a", "--var=reject=a"), "in the index: it is still there from earlier, but the URL rules reject it")
	assert.Equal(t, 1, strings.Count(p.run("why", typed+"/x.zip").stdout, "-zip$"))
	assert.Contains(t, p.run("readlinks", "--url", typed+"/a").stdout, `"to /a"`)

	elsewhere := newProject(t, nil)
	assert.Contains(t, elsewhere.results(typed+"/a", "-w", p.path(".crawlplan")), "in the index\nin the export to "+p.path("md"))
}

func TestWhyKnowsOfChunksAndPrograms(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage("<title>Home</title><p>Some words. " + linksTo("/blank")), "/blank": htmlPage("<title>Blank</title>")})
	p := newProject(t, map[string]string{"crawl.yaml": sitePlan{seeds: []string{site.URL + "/"}}.String() + `
  - {uses: export, with: {format: chunks, to: out}}
  - {uses: exec, id: load, with: {run: [sh, load.sh], pages: {changes: warehouse}}}
`, "load.sh": "cat >/dev/null; exit 1"})
	p.exit(exitFailed, "run")
	assert.Contains(t, p.results(site.URL), "in the export to out\nnot in the rows for sh load.sh: load failed in run ")
	p.write("load.sh", "cat >/dev/null")
	p.run("run")
	assert.Equal(t, "not in the export to out: it gives no content\nin the rows for sh load.sh", p.results(site.URL+"/blank"))
}
