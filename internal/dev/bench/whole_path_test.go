package bench

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// BenchmarkWholePath crawls, ranks and indexes the JDK's docs and writes them as Markdown, beside wget2. It then
// edits one page in a hundred, and runs the same plan again.
func BenchmarkWholePath(b *testing.B) {
	folder := b.TempDir()
	copyPages(b, testenv.JDKDocs(b), folder)
	site := testenv.Serve(b, folder)
	steps := []string{"uses: mergesegs", "uses: dat", "uses: index", "{uses: export, with: {format: markdown, to: pages, changes: pages}}"}
	var seconds []usage
	first, _ := compare(b, "The JDK's docs crawled, ranked, indexed and written as Markdown", func() usage {
		dir, used := crawlJDK(b, site, steps...)
		defer os.RemoveAll(dir)
		editPages(b, folder, 100, len(seconds)+1)
		writeFile(b, filepath.Join(dir, "crawl.yaml"), crawlPlan(site.URL, steps...)+"\nrecrawl: {interval: 0s}\n")
		second := measure(b, crawlplan(b, dir, "run"))
		assert.Contains(b, second.output, "Exported 101 pages", "10035 not modified")
		seconds = append(seconds, second)
		return used
	}, "wget2", func() usage { return saveWithWget2(b, site) })
	second := medians(seconds)
	b.ReportMetric(second.cpu.Seconds(), "second-night-cpu-s")
	b.ReportMetric(100*second.cpu.Seconds()/first.cpu.Seconds(), "%-of-first")
}

func eachPage(b *testing.B, folder string, visit func(name string) error) {
	b.Helper()
	assert.NoError(b, fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".html") {
			return err
		}
		return visit(name)
	}))
}

func copyPages(b *testing.B, from, to string) {
	eachPage(b, from, func(name string) error {
		assert.NoError(b, os.MkdirAll(filepath.Join(to, filepath.Dir(name)), 0o755))
		return os.WriteFile(filepath.Join(to, name), assert.Must(os.ReadFile(filepath.Join(from, name))), 0o644)
	})
}

// editPages adds a sentence to every nth page, and dates it later than all earlier editions.
func editPages(b *testing.B, folder string, nth, edition int) {
	seen, date := 0, time.Now().Add(time.Duration(edition)*time.Second)
	eachPage(b, folder, func(name string) error {
		seen++
		if seen%nth != 0 {
			return nil
		}
		path := filepath.Join(folder, name)
		edited := bytes.Replace(assert.Must(os.ReadFile(path)), []byte("</main>"), []byte("<p>This sentence is new.</p></main>"), 1)
		assert.NoError(b, os.WriteFile(path, edited, 0o644))
		return os.Chtimes(path, date, date)
	})
}
