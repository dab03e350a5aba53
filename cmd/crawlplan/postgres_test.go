package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

const manualPages = 1169

func TestTheExampleCrawlsAndRanksThePostgresManual(t *testing.T) {
	t.Parallel()
	site, repository := testenv.Serve(t, testenv.PostgresManual(t)), testenv.Repository(t)
	p := newProject(t, nil)
	run := []string{"run", filepath.Join(repository, "examples", "postgres-manual.yaml"), "-w", ".crawlplan", "--var", "site=" + site.URL}
	p.run(run...)
	assert.Contains(t, p.run(run...).stdout, "0 pages", "not due yet")

	requests := site.Requests(t)
	pages := jsonLines[record.PageView](p, "readseg")
	for _, page := range pages {
		if page.Outcome != outcomes.Success || page.Title == "" || page.Text == "" || requests[strings.TrimPrefix(page.URL, site.URL)] != 1 {
			t.Errorf("%s: outcome %s, title %q, %d bytes of text", page.URL, page.Outcome, page.Title, len(page.Text))
		}
	}
	if segments := jsonLines[map[string]any](p, "readseg", "--list"); len(pages) != manualPages || len(requests) != manualPages+1 || len(segments) != 1 {
		t.Fatalf("%d pages from %d paths, robots.txt included, in %d segments", len(pages), len(requests), len(segments))
	}
	want := plainPageRank(pages)
	for _, entry := range jsonLines[record.View](p, "readdb") {
		if math.Abs(entry.Score-want[entry.URL]) > 1e-6 {
			t.Errorf("%s has score %v, want %v", entry.URL, entry.Score, want[entry.URL])
		}
	}

	t.Run("DuckDB reads the tables as the manual says", func(t *testing.T) {
		duckdb := testenv.Program(t, "duckdb")
		manual, err := os.ReadFile(filepath.Join(repository, "docs", "format.md"))
		queries := regexp.MustCompile(`(?m)^duckdb -c "(.*)"$`).FindAllStringSubmatch(string(manual), -1)
		if len(queries) != 3 {
			t.Fatalf("found %d queries: %v", len(queries), err)
		}
		for i, want := range []string{"fetched,1169", "success,1169", "/index.html,"} {
			command := exec.Command(duckdb, "-csv", "-c", queries[i][1])
			command.Dir = p.path(mainCrawl)
			result, _ := command.CombinedOutput()
			assert.Contains(t, string(result), want)
		}
	})
}

// plainPageRank iterates until nothing changes, and scales the ranks to a mean of 1.
func plainPageRank(pages []record.PageView) map[string]float64 {
	const damping = 0.85
	rank, targets := map[string]float64{}, map[string][]string{}
	for _, page := range pages {
		rank[page.URL] = 1
	}
	for _, page := range pages {
		for _, link := range page.Links {
			if _, known := rank[link.URL]; known && link.URL != page.URL && !link.NoFollow {
				targets[page.URL] = append(targets[page.URL], link.URL)
			}
		}
	}
	for range 200 {
		next, dangling := map[string]float64{}, 0.0
		for url, own := range rank {
			if len(targets[url]) == 0 {
				dangling += own
			}
			for _, target := range targets[url] {
				next[target] += own / float64(len(targets[url]))
			}
		}
		for url := range rank {
			rank[url] = 1 - damping + damping*(next[url]+dangling/float64(len(pages)))
		}
	}
	return rank
}
