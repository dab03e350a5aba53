package fetcher

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/login"
)

// visitor makes the requests that one job needs of a host with a session. They all use the job's connection, at its pace.
type visitor struct {
	*fetch
	job     *job
	session *session
	route   *route
	delay   time.Duration
	ended   time.Time // when its last request did
	hasTurn bool      // it holds the session's turn
}

func (r *fetch) newVisitor(j *job) *visitor {
	v := &visitor{fetch: r, job: j, session: j.lane.route.session, route: j.lane.route}
	r.locked(func() { v.delay = min(j.lane.site.limit(v.route).delay, r.longestDelay(j.lane)) })
	return v
}

// requestPage makes a job's request. For a host with a session it first logs in, and does so again if the session has ended.
func (r *fetch) requestPage(j *job, wanted bodyRule) (*attempt, error) {
	route := j.lane.route
	switch {
	case j.publicOnly:
		return r.requestPublic(j, wanted)
	case j.Anonymous:
		return r.request(r.ctx, route.anonymous(), j.Request, wanted)
	case route.session == nil || j.robotsFor != nil:
		return r.request(r.ctx, route, j.Request, wanted)
	}
	a, err := r.newVisitor(j).page(j.Request, wanted)
	if err == nil {
		return a, nil
	}
	if r.ctx.Err() != nil { // reaching the deadline is no failure, and any other is known already
		err = nil
	}
	return &attempt{broken: true}, err
}

func (v *visitor) page(request Request, wanted bodyRule) (*attempt, error) {
	if !v.route.confidential {
		a, err := v.ask(v.route, v.hosts.cookies, request, wanted)
		if err != nil {
			return nil, err
		}
		if a.sign >= likely {
			a.refuse(outcomes.Retry, outcomes.CodeLoginRequired, "it asks for a login, and credentials go over http:// only with plain_http")
		}
		return a.attempt, nil
	}
	for {
		var jar *cookies
		err := v.inTurn(func() (err error) {
			if !v.session.open {
				err = v.logIn(request.URL)
			}
			jar = v.session.jar.Load()
			return err
		})
		if err != nil {
			return nil, err
		}
		if code, reason := v.route.refuses(request.URL); code != "" { // the login may just have shown it to be the logout
			return &attempt{Response: Response{Request: request, Outcome: outcomes.Denied, Code: code, Reason: reason, Time: time.Now()}}, nil
		}
		a, err := v.ask(v.route, jar, request, wanted)
		if err != nil {
			return nil, err
		}
		v.job.jar = jar
		if v.awaitsScripts(a) {
			v.job.unjudged = a
			return a.attempt, nil
		}
		v.session.doubtShortPage(a)
		if a.sign == noSign {
			v.session.noteServed(jar, a)
			return a.attempt, nil
		}
		var settled *attempt
		err = v.inTurn(func() (err error) {
			if v.session.open && v.session.jar.Load() == jar { // otherwise another job has logged in meanwhile
				settled, err = v.settle(a)
			}
			return err
		})
		if settled != a.attempt {
			a.body.discard()
		}
		if settled != nil || err != nil {
			return settled, err
		}
	}
}

// awaitsScripts tells whether a page is judged by Turn.CheckSession, once its scripts may have drawn it.
func (v *visitor) awaitsScripts(a *answer) (awaits bool) {
	s := v.session
	s.locked(func() { awaits = a.sign < certain || s.hasScripts })
	return awaits && v.options.Turns && v.browser != nil && a.Outcome == outcomes.Success && a.page != nil && a.page.Scripts
}

// inTurn does work while no other job logs in or checks the session. A failure ends the fetch before the next job's turn.
func (v *visitor) inTurn(work func() error) error {
	select {
	case v.session.turn <- struct{}{}:
		v.hasTurn = true
		defer func() {
			v.hasTurn = false
			<-v.session.turn
		}()
	case <-v.ctx.Done():
	}
	if err := v.ctx.Err(); err != nil {
		return err
	}
	err := work()
	if v.ctx.Err() == nil {
		v.fail(err)
	}
	return err
}

// settle decides whether an answer with a sign is the URL's own, or means that the session has ended.
func (v *visitor) settle(a *answer) (*attempt, error) {
	s := v.session
	if isOwn, err := v.isOwnAnswer(a); err != nil {
		return nil, err
	} else if isOwn {
		return v.conclude(a), nil
	}
	if err := v.logIn(a.URL); err != nil {
		return nil, err
	}
	// No other request comes between, so what the site says now is about this URL.
	jar := s.jar.Load()
	again, err := v.ask(v.route, jar, a.Request, a.wanted)
	if err != nil {
		return nil, err
	}
	v.job.jar = jar
	if v.awaitsScripts(again) {
		v.job.unjudged = again
		return again.attempt, nil
	}
	if again.sign == noSign {
		s.noteServed(jar, again)
		if again.isPage() && again.body.size <= maxWitness && !a.isShort {
			v.confirm(seenPage{url: again.URL})
		}
		return again.attempt, nil
	}
	if again.sign >= likely && !s.isConfirmed() {
		var state sessionState
		if state, err = v.checkSession(); err == nil && state != alive {
			err = v.giveUp(s.stillAsks(again))
		}
	}
	if err != nil {
		again.body.discard()
		return nil, err
	}
	s.witness = seenPage{} // it may have been deleted, and have looked like the session's end for that reason
	return v.conclude(again), nil
}

// isOwnAnswer tells whether the site gives an answer within a session too. If not, there is a form to log in with.
func (v *visitor) isOwnAnswer(a *answer) (bool, error) {
	s := v.session
	switch state, err := v.checkSession(); {
	case err != nil:
		return false, err
	case state == alive, state == unknown && (a.sign == possible || s.login == nil && login.IsLoginURL(a.URL)):
		if a.isShort {
			s.locked(func() { s.noteRecent(a.page) })
		}
		return true, nil
	case s.login == nil:
		return false, fmt.Errorf("http.hosts.%s.cookies hold no session, or it has ended: %s. Log in with a browser, and export the cookies again", s.name, a.describe())
	}
	return false, nil
}

func (s *session) stillAsks(a *answer) error {
	return s.errorf("after the form was sent, %s. Check login.form; if that is right, set login.logged_in", a.describe())
}

// conclude gives the attempt for an answer that the site gives within a session too.
func (v *visitor) conclude(a *answer) *attempt {
	if outcome, code, reason := v.session.refusalOf(a); outcome != "" {
		a.refuse(outcome, code, reason)
	}
	return a.attempt
}

// refusalOf gives what takes the place of such an answer, or nothing if it may be stored as it is.
func (s *session) refusalOf(a *answer) (outcome, code, reason string) {
	switch {
	case a.sign != certain, a.Status == http.StatusUnauthorized:
		return "", "", ""
	case a.page != nil && (login.IsLoginURL(a.URL) || s.login != nil && login.PageKey(s.login.URL) == login.PageKey(a.URL)):
		return outcomes.Denied, outcomes.CodeLoginPage, loginPageReason
	}
	return outcomes.Retry, outcomes.CodeLoginRequired, "it asks for a login even within a session, so this account may not see it"
}

// refuse replaces an answer, which must not be stored.
func (a *attempt) refuse(outcome, code, reason string) {
	a.body.discard()
	a.Outcome, a.Code, a.Reason, a.Truncated, a.Oversize = outcome, code, reason, false, false
	a.Header = http.Header{}
}

// describe says how an answer asks for a login.
func (a *answer) describe() string {
	switch {
	case a.isRedirect():
		return fmt.Sprintf("%s redirects to %s", bare(a.URL), bare(a.location()))
	case a.page != nil && a.sign == certain:
		return bare(a.URL) + " shows a login form"
	case a.page != nil:
		return bare(a.URL) + " shows a page for guests"
	}
	return fmt.Sprintf("%s gives %s", bare(a.URL), a.Reason)
}

type sessionState int

const (
	unknown sessionState = iota
	alive
	ended
)

// checkSession asks for the witness, which spares a login for each page that is missing or closed to this account.
func (v *visitor) checkSession() (sessionState, error) {
	s := v.session
	if err := v.findWitness(); err != nil || s.witness.url == "" {
		return unknown, err
	}
	a, err := v.viewWitness(s.jar.Load())
	switch {
	case err != nil:
		return unknown, err
	case a.isPage():
		v.confirm(s.witness)
		return alive, nil
	case a.sign != noSign:
		return ended, nil
	}
	return unknown, nil
}

func (v *visitor) viewWitness(jar *cookies) (*journey, error) {
	witness := v.session.witness
	j, err := v.view(jar, witness.url)
	if err == nil && witness.showsMoreThan(j.page) {
		j.sign = max(j.sign, possible)
	}
	return j, err
}

func (v *visitor) confirm(witness seenPage) {
	s := v.session
	s.witness, s.worked = witness, true
	s.locked(func() { s.confirmed = true })
}

// findWitness asks as a guest for pages that the session has given, until one of them looks different.
func (v *visitor) findWitness() error {
	s := v.session
	if s.witness.url != "" {
		return nil
	}
	var candidates []seenPage
	var served bool
	s.locked(func() {
		candidates, served = []seenPage{s.landing, s.lastPage}, s.served
		s.landing, s.lastPage = seenPage{}, seenPage{}
	})
	if !served && cmp.Or(candidates...).url == "" {
		front, err := v.follow(s.jar.Load(), Request{URL: v.route.origin() + "/"}, nil)
		if err == nil && front.page != nil && front.page.Scripts && v.browser != nil {
			front, err = v.view(s.jar.Load(), front.URL)
		}
		if err != nil {
			return err
		}
		if front.isPage() {
			s.noteServed(s.jar.Load(), front.answer)
			candidates = []seenPage{{front.URL, outlineOf(front.page)}}
		}
	}
	for _, candidate := range candidates {
		if candidate.url == "" {
			continue
		}
		guest, err := v.view(s.guestJar(), candidate.url)
		if err != nil {
			return err
		}
		switch {
		case guest.sign != noSign:
			s.witness, s.worked = seenPage{url: candidate.url}, true
			return nil
		case candidate.showsMoreThan(guest.page):
			s.witness, s.worked = candidate, true
			return nil
		}
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	if duration > 0 {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
