package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// BenchmarkPagePlugins runs extract on the JDK's docs with no plugin, and with the word counters that plugin new
// writes. The CPU time is that of all processes, and includes starting them.
func BenchmarkPagePlugins(b *testing.B) {
	crawled, _ := crawlJDK(b, testenv.Serve(b, testenv.JDKDocs(b)))
	own := b.TempDir()
	measure(b, crawlplan(b, own, "plugin", "new", "in_go", "--kind", "page"))
	measure(b, command(b, filepath.Join(own, "in_go"), "go", "build"))
	measure(b, crawlplan(b, own, "plugin", "new", "in_python", "--kind", "page", "--lang", "python"))
	contenders := []struct{ name, plugins string }{
		{"none", ""},
		{"go", fmt.Sprintf("{run: [%s/in_go/in_go]}", own)},
		{"python", fmt.Sprintf("{run: [%s, %s/in_python/in_python.py]}", testenv.PluginPython(b), own)},
	}

	runs := map[string][]usage{}
	for b.Loop() {
		for _, c := range contenders {
			dir := b.TempDir()
			assert.NoError(b, os.CopyFS(dir, os.DirFS(crawled)))
			writeFile(b, filepath.Join(dir, "crawl.yaml"), "version: 1\npages: {plugins: ["+c.plugins+"]}\nsteps: [{uses: extract}]\n")
			used := measure(b, crawlplan(b, dir, "run"))
			assert.Contains(b, used.output, fmt.Sprintf("pages=%d", jdkPages))
			if c.plugins != "" {
				assert.Contains(b, used.output, "words is filled on", "(100%)")
			}
			runs[c.name] = append(runs[c.name], used)
			assert.NoError(b, os.RemoveAll(dir))
		}
	}
	b.ReportMetric(0, "ns/op")
	alone := medians(runs["none"])
	b.ReportMetric(alone.cpu.Seconds(), "extract-cpu-s")
	for _, c := range contenders[1:] {
		with := medians(runs[c.name])
		b.ReportMetric(100*(with.cpu.Seconds()/alone.cpu.Seconds()-1), c.name+"-%-more-cpu")
		b.ReportMetric(100*(with.wall.Seconds()/alone.wall.Seconds()-1), c.name+"-%-more-wall")
	}
}
