package fetcher

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/login"
)

const (
	// maxRenewals bounds the logins that one URL may cause. Its own scripts may be what ends the session.
	maxRenewals     = 2
	maxRenewingURLs = 10_000
)

// loadFacts is what a page's own requests say about its session.
type loadFacts struct {
	turnedAway bool         // the site has answered one as it would a guest's
	lastPost   *Resource    // the latest that sent something
	beforePost func() error // called before the first of those
}

func (t *Turn) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

func (t *Turn) loadFacts() (facts loadFacts) {
	t.locked(func() { facts = t.loads })
	return facts
}

func (t *Turn) isWithinSession(load Load) bool { return t.job.jar != nil && t.IsOwn(load.URL) }

// beforeLoad lets a login count an attempt before the site sees it.
func (t *Turn) beforeLoad(load Load) (err error) {
	if load.Method != http.MethodPost || !t.isWithinSession(load) {
		return nil
	}
	t.locked(func() {
		if t.loads.beforePost != nil {
			err, t.loads.beforePost = t.loads.beforePost(), nil
		}
	})
	return err
}

var passwordInput = regexp.MustCompile(`(?i)<input[^>]+type=["']?password`)

// noteLoad takes in the answer to a request of a page within a session.
func (t *Turn) noteLoad(load Load, resource *Resource) {
	if !t.isWithinSession(load) {
		return
	}
	isHTML := strings.Contains(resource.Header.Get("Content-Type"), "html")
	resource.ForGuest = resource.Status == http.StatusUnauthorized || resource.Status == http.StatusForbidden ||
		resource.Outcome == outcomes.RedirTemp && login.IsLoginURL(resource.Header.Get("Location")) ||
		isHTML && !strings.Contains(load.Header.Get("Accept"), "html") && passwordInput.Match(resource.Body)
	t.locked(func() {
		t.loads.turnedAway = t.loads.turnedAway || resource.ForGuest
		if load.Method == http.MethodPost {
			t.loads.lastPost = resource
		}
	})
}

// Storage gives what the login has left in the storage of the page's origin.
func (t *Turn) Storage() Storage {
	if jar := t.job.jar; jar != nil && jar.storageOrigin == t.job.lane.route.origin() {
		return jar.storage
	}
	return Storage{}
}

// Verdict is what a session makes of a page. The zero one lets the page stand.
type Verdict struct {
	// Again says that the session had ended. The URL has been queued anew, and this answer is to be dropped.
	Again bool
	// Outcome, Code and Reason replace those of a page that asks for a login even within a session.
	Outcome, Code, Reason string
}

// CheckSession must be called for each page of a fetch with turns, with what its scripts have drawn, or with nil if
// they were not run. It logs in again if that shows the session to have ended.
func (t *Turn) CheckSession(drawn *Drawn) (verdict Verdict, err error) {
	j := t.job
	if j.unjudged == nil {
		return verdict, nil
	}
	v, a := t.fetch.newVisitor(j), j.unjudged
	s := v.session
	v.ended = a.Time.Add(a.Duration)
	if drawn != nil {
		s.locked(func() { s.hasScripts = true })
		a = v.answerOf(t, *drawn)
	}
	s.doubtShortPage(a)
	if a.sign == noSign {
		s.noteServed(j.jar, a)
		return verdict, t.fetch.ctx.Err() // a DOM that could not be read may show the login form
	}
	err = v.inTurn(func() (err error) {
		verdict.Again = !s.open || s.jar.Load() != j.jar
		if !verdict.Again {
			verdict.Again, err = v.renewFor(a)
		}
		return err
	})
	switch {
	case err != nil:
	case verdict.Again:
		t.Abandon()
		t.fetch.locked(func() { t.fetch.push(j.lane, &job{Request: j.Request, earlier: j.earlier}) })
	default:
		verdict.Outcome, verdict.Code, verdict.Reason = s.refusalOf(a)
	}
	return verdict, err
}

// renewFor logs in if a page's sign means that the session has ended, and tells whether it did.
func (v *visitor) renewFor(a *answer) (renewed bool, err error) {
	s := v.session
	isOwn, err := v.isOwnAnswer(a)
	switch {
	case isOwn || err != nil:
		return false, err
	case s.renewals[a.URL] > 0 && a.sign >= likely && !s.isConfirmed():
		return false, v.giveUp(s.stillAsks(a))
	case s.renewals[a.URL] >= maxRenewals:
		s.witness = seenPage{}
		return false, nil
	case len(s.renewals) >= maxRenewingURLs:
		clear(s.renewals)
	}
	s.renewals[a.URL]++
	return true, v.logIn(a.URL)
}
