package bench

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/work/audit"
)

func BenchmarkAudit(b *testing.B) {
	b.Run("postgres", func(b *testing.B) { auditBesideLychee(b, "PostgreSQL's manual", testenv.PostgresManual(b)) })
	b.Run("postgres-http", func(b *testing.B) { auditBesideLycheeOverHTTP(b, testenv.PostgresManual(b)) })
	b.Run("jdk", func(b *testing.B) { auditBesideLychee(b, "the JDK's docs", testenv.JDKDocs(b)) })
}

// auditBesideLycheeOverHTTP has lychee request the pages too, from a list.
func auditBesideLycheeOverHTTP(b *testing.B, folder string) {
	site, dir := testenv.Serve(b, folder), b.TempDir()
	var urls strings.Builder
	for _, page := range assert.Must(filepath.Glob(filepath.Join(folder, "*.html"))) {
		urls.WriteString(site.URL + "/" + filepath.Base(page) + "\n")
	}
	writeFile(b, filepath.Join(dir, "urls.txt"), urls.String())
	compare(b, "`crawlplan audit` on PostgreSQL's manual, with its crawl", func() usage {
		return measure(b, crawlplan(b, dir, "audit", site.URL+"/index.html"))
	}, "lychee over HTTP", func() usage {
		return measure(b, command(b, dir, testenv.Program(b, "lychee"), "--include-fragments", "--no-progress", "--files-from=urls.txt",
			"--exclude=.*", `--include=^http://127\.0\.0\.1:`, "--host-request-interval=0s"))
	})
}

// auditBesideLychee crawls and audits a manual over HTTP. lychee does not crawl, so it is given the files, which spares
// it the requests. Neither asks another host. Every fault that lychee finds on a page that can be reached must be found.
func auditBesideLychee(b *testing.B, manual, folder string) {
	site, dir := testenv.Serve(b, folder), b.TempDir()
	ours, theirs := filepath.Join(dir, "audit.json"), filepath.Join(dir, "lychee.json")
	compare(b, "`crawlplan audit` on "+manual+", with its crawl", func() usage {
		return measure(b, crawlplan(b, dir, "audit", site.URL+"/index.html", "--to", ours, "--fail-on="))
	}, "lychee on the files", func() usage {
		// It exits with 2 if it finds a fault.
		return measure(b, command(b, folder, "sh", "-c", `"$@" || [ $? = 2 ]`, "sh", testenv.Program(b, "lychee"),
			"--offline", "--include-fragments", "--no-progress", "--format=json", "--output", theirs, "**/*.html"))
	})
	if *scale > 1 {
		return
	}
	var findings []audit.Finding
	assert.NoError(b, json.Unmarshal(assert.Must(os.ReadFile(ours)), &findings))
	found := map[[2]string]bool{}
	for _, finding := range findings {
		if audit.IsBroken(finding.Kind) {
			target, _, _ := strings.Cut(strings.TrimPrefix(finding.URL, site.URL), "#")
			_, fragment, _ := strings.Cut(finding.Href, "#")
			found[[2]string{strings.TrimPrefix(finding.Source, site.URL), target + "#" + fragment}] = true
		}
	}
	var report struct {
		Errors map[string][]struct{ URL string } `json:"error_map"`
	}
	assert.NoError(b, json.Unmarshal(assert.Must(os.ReadFile(theirs)), &report))
	reached, faults := site.Requests(b), 0
	for source, errors := range report.Errors {
		for _, fault := range errors {
			if reached["/"+source] == 0 {
				continue
			}
			faults++
			// On the server, a link that climbs out of the folder stops at its root.
			target := assert.Must(url.Parse(fault.URL))
			path := strings.TrimPrefix(strings.TrimPrefix(target.Path, folder), filepath.Dir(folder))
			if !found[[2]string{"/" + source, path + "#" + target.EscapedFragment()}] {
				b.Errorf("the audit has missed %s on %s", fault.URL, source)
			}
		}
	}
	b.ReportMetric(float64(len(found)), "faults")
	b.ReportMetric(float64(faults), "peer-faults")
}
