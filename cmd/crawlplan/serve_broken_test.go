//go:build unix

package main

import (
	"fmt"
	"html"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestBrokenLinksInABrowser(t *testing.T) {
	t.Parallel()
	const pages = 30
	site := newWebsite(t, routes{"/old": movedTo(301, "/older"), "/older": movedTo(302, "/gone")})
	home := `<img src=/no.png><a href="/old">` + html.EscapeString(hostileMarkup) + "</a>" + linksTo("/1#no", "http://127.0.0.2:1/")
	for i := range pages {
		home += linksTo(fmt.Sprint("/", i))
		site.change(routes{fmt.Sprint("/", i): titled(fmt.Sprint(i), linksTo("/gone"))})
	}
	site.change(routes{"/": titled("Home", home)})
	p := newProject(t, map[string]string{"crawl.yaml": auditPlan(site, onThisMachine, "fail_on: []")})
	p.run("run")
	site.takeVisits()
	console, b := startConsole(p), openBrowser(t)
	sources := func() string { return b.value(`document.querySelectorAll(".source").length`) }

	b.do(chromedp.EmulateViewport(360, 700))
	b.open(console.url + "/broken")
	b.shows("#targets", "33 broken links on 31 pages", "to 3 targets", "HTTP 404 Not Found", "checked ", hostileMarkup, "as /old, which redirects there", "loads /no.png", "no such anchor")
	b.shows("#unchecked", "1 link could not be checked", "another site")
	assert.Equal(t, "", b.value(layoutFaults))
	b.click("a.all")
	b.shows("#targets", "31 broken links to one target", "1 to 25")
	assert.Equal(t, "25", sources())
	b.click("a[rel=next]")
	b.shows("#targets", "26 to 31")
	assert.Equal(t, "6", sources())
	b.open(console.url + "/broken?show=unchecked")
	b.shows("#targets", "1 unchecked link on 1 page", "127.0.0.2:1")
	b.open(console.url + "/broken?offset=9")
	b.shows("main", "past the end")
	site.wantVisits(t)

	site.change(routes{"/gone": titled("Back", ""), "/no.png": typed("image/png", "png"), "/1": titled("1", "<p id=no>")})
	p.run("run")
	b.open(console.url + "/broken")
	b.shows("main", "No broken links are known")
}
