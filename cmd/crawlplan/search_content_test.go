//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/app/console"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func shopPage(language, name, brand, footer string) string {
	return `<html lang="` + language + `"><title>` + name + `</title><nav><a href="/kettle">Offers</a> <a href="/topf">More</a></nav>` +
		`<main><h1>` + name + `</h1><p>Made by <b class=brand>` + brand + `</b>.<h2 id="care">Care</h2><p>Never vacuum the ` + name + `.</main>` +
		`<footer>` + footer + `</footer>`
}

func TestSearchRanksTheContentEverywhere(t *testing.T) {
	t.Parallel()
	site := newStaticSite(t, map[string]string{
		"/": shopPage("en", "Shop", "us", ""), "/kettle": shopPage("en", "Kettle", "Acme", "Imprint"), "/topf": shopPage("de", "Topf", "Koch", ""),
	})
	etcd, _ := startCluster(t)
	p := newProject(t, map[string]string{"crawl.yaml": "pages: {rules: [{fields: {brand: .brand}}]}\n" +
		indexingPlan(site.URL, "  - uses: index\n  - {uses: deploy, with: {etcd: ['"+etcd+"']}}\n")})
	wantIndexed(p, 3, 0, 3)
	for _, where := range [][]string{nil, {"--etcd", etcd}} {
		wantFound(p, "imprint", "/kettle", where...)
		wantFound(p, "lang:de type:html", "/topf", where...)
		wantFound(p, "vacuum -brand:acme", "/ /topf", where...)
		hit := searchHits(p, "vacuum brand:acme", where...)[0]
		assert.Equal(t, []string{site.URL + "/kettle", site.URL + "/kettle#care", "Care"}, []string{hit.URL, hit.Link, hit.Section})
		assert.Contains(t, p.run(append([]string{"search", "vacum", "--json"}, where...)...).stderr, "0 hits\nDid you mean: vacuum\n")
	}
	assert.Contains(t, p.run("search", "vacum").stdout, "Did you mean: vacuum")
	assert.Contains(t, p.run("search", "vacuum", "-lang:de", "brand:acme").stdout, "1. Kettle › Care", site.URL+"/kettle#care")

	c := startConsole(p)
	c.wants(200, "GET /search?q=vacum+brand:acme", `href="/search?q=vacuum&#43;brand%3Aacme"`)
	c.wants(200, "GET /search?q=vacuum+brand:acme", `href="`+site.URL+`/kettle#care"`, "Kettle › Care")
	assert.Equal(t, "vacuum", answerOf[console.Found](c, "GET /api/search?q=vacum").Suggestion)

	// Neither of these edits changes a page's content.
	site.put("/kettle", shopPage("en", "Kettle", "Acme", "Privacy"))
	site.put("/topf", strings.Replace(shopPage("de", "Topf", "Koch", ""), `id="care"`, `id="pflege"`, 1))
	wantIndexed(p, 2, 0, 3)
	wantFound(p, "imprint", "")
	assert.Equal(t, site.URL+"/topf#pflege", searchHits(p, "vacuum lang:de")[0].Link)
}

func TestAnIndexOfFormat1IsSearchedUntilIndexRebuildsIt(t *testing.T) {
	p := frozenProject(t, "format1")
	segments := func(ending string) int {
		return len(assert.Must(filepath.Glob(p.path("workspace/crawls/main/index/*" + ending))))
	}
	p.write("crawl.yaml", "workspace: workspace\nsteps: [{uses: index, with: {shards: 2}}]")
	wantFound(p, `"tide table" readi* -noon site:127.0.0.1`, "/ / /tides.html")
	assert.Contains(t, p.exit(exitFailed, "search", "tide lang:en").stderr, "run the index step")
	assert.Equal(t, 0, segments(".seg"))
	wantIndexed(p, 13, 0, 13)
	p.run("gc", "--keep", "1")
	assert.Equal(t, [2]int{0, 2}, [2]int{segments(".zap"), segments(".seg")})
	wantFound(p, `"tide table" readi* -noon type:html`, "/ / /tides.html")
}

func TestPurgeKeepsAnIndexOfFormat1Searchable(t *testing.T) {
	p := frozenProject(t, "format1")
	p.write("crawl.yaml", "workspace: workspace\nsteps: [{uses: index, with: {shards: 2}}]")
	before := searchHits(p, "tide twice")
	p.run("purge", "--domain", "elsewhere.example")
	wantSameHits(t, before, searchHits(p, "tide twice"))
	p.run("run")
	wantFound(p, `"twice a day" type:html`, "/tides.html")
}
