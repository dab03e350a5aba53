package fetcher

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/login"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/web/robots"
)

// maxHops bounds the redirects and refreshes on the way to a login's form, and those after it.
const maxHops = 20

func (v *visitor) pause() error {
	if v.ended.IsZero() {
		return nil
	}
	return sleep(v.ctx, time.Until(v.ended.Add(v.delay)))
}

// send makes a request once the connection has had its pause.
func (v *visitor) send(route *route, request Request, wanted bodyRule) (*attempt, error) {
	if err := v.pause(); err != nil {
		return nil, err
	}
	if v.options.Guard != nil {
		if err := v.options.Guard(); err != nil {
			return nil, err
		}
	}
	a, err := v.request(v.ctx, route, request, wanted)
	v.ended = time.Now()
	if err == nil && a.broken {
		err = v.ctx.Err()
	}
	if err != nil {
		a.body.discard()
		return nil, err
	}
	return a, nil
}

// ask makes a request with a jar, and reads what the answer says about the session.
func (v *visitor) ask(route *route, jar *cookies, request Request, wanted bodyRule) (*answer, error) {
	sent, err := v.send(route.withCookies(jar), request, wanted)
	if err != nil {
		return nil, err
	}
	a := &answer{attempt: sent}
	if a.body.size > 0 {
		err = v.open(sent, func() { a.page = v.readPage(sent) })
		a.Body, a.Stream = nil, nil
	}
	if err == nil && a.page == nil {
		err = v.ctx.Err() // a page that could not be read may be the login page
	}
	if err != nil {
		a.body.discard()
		return nil, err
	}
	v.session.learn(a.page)
	a.sign = v.session.signOf(sent, a.page)
	return a, nil
}

// open is Hosts.open, but in the session's turn it reserves no memory: pages that wait for that turn may hold it all.
func (v *visitor) open(a *attempt, use func()) (err error) {
	if !v.hasTurn {
		return v.hosts.open(v.ctx, a, use)
	}
	if err := v.hosts.decode(v.ctx, a); err != nil {
		return err
	}
	return a.withBody(use)
}

func (v *visitor) readPage(a *attempt) *login.Page {
	body := a.Body
	if a.Stream != nil {
		body, _ = io.ReadAll(io.LimitReader(a.Stream, maxWitness)) // whoever reads all of the stream meets a failure again
	}
	source := parse.Source{URL: a.URL, ContentType: a.Header.Get("Content-Type"), Body: body}
	return login.ReadPage(v.ctx, source, v.session.loggedIn)
}

// look is ask for a request that the session makes for itself, whose body is not kept.
func (v *visitor) look(route *route, jar *cookies, request Request) (*answer, error) {
	a, err := v.ask(route, jar, request, bodyRule{limit: v.config.MaxBody, name: "http.max_body", private: true})
	if err != nil {
		return nil, err
	}
	a.body.discard()
	v.locked(func() { v.hosts.notePause(route, a.attempt, time.Now()) })
	return a, nil
}

// journey is the last answer on a way through redirects.
type journey struct {
	*answer
	trail   []string // the URLs that were requested
	stopped error    // why the way was not followed to its end
}

// follow makes a request, and follows redirects and quick refreshes as far as they stay within the session's host.
func (v *visitor) follow(jar *cookies, request Request, header http.Header) (*journey, error) {
	j := &journey{answer: &answer{attempt: &attempt{}}}
	for range maxHops {
		route, closed, err := v.routeWithin(request.URL, request.post != "")
		if err != nil || closed != nil {
			j.stopped = closed
			return j, err
		}
		route.header = maps.Clone(route.header)
		maps.Copy(route.header, header)
		if j.answer, err = v.look(route, jar, request); err != nil {
			return nil, err
		}
		j.trail = append(j.trail, request.URL)
		next := j.location()
		if page := j.page; page != nil && !page.LoggedIn && !page.HasPasswordForm() && page.Refresh != request.URL {
			next = page.Refresh
		}
		if next == "" {
			return j, nil
		}
		request.URL = next
		if j.Status != http.StatusTemporaryRedirect && j.Status != http.StatusPermanentRedirect {
			request.post, header = "", http.Header{"Referer": header["Referer"]}
		}
	}
	j.stopped = fmt.Errorf("it leads through more than %d redirects", maxHops)
	return j, nil
}

// routeWithin gives the route for a request that the session makes for itself, or why that may not be made.
func (v *visitor) routeWithin(address string, hasForm bool) (route *route, closed, err error) {
	origin, target := splitURL(credential.Strip(address))
	route, closed = v.Fetcher.route(origin)
	switch {
	case closed != nil || route.session != v.session || hasForm && !v.mayGetForm(route):
		return nil, fmt.Errorf("it leads to %s, and credentials go to their own host and port alone; for single sign-on, use cookies", bare(address)), nil
	case !route.confidential:
		return nil, fmt.Errorf("it leads to %s, and credentials go over http:// only with plain_http", bare(address)), nil
	case v.session.isLogout(address) && !login.SamePage(v.loginURL(), address):
		return nil, fmt.Errorf("it leads to the logout, %s", bare(address)), nil
	case route.ignoresRobots:
		return route, nil, nil
	}
	rules, err := v.robotsOf(route)
	if err != nil {
		return nil, nil, err
	}
	if rules == nil {
		return nil, fmt.Errorf("the robots.txt of %s is unreachable", origin), nil
	}
	if rule := rules.Forbids(target); rule != nil {
		return nil, fmt.Errorf("%s is forbidden by %s; if the site is your own, set robots: ignore for it", bare(address), rule), nil
	}
	return route, nil, nil
}

func (v *visitor) loginURL() string {
	if v.session.login == nil {
		return ""
	}
	return v.session.login.URL
}

// mayGetForm tells whether a route is that of login.url, or its upgrade to HTTPS. Another port may be another's server.
func (v *visitor) mayGetForm(to *route) bool {
	origin, _ := splitURL(v.loginURL())
	own, err := v.Fetcher.route(origin)
	return err == nil && own.authority == to.authority
}

// robotsOf gives an origin's rules, or nil. They are known already, unless the login has another scheme or port than the page.
func (v *visitor) robotsOf(route *route) (rules *robots.Rules, err error) {
	v.locked(func() { rules = v.hosts.site(v.siteKey(route)).rules })
	if rules != nil {
		return rules, nil
	}
	a, err := v.send(route, Request{URL: route.origin() + "/robots.txt"}, bodyRule{limit: robots.MaxSize + 1})
	if err != nil {
		return nil, err
	}
	defer a.body.discard()
	err = v.open(a, func() { rules = v.readRobots(a, route) })
	if rules != nil && a.Outcome != outcomes.RedirPerm && a.Outcome != outcomes.RedirTemp {
		v.locked(func() {
			site := v.hosts.site(v.siteKey(route))
			site.rules, site.rulesExpire = rules, time.Now().Add(robotsLifetime)
			v.hosts.keep(site)
		})
	}
	return rules, err
}

// bare gives a URL for a message. Its query may hold a password or a token.
func bare(address string) string {
	if end := strings.IndexAny(address, "?#;"); end >= 0 {
		address = address[:end]
	}
	return fmt.Sprintf("%.200s", credential.Strip(address))
}
