package bench

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

const jdkPages = 10136

// crawlPlan crawls the HTML pages below a loopback site's index.html, with no delay and 32 connections.
// The steps, each a line of YAML, follow the crawl.
func crawlPlan(site string, steps ...string) string {
	return fmt.Sprintf(`version: 1
agent: {name: crawlplan-bench}
http: {delay: 0s, connections: 32, allow_private: [127.0.0.0/8]}
urls:
  filters:
    - uses: regex
      with: {rules: ['+^http://127\.0\.0\.1:\d+/.*\.html$']}
steps:
  - uses: inject
    with: {urls: ["%s/index.html"]}
  - uses: crawl
`, site) + strings.Join(append([]string{""}, steps...), "\n  - ")
}

// crawlJDK crawls the JDK's docs in a new folder, and requires every page.
func crawlJDK(b *testing.B, site *testenv.Site, steps ...string) (dir string, used usage) {
	b.Helper()
	dir = b.TempDir()
	writeFile(b, filepath.Join(dir, "crawl.yaml"), crawlPlan(site.URL, steps...))
	used = measure(b, crawlplan(b, dir, "run"))
	if stats := measure(b, crawlplan(b, dir, "readdb", "--stats")).output; !strings.Contains(stats, fmt.Sprintf(`"fetched":%d`, jdkPages)) {
		b.Fatalf("the crawl does not have %d pages: %s", jdkPages, stats)
	}
	return dir, used
}

func BenchmarkCrawl(b *testing.B) {
	b.Run("alone", func(b *testing.B) { crawlBesideWget2(b, "`inject` and `crawl` on the JDK's docs") })
	b.Run("ranked", func(b *testing.B) {
		crawlBesideWget2(b, "The same, with `mergesegs`, `mergedb` and `dat`", "uses: mergesegs", "uses: mergedb", "uses: dat")
	})
}

func crawlBesideWget2(b *testing.B, work string, steps ...string) {
	site := testenv.Serve(b, testenv.JDKDocs(b))
	compare(b, work, func() usage {
		_, used := crawlJDK(b, site, steps...)
		return used
	}, "wget2", func() usage { return saveWithWget2(b, site) })
}

func saveWithWget2(b *testing.B, site *testenv.Site) usage {
	dir := b.TempDir()
	defer os.RemoveAll(dir)
	// It exits with 8 because of the site's broken links, so the files are counted instead.
	used := measure(b, command(b, dir, "sh", "-c", `"$@"; true`, "sh", testenv.Program(b, "wget2"),
		"-q", "-r", "-l", "0", "--max-threads=32", "--no-span-hosts", "-D", "127.0.0.1", "--no-proxy", "--no-hsts", "--no-hpkp",
		"--no-ocsp", "--no-ocsp-stapling", "--no-metalink", "--no-xattr", "--no-robots", "--no-tcp-fastopen",
		"--ignore-tags=img,link,script,object", "--accept-regex", `\.html(#.*)?$`, site.URL+"/index.html"))
	if files, _ := folderSize(b, dir); files < jdkPages {
		b.Fatalf("wget2 saved %d files: %s", files, used.output)
	}
	return used
}

func folderSize(b *testing.B, dir string) (files int, bytes int64) {
	b.Helper()
	err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files, bytes = files+1, bytes+info.Size()
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	return files, bytes
}
