package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

const extractPlan = `agent: {name: testbot}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
vars: {price: .price}
pages:
  rules:
    - where: url contains "/item/"
      fields: {name: h1, price: {css: "${{ vars.price }}", type: number, required: true}}
    - {where: title == "Print", skip: true}
steps:
  - {uses: inject, with: {urls: [%s/]}}
  - uses: crawl
  - uses: extract
  - {uses: dedup, with: {by: text}}
  - {id: index, uses: index, needs: [dedup]}
  - {id: csv, uses: export, needs: [dedup], with: {format: csv, to: items.csv, where: fields.price > 0, columns: [fields.name, fields.price]}}
  - {id: corpus, uses: export, needs: [dedup], with: {format: markdown, to: corpus, changes: nightly}}
`

func TestPageRulesReachSearchAndExportsOverThreeNights(t *testing.T) {
	t.Parallel()
	page := func(title, main, stamp string) string {
		return fmt.Sprintf(`<html lang=en><title>%s</title><nav><a href=/item/a>Shortcuts</a> <a href=/item/b>b</a> <a href=/print>p</a></nav>`+
			`<main>%s</main><footer>Built on %s</footer>`, title, main, stamp)
	}
	site := newWebsite(t, nil)
	publish := func(stamp, price string) {
		site.put("/", page("Home", "<h1>Welcome</h1><p>All that a kitchen needs.", stamp))
		site.put("/item/a", page("A", "<h1>Kettle</h1><p class=price>$1,299.00<p>Boils in a minute.", stamp))
		site.put("/item/b", page("B", "<h1>Pot</h1><p class=price>"+price+"<p>Holds a litre.", stamp))
		site.put("/print", page("Print", "<p>Boils in a minute.", stamp))
	}
	publish("Monday", "$7.99")
	p := newProject(t, map[string]string{"crawl.yaml": fmt.Sprintf(extractPlan, site.URL)})
	first := p.run("run")
	assert.Contains(t, first.stderr, "(empty=0, missing=0, pages=4)")
	assert.Contains(t, first.stdout, "price is filled on 2 of 2 pages (100%)")
	assert.Equal(t, "name,price\nKettle,1299\nPot,7.99\n", p.read("items.csv"))
	hits := func(query string) int { return strings.Count(p.run("search", "--json", query).stdout, `"url"`) }
	assert.Equal(t, 1, hits("boils"))
	assert.Equal(t, 3, hits("built")) // in the footers

	publish("Tuesday", "Call us")
	second := p.run("run")
	assert.Contains(t, second.stderr, "missing=1")
	assert.Contains(t, second.stdout, "price is filled on 1 of 2 pages (50%)", "Call us")
	assert.Equal(t, 1, strings.Count(p.read("corpus/changes.jsonl"), "\n"))

	assert.Contains(t, p.run("run").stderr, "missing=1, pages=0)")
	assert.Contains(t, p.run("run", "--var", "price=.cost").stderr, "missing=2, pages=2)")
	assert.Equal(t, "name,price\n", p.read("items.csv"))
	p.run("check")
}
