package bench

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

var (
	memoryMiB   = flag.Int("memory", 256, "--memory for BenchmarkMemory, in MiB")
	maxBodyMiB  = flag.Int("max-body", 16, "http.max_body for BenchmarkMemory, in MiB, which is also the size of its largest pages")
	memorySteps = flag.String("steps", "", "a pattern for the steps of BenchmarkMemory that follow the fetch")
)

// pageKinds each append the next piece of a page.
var pageKinds = []struct {
	name string
	add  func(page []byte, random *rand.Rand) []byte
}{
	{"prose", func(page []byte, random *rand.Rand) []byte {
		page = append(page, "<p>"...)
		for range 80 { // a few words are common, and most are rare
			page = append(strconv.AppendInt(append(page, 'w'), random.Int64N(1<<random.IntN(17)), 36), ' ')
		}
		return page
	}},
	{"distinct", func(page []byte, random *rand.Rand) []byte {
		return append(strconv.AppendInt(page, random.Int64N(1<<36), 36), ' ')
	}},
	{"tags", func(page []byte, random *rand.Rand) []byte {
		return fmt.Appendf(page, `<p class=a><b>%d</b><i>x</i></p>`, random.IntN(1000))
	}},
	// A <template> makes the parser build a tree. The text after the tags keeps it just within the limit on trees.
	{"tree", func(page []byte, random *rand.Rand) []byte {
		switch {
		case len(page) < 50:
			return append(page, "<template></template>"...)
		case len(page) < 7_000_000:
			return fmt.Appendf(page, "<p>%d</p>", random.IntN(10))
		}
		return append(page, "and so on "...)
	}},
	{"links", func(page []byte, random *rand.Rand) []byte {
		return fmt.Appendf(page, "<a href=/%x>x</a> ", random.Uint32())
	}},
	// Each link repeats a long base, so that a page's links reach their limit of 64 MiB.
	{"longlinks", func(page []byte, random *rand.Rand) []byte {
		if len(page) < 50 {
			return fmt.Appendf(page, "<base href=/%s/>", strings.Repeat("long", 160))
		}
		return fmt.Appendf(page, "<a href=%x>x</a> ", random.Uint32())
	}},
}

// BenchmarkMemory runs each step that handles pages in a process of its own, and fails if one takes more than twice
// --memory. The figure is the sum of the peak resident sizes of the process and its plugins.
func BenchmarkMemory(b *testing.B) {
	for _, kind := range pageKinds {
		for _, shape := range []struct{ pages, bytes int }{{100, 1e6}, {10, 10e6}, {4, *maxBodyMiB<<20 - 1000}} {
			pages := scaled(shape.pages)
			b.Run(fmt.Sprintf("%s/%dx%dMB", kind.name, pages, shape.bytes/1e6), func(b *testing.B) {
				site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
					number, err := strconv.ParseUint(strings.TrimSuffix(in.URL.Path[1:], ".html"), 10, 64)
					if err != nil {
						http.NotFound(out, in)
						return
					}
					page, random := fmt.Appendf(nil, "<!DOCTYPE html><title>Page %d</title>", number), rand.New(rand.NewPCG(number, 1))
					for len(page) < shape.bytes {
						page = kind.add(page, random)
					}
					_, _ = out.Write(page)
				}))
				defer site.Close()
				for b.Loop() {
					measureSteps(b, site.URL, pages)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

func measureSteps(b *testing.B, site string, pages int) {
	dir, limit, wanted := b.TempDir(), int64(2**memoryMiB)<<20, regexp.MustCompile(*memorySteps)
	defer os.RemoveAll(dir)
	run := func(name, want string, args ...string) {
		used := wantOutput(b, measure(b, crawlplan(b, dir, append(args, "--memory", fmt.Sprint(*memoryMiB, "MiB"))...)), want)
		fmt.Printf("%-44s %-9s %5d MiB of %d %7.1f s of CPU\n", b.Name(), name, used.memory>>20, limit>>20, used.cpu.Seconds())
		if used.memory > limit {
			b.Errorf("%s took %d MiB, which is more than twice --memory", name, used.memory>>20)
		}
	}
	runPlan := func(name, want, steps string) {
		writeFile(b, filepath.Join(dir, "crawl.yaml"), fmt.Sprintf(`version: 1
agent: {name: crawlplan-bench}
http: {delay: 0s, connections: 32, timeout: 10m, max_body: %dMiB, allow_private: [127.0.0.0/8]}
urls: {filters: [{uses: regex, with: {rules: ['+^http://127\.0\.0\.1:\d+/\d+\.html$']}}]}
steps: [%s]`, *maxBodyMiB, steps))
		run(name, want, "run")
	}
	var seeds []string
	for number := range pages {
		seeds = append(seeds, fmt.Sprintf(`"%s/%d.html"`, site, number))
	}
	inject := "uses: inject, with: {urls: [" + strings.Join(seeds, ", ") + "]}"
	runPlan("fetch", fmt.Sprintf("%d pages (", pages), "{"+inject+"}, {uses: generate}, {uses: fetch}")
	runPlan("updatedb", "succeeded", "{uses: updatedb}")
	steps := [][2]string{
		{"crawl", "{crawl: other, " + inject + "}, {crawl: other, uses: crawl}"},
		{"parse", "{uses: parse, with: {again: true}}"},
		{"index", "{uses: index}"},
		{"external", "{uses: index, with: {to: {type: opensearch, index: pages, url: '" + serveBulkSink(b) + "'}}}"},
	}
	for _, format := range []string{"jsonl", "csv", "parquet", "warc", "markdown"} {
		steps = append(steps, [2]string{format, "{uses: export, with: {to: out, format: " + format + "}}"})
	}
	steps = append(steps, [2]string{"dedup", "{uses: dedup, with: {by: near}}"}, [2]string{"mergesegs", "{uses: mergesegs, crawl: copy, with: {from: [main]}}"})
	for _, step := range steps {
		if wanted.MatchString(step[0]) {
			runPlan(step[0], "succeeded", step[1])
			assert.NoError(b, os.RemoveAll(filepath.Join(dir, "out")))
		}
	}
	if wanted.MatchString("repair") {
		for _, pattern := range []string{"packs/*.texts.zst", "index/*.seg"} {
			files, _ := filepath.Glob(filepath.Join(mainCrawl(dir), pattern))
			for _, file := range files {
				assert.NoError(b, os.Remove(file))
			}
		}
		run("repair", "", "repair")
	}
}

// serveBulkSink confirms each document of a bulk request, as OpenSearch would, and keeps none.
func serveBulkSink(b *testing.B) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var items []string
		lines := bufio.NewScanner(in.Body)
		lines.Buffer(nil, 1<<30)
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), `{"index":`) {
				items = append(items, `{"index": {"status": 201}}`)
			}
		}
		fmt.Fprintf(out, `{"items": [%s]}`, strings.Join(items, ","))
	}))
	b.Cleanup(server.Close)
	return server.URL
}
