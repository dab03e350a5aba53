package main

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// routes is a site's handlers by path and query. Anything else is 404.
type routes map[string]http.HandlerFunc

// website is a site on loopback that can change between runs, and logs its requests.
type website struct {
	URL string

	mu     sync.Mutex
	routes routes
	visits map[string][]time.Time
}

func newWebsite(t *testing.T, pages routes) *website { return newWebsiteAt(t, "127.0.0.1", pages) }

func newWebsiteAt(t *testing.T, address string, pages routes) *website {
	t.Helper()
	listener, err := net.Listen("tcp", address+":0")
	if err != nil {
		t.Skipf("this system has no loopback address %s: %v", address, err)
	}
	site := &website{routes: routes{}, visits: map[string][]time.Time{}}
	site.change(pages)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: site}}
	server.Start()
	t.Cleanup(server.Close)
	site.URL = server.URL
	return site
}

func (s *website) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	s.mu.Lock()
	s.visits[in.RequestURI] = append(s.visits[in.RequestURI], time.Now())
	handler := s.routes[in.RequestURI]
	if handler == nil && in.URL.Path != "/robots.txt" {
		handler = s.routes["*"]
	}
	s.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	handler(out, in)
}

func (s *website) change(pages routes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.routes, pages)
}

// newStaticSite serves HTML by path, with no validators.
func newStaticSite(t *testing.T, pages map[string]string) *website {
	site := newWebsite(t, nil)
	for path, html := range pages {
		site.put(path, html)
	}
	return site
}

func (s *website) put(path, html string) {
	s.change(routes{path: reply(http.StatusOK, html, "Content-Type", "text/html; charset=utf-8")})
}

// takeVisits gives the times of the requests for each path since the last call.
func (s *website) takeVisits() map[string][]time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	visits := s.visits
	s.visits = map[string][]time.Time{}
	return visits
}

// wantVisits checks the pages requested since the last call, in any order and as often as they are listed.
func (s *website) wantVisits(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for path, times := range s.takeVisits() {
		if path != "/robots.txt" {
			got = append(got, slices.Repeat([]string{path}, len(times))...)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the site was asked for %q, want %q", got, want)
	}
}

// reply answers with a status, a body, and headers given as name and value.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/html")
		for header := range slices.Chunk(headers, 2) {
			out.Header().Set(header[0], header[1])
		}
		out.WriteHeader(status)
		fmt.Fprint(out, body)
	}
}

// htmlPage is a page with an ETag, which answers 304 while it is unchanged.
func htmlPage(body string) http.HandlerFunc {
	return func(out http.ResponseWriter, in *http.Request) {
		out.Header().Set("Content-Type", "text/html")
		out.Header().Set("ETag", fmt.Sprintf(`"%x"`, md5.Sum([]byte(body))))
		http.ServeContent(out, in, "", time.Time{}, strings.NewReader(body))
	}
}

func linksTo(targets ...string) string {
	var links strings.Builder
	for _, target := range targets {
		fmt.Fprintf(&links, `<a href="%s">to %[1]s</a> `, target)
	}
	return links.String()
}

func movedTo(status int, target string) http.HandlerFunc {
	return reply(status, "", "Location", target)
}

func neverAnswer(_ http.ResponseWriter, in *http.Request) { <-in.Context().Done() }

// sitePlan is a plan that crawls until nothing is left. Its parts are YAML in flow style, less the braces.
type sitePlan struct {
	seeds                  []string
	http, urls, recrawl    string
	generate, fetch        string
	beforeRounds, atTheEnd string // steps
	rounds                 int
}

func (p sitePlan) String() string {
	step := func(text string) string { return prefixed("  - ", text) }
	return fmt.Sprintf(`version: 1
agent: {name: testbot}
http: {delay: 0s, allow_private: [127.0.0.0/8], %s}
urls: {%s}
recrawl: {%s}
steps:
  - {uses: inject, with: {urls: ["%s"]}}
%s
  - id: crawl
    repeat: {max: %d, until: steps.generate.urls == 0 && steps.updatedb.added == 0}
    steps:
      - {uses: generate, with: {%s}}
      - {uses: fetch, with: {%s}}
      - uses: updatedb
%s
`, p.http, p.urls, p.recrawl, strings.Join(p.seeds, `", "`), step(p.beforeRounds), cmp.Or(p.rounds, 30), p.generate, p.fetch, step(p.atTheEnd))
}

// crawled runs a plan in a new project.
func (p sitePlan) crawled(t *testing.T) (*testProject, output) {
	t.Helper()
	project := newProject(t, map[string]string{"crawl.yaml": p.String()})
	project.env = []string{"GODEBUG=netdns=go"} // see namedSites
	return project, project.run("run")
}

type knownURL struct {
	URL, Status, Via, Outcome, Reason string
	Depth, Retries                    int
}

// known gives the crawl db by URL.
func (p *testProject) known() map[string]knownURL {
	p.t.Helper()
	rows := map[string]knownURL{}
	for _, row := range jsonLines[knownURL](p, "readdb") {
		rows[row.URL] = row
	}
	return rows
}

// wantStatuses checks that the db holds exactly these paths of a site, with these statuses.
func (p *testProject) wantStatuses(site *website, want map[string]string) {
	p.t.Helper()
	got := map[string]string{}
	for url, row := range p.known() {
		if path, ok := strings.CutPrefix(url, site.URL+"/"); ok {
			got["/"+path] = row.Status
		}
	}
	if !maps.Equal(got, want) {
		p.t.Errorf("the db holds\n  %v, want\n  %v", got, want)
	}
}

type storedPage struct {
	URL, Outcome, Title, Text, Reason string
	Links                             []struct{ URL, Anchor string }
}

// stored gives the newest page that any segment holds for a URL.
func (p *testProject) stored(url string) (newest storedPage) {
	p.t.Helper()
	for _, row := range jsonLines[storedPage](p, "readseg", "--url", url) {
		if row.Outcome == "success" {
			newest = row
		}
	}
	return newest
}

// prefixed gives nothing for an empty text.
func prefixed(prefix, text string) string {
	if text != "" {
		text = prefix + text
	}
	return text
}
