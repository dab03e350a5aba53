package bench

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/storage"
	"github.com/crawlplan/crawlplan/internal/testsite"
)

var scale = flag.Int("scale", 1, "multiply the sizes of the generated inputs")

func scaled(size int) int { return size * *scale }

func count(n int) string { return humanize.Comma(int64(n)) }

// writeSeeds writes the URLs from one number on, in no order, a hundred to a host. None is ever fetched.
func writeSeeds(b *testing.B, path string, from, urls int, scored bool) {
	b.Helper()
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	for n := from; n < from+urls; n++ {
		hash := xxh3.HashString(strconv.Itoa(n))
		fmt.Fprintf(out, "https://www.site%d.example/section%d/article-%x-%d.html", hash%uint64(scaled(20_000)), hash>>32%20, hash>>40, n)
		if scored {
			fmt.Fprintf(out, "\tnutch.score=%.6f", float64(hash>>8%1e6)/1e6)
		}
		fmt.Fprintln(out)
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
}

// runSteps runs a plan of these steps, each a line of YAML, in a folder.
func runSteps(b *testing.B, dir string, steps ...string) usage {
	b.Helper()
	writeFile(b, filepath.Join(dir, "crawl.yaml"), "version: 1\nsteps:\n  - "+strings.Join(steps, "\n  - "))
	return measure(b, crawlplan(b, dir, "run"))
}

// injected gives a folder whose crawl has these seeds, with scores.
func injected(b *testing.B, from, urls int) string {
	b.Helper()
	dir := b.TempDir()
	writeSeeds(b, filepath.Join(dir, "seeds.txt"), from, urls, true)
	runSteps(b, dir, "{uses: inject, with: {file: seeds.txt}}")
	return dir
}

func mainCrawl(dir string) string { return filepath.Join(dir, ".crawlplan", "crawls", "main") }

func latest(b *testing.B, dir string) *crawl.Snapshot {
	b.Helper()
	commit, err := crawl.In(storage.Folder(mainCrawl(dir))).Existing(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	return commit
}

// dbFiles gives the files of a folder's crawl db as a list for DuckDB.
func dbFiles(b *testing.B, dir string) string {
	var paths []string
	for _, file := range latest(b, dir).DB.Files() {
		paths = append(paths, "'"+filepath.Join(mainCrawl(dir), file.Name)+"'")
	}
	return "[" + strings.Join(paths, ", ") + "]"
}

// duckDB gives a peer that writes a query's rows as Parquet.
func duckDB(b *testing.B, dir, query string) func() usage {
	program := testsite.Program(b, "duckdb")
	return func() usage {
		return measure(b, command(b, dir, program, "-c", "COPY ("+query+") TO 'peer.parquet' (COMPRESSION zstd)"))
	}
}

func wantOutput(b *testing.B, used usage, text string) usage {
	b.Helper()
	if !strings.Contains(used.output, text) {
		b.Fatalf("missing %q in:\n%s", text, used.output)
	}
	return used
}

func BenchmarkInject(b *testing.B) {
	dir, urls := b.TempDir(), scaled(2_000_000)
	writeSeeds(b, filepath.Join(dir, "seeds.txt"), 0, urls, false)
	compare(b, fmt.Sprintf("`inject`, %s URLs on %s hosts", count(urls), count(urls/100)), func() usage {
		defer os.RemoveAll(filepath.Join(dir, ".crawlplan"))
		return wantOutput(b, runSteps(b, dir, "{uses: inject, with: {file: seeds.txt}}"), fmt.Sprint("added=", urls))
	}, "DuckDB", duckDB(b, dir, "SELECT DISTINCT url FROM read_csv('seeds.txt', header = false, delim = '\t', columns = {url: 'VARCHAR'}) ORDER BY url"))
}

func BenchmarkGenerate(b *testing.B) {
	urls, top := scaled(3_000_000), scaled(100_000)
	dir := injected(b, 0, urls)
	compare(b, fmt.Sprintf("`generate`, top %s of %s", count(top), count(urls)), func() usage {
		defer func() { measure(b, crawlplan(b, dir, "rollback")) }()
		return wantOutput(b, runSteps(b, dir, fmt.Sprintf("{uses: generate, with: {top: %d}}", top)), fmt.Sprint("urls=", top))
	}, "DuckDB", duckDB(b, dir, fmt.Sprintf("SELECT url, score, depth, via FROM read_parquet(%s) WHERE last_fetch < now() - INTERVAL 30 DAY ORDER BY score DESC LIMIT %d", dbFiles(b, dir), top)))
}

// serveTree serves a site of so many pages of about 5 KB, each with links to its ten children and ten others.
func serveTree(b *testing.B, pages int) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		n, _ := strconv.Atoi(strings.TrimSuffix(in.URL.Path[1:], ".html"))
		body := fmt.Appendf(nil, "<!DOCTYPE html><title>Page %d</title><p>", n)
		for word := range 800 {
			body = append(strconv.AppendInt(append(body, 'w'), int64((n*31+word*word*17)%5003), 36), ' ')
		}
		for child := 1; child <= 10; child++ {
			body = fmt.Appendf(body, `<a href="%d.html">down</a> <a href="%d.html">up</a>`, max(1, min(n*10+child, pages-1)), 1+n/(child+1))
		}
		_, _ = out.Write(body)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// BenchmarkLongCrawl shows whether time grows with the number of pages, and memory with neither.
func BenchmarkLongCrawl(b *testing.B) {
	pages := scaled(10_000)
	site := serveTree(b, pages)
	compare(b, fmt.Sprintf("The whole plan on %s generated pages", count(pages)), func() usage {
		dir := b.TempDir()
		defer os.RemoveAll(dir)
		writeFile(b, filepath.Join(dir, "crawl.yaml"), crawlPlan(site, "uses: mergesegs", "uses: mergedb", "uses: dat"))
		return wantOutput(b, measure(b, crawlplan(b, dir, "run")), fmt.Sprintf("%d pages (", pages))
	}, "", nil)
}

// BenchmarkRounds crawls 1,000 pages at a time into a large db.
func BenchmarkRounds(b *testing.B) {
	const urls, rounds = 4_000_000, 200
	site := serveTree(b, 10*rounds*1000)
	for b.Loop() {
		dir := injected(b, 0, urls)
		var seeds strings.Builder
		for n := range rounds * 1000 { // ahead of the others by score, which the filter keeps from being fetched
			fmt.Fprintf(&seeds, "%s/%d.html\tnutch.score=2\n", site, n)
		}
		writeFile(b, filepath.Join(dir, "seeds.txt"), seeds.String())
		runSteps(b, dir, "{uses: inject, with: {file: seeds.txt}}")
		head, _, _ := strings.Cut(crawlPlan(site), "steps:")
		writeFile(b, filepath.Join(dir, "crawl.yaml"), head+"keep: 1\nsteps: [{uses: generate, with: {top: 1000}}, {uses: fetch}, {uses: updatedb}]")
		var runs []usage
		var all usage
		for range rounds {
			used := wantOutput(b, measure(b, crawlplan(b, dir, "run")), "1000 pages (")
			runs, all.cpu, all.written = append(runs, used), all.cpu+used.cpu, all.written+used.written
		}
		b.ReportMetric(runs[0].cpu.Seconds(), "first-cpu-s")
		b.ReportMetric(all.cpu.Seconds()/rounds/runs[0].cpu.Seconds(), "mean-x-first")
		b.ReportMetric(float64(runs[0].written)/(1<<20), "first-MiB-written")
		b.ReportMetric(float64(all.written)/rounds/(1<<20), "mean-MiB-written")
		b.ReportMetric(float64(len(latest(b, dir).DB.Files())), "db-files")
		runSteps(b, dir, "uses: mergesegs")
		b.ReportMetric(float64(len(latest(b, dir).Files())), "files-after-mergesegs")
	}
}
