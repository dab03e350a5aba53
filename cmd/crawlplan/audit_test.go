package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/work/audit"
)

func titled(title, body string) http.HandlerFunc {
	return htmlPage("<title>" + title + "</title>" + body)
}

func typed(contentType, body string) http.HandlerFunc {
	return reply(http.StatusOK, body, "Content-Type", contentType)
}

// auditPlan crawls a site and audits it. Its sections and settings are YAML.
func auditPlan(site *website, sections, with string) string {
	return fmt.Sprintf(`agent: {name: testbot}
%s
steps:
  - {uses: inject, with: {urls: ["%s/"]}}
  - {uses: crawl, with: {retries: 0}}
  - {uses: audit, with: {to: report.json, retries: 0, %s}}
`, sections, site.URL, with)
}

const onThisMachine = "http: {delay: 0s, allow_private: [127.0.0.0/8]}\n"

// wantFindings compares findings, each as its kind, source and href, in any order.
func wantFindings(t *testing.T, site *website, findings []audit.Finding, want ...string) {
	t.Helper()
	got := []string{}
	for _, finding := range findings {
		got = append(got, strings.TrimSpace(strings.ReplaceAll(fmt.Sprint(finding.Kind, " ", finding.Source, " ", finding.Href), site.URL, "")))
	}
	slices.Sort(got)
	slices.Sort(want)
	assert.Equal(t, strings.Join(want, "\n"), strings.Join(got, "\n"))
}

func (p *testProject) report() []audit.Finding {
	p.t.Helper()
	return decoded[[]audit.Finding](p.t, p.read("report.json"))
}

// wantBroken runs the plan, and checks that its report and readlinks agree on what is broken.
func (p *testProject) wantBroken(site *website, want ...string) output {
	p.t.Helper()
	exit := exitFailed
	if len(want) == 0 {
		exit = 0
	}
	out := p.exit(exit, "run")
	wantFindings(p.t, site, slices.DeleteFunc(p.report(), func(f audit.Finding) bool { return !audit.IsBroken(f.Kind) }), want...)
	wantFindings(p.t, site, jsonLines[audit.Finding](p, "readlinks", "--broken"), want...)
	return out
}

func TestAuditFindsEveryKind(t *testing.T) {
	t.Parallel()
	other := newWebsite(t, nil)
	site := newWebsite(t, nil)
	site.change(routes{
		"/": titled("Home", `<link rel=stylesheet href=/a.css><link rel=stylesheet href=/no.css><script src=/no.js></script>
			<img src=/ok.png srcset="/no.png 2x"><a rel=nofollow href=/ad>ad</a><a rel=nofollow href="/terms#no">terms</a><a href="http://">x</a>`+
			linksTo("./missing", "/no.zip", "/ok.zip", "/old", "/one", "/two", "/doc#no", "/doc#yes", "/one#yes", "/one#no", "#no", "/twin", "/bare", "/error", "/ping", other.URL)),
		"/a.css":  typed("text/css", "@import 'b.css'; p{background:url(ok.png)}"),
		"/b.css":  typed("text/css", "@import 'a.css'; @font-face{src:url(no.woff)}"),
		"/ok.png": typed("image/png", "png"), "/ok.zip": typed("application/zip", "zip"),
		"/terms": titled("Terms", ""), "/doc": titled("Doc", "<h1 id=yes>"), "/twin": titled("Doc", "twin"), "/bare": htmlPage("no title"),
		"/old": movedTo(301, "/older"), "/older": movedTo(302, "/lost"), "/one": movedTo(301, "/doc"), "/two": movedTo(302, "/one"),
		"/ping": movedTo(302, "/pong"), "/pong": movedTo(302, "/ping"), "/error": reply(403, ""),
		"/alone":       titled("Alone", linksTo("/", "/alone")),
		"/sitemap.xml": reply(200, urlset("<loc>"+site.URL+"/alone</loc>", "<loc>"+site.URL+"/doc</loc>")),
	})
	p, temporary := newProject(t, nil), t.TempDir()
	p.env = []string{"TMPDIR=" + temporary}
	out := p.exit(exitFailed, "audit", strings.TrimPrefix(site.URL, "http://"), "--to=report.json", "--render=never")
	assert.Contains(t, out.stderr, "7 broken links, 4 broken anchors, 4 broken assets", "1 unchecked link")
	wantFindings(t, site, p.report(),
		"broken_link / ./missing", "broken_link / /ad", "broken_link / /no.zip", "broken_link / /old", "broken_link / /error", "broken_link / /ping", "broken_link / http://",
		"broken_anchor / /doc#no", "broken_anchor / /one#no", "broken_anchor / #no", "broken_anchor / /terms#no",
		"broken_asset / /no.css", "broken_asset / /no.js", "broken_asset / /no.png", "broken_asset /b.css no.woff",
		"redirect_chain / /two", "duplicate_title /doc", "duplicate_title /twin", "missing_title /bare", "orphan /alone")
	old := p.report()[slices.IndexFunc(p.report(), func(f audit.Finding) bool { return f.Href == "/old" })]
	assert.Equal(t, []any{site.URL + "/old", site.URL + "/lost", "to /old", "HTTP 404 Not Found", true}, []any{old.URL, old.FailedURL, old.Anchor, old.Reason, old.Checked > 0})
	for path, times := range site.takeVisits() {
		if len(times) > 1 && path != "/ping" && path != "/pong" {
			t.Errorf("%s was asked for %d times", path, len(times))
		}
	}
	assert.Equal(t, 0, len(other.takeVisits()))
	assert.Equal(t, []string{"report.json"}, p.files("."))
	assert.Equal(t, 0, len(assert.Must(os.ReadDir(temporary))))

	out = p.run("audit", site.URL, "--fail-on=", "--render=never", "-q")
	assert.Contains(t, out.stdout, "7 broken links\n", "/lost: HTTP 404 Not Found", `/ as /old, "to /old", which redirects there`, "1 orphan\n")
	p.exit(exitUsage, "audit", site.URL, "--to=report.pdf")
	p.exit(exitUsage, "audit", "ftp://127.0.0.1/")
}

func TestAuditRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	refusesHead := func(out http.ResponseWriter, in *http.Request) {
		if in.Method != http.MethodGet {
			out.WriteHeader(http.StatusNotFound)
		}
	}
	endless := func(out http.ResponseWriter, in *http.Request) {
		out.Header().Set("Content-Type", "video/mp4")
		for in.Context().Err() == nil {
			_, _ = out.Write(make([]byte, 64<<10))
		}
	}
	other := newWebsiteAt(t, "127.0.0.2", routes{
		"/head": refusesHead, "/401": reply(401, ""), "/403": reply(403, ""), "/429": reply(429, ""), "/503": reply(503, ""), "/999": reply(999, ""), "/film": endless,
		"/page": titled("Page", "<p id=yes>"), "/wall": reply(302, "", "Set-Cookie", "a=b", "Location", "/wall"),
		"/robots.txt": reply(200, "User-agent: *\nDisallow: /private"),
	})
	var outside []string
	for _, path := range []string{"/head", "/401", "/403", "/429", "/503", "/999", "/film", "/page#yes", "/page#no", "/wall", "/private", "/gone"} {
		outside = append(outside, other.URL+path)
	}
	const closedPort = "http://127.0.0.2:1/"
	site := newWebsite(t, routes{
		"/": titled("Home", linksTo(outside...)+linksTo(closedPort, "#", "#top", "#TOP", "/doc#:~:text=any", "/doc#old:~:text=any", "/doc#old", "/doc#caf%C3%A9", "/doc#café",
			"/doc#a%20b", "/doc#50%25", "/doc#100%", "/doc#x y", "/doc#Old", "/paper.pdf#page=2", "/moved#dropped", "/astray", "/stub#any", "mailto:a@b", "javascript:void(0)",
			"/drawn#spelled", "/drawn#never", "/drawn#/route", "/computed#sec-1", "/loaded#any", "/counter#never")),
		"/doc":       titled("Doc", `<meta charset=utf-8><a name=old></a><p id="café"><p id="a b"><p id="50%"><p id="100%"><p id="x%20y">`+linksTo(other.URL+"/head")),
		"/paper.pdf": typed("application/x-thing", "?"), "/moved": movedTo(301, "/doc#old"), "/astray": movedTo(301, "/doc#lost"), "/stub": htmlPage(`<meta http-equiv=refresh content="0;url=/doc">`),
		"/drawn":    titled("Drawn", `<script>document.body.innerHTML = '<h2 id="spelled">A</h2>';</script>`),
		"/computed": titled("Computed", `<script src=/ids.js></script>`), "/ids.js": typed("text/javascript", `h.id = "sec-" + n`),
		"/loaded":  titled("Loaded", `<script>fetch("/part").then(r => r.text()).then(t => { main.innerHTML = t })</script>`),
		"/counter": titled("Counter", `<script src=/count.js></script>`), "/count.js": typed("text/javascript", `if (a.id == "x") visits++`),
	})
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, onThisMachine, "external: true")})
	out := p.wantBroken(site, "broken_link / "+other.URL+"/gone", "broken_link / "+closedPort, "broken_anchor / "+other.URL+"/page#no",
		"broken_anchor / /doc#Old", "broken_anchor / /astray", "broken_anchor / /drawn#never", "broken_anchor / /counter#never")
	assert.Contains(t, out.stderr, "HTTP 401", "HTTP 403", "HTTP 429", "Disallow: /private", "a script may draw it")
	var unchecked []string
	for _, href := range []string{"/401", "/403", "/429", "/503", "/999", "/wall", "/private"} {
		unchecked = append(unchecked, "unchecked / "+other.URL+href)
	}
	wantFindings(t, site, jsonLines[audit.Finding](p, "readlinks", "--unchecked"),
		append(unchecked, "unchecked / /stub#any", "unchecked / /drawn#spelled", "unchecked / /computed#sec-1", "unchecked / /loaded#any")...)
	other.wantVisits(t, "/head", "/401", "/403", "/429", "/503", "/999", "/film", "/page", "/wall", "/gone")
}

func TestAMendedLinkGoesAtOnce(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{
		"/":     titled("Home", linksTo("/a", "/b", "/c", "/restored", "/moved", "/doc#new", "/fine")+"<img src=/logo.png>"),
		"/a":    titled("A", linksTo("/typo", "/")),
		"/b":    titled("B", linksTo("/never")),
		"/c":    titled("C", linksTo("/never")),
		"/doc":  titled("Doc", ""),
		"/fine": titled("Fine", ""), "/moved": movedTo(301, "/nowhere"), "/logo.png": typed("image/png", "png"),
	})
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, onThisMachine, "")})
	p.wantBroken(site, "broken_link / /restored", "broken_link / /moved", "broken_anchor / /doc#new", "broken_link /a /typo", "broken_link /b /never", "broken_link /c /never")
	first := p.report()[0].Checked
	site.takeVisits()

	// None of these is due for 30 days.
	site.change(routes{
		"/restored": titled("Restored", ""), "/moved": movedTo(301, "/fine"), "/doc": titled("Doc", "<p id=new>"), "/a": titled("A", linksTo("/fine", "/")),
		"/logo.png": http.NotFound, "/c": titled("Down for maintenance", "Back soon"),
	})
	p.wantBroken(site, "broken_asset / /logo.png", "broken_link /b /never", "broken_link /c /never")
	site.wantVisits(t, "/", "/a", "/b", "/c", "/doc", "/restored", "/moved", "/nowhere", "/typo", "/never", "/logo.png")
	assert.Equal(t, true, p.report()[0].Checked > first)

	site.change(routes{"/logo.png": typed("image/png", "png"), "/c": titled("C", "")})
	p.write("crawl.yaml", auditPlan(site, onThisMachine+"urls: {filters: [{uses: regex, with: {rules: ['-/b$', '+.']}}]}", ""))
	wantFindings(t, site, jsonLines[audit.Finding](p, "readlinks", "--broken"), "broken_asset / /logo.png", "broken_link /c /never")
	assert.Contains(t, p.wantBroken(site).stdout, "Audited", "no faults")

	site.change(routes{"/a": titled("A", linksTo("/typo", "/"))})
	p.wantBroken(site, "broken_link /a /typo")
	p.run("check")
}

func TestAuditOnALaterNight(t *testing.T) {
	t.Parallel()
	good := routes{"/": titled("Home", linksTo("/1", "/2", "/3", "/4", "/5", "/6", "/was")), "/was": titled("Was", linksTo("/6")), "/robots.txt": http.NotFound}
	for i := 1; i <= 6; i++ {
		good[fmt.Sprint("/", i)] = titled(fmt.Sprint("Page ", i), fmt.Sprint("The words of page ", i, linksTo("/")))
	}
	allAnswer := func(status int) routes {
		night := routes{}
		for path := range good {
			night[path] = reply(status, "")
		}
		delete(night, "/robots.txt")
		return night
	}
	site := newWebsite(t, good)
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, onThisMachine+"recrawl: {interval: 0s}", "")})
	p.wantBroken(site)
	for cause, night := range map[string]routes{
		"answers are held":          allAnswer(404),
		"seems to be down":          allAnswer(403),
		"nothing could be checked":  {"/robots.txt": reply(200, "User-agent: *\nDisallow: /")},
		"robots.txt is unreachable": {"/robots.txt": reply(503, "")},
	} {
		site.change(night)
		assert.Contains(t, p.exit(exitFailed, "run").stderr, "nothing could be checked", cause)
		wantFindings(t, site, p.report())
		assert.Equal(t, "", p.run("readlinks", "--broken").stdout)
		site.change(good)
		p.wantBroken(site)
	}
	site.change(routes{"/was": movedTo(302, "/lost")})
	p.wantBroken(site, "broken_link / /was")
}

func TestAuditSendsNoCredentialsWhereTheCrawlHasNotBeen(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	var shown []string
	guarded := func(page http.HandlerFunc) http.HandlerFunc {
		return func(out http.ResponseWriter, in *http.Request) {
			mutex.Lock()
			defer mutex.Unlock()
			if in.Header.Get("X-Token")+in.Header.Get("Cookie") == "" {
				out.WriteHeader(http.StatusUnauthorized)
				return
			}
			shown = append(shown, in.URL.Path)
			out.Header().Set("Set-Cookie", "session=1")
			page(out, in)
		}
	}
	site := newWebsite(t, routes{
		"/":       guarded(titled("Home", linksTo("/gone", "/delete", "/account", "//me:hunter2@127.0.0.2:1/")+"<a rel=nofollow href=/vote>+1</a><img src=/no.png>")),
		"/gone":   guarded(http.NotFound),
		"/delete": guarded(titled("Deleted", "")), "/vote": guarded(titled("Voted", "")), "/account": movedTo(302, "/login"), "/login": titled("Log in", ""),
	})
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, `
http: {delay: 0s, allow_private: [127.0.0.0/8], hosts: {127.0.0.1: {plain_http: true, headers: {X-Token: '${{ secrets.TOKEN }}'}}}}
urls: {filters: [{uses: regex, with: {rules: ['-delete|account', '+.']}}]}`, "")})
	p.env = []string{"TOKEN=opensesame"}
	for range 2 {
		p.wantBroken(site, "broken_link / /gone", "broken_asset / /no.png")
	}
	wantFindings(t, site, jsonLines[audit.Finding](p, "readlinks", "--unchecked"),
		"unchecked / /delete", "unchecked / /vote", "unchecked / /account", "unchecked / //127.0.0.2:1/")
	mutex.Lock()
	defer mutex.Unlock()
	assert.Equal(t, []string{"/", "/gone", "/gone", "/"}, shown)
}

func TestAuditsOfOneRunAskOnceAndUseStoredAssets(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{
		"/":      titled("Home", "<link rel=stylesheet href=/a.css><a rel=nofollow href=/ad>ad</a>"),
		"/a.css": typed("text/css", "p{background:url(no.png)}"),
	})
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, onThisMachine+"assets: {store: true}", "fail_on: []") + `
  - {uses: audit, id: again, with: {to: report.xml, fail_on: [orphan]}}
  - {uses: assert, with: {that: 'steps.audit.broken_asset == 1 && steps.again.broken_link == 1 && steps.again.checked == 3'}}
`})
	p.run("run")
	wantFindings(t, site, p.report(), "broken_asset /a.css no.png", "broken_link / /ad")
	site.wantVisits(t, "/", "/a.css", "/no.png", "/ad")
}

func TestAResumedAuditAsksAgainForWhatFailedIt(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": titled("Home", linksTo("/a")+"<img src=/b.png>")})
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, onThisMachine, "")})
	p.exit(exitFailed, "run")
	site.change(routes{"/a": titled("A", ""), "/b.png": typed("image/png", "png")})
	assert.Contains(t, p.run("run", "--resume").stdout, "2 links on 1 page", "no faults")
}
