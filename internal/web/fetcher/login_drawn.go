package fetcher

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/login"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// Browser runs the scripts of the pages that a session opens for itself.
type Browser interface {
	// Open loads a URL with the turn as its network, and follows it to wherever its scripts lead. If there are fields,
	// it fills them in and sends their form. The error is the end of the turn's context, or concerns more than this page.
	Open(turn *Turn, url string, fields map[string]string) (Drawn, error)
}

// ErrNoBrowser is wrapped by the error of a Browser that is not installed.
var ErrNoBrowser = errors.New("it needs a browser")

// Drawn is what a page's scripts have made of it.
type Drawn struct {
	URL      string // as they left it
	DOM      []byte // nil if the page has redirected or failed
	Redirect string
	Failure  string

	// Only Open gives these.
	Cookies []*http.Cookie
	Storage Storage
}

// Storage is the localStorage and sessionStorage of an origin, in which a site may keep its session.
type Storage struct{ Local, Session map[string]string }

// UseBrowser lets logins run scripts. Call it before the first fetch.
func (f *Fetcher) UseBrowser(browser Browser) { f.browser = browser }

// draw opens a page of the session's host in the browser, within the job's turn of its queue.
func (v *visitor) draw(jar *cookies, address string, fields map[string]string, beforePost func() error) (*Turn, Drawn, error) {
	origin, _ := splitURL(address)
	route, err := v.Fetcher.route(origin)
	if err == nil {
		err = v.pause()
	}
	if err != nil {
		return nil, Drawn{}, err
	}
	turn := &Turn{fetch: v.fetch, job: &job{Request: Request{URL: address}, lane: &lane{route: route}, jar: jar}, isPrivate: v.isPrivate(route.host)}
	turn.loads.beforePost = beforePost
	drawn, err := v.browser.Open(turn, address, fields)
	v.ended = time.Now()
	return turn, drawn, err
}

// answerOf reads what scripts have made of a page, and what the site told them, as one answer.
func (v *visitor) answerOf(turn *Turn, drawn Drawn) *answer {
	s := v.session
	a := &answer{attempt: &attempt{Response: Response{Request: Request{URL: turn.job.URL}, Outcome: outcomes.Success, Status: http.StatusOK}}}
	switch {
	case drawn.Redirect != "":
		a.Outcome, a.Header = outcomes.RedirTemp, http.Header{"Location": {drawn.Redirect}}
		a.sign = s.signOfRedirect(a.attempt)
	case drawn.DOM == nil: // as when it waits for what only a member sees
		a.Outcome, a.Reason, a.sign = outcomes.Retry, drawn.Failure, possible
	default:
		source := parse.Source{URL: cmp.Or(drawn.URL, a.URL), ContentType: "text/html; charset=utf-8", Body: drawn.DOM}
		a.page = login.ReadPage(v.ctx, source, s.loggedIn)
		s.learn(a.page)
		a.sign = s.signOf(a.attempt, a.page)
	}
	if turn.loadFacts().turnedAway {
		a.sign = max(a.sign, possible)
	}
	return a
}

// submitInBrowser sends a form that a script draws or sends, and gives where that has ended.
func (v *visitor) submitInBrowser(jar *cookies, start *journey) (*journey, error) {
	s := v.session
	s.locked(func() { s.loginURLs, s.hasScripts = start.trail, true })
	turn, drawn, err := v.draw(jar, start.URL, s.login.Form, v.countAttempt)
	if err != nil {
		return nil, err
	}
	facts := turn.loadFacts()
	switch posted := facts.lastPost; {
	case posted != nil && posted.Outcome == outcomes.Denied:
		return nil, &loginFailure{cause: fmt.Errorf("%s is forbidden by %s; if the site is your own, set robots: ignore for it", bare(posted.URL), posted.Reason)}
	case posted != nil && posted.Transient:
		return nil, &loginFailure{cause: fmt.Errorf("%s gives %s", bare(posted.URL), posted.Reason), transient: true}
	case drawn.DOM == nil:
		// Once a value has been sent, the site may have counted a wrong password.
		return nil, &loginFailure{cause: fmt.Errorf("%s, in the browser: %s", bare(start.URL), drawn.Failure), refused: posted != nil}
	}
	own := turn.job.lane.route
	for _, cookie := range drawn.Cookies {
		if !cookie.HttpOnly { // the jar has the others from the site itself
			jar.set(own.domain, v.wireURL(own, start.URL), cookie)
		}
	}
	jar.storage, jar.storageOrigin = drawn.Storage, own.origin()
	jar.secrets.addStorage(drawn.Storage)

	// Before the login the page was a guest's, so the site had reason to turn its requests away.
	turn.locked(func() { turn.loads.turnedAway = false })
	end := &journey{answer: v.answerOf(turn, drawn), trail: []string{start.URL, drawn.URL}}
	end.URL = drawn.URL
	if posted := facts.lastPost; end.sign == certain && posted == nil {
		return nil, &loginFailure{cause: fmt.Errorf("the form of %s sends nothing to its own host, and credentials go to no other; for single sign-on, use cookies", bare(start.URL))}
	} else if posted != nil && posted.Status == http.StatusUnauthorized && (end.page == nil || !end.page.LoggedIn) {
		return nil, end.refusal("the site answers the form with "+posted.Reason, "Check login.form")
	}
	return end, nil
}

// view opens a page as a visitor would, with its scripts if the site's pages need them.
func (v *visitor) view(jar *cookies, address string) (*journey, error) {
	s := v.session
	j, err := v.follow(jar, Request{URL: address}, nil)
	if err != nil {
		return nil, err
	}
	var hasScripts bool
	s.locked(func() { hasScripts = s.hasScripts })
	if hasScripts && v.browser != nil && j.page != nil && j.page.Scripts {
		turn, drawn, err := v.draw(jar, j.URL, nil, nil)
		if err != nil {
			return nil, err
		}
		j.answer = v.answerOf(turn, drawn)
	}
	if j.stopped == nil && login.PageKey(j.URL) != login.PageKey(address) { // it was sent elsewhere, and not just round for a cookie
		j.sign = max(j.sign, possible)
	}
	return j, nil
}
