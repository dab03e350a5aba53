package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

const kettlePage = `<html lang="en"><title>Kettle</title><nav><a href="/about">Sign in</a></nav>
<main><h1>Kettle</h1><p class="price">$7.00</p><p>Boils in
a <b>minute</b>.</p><time>3 March 2026</time><i class="code">1234</i>
<div class="review"><span>5</span><p>Quick</p></div><div class="review"><p>Loud</p></div></main>`

const kettleRules = `pages:
  rules:
    - where: url contains "/item/"
      content: main
      fields:
        name: h1
        price: {css: .price, type: number}
        weight: {css: .weight, required: true}
        added: {css: time, type: date}
        code: .code
        reviews: {css: .review, all: true, fields: {stars: {css: span, type: number}, text: p}}
    - where: url endsWith "/print"
      skip: true
`

// kettlePlan has kettleRules on lines 1 to 13.
func kettlePlan(site *website, http string) string {
	return kettleRules + sitePlan{seeds: []string{site.URL + "/item/kettle", site.URL + "/print", site.URL + "/old"}, http: http}.String()
}

func kettleSite(t *testing.T) *website {
	return newWebsite(t, routes{
		"/item/kettle": reply(200, kettlePage, "Content-Type", "text/html"), "/old": movedTo(301, "/item/kettle"),
		"/print": htmlPage("<p>for paper</p>"), "/about": htmlPage("<p>about us</p>"),
		"/robots.txt": reply(200, "User-agent: *\nDisallow: /staff\n"), "/loop": movedTo(302, "/loop"),
		"/photo": reply(200, "\x89PNG\r\n\x1a\n", "Content-Type", "image/png"),
	})
}

func TestPageShowsRulesFieldsAndContent(t *testing.T) {
	t.Parallel()
	site := kettleSite(t)
	p := newProject(t, map[string]string{"crawl.yaml": kettlePlan(site, ""), "saved.html": kettlePage, "redesigned.html": "<p>Kettle</p>"})
	shown := p.run("page", site.URL+"/old").stdout
	assert.Contains(t, shown, site.URL+"/item/kettle\n", `crawl.yaml:3, where url contains "/item/"`, "/old redirects to",
		"price      7\n", `name       "Kettle"`, "weight     missing, and required: ", ".weight", "Boils in a **minute**.")
	if strings.Contains(shown, "Sign in") {
		t.Errorf("the menu is in the content:\n%s", shown)
	}
	assert.Contains(t, p.run("page", "saved.html", "--url", site.URL+"/item/x").stdout, "price      7\n")
	assert.Contains(t, p.run("page", "saved.html").stdout, "none of the plan's matches", "--url gives")
	assert.Contains(t, p.run("page", site.URL+"/photo").stdout, "image/png is a type that cannot be read")
	assert.Contains(t, p.run("page", "redesigned.html", "--url", site.URL+"/item/x").stdout, "no content: main matches nothing")
	skipped := p.run("page", site.URL+"/print", "--format", "json")
	assert.Equal(t, "", skipped.stdout)
	assert.Contains(t, skipped.stderr, "the rule at crawl.yaml:12 skips the page")

	site.takeVisits()
	assert.Contains(t, p.exit(3, "page", site.URL+"/staff").stderr, "robots.txt")
	site.wantVisits(t)
	assert.Contains(t, p.exit(3, "page", site.URL+"/none").stderr, "HTTP 404")
	assert.Contains(t, p.exit(3, "page", site.URL+"/loop").stderr, "limit of 20 redirects")
	assert.Contains(t, p.exit(3, "page", "lost.html").stderr, "there is no file lost.html")
	assert.Contains(t, p.exit(3, "page", site.URL+"/print", "--stored").stderr, "no crawl")
	p.exit(2, "page", "saved.html", "--stored")
	p.exit(2, "page", site.URL, "--url", site.URL)
	entries, _ := os.ReadDir(p.dir)
	assert.Equal(t, 3, len(entries)) // no workspace
}

func TestPageFormatsAreThoseOfTheExport(t *testing.T) {
	t.Parallel()
	site := kettleSite(t)
	p, url := newProject(t, map[string]string{"crawl.yaml": kettlePlan(site, "")}), site.URL+"/item/kettle"
	p.run("run")
	site.takeVisits()
	assert.Equal(t, "exported 1 page to out.jsonl\n", p.run("export", "--to", "out.jsonl", "--where", "fields.price == 7").stdout)
	stored := p.run("page", url, "--stored", "--format", "json")
	assert.Equal(t, p.read("out.jsonl"), stored.stdout)
	assert.Contains(t, stored.stderr, "weight is missing: ")
	assert.Contains(t, p.exit(3, "page", site.URL+"/none", "--stored").stderr, "holds no page for")
	assert.Contains(t, p.exit(3, "page", site.URL+"/old", "--stored").stderr, "redirects to "+url)
	site.wantVisits(t)

	exported, live := decoded[map[string]any](t, stored.stdout), decoded[map[string]any](t, p.run("page", url, "--format", "json").stdout)
	exported["fetched"], exported["score"] = live["fetched"], live["score"]
	assert.Equal(t, exported, live)

	p.run("export", "--format", "markdown", "--to", "md", "--where", `title == "Kettle"`)
	files, _ := filepath.Glob(p.path("md/*/item/*.md"))
	assert.Equal(t, 1, len(files))
	file, err := os.ReadFile(files[0])
	assert.NoError(t, err)
	assert.Equal(t, string(file), p.run("page", url, "--format", "markdown").stdout)
}

func TestPageDialsOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	other := newWebsiteAt(t, "127.0.0.2", routes{"/": htmlPage("<p>inner</p>")})
	site := newWebsite(t, routes{"/": htmlPage("<title>a\u009b2Jb</title><p>walrus\x1b[2J\u202e</p>"), "/away": movedTo(302, other.URL+"/")})
	p := newProject(t, nil)
	shown := p.run("page", site.URL).stdout
	assert.Contains(t, shown, "walrus")
	if strings.ContainsAny(shown, "\x1b\u009b\u202e") {
		t.Errorf("control characters are printed: %q", shown)
	}
	assert.Contains(t, p.exit(3, "page", site.URL+"/away").stderr, "allow_private")
	assert.Equal(t, 0, len(other.takeVisits()))

	p.write("crawl.yaml", "version: 1\nagent: {name: testbot}\n")
	assert.Contains(t, p.exit(3, "page", site.URL).stderr, "allow_private")
}

func TestPageSendsAHostsCredentialsToThatHostAlone(t *testing.T) {
	t.Parallel()
	echo := func(out http.ResponseWriter, in *http.Request) {
		htmlPage(fmt.Sprintf("<p>%s sent %d letters.</p>", in.UserAgent(), len(in.Header.Get("X-Key"))))(out, in)
	}
	other := newWebsiteAt(t, "127.0.0.2", routes{"/": echo})
	site := newWebsite(t, routes{"/": echo, "/away": movedTo(302, other.URL+"/")})
	p := newProject(t, map[string]string{"crawl.yaml": kettlePlan(site, `hosts: {127.0.0.1: {plain_http: true, headers: {X-Key: "${{ secrets.SHOP_KEY }}"}}}`)})
	assert.Contains(t, p.exit(3, "page", site.URL).stderr, "secrets.SHOP_KEY is not set")
	p.env = []string{"SHOP_KEY=open"}
	assert.Contains(t, p.run("page", site.URL).stdout, "testbot (crawlplan) sent 4 letters.")
	assert.Contains(t, p.run("page", site.URL+"/away").stdout, "sent 0 letters.")
}

func TestPageTests(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"kettle.html": kettlePage})
	test := func(exit int, tests string) string {
		t.Helper()
		p.write("crawl.yaml", kettleRules+"  tests:\n"+tests+"version: 1\n")
		return p.exit(exit, "test").stdout
	}
	const kettle = "    - file: kettle.html\n      url: HTTPS://Example.org/x/../item/kettle\n"
	assert.Equal(t, "2 tests passed\n", test(0, kettle+`      fields: {price: 7.0, weight: null, added: 2026-03-03, code: "1234", reviews: [{stars: 5, text: Quick}, {text: Loud}]}
      contains: ["Boils  in a\nminute"]
      lacks: [Sign in]
    - {file: kettle.html, url: "https://example.org/print", skip: true}
`))
	failed := test(1, kettle+`      fields:
        price: 8
        weight: heavy
        name: null
        code: 1234
        reviews: [{stars: 5, text: Quick}]
      contains: [Sign in, Whistles]
      lacks: [minute]
    - {file: kettle.html, url: "https://example.org/item/a", fields: {added: 3 March 2026}}
    - {file: kettle.html, url: "https://example.org/print", contains: [Kettle]}
    - {file: kettle.html, url: "https://example.org/a", fields: {price: 7}}
    - {file: kettle.html, url: "https://example.org/a", skip: true}
    - {file: kettle.html, url: "https://example.org/a", fields: {price: null}}
`)
	assert.Contains(t, failed, "crawl.yaml:18:16: price of kettle.html should be 8, but is 7 ", `should be "heavy", but is missing: `, ".weight",
		`name of kettle.html should be missing, but is "Kettle"`, "put the test's value in quotes", "crawl.yaml:22:9: reviews of",
		`"Sign in", but that is in a part of the page that is left out`, `"Whistles", but that is nowhere`, `should lack "minute"`,
		"the rule at crawl.yaml:12 skips the page", "no rule that has this field matches https://example.org/a", "should be skipped", "as YYYY-MM-DD", "5 of 6 tests failed")

	p.write("crawl.yaml", kettleRules+"  tests:\n"+kettle+"      fields: {price: 7}\nversion: 1\nsteps: [{uses: extract, pages: {rules: [{content: all}]}}]\n")
	assert.Contains(t, p.exit(1, "test").stdout, "is tested against rules that have no effect")
}

func TestExportByHand(t *testing.T) {
	t.Parallel()
	site := kettleSite(t)
	p := newProject(t, map[string]string{"crawl.yaml": kettlePlan(site, "")})
	assert.Contains(t, p.exit(3, "export", "--to", "out").stderr, "no crawl")
	p.run("run")
	for _, wrong := range [][3]string{
		{"--columns", "url,fields.prise", `did you mean "price"`}, {"--columns", "titel", "title"}, {"--where", "fields.prise > 1", "price"},
		{"--where", "title", "true or false"}, {"--where", "depth >", "fix: "}, {"--format", "cvs", "csv"}, {"--max-delete", "many", "a count or a share"},
	} {
		assert.Contains(t, p.exit(2, "export", "--to", "out", wrong[0], wrong[1]).stderr, wrong[0]+": ", wrong[2])
	}
	assert.Contains(t, p.exit(2, "export", "--to", "out.csv", "--format", "parquet").stderr, "--to: to names a csv file")

	assert.Equal(t, "exported 2 pages to feed\n", p.run("export", "--to", "feed", "--changes", "nightly").stdout) // one is skipped
	assert.Equal(t, "exported 0 pages to feed\n", p.run("export", "--to", "feed", "--changes", "nightly").stdout)

	assert.NoError(t, os.Remove(p.path("crawl.yaml")))
	assert.Equal(t, "exported 3 pages to all.csv\n", p.run("export", "--to", "all.csv", "--columns", "url, title").stdout)
	assert.Contains(t, p.read("all.csv"), "url,title", "/item/kettle,Kettle")
	assert.Contains(t, p.exit(2, "export", "--to", "all.csv", "--columns", "fields.price").stderr, "no page rule has the field")
}
