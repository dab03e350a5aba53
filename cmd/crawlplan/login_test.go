//go:build unix

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// membersSite has ten pages behind a form, and ends a session after it has served four.
type membersSite struct {
	*website

	mutex          sync.Mutex
	posts, logouts int
	served         map[string]int // by session
}

const membersPassword = "my-" + leak

func newMembersSite(t *testing.T) *membersSite {
	s := &membersSite{served: map[string]int{}}
	s.website = newWebsite(t, routes{"*": s.serve})
	return s
}

func (s *membersSite) serve(out http.ResponseWriter, in *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if in.Method == http.MethodPost {
		s.posts++
	}
	session := strings.TrimPrefix(in.Header.Get("Cookie"), "sid=")
	switch served, known := s.served[session]; {
	case in.PostFormValue("pwd") == membersPassword:
		session = fmt.Sprintf("%s-session-%d", leak, s.posts)
		s.served[session] = 0
		reply(http.StatusFound, "", "Location", "/", "Set-Cookie", "sid="+session)(out, in)
	case in.URL.Path == "/leave":
		s.logouts++
	case !known || served == 4:
		htmlPage(`<title>Members only</title><form method=post action=/enter><input name=log><input type=password name=pwd></form>`)(out, in)
	default:
		s.served[session]++
		out.Header().Set("X-Session", session)
		htmlPage("<title>Minutes</title><p>Minutes of "+in.URL.Path+" for "+session+`<a href=/leave>Log out</a>`+
			linksTo("/1", "/2", "/3", "/4", "/5", "/6", "/7", "/8", "/9"))(out, in)
	}
}

func (s *membersSite) wantCounts(t *testing.T, posts, logouts int) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	assert.Equal(t, []int{posts, logouts}, []int{s.posts, s.logouts})
}

func (s *membersSite) plan() map[string]string {
	return map[string]string{"crawl.yaml": fmt.Sprintf(`
agent: {name: testbot}
http:
  delay: 0s
  allow_private: [127.0.0.0/8]
  hosts:
    127.0.0.1:
      plain_http: true
      login: {url: %s/enter, form: {log: bot, pwd: "${{ secrets.PASSWORD }}"}}
steps:
  - {uses: inject, with: {urls: [%[1]s/]}}
  - {uses: crawl, retry: {max: 4, delay: 1ms}}
  - {uses: export, with: {format: warc, to: out/site.warc.gz}}
`, s.URL)}
}

func TestACrawlBehindALogin(t *testing.T) {
	t.Parallel()
	site := newMembersSite(t)
	p := newProject(t, site.plan())
	p.run("validate")
	assert.Contains(t, p.exit(3, "run").stderr, "secrets.PASSWORD is not set")

	p.env = []string{"PASSWORD=wrong-" + leak}
	failed := p.exit(3, "run")
	assert.Contains(t, failed.stderr, "the login to 127.0.0.1 failed: the site asks for the login again")
	site.wantCounts(t, 1, 0)

	p.env = []string{"PASSWORD=" + membersPassword}
	done := p.run("run", "--resume")
	assert.Contains(t, done.stderr, "resuming")
	site.wantCounts(t, 5, 0)
	rows := p.run("readseg").stdout
	assert.Equal(t, []int{10, 0}, []int{strings.Count(rows, `"title":"Minutes"`), strings.Count(rows, "Members only")})
	assert.Contains(t, p.run("why", site.URL+"/leave").stdout, "it looks like the logout")

	page := p.run("page", site.URL+"/7")
	assert.Contains(t, page.stdout, "Minutes of /7")
	wantNoLeak(t, "the output", fmt.Sprint(failed, done, page, rows, p.run("plan")))
	wantNoLeakInFiles(t, p.dir)
}

// testLoginOnWorkers has a step's retries spread over two workers, which must not each try the password.
func testLoginOnWorkers(c temporalCluster) {
	site := newMembersSite(c.t)
	for range 2 {
		machine := c.machine(nil)
		machine.env = append(machine.env, "PASSWORD=wrong")
		c.worker(machine)
	}
	assert.Contains(c.t, c.machine(site.plan()).exit(3, c.run()...).stderr, "It is not tried again in this run")
	site.wantCounts(c.t, 1, 0)
}

func TestIgnoringRobotsOpensWhatEarlierRunsLeftOut(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{
		"/robots.txt": reply(http.StatusOK, "User-agent: *\nDisallow: /closed"),
		"/":           htmlPage(`<a href=/closed>a</a> <a href=/shy rel=nofollow>b</a>`),
		"/closed":     htmlPage(`<meta name=robots content=nofollow><a href=/deep>c</a>`),
		"*":           htmlPage("A page"),
	})
	p := newProject(t, map[string]string{"crawl.yaml": fmt.Sprintf(`
vars: {robots: obey}
agent: {name: testbot}
http: {delay: 0s, allow_private: [127.0.0.0/8], hosts: {127.0.0.1: {robots: "${{ vars.robots }}"}}}
steps: [{uses: inject, with: {urls: [%s/]}}, {uses: crawl}]
`, site.URL)})
	p.run("run")
	p.wantStatuses(site, map[string]string{"/": "fetched", "/closed": "denied"})
	site.takeVisits()
	assert.Contains(t, p.run("why", "--var", "robots=ignore", site.URL+"/shy").stdout, "waiting")
	p.run("run", "--var", "robots=ignore")
	p.wantStatuses(site, map[string]string{"/": "fetched", "/closed": "fetched", "/shy": "fetched", "/deep": "fetched"})
	site.wantVisits(t, "/closed", "/deep", "/shy")
}
