package bench

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const textsFile = "texts.csv"

func openIndex(b *testing.B, dir string) shard.Set {
	index, err := indexing.Open(b.Context(), latest(b, dir))
	assert.NoError(b, err)
	b.Cleanup(func() { _ = index.Close() })
	return index
}

// writeTexts gives the peer each page's URL, title and content, and returns those rows.
func writeTexts(b *testing.B, dir string) (rows [][]string) {
	snapshot := latest(b, dir)
	packs := snapshot.Packs(b.Context())
	defer packs.Close()
	pages := snapshot.Pages(b.Context(), table.Query{})
	defer pages.Close()
	assert.NoError(b, snapshot.Extracted(b.Context(), table.Query{}).Each(func(extract *record.Extract) error {
		content, err := packs.Read(extract.Content)
		rows = append(rows, []string{extract.URL, pages.Find(extract.Key).Title, string(content)})
		return err
	}))
	var file strings.Builder
	assert.NoError(b, csv.NewWriter(&file).WriteAll(rows))
	writeFile(b, filepath.Join(dir, textsFile), file.String())
	return rows
}

func sqlite(b *testing.B, dir, script string) usage {
	run := command(b, dir, testenv.Program(b, "sqlite3"), "-bail", "fts.db")
	run.Stdin = strings.NewReader(script)
	return measure(b, run)
}

func buildFTS5(b *testing.B, dir string) usage {
	return sqlite(b, dir, `create virtual table pages using fts5(url unindexed, title, text, tokenize = 'porter unicode61');
.import --csv `+textsFile+` pages
insert into pages(pages) values ('optimize');`)
}

var plainWord = regexp.MustCompile(`[\pL\pN]+`)

// matchAny asks FTS5 for the pages with any of a query's words, best first.
func matchAny(query string) string {
	return `from pages where pages match '"` + strings.Join(plainWord.FindAllString(query, -1), `" OR "`) + `"' order by rank`
}

func BenchmarkIndex(b *testing.B) {
	site := testenv.Serve(b, testenv.JDKDocs(b))
	dir, _ := crawlJDK(b, site)
	writeFile(b, filepath.Join(dir, "crawl.yaml"), "version: 1\nsteps: [{uses: extract}]")
	b.Logf("extract: %s", measure(b, crawlplan(b, dir, "run")).cells())
	rows := writeTexts(b, dir)
	writeFile(b, filepath.Join(dir, "crawl.yaml"), "version: 1\nsteps: [{uses: index}]")
	var indexed string
	compare(b, "`index` of the JDK's docs, with inverting its links", func() usage {
		indexed = b.TempDir()
		assert.NoError(b, os.CopyFS(indexed, os.DirFS(dir)))
		return measure(b, crawlplan(b, indexed, "run"))
	}, "FTS5", func() usage { return buildFTS5(b, indexed) })
	mebibytes := func(path string) int64 { _, size := folderSize(b, filepath.Join(indexed, path)); return size >> 20 }
	b.Logf("size: ours %d MiB, FTS5's %d MiB, the texts %d MiB", mebibytes(".crawlplan/crawls/main/index"), mebibytes("fts.db"), mebibytes(textsFile))
	b.Logf("index again, with no change: %s", measure(b, crawlplan(b, indexed, "run")).cells())
	b.Logf("one search command: %s", measure(b, crawlplan(b, indexed, "search", "hashmap")).cells())
	reportLatency(b, indexed, sampleQueries(rows))
}

// sampleQueries takes one to four words in a row from random places, so common words are as common as in the texts.
func sampleQueries(rows [][]string) (queries []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for len(queries) < 300 {
		if words := plainWord.FindAllString(rows[random.IntN(len(rows))][2], -1); len(words) > 4 {
			start := random.IntN(len(words) - 4)
			queries = append(queries, strings.Join(words[start:start+1+random.IntN(4)], " "))
		}
	}
	return queries
}

// reportLatency times the top ten with snippets, on indexes that are open.
func reportLatency(b *testing.B, dir string, queries []string) {
	index, script := openIndex(b, dir), ".timer on\n"
	var ours, theirs []time.Duration
	for _, query := range queries {
		began := time.Now()
		result, err := index.Search(b.Context(), search.Request{Query: query, Limit: 10})
		ours = append(ours, time.Since(began))
		if err != nil || len(result.Hits) == 0 {
			b.Fatalf("%q found nothing: %v", query, err)
		}
		script += "select url, title, snippet(pages, 2, '[', ']', '', 40) " + matchAny(query) + " limit 10;\n"
	}
	for _, match := range regexp.MustCompile(`(?m)^Run Time: real ([\d.]+)`).FindAllStringSubmatch(sqlite(b, dir, script).output, -1) {
		took, err := time.ParseDuration(match[1] + "s")
		assert.NoError(b, err)
		theirs = append(theirs, took)
	}
	percentiles := func(times []time.Duration) string {
		slices.Sort(times)
		return fmt.Sprintf("median %.1f ms, 99th percentile %.1f ms", times[len(times)/2].Seconds()*1e3, times[len(times)*99/100].Seconds()*1e3)
	}
	b.Logf("%d queries: ours %s; FTS5's %s", len(queries), percentiles(ours), percentiles(theirs))
}
