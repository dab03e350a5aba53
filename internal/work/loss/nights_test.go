package loss_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/steps"
)

func TestMain(m *testing.M) {
	plugins.ServeStockIfAsked()
	m.Run()
}

const nightlyPlan = `version: 1
vars: {top: 1, parse: true}
agent: {name: testbot}
http: {delay: 0s, connections: 4, allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
urls: {filters: [{uses: prefix, with: {rules: ["http://127."]}}]}
steps:
  - {uses: inject, with: {file: seeds.txt}}
  - id: crawl
    repeat: {max: 1000, until: steps.generate.urls == 0}
    steps:
      - {uses: generate, with: {top: "${{ vars.top }}"}}
      - {uses: fetch, with: {parse: "${{ vars.parse }}", retries: 0}}
      - uses: parse
      - uses: updatedb
  - uses: mergesegs
  - {uses: index, with: {shards: 1}}
  - {uses: export, with: {to: out}}
  - {id: feed, uses: export, with: {to: feed, changes: nightly}}
`

type unwatched struct{}

func (unwatched) Event(journal.Event)     {}
func (unwatched) Progress(journal.Sample) {}

func runNight(t *testing.T, dir string, seeds []string, vars map[string]string) journal.Summary {
	t.Helper()
	path := filepath.Join(dir, "crawl.yaml")
	assert.NoError(t, os.WriteFile(path, []byte(nightlyPlan), 0o644), os.WriteFile(filepath.Join(dir, "seeds.txt"), []byte(strings.Join(seeds, "\n")), 0o644))
	plan, err := plans.Load(path, plans.Options{Catalog: steps.Catalog(), Vars: vars})
	assert.NoError(t, err)
	run, err := run.Local(t.Context(), run.Request{Plan: plan, Watcher: unwatched{}, Log: slog.New(slog.DiscardHandler)})
	assert.NoError(t, err)
	if run.State != journal.Succeeded {
		t.Fatalf("the run %s: %s", run.State, run.Error)
	}
	return run
}

func exportedTexts(t *testing.T, dir string) map[string]string {
	t.Helper()
	lines, err := os.ReadFile(filepath.Join(dir, "out", "pages.jsonl"))
	assert.NoError(t, err)
	texts := map[string]string{}
	for line := range strings.Lines(string(lines)) {
		var page struct{ URL, Text string }
		assert.NoError(t, json.Unmarshal([]byte(line), &page))
		texts[page.URL] = strings.Join(strings.Fields(page.Text), " ")
	}
	return texts
}

// TestManyNights mixes ordinary change with outages, on sites of many sizes, in fetch lists of many sizes. After each
// night the crawl must hold every site as it last was when it was well.
func TestManyNights(t *testing.T) {
	seeds, nights := uint64(4), 9
	if testenv.Full() {
		seeds, nights = 16, 12
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 14))
			sites := []*modelSite{newModelSite(t, random, 6)}
			for range seed % 3 {
				sites = append(sites, newModelSite(t, random, []int{7, 12, 40, 150}[random.IntN(4)]))
			}
			liveThrough(t, random, sites, nights)
		})
	}
}

func liveThrough(t *testing.T, random *rand.Rand, sites []*modelSite, nights int) {
	dir, before, wasPartlyDown := t.TempDir(), map[string]string{}, map[*modelSite]bool{}
	for night := range nights {
		var events, seeds []string
		want, anyBad := map[string]string{}, false
		for _, site := range sites {
			bad := night > 0 && random.IntN(2) == 0
			events, anyBad = append(events, site.nextNight(bad)), anyBad || bad
			for !bad && len(site.pages) < 6 {
				site.addPage()
			}
			maps.Copy(want, site.texts())
			if bad && len(site.spared) == 0 { // a URL that is first asked for in the outage
				seeds = append(seeds, fmt.Sprint(site.URL, "/unknown/", night))
			}
		}
		seeds = append(seeds, slices.Sorted(maps.Keys(want))...)
		top := []int{1 + len(seeds)/12, 1 + len(seeds)/3, 1000}[random.IntN(3)]
		vars := map[string]string{"top": fmt.Sprint(top), "parse": fmt.Sprint(random.IntN(4) > 0)}
		t.Logf("night %d, with %v: %q", night, vars, events)
		run := runNight(t, dir, seeds, vars)

		exported := exportedTexts(t, dir)
		for _, site := range sites {
			// Beside pages that an outage has spared, a URL with no stored page cannot be told from a new page.
			wasPartlyDown[site] = site.outage != nil && (wasPartlyDown[site] || len(site.spared) > 0)
			for url, text := range exported {
				if wasPartlyDown[site] && (strings.HasPrefix(url, site.URL+"/login") || strings.HasPrefix(url, site.URL+"/unknown/")) {
					want[url] = text
				}
			}
		}
		if difference := cmp.Diff(want, exported); difference != "" {
			t.Fatalf("the export differs from the sites:\n%.3000s", difference)
		}
		assert.Equal(t, int64(len(want)), run.Sum("index", "documents"))
		if held := run.Sum("fetch", "held"); (held > 0) != anyBad {
			t.Fatalf("%d answers were held", held)
		}
		feed, err := os.ReadFile(filepath.Join(dir, "feed", "changes.jsonl"))
		assert.NoError(t, err)
		if indexed := run.Sum("index", "added") + run.Sum("index", "deleted"); maps.Equal(want, before) && (indexed > 0 || len(feed) > 0) {
			t.Fatalf("no page has changed, but the index has %d changes, and the feed says:\n%s", indexed, feed)
		}
		before = want
	}
}
