package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestWhyAndReadlinks(t *testing.T) {
	t.Parallel()
	const outside = "http://127.0.0.2:9/outside"
	site := newWebsite(t, routes{
		"/robots.txt": reply(200, "User-agent: *\n\nDisallow: /private"),
		"/": htmlPage("<title>Home\u202e</title>" + linksTo("/app", "/missing", "/forbidden", "/private", "/a.zip", "/moved", outside) +
			"<a rel=nofollow href=/ad>\x1b[2J</a>"),
		"/app":       htmlPage("<script src=app.js></script>" + linksTo("/deep", "/./missing#top")),
		"/forbidden": reply(403, ""),
		"/moved":     movedTo(301, "/lost"),
	})
	plan := sitePlan{seeds: []string{site.URL + "/"}, urls: "filters: [{uses: regex, with: {file: rules.txt}}]", generate: "max_depth: 1"}
	for _, plan.atTheEnd = range []string{"", "uses: invertlinks"} {
		p := newProject(t, map[string]string{"crawl.yaml": plan.String(), "rules.txt": "# archives\n-\\.zip$\n+.\n"})
		p.run("run")
		site.takeVisits()
		for url, want := range map[string][]string{
			"/x/../#top": {"fetched", "rewritten", "basic", "rules.txt:3", "as a seed", `Home\u202e`, "it is due 2"},
			"/app":       {"fetched", "scripts are not run", `from ` + site.URL + `/ "to /app"`},
			"/missing":   {"gone", "HTTP 404"},
			"/forbidden": {"failed", "HTTP 403", "it is due, so"},
			"/private":   {"denied", "robots.txt line 3: Disallow: /private"},
			"/a.zip":     {"rejected", "rules.txt:2", `"to /a.zip"`},
			"/moved":     {"redir_perm", "/lost: gone"},
			"/deep":      {"waiting", "max_depth: 1"},
			"/ad":        {"nofollow"},
			"/unheard":   {"never_linked", "never linked"},
			outside:      {"out_of_scope", "urls.follow is host"},
			"mailto:a@b": {"rejected"},
		} {
			if url[0] == '/' {
				url = site.URL + url
			}
			if state := jsonLines[struct{ State string }](p, "why", "--json", url)[0].State; state != want[0] {
				t.Errorf("%s is %s, want %s", url, state, want[0])
			}
			text := p.run("why", url).stdout
			assert.Contains(t, text, want[1:]...)
			if strings.ContainsAny(text, "\x1b\u202e") {
				t.Errorf("a page reached the terminal: %q", text)
			}
		}
		p.wantLinks(site, []string{"--url", site.URL + "/x/../missing"}, `/ "to /missing" /missing `, `/app "to /./missing#top" /missing `)
		p.wantLinks(site, []string{"--broken"},
			`/ "to /forbidden" /forbidden HTTP 403 Forbidden`, `/ "to /moved" /moved HTTP 404 Not Found`,
			`/ "to /missing" /missing HTTP 404 Not Found`, `/app "to /./missing#top" /missing HTTP 404 Not Found`)
		p.exit(exitUsage, "readlinks")
		if visits := site.takeVisits(); len(visits) > 0 {
			t.Errorf("explaining asked the site for %v", visits)
		}
	}
}

func (p *testProject) wantLinks(site *website, flags []string, want ...string) {
	p.t.Helper()
	var got []string
	for _, link := range jsonLines[struct{ URL, Source, Anchor, Reason string }](p, append([]string{"readlinks"}, flags...)...) {
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%s %q %s %s", link.Source, link.Anchor, link.URL, link.Reason), site.URL, ""))
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("readlinks %s printed\n%s", flags, strings.Join(got, "\n"))
	}
}

func TestLinksNewerThanTheLinkTable(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{
		"/": htmlPage(linksTo("/a", "/b", "/c", "/d", "/same", "/x")), "/same": htmlPage(linksTo("/x")), "/x": htmlPage(""),
		"/a": htmlPage(linksTo("/x")), "/b": htmlPage(""), "/c": htmlPage(linksTo("/x")), "/d": htmlPage(linksTo("/x")),
	})
	plan := sitePlan{seeds: []string{site.URL + "/"}, recrawl: "interval: 0s", fetch: "retries: 0", atTheEnd: "uses: invertlinks"}
	p, _ := plan.crawled(t)
	toX := []string{"--url", site.URL + "/x"}
	p.wantLinks(site, toX, `/ "to /x" /x `, `/a "to /x" /x `, `/c "to /x" /x `, `/d "to /x" /x `, `/same "to /x" /x `)

	site.change(routes{"/a": htmlPage(""), "/b": htmlPage(linksTo("/./x")), "/c": reply(503, ""), "/d": reply(410, "")})
	plan.generate = `where: 'url not endsWith "/same"'`
	for _, plan.atTheEnd = range []string{"", "uses: mergesegs", "uses: invertlinks"} {
		p.write("crawl.yaml", plan.String())
		p.run("run")
		p.wantLinks(site, toX, `/ "to /x" /x `, `/b "to /./x" /x `, `/c "to /x" /x `, `/same "to /x" /x `)
	}
}

func TestWhyBetweenSteps(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage(linksTo("/a"))})
	head, _, _ := strings.Cut(sitePlan{seeds: []string{site.URL + "/"}}.String(), "  - id: crawl")
	p := newProject(t, map[string]string{"crawl.yaml": head + "  - uses: generate\n"})
	assert.Contains(t, p.run("why", site.URL).stdout, "it is a seed (crawl.yaml:", "the next run adds it")
	p.run("run")
	assert.Contains(t, p.run("why", site.URL).stdout, "waiting", "the next fetch takes segment")
	p.write("crawl.yaml", head+"  - uses: fetch\n")
	p.run("run")
	assert.Contains(t, p.run("why", site.URL).stdout, "fetched 2", "updatedb applies segment")
	assert.Contains(t, p.run("why", site.URL+"/a").stdout, "waiting", "the next updatedb")
}
