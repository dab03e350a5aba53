package bench

import (
	"html"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/search"
)

// judgedQuery is a query, with the pages that the authors of a manual point to for it.
type judgedQuery struct {
	text     string
	relevant []string
	source   string // the page that the query comes from, which does not count as a hit
}

var (
	indexEntry = regexp.MustCompile(`<dt id="ientry[^>]*>([^<]+), (<a class="indexterm".*?)</dt>`)
	paragraph  = regexp.MustCompile(`(?s)<p>(.*?)</p>`)
	pageLink   = regexp.MustCompile(`(?s)<a class="(?:xref|link|indexterm)" href="([\w.-]+\.html)[^>]*>.*?</a>`)
	anyTag     = regexp.MustCompile(`<[^>]*>`)
)

func wordsOf(markup string) []string {
	return plainWord.FindAllString(html.UnescapeString(anyTag.ReplaceAllString(markup, " ")), -1)
}

func linkedPages(markup string) (pages []string) {
	for _, link := range pageLink.FindAllStringSubmatch(markup, -1) {
		pages = append(pages, link[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(pages)))
}

// judgedQueries gives the entries of the index of PostgreSQL's manual as short queries. The long ones are paragraphs that refer to
// one other page, less the link's text.
func judgedQueries(b *testing.B, manual string) (short, long []judgedQuery) {
	files, _ := filepath.Glob(filepath.Join(manual, "*.html"))
	for _, file := range files {
		markup, err := os.ReadFile(file)
		assert.NoError(b, err)
		name := filepath.Base(file)
		for _, entry := range indexEntry.FindAllStringSubmatch(string(markup), -1) {
			if words := wordsOf(entry[1]); len(words) > 0 {
				short = append(short, judgedQuery{strings.Join(words, " "), linkedPages(entry[2]), name})
			}
		}
		for _, text := range paragraph.FindAllStringSubmatch(string(markup), -1) {
			words, pages := wordsOf(pageLink.ReplaceAllString(text[1], " ")), linkedPages(text[1])
			if len(pages) == 1 && pages[0] != name && len(words) >= 15 && len(words) <= 50 {
				long = append(long, judgedQuery{strings.Join(words, " "), pages, name})
			}
		}
	}
	return short, long
}

// indexEntries takes the terms of a manual's index as queries, or an even sample of them.
// The pattern's groups are the page and the term.
func indexEntries(b *testing.B, manual, index, pattern string) (queries []judgedQuery) {
	pages := map[string][]string{}
	for _, entry := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(assert.Must(os.ReadFile(filepath.Join(manual, index)))), -1) {
		term := strings.Join(wordsOf(entry[2]), " ")
		if _, err := os.Stat(filepath.Join(manual, entry[1])); err == nil && term != "" && !slices.Contains(pages[term], entry[1]) {
			pages[term] = append(pages[term], entry[1])
		}
	}
	const enough = 1500
	for terms := range slices.Chunk(slices.Sorted(maps.Keys(pages)), max(1, len(pages)/enough)) {
		queries = append(queries, judgedQuery{text: terms[0], relevant: pages[terms[0]]})
	}
	if len(queries) == 0 {
		b.Fatalf("%s has no entries", index)
	}
	return queries
}

// nDCG is the normalized discounted gain of the first ten pages.
func (q judgedQuery) nDCG(pages []string) float64 {
	pages = slices.DeleteFunc(pages, func(page string) bool { return page == q.source })
	var gain, best float64
	for rank := range 10 {
		worth := 1 / math.Log2(float64(rank+2))
		if rank < len(pages) && slices.Contains(q.relevant, pages[rank]) {
			gain += worth
		}
		if rank < len(q.relevant) {
			best += worth
		}
	}
	return gain / best
}

// pagesFound gives the paths of the best hits, less their first slash.
func pagesFound(b *testing.B, index search.Index, site *testenv.Site, query string, limit int) (pages []string) {
	result, err := index.Search(b.Context(), search.Request{Query: query, Limit: limit})
	assert.NoError(b, err)
	for _, hit := range result.Hits {
		pages = append(pages, strings.TrimPrefix(hit.URL, site.URL+"/"))
	}
	return pages
}

// BenchmarkRanking compares the quality of ranking by text alone with that of FTS5's BM25.
func BenchmarkRanking(b *testing.B) {
	b.Run("PostgreSQL", func(b *testing.B) {
		manual := testenv.PostgresManual(b)
		short, long := judgedQueries(b, manual)
		rankBesideFTS5(b, manual, "bookindex", map[string][]judgedQuery{"short": short, "long": long})
	})
	b.Run("Python", func(b *testing.B) {
		manual := testenv.PythonManual(b)
		terms := indexEntries(b, manual, "genindex-all.html", `<li><a href="([^"#]+)[^"]*">([^<(]+)`)
		rankBesideFTS5(b, manual, "genindex", map[string][]judgedQuery{"short": terms})
	})
	b.Run("SQLite", func(b *testing.B) {
		manual := testenv.SQLiteManual(b)
		terms := indexEntries(b, manual, "keyword_index.html", `<li> <a href="([^"#]+)[^"]*">([^<]+)`)
		rankBesideFTS5(b, manual, "keyword_index", map[string][]judgedQuery{"short": terms})
	})
}

// rankBesideFTS5 crawls a manual less its own index, whose links would give the answers away.
func rankBesideFTS5(b *testing.B, manual, ownIndex string, sets map[string][]judgedQuery) {
	site, dir := testenv.Serve(b, manual), b.TempDir()
	plan := crawlPlan(site.URL, "{uses: index, with: {rank_weight: 0}}")
	writeFile(b, filepath.Join(dir, "crawl.yaml"), strings.Replace(plan, "rules: [", "rules: ['-/"+ownIndex+"', ", 1))
	measure(b, crawlplan(b, dir, "run"))
	writeTexts(b, dir)
	buildFTS5(b, dir)
	index := openIndex(b, dir)
	for name, queries := range sets {
		var script strings.Builder
		var ours, theirs float64
		for _, q := range queries {
			ours += q.nDCG(pagesFound(b, index, site, q.text, 11))
			script.WriteString("select group_concat(url, ' ') from (select url " + matchAny(q.text) + " limit 11);\n")
		}
		for i, line := range slices.Collect(strings.Lines(sqlite(b, dir, script.String()).output)) {
			theirs += queries[i].nDCG(strings.Fields(strings.ReplaceAll(line, site.URL+"/", "")))
		}
		b.Logf("nDCG@10 on %d %s queries: ours %.3f, FTS5's %.3f", len(queries), name, ours/float64(len(queries)), theirs/float64(len(queries)))
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkClassNames asks for each class of the JDK by its name in lower case, and counts how often the first hit is
// the page of a class with that name.
func BenchmarkClassNames(b *testing.B) {
	docs := testenv.JDKDocs(b)
	list := string(assert.Must(os.ReadFile(filepath.Join(docs, "allclasses-index.html"))))
	classes := map[string][]string{}
	for _, link := range regexp.MustCompile(`all-classes-table[^>]*><a href="([^"]+)"`).FindAllStringSubmatch(list, -1) {
		name := strings.ToLower(strings.TrimSuffix(path.Base(link[1]), ".html"))
		classes[name] = append(classes[name], link[1])
	}
	site := testenv.Serve(b, docs)
	dir, _ := crawlJDK(b, site, "uses: dat")
	for _, ranking := range [][2]string{{"with-link-rank", "{}"}, {"by-text-alone", "{rank_weight: 0}"}} {
		writeFile(b, filepath.Join(dir, "crawl.yaml"), "version: 1\nsteps: [{uses: index, with: "+ranking[1]+"}]")
		measure(b, crawlplan(b, dir, "run"))
		index, first := openIndex(b, dir), 0
		for name, pages := range classes {
			if found := pagesFound(b, index, site, name, 1); len(found) > 0 && slices.Contains(pages, found[0]) {
				first++
			}
		}
		b.ReportMetric(100*float64(first)/float64(len(classes)), "%-first-"+ranking[0])
	}
	b.ReportMetric(float64(len(classes)), "names")
	b.ReportMetric(0, "ns/op")
}
