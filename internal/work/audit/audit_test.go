package audit

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/plugins"
)

const example = "https://example.org/"

func crawlOf(t *testing.T, answers ...testcrawl.Answer) Crawl {
	snapshot, shared := testcrawl.New(t), settings.Defaults()
	testcrawl.Crawl(t, snapshot, answers...)
	chain, _ := plugins.Preview(shared.URLs, nil)
	return Crawl{Snapshot: snapshot, Rules: urlrules.Rules{Chain: chain}, Shared: shared}
}

func auditOffline(ctx context.Context, t *testing.T, of Crawl) *Result {
	result := assert.Must(Offline(ctx, of))
	t.Cleanup(result.Close)
	return result
}

func reportOf(t *testing.T, result *Result, name string) string {
	var out bytes.Buffer
	assert.NoError(t, result.Write(t.Context(), &out, name, Broken()))
	return out.String()
}

func TestReportsKeepCrawledTextAsText(t *testing.T) {
	const hostile = "=cmd() | <b>x</b> ]]> [a](http://evil.example/) www.evil.example *y* `z` \x1b[2J \u202e & \\"
	spelled := strings.NewReplacer("&", "&amp;", "<", "&lt;").Replace(hostile)
	result := auditOffline(t.Context(), t, crawlOf(t,
		testcrawl.Answer{URL: example, Body: "<title>" + spelled + "</title><a href='#``" + spelled + "\n# x'>" + spelled + "</a>"},
		testcrawl.Answer{URL: example + "twin", Body: "<title>" + spelled + "</title>"}))
	for _, extension := range Extensions() {
		if report := reportOf(t, result, "report"+extension); strings.ContainsAny(report, "\x1b\u202e") {
			t.Errorf("a control character has reached %s: %q", extension, report)
		}
	}

	var findings []Finding
	assert.NoError(t, json.Unmarshal([]byte(reportOf(t, result, "report.json")), &findings))
	assert.Equal(t, strings.ReplaceAll(hostile, "\x1b", ""), findings[0].Anchor)
	assert.Contains(t, findings[0].Href, hostile)

	rows := assert.Must(csv.NewReader(strings.NewReader(reportOf(t, result, "REPORT.CSV"))).ReadAll())
	assert.Equal(t, []any{4, true}, []any{len(rows), strings.HasPrefix(rows[1][4], "'=cmd()")})

	var junit struct {
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testsuite>testcase"`
	}
	assert.NoError(t, xml.Unmarshal([]byte(reportOf(t, result, "report.xml")), &junit))
	assert.Equal(t, []int{4, 1, 4}, []int{junit.Tests, junit.Failures, len(junit.Cases)})
	assert.Contains(t, junit.Cases[1].Failure.Details, "<b>x</b> ]]>")

	cmark := exec.Command(testenv.Program(t, "cmark-gfm"), "--unsafe", "-e", "autolink", "-e", "table", "-e", "strikethrough")
	cmark.Stdin = strings.NewReader(reportOf(t, result, "report.md"))
	page := string(assert.Must(cmark.Output()))
	assert.Contains(t, page, "&quot;=cmd() | &lt;b&gt;x&lt;/b&gt; ]]&gt; [a](http://evil.example/) www.evil.example *y* `z`")
	assert.Equal(t, []int{0, 0, 0, 1}, []int{strings.Count(page, "<a "), strings.Count(page, "<b>"), strings.Count(page, "<em>"), strings.Count(page, "<h1>")})
}

func TestAnAuditInLittleMemoryFindsTheSame(t *testing.T) {
	const pages, links = 300, 40
	var answers []testcrawl.Answer
	for i := range pages {
		body := fmt.Sprintf("<title>%d</title><p id=even%d>", i/2, i%2)
		for j := range links {
			body += fmt.Sprintf(`<a href="%d#even0">link</a>`, (i*7+j)%(pages+2))
		}
		answers = append(answers, testcrawl.Answer{URL: fmt.Sprint(example, i), Body: body})
	}
	audited := crawlOf(t, append(answers, testcrawl.Answer{URL: fmt.Sprint(example, pages), Outcome: outcomes.Gone})...)
	ample, tight := auditOffline(t.Context(), t, audited), auditOffline(memory.WithBudget(t.Context(), 512<<10), t, audited)
	assert.Equal(t, pages*links, ample.Checked+ample.Counts[Unchecked])
	assert.Equal(t, pages, ample.Counts[DuplicateTitle])
	assert.Equal(t, true, ample.Counts[BrokenLink] > 0 && ample.Counts[BrokenAnchor] > pages*links/3)
	assert.Equal(t, true, reportOf(t, ample, "a.csv") == reportOf(t, tight, "a.csv"))
}

func TestAnAuditGoesOnFromItsSavedChecks(t *testing.T) {
	var mutex sync.Mutex
	asked, stalls := map[string]int{}, true
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		mutex.Lock()
		asked[in.URL.Path]++
		stall := stalls && in.URL.Path == "/2"
		mutex.Unlock()
		if stall {
			<-in.Context().Done()
		}
		http.NotFound(out, in)
	}))
	defer server.Close()
	audited := crawlOf(t, testcrawl.Answer{URL: server.URL + "/", Body: "<img src=1><img src=2>"})
	audited.Shared.HTTP.Delay, audited.Shared.HTTP.AllowPrivate = 0, []string{"127.0.0.1/32"}
	hosts := fetcher.NewHosts()
	defer hosts.Close()
	online := Online{Fetcher: assert.Must(fetcher.New(hosts, settings.Agent{Name: "test"}, audited.Shared.HTTP)), Audit: crawl.Audit{ID: "one"}}
	for online.Allowance = 50 * time.Millisecond; online.Audit.Checks.Rows() == 0; online.Allowance *= 2 {
		result, checks, err := Run(t.Context(), audited, online)
		assert.NoError(t, err)
		assert.Equal(t, true, result == nil)
		online.Audit.Checks = checks
	}
	mutex.Lock()
	stalls, online.Allowance = false, 0
	clear(asked)
	mutex.Unlock()
	result, _, err := Run(t.Context(), audited, online)
	assert.NoError(t, err)
	defer result.Close()
	assert.Equal(t, []int{2, 0}, []int{result.Counts[BrokenAsset], asked["/1"]})
}

func TestWhatAScriptCouldDraw(t *testing.T) {
	for script, want := range map[string]int32{
		`visits++; if (a.id === b || a.id == c) go()`:   0,
		`a.id = "one"; b.setAttribute('id', 'two')`:     0,
		`a.innerHTML = "<p>Hello</p>"; return b.html()`: 0,
		`j.src = 'gtm.js?id=' + i; s = 'data-id="' + n`: 0,
		`a.innerHTML = await load()`:                    mayDraw,
		`document.write(atob("PHA+"))`:                  mayDraw,
		`import("./app.js")`:                            mayDraw,
		`h.id = slug(h.textContent)`:                    drawsIDs,
		`h.id = 'dr' + 'awn'`:                           drawsIDs,
		"h.setAttribute('id', `s${n}`)":                 drawsIDs,
		`html += '<h2 id="sec-' + n + '">'`:             drawsIDs,
		strings.Repeat("h.id = n;", libraryBytes):       mayDraw,
	} {
		var contents record.Contents
		noteScript(&contents, script)
		if contents.Drawing != want {
			t.Errorf("%.40s gives %d, want %d", script, contents.Drawing, want)
		}
	}
}

func TestALibraryExcusesAMissingAnchorOnlyOnAPageWithFewIDs(t *testing.T) {
	page := func(name string, ids int) testcrawl.Answer {
		body := `<title>` + name + `</title><script src=library.js></script><a href=#missing></a><a href=#widget></a>`
		for i := range ids {
			body += fmt.Sprintf("<h2 id=s%d>", i)
		}
		return testcrawl.Answer{URL: example + name, Body: body}
	}
	library := testcrawl.Answer{URL: example + "library.js", ContentType: "text/javascript", Body: `e({id:"widget"});` + strings.Repeat("missing();", libraryBytes)}
	result := auditOffline(t.Context(), t, crawlOf(t, page("few", 1), page("many", manyIDs), library))
	assert.Equal(t, map[string]int{BrokenAnchor: 1, Unchecked: 3}, result.Counts)
	assert.Contains(t, reportOf(t, result, "a.txt"), example+"many#missing")
}

func TestCommonScriptsDoNotExcuseAMissingAnchor(t *testing.T) {
	library := strings.Repeat("e.id = n;", libraryBytes)
	const jQuery = `<script src=jquery-3.7.1.min.js></script>`
	for scripts, want := range map[string]string{
		`<script async src="https://www.googletagmanager.com/gtag/js?id=G-1"></script>`: BrokenAnchor,
		`<script>g = d.createElement("script"); g.src = u + "matomo.js"</script>`:       BrokenAnchor,
		`<script>year.innerHTML = new Date().getFullYear()</script>`:                    BrokenAnchor,
		jQuery + `<script>$(".menu").hide()</script>`:                                   BrokenAnchor,
		jQuery + `<script>$("main").load("part.html")</script>`:                         Unchecked,
		`<script src=https://cdn.example/jquery.toc.js></script>`:                       Unchecked,
		`<script>g = d.createElement("script"); g.src = "app.js"</script>`:              Unchecked,
		`<script src=analytics.js></script>`:                                            Unchecked,
	} {
		result := auditOffline(t.Context(), t, crawlOf(t,
			testcrawl.Answer{URL: example, Body: "<title>Home</title><a href=#missing></a>" + scripts},
			testcrawl.Answer{URL: example + "analytics.js", ContentType: "text/javascript", Body: "h.id = slug(h)"},
			testcrawl.Answer{URL: example + "jquery-3.7.1.min.js", ContentType: "text/javascript", Body: library}))
		var got string
		assert.NoError(t, result.Each(t.Context(), []string{BrokenAnchor, Unchecked}, func(f *Finding) error {
			if f.Href == "#missing" {
				got = f.Kind
			}
			return nil
		}))
		if got != want {
			t.Errorf("the anchor beside %s is %q, want %s", scripts, got, want)
		}
	}
}

func TestReportsForPeopleSpellURLsAsBrowsersDo(t *testing.T) {
	result := auditOffline(t.Context(), t, crawlOf(t, testcrawl.Answer{URL: example + "caf%C3%A9", Body: "<a href=#no></a>"}))
	assert.Contains(t, reportOf(t, result, "a.txt"), example+"café#no: ", "on "+example+"café as")
}
