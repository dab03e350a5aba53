package explain

import (
	"os"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/steps"
)

func TestWhyTellsWhatThePageRulesDid(t *testing.T) {
	const site = "https://example.org/"
	const rules = `pages:
  rules:
    - {content: main, skip: true}
    - {where: 'title != "Print"', skip: false}
    - {where: 'title == "Item"', fields: {price: .price}}
`
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot,
		testcrawl.Answer{URL: site + "print", Body: "<title>Print</title><main>Words</main>"},
		testcrawl.Answer{URL: site + "bare", Body: "<p>Words"},
		testcrawl.Answer{URL: site + "fine", Body: "<title>Item</title><main class=price>7</main>"},
		testcrawl.Answer{URL: site + "item", Body: "<title>Item</title><main>Words</main>"})
	host := plugins.NewHost(nil)
	defer host.Close()
	t.Chdir(t.TempDir())
	why := func(planSteps, path string) *Report {
		assert.NoError(t, os.WriteFile("crawl.yaml", []byte(rules+"steps: "+planSteps), 0o600))
		plan := assert.Must(plans.Load("crawl.yaml", plans.Options{Catalog: steps.Catalog()}))
		report := assert.Must(assert.Must(Open(t.Context(), snapshot, host, plan, "main")).Why(t.Context(), site+path))
		report.Notes = report.Notes[1:] // the first says that the crawl has no commit
		return report
	}
	const one, skips = "[{uses: index}]", "the page rule at crawl.yaml:3 skips it, so it is neither indexed nor exported"
	assert.Equal(t, []string{skips}, why(one, "print").Notes)
	assert.Equal(t, []string{"it gives no content"}, why(one, "bare").Notes)
	assert.Equal(t, []string{}, why(one, "fine").Notes)
	item := why(one, "item")
	assert.Equal(t, []string{"crawl.yaml:3", "crawl.yaml:4", "crawl.yaml:5"}, item.Reading.Rules)
	assert.Equal(t, []string{"the field price is missing: .price matches nothing"}, item.Notes)
	assert.Equal(t, []string{"for extract and index, " + skips},
		why("[{uses: extract}, {uses: index}, {uses: export, with: {to: out}, pages: {rules: []}}]", "print").Notes)
}
