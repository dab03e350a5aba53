package content

import (
	"bytes"
	"io"
	"net/url"
	"syscall"
	"testing"
	"time"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// BenchmarkPage reads all the held-out pages from their bytes in each round, and reports the CPU time for a page.
func BenchmarkPage(b *testing.B) {
	var sources []parse.Source
	for _, page := range heldOut(b) {
		sources = append(sources, page.source())
	}
	withTree := func(read func(*html.Node)) func(parse.Source) {
		return func(source parse.Source) {
			if root, release, err := parse.Tree(b.Context(), source); err == nil {
				read(root)
				release()
			}
		}
	}
	for _, reader := range []struct {
		name string
		read func(parse.Source)
	}{
		{"tree", withTree(func(*html.Node) {})},
		{"text", withTree(func(root *html.Node) { Main(root).Text() })},
		{"text and markdown", withTree(func(root *html.Node) { assert.Must(Main(root).Write()) })},
		{"go-readability", readWithReadability},
	} {
		b.Run(reader.name, func(b *testing.B) {
			start := cpuTime(b)
			for b.Loop() {
				for _, source := range sources {
					reader.read(source)
				}
			}
			b.ReportMetric(1000*(cpuTime(b)-start).Seconds()/float64(b.N*len(sources)), "cpu-ms/page")
		})
	}
}

// readWithReadability ignores failures, since a page that it gives up on has had its time all the same.
func readWithReadability(source parse.Source) {
	address, _ := url.Parse(source.URL)
	if article, err := readability.FromReader(bytes.NewReader(source.Body), address); err == nil {
		_ = article.RenderText(io.Discard)
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	assert.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
