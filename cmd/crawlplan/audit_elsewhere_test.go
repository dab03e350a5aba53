//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/work/audit"
)

// testAuditOnWorkers has its second night on another worker, so all that it remembers must lie on S3.
func testAuditOnWorkers(c temporalCluster) {
	site := newWebsite(c.t, routes{"/": titled("Home", linksTo("/gone", "#no")+"<img src=/no.png>")})
	plan := strings.Replace(auditPlan(site, onThisMachine, ""), "report.json", `"`+strings.TrimPrefix(c.workspace(), "--workspace=")+`-report.json"`, 1)
	p, worker := c.machine(map[string]string{"crawl.yaml": plan}), c.worker(c.machine(nil))
	assert.Contains(c.t, p.exit(exitFailed, c.run()...).stderr, "1 broken link, 1 broken anchor, 1 broken asset")
	site.wantVisits(c.t, "/", "/gone", "/no.png")
	worker.signal(syscall.SIGTERM)
	worker.exits(0)
	wantFindings(c.t, site, jsonLines[audit.Finding](p, "readlinks", "--broken", c.workspace()), "broken_link / /gone", "broken_anchor / #no", "broken_asset / /no.png")

	site.change(routes{"/": titled("Home", linksTo("/gone")), "/gone": titled("Back", "")})
	c.worker(c.machine(nil))
	assert.Contains(c.t, p.run(c.run()...).stdout, "1 link on 1 page", "no faults")
	assert.Equal(c.t, "", p.run("readlinks", "--broken", c.workspace()).stdout)
}

func TestAuditOfAFormat1Crawl(t *testing.T) {
	p := frozenProject(t, "format1")
	before := jsonLines[audit.Finding](p, "readlinks", "--broken", "-w", "workspace")
	assert.Equal(t, true, slices.ContainsFunc(before, func(f audit.Finding) bool { return f.HTTPStatus == 404 && f.Href != "" && f.Checked > 0 }))

	// The plan may dial no private address, so what was gone stays so, and the rest is unchecked.
	p.write("crawl.yaml", "workspace: workspace\nagent: {name: testbot}\nsteps: [{uses: audit, with: {to: report.json}}]")
	assert.Contains(t, p.exit(exitFailed, "run").stderr, "private address")
	assert.Equal(t, fmt.Sprint(before), fmt.Sprint(jsonLines[audit.Finding](p, "readlinks", "--broken")))
	p.run("check")
	p.run("purge", "--domain=127.0.0.1")
	assert.Equal(t, "", p.run("readlinks", "--broken").stdout)
}

func TestAuditReadsARenderedPagesDOM(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium-headless-shell")
	site := newWebsite(t, routes{
		"/": titled("App", `<div id=app></div><script>
			app.innerHTML = "<h1 id=" + "dr".concat("awn") + ">Drawn</h1><a href=#drawn>a</a> <a href=#never>b</a> <a href=/gone>c</a><img src=/no.png>"
		</script>`),
	})
	p := newProject(t, nil)
	p.exit(exitFailed, "audit", site.URL, "--to=report.json", "--render=always")
	wantFindings(t, site, p.report(), "broken_anchor / #never", "broken_link / /gone", "broken_asset / /no.png")
}
