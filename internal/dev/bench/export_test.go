package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// BenchmarkExport writes the JDK's docs, which extract has read already, as Markdown and as chunks. It then edits one
// page in a hundred, and exports to the same places again.
func BenchmarkExport(b *testing.B) {
	folder := b.TempDir()
	copyPages(b, testenv.JDKDocs(b), folder)
	site := testenv.Serve(b, folder)
	dir, _ := crawlJDK(b, site, "uses: extract")
	writeFile(b, filepath.Join(dir, "crawl.yaml"), crawlPlan(site.URL, "uses: extract")+"\nrecrawl: {interval: 0s}\n")
	nights := 0
	for _, format := range []string{"markdown", "chunks"} {
		b.Run(format, func(b *testing.B) {
			var seconds []usage
			first, _ := compare(b, "`export` of the JDK's docs as "+format, func() usage {
				nights++
				to := fmt.Sprint(format, nights)
				defer os.RemoveAll(filepath.Join(dir, to))
				args := []string{"export", "--format", format, "--to", to}
				if format == "chunks" {
					args = append(args, "--changes", to)
				}
				used := measure(b, crawlplan(b, dir, args...))
				assert.Contains(b, used.output, "exported 10,136 pages")
				editPages(b, folder, 100, nights)
				measure(b, crawlplan(b, dir, "run"))
				seconds = append(seconds, measure(b, crawlplan(b, dir, args...)))
				return used
			}, "", nil)
			second := medians(seconds)
			b.ReportMetric(second.cpu.Seconds(), "second-night-cpu-s")
			b.ReportMetric(100*second.cpu.Seconds()/first.cpu.Seconds(), "%-of-first")
		})
	}
}
