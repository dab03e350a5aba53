package fetcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/login"
)

const (
	// maxFailedLogins bounds the forms that a run sends to one host in a row without getting a session.
	maxFailedLogins = 3
	// maxForms is the most forms of one login, such as one for the name and one for the password.
	maxForms = 3

	asksAgain = "the site asks for the login again"
)

// LoginLedger lets the processes of a run log in to a host one at a time, and count their failures together.
type LoginLedger interface {
	Lock(ctx context.Context, host string) (unlock func(), err error)
	// Failures gives the number of logins that have failed in a row.
	Failures(ctx context.Context, host string) (int, error)
	SetFailures(ctx context.Context, host string, count int) error
}

// ownLedger is the ledger of a process that is alone, for which the session's own count is enough.
type ownLedger struct{}

func (ownLedger) Lock(context.Context, string) (func(), error)   { return func() {}, nil }
func (ownLedger) Failures(context.Context, string) (int, error)  { return 0, nil }
func (ownLedger) SetFailures(context.Context, string, int) error { return nil }

// loginFailure is an attempt to log in that the site has not let through.
type loginFailure struct {
	cause      error
	refused    bool // the site has judged the credentials
	transient  bool
	retryAfter time.Duration
}

func (f *loginFailure) Error() string { return f.cause.Error() }

func (v *visitor) ledger() LoginLedger { return cmp.Or[LoginLedger](v.options.Logins, ownLedger{}) }

// logIn begins a new session. It runs in the session's turn. wanted is the URL that needs it.
func (v *visitor) logIn(wanted string) error {
	s := v.session
	s.open = false
	unlock, err := v.ledger().Lock(v.ctx, s.name)
	if err != nil {
		return err
	}
	defer unlock()
	recorded, err := v.ledger().Failures(v.ctx, s.name)
	if err != nil {
		return err
	}
	s.failures = max(s.failures, recorded)
	if s.failures >= maxFailedLogins {
		earlier := cmp.Or(s.failure, s.errorf("an earlier task of this run was not let in"))
		return fmt.Errorf("%w. It is not tried again in this run, so that the account is not locked", earlier)
	}
	for attempt := 0; ; attempt++ {
		err := v.attemptLogin(wanted)
		failure, failed := errors.AsType[*loginFailure](err)
		switch {
		case err == nil:
			s.open = true
			return v.setFailures(0)
		case !failed:
			return err
		}
		s.failure = s.errorf("%s", s.emptyJar().secrets.maskText(failure.Error()))
		if failure.refused && !s.worked { // the credentials are wrong, and will stay so
			return v.giveUp(s.failure)
		}
		mayPass := failure.refused || failure.transient && failure.retryAfter <= max(v.delay, v.config.MaxCrawlDelay)
		if !mayPass || attempt+1 >= maxFailedLogins || s.failures >= maxFailedLogins {
			return s.failure
		}
		if err := sleep(v.ctx, max(failure.retryAfter, v.delay+minBackOff<<attempt)); err != nil {
			return err
		}
	}
}

func (v *visitor) setFailures(count int) error {
	v.session.failures = count
	return v.ledger().SetFailures(context.WithoutCancel(v.ctx), v.session.name, count)
}

// countAttempt counts a login as failed before its form is sent, in case this process dies before it knows.
func (v *visitor) countAttempt() error { return v.setFailures(v.session.failures + 1) }

// giveUp ends the logins of this run.
func (v *visitor) giveUp(failure error) error {
	v.session.open, v.session.failure = false, failure
	return errors.Join(failure, v.setFailures(maxFailedLogins))
}

// attemptLogin fetches the form with an empty jar, sends it, and makes that jar the session's if it was let in.
func (v *visitor) attemptLogin(wanted string) error {
	s, jar := v.session, v.session.newJar()
	start, err := v.follow(jar, Request{URL: s.login.URL}, nil)
	switch {
	case err != nil:
		return err
	case start.stopped != nil:
		return &loginFailure{cause: fmt.Errorf("login.url cannot be reached: %w", start.stopped)}
	case start.Outcome != outcomes.Success:
		return start.failure()
	case start.page == nil:
		return &loginFailure{cause: fmt.Errorf("%s is not an HTML page", bare(start.URL))}
	}
	end, err := v.submit(jar, start)
	if err != nil {
		return err
	}
	confirmed, err := v.verify(jar, start, end, wanted)
	if err != nil {
		return err
	}
	s.worked = s.worked || confirmed
	s.locked(func() {
		s.jar.Store(jar)
		s.confirmed, s.served, s.landing, s.lastPage = confirmed, false, seenPage{}, seenPage{}
		if end.isPage() && end.post == "" && len(end.trail) > 1 {
			s.landing = seenPage{end.URL, outlineOf(end.page)}
			s.noteRecent(end.page)
		}
		s.offersOut = s.offersOut || end.page != nil && end.page.OffersOut
	})
	return nil
}

func (j *journey) failure() *loginFailure {
	return &loginFailure{cause: fmt.Errorf("%s gives %s", bare(j.URL), cmp.Or(j.Reason, "no page")), transient: j.transient, retryAfter: j.retryAfter}
}

// submit sends the form without a browser if it can, which is quicker and picks better among several forms.
func (v *visitor) submit(jar *cookies, start *journey) (*journey, error) {
	s := v.session
	needsScripts := s.inBrowser || start.page.NeedsScripts(s.login.Form)
	hint := "; if its scripts draw or send the form, set render.when to auto"
	if needsScripts && v.browser != nil {
		end, err := v.submitInBrowser(jar, start)
		if !errors.Is(err, ErrNoBrowser) {
			return end, err
		}
		hint = "; " + err.Error()
	}
	end, err := v.sendForms(jar, start)
	if failure, failed := errors.AsType[*loginFailure](err); failed && needsScripts {
		failure.cause = fmt.Errorf("%w%s", failure.cause, hint)
	}
	// These say that the request was malformed, and not that the password is wrong. A script may have had a part in it.
	malformed := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType}
	if err == nil && !needsScripts && start.page.Scripts && v.browser != nil && end.post != "" && slices.Contains(malformed, end.Status) {
		s.inBrowser = true
		return nil, &loginFailure{cause: end.failure(), transient: true}
	}
	return end, err
}

// sendForms fills in the page's form, and any further one that asks for the rest of the values.
func (v *visitor) sendForms(jar *cookies, at *journey) (*journey, error) {
	s, values := v.session, v.session.login.Form
	for sent := 0; len(values) > 0; sent++ {
		if at.page == nil || sent == maxForms {
			return at, nil
		}
		submission, err := at.page.Fill(values)
		if err != nil {
			return nil, &loginFailure{cause: fmt.Errorf("%s: %w", bare(at.URL), err), refused: sent > 0}
		}
		for _, password := range submission.Passwords {
			jar.secrets.addPassword(password)
		}
		request, header := formRequest(submission, at.URL)
		if _, closed, err := v.routeWithin(request.URL, true); err != nil {
			return nil, err
		} else if closed != nil {
			return nil, &loginFailure{cause: fmt.Errorf("the form of %s cannot be sent: %w", bare(at.URL), closed)}
		}
		if sent == 0 {
			s.noteForm(submission.Form, at)
			if err := v.countAttempt(); err != nil {
				return nil, err
			}
		}
		if at, err = v.follow(jar, request, header); err != nil {
			return nil, err
		}
		values = submission.Left
	}
	return at, nil
}

// formRequest has the Referer and Origin that sites check against forgery.
func formRequest(submission *login.Submission, page string) (Request, http.Header) {
	page, _, _ = strings.Cut(page, "#")
	header := http.Header{"Referer": {page}}
	if submission.Body != "" {
		origin, _ := splitURL(page)
		header.Set("Origin", origin)
		header.Set("Content-Type", submission.ContentType)
	}
	return Request{URL: submission.URL, post: submission.Body}, header
}

func (s *session) noteForm(form *login.Form, at *journey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loginForm, s.formTitle, s.loginURLs = form, at.page.Title, at.trail
}

// verify judges where a login has ended. It may be let pass without being confirmed, if the site gives nothing to go by.
func (v *visitor) verify(jar *cookies, start, end *journey, wanted string) (confirmed bool, err error) {
	s := v.session
	answersForm := len(end.trail) == 1 || end.post != ""
	switch {
	case end.page != nil && end.page.LoggedIn:
		return true, nil
	case end.stopped != nil && end.post != "" && (end.Status == http.StatusTemporaryRedirect || end.Status == http.StatusPermanentRedirect):
		return false, &loginFailure{cause: fmt.Errorf("the form cannot be sent on: %w", end.stopped)}
	case answersForm && (end.transient || end.broken):
		return false, end.failure()
	case answersForm && end.Status >= http.StatusBadRequest, end.Status == http.StatusUnauthorized:
		return false, &loginFailure{cause: fmt.Errorf("the site answers the form with %s. Check login.form", end.Reason), refused: true}
	case s.loggedIn != nil:
		return true, v.findLoggedIn(jar, end, wanted)
	case end.page != nil && end.page.OffersOut && !start.page.OffersOut:
		return true, nil
	case end.sign == certain && end.page != nil && end.page.Alert != "":
		return false, end.refusal(asksAgain, "Check login.form")
	case end.sign == certain:
		return false, end.refusal(asksAgain, "Check login.form; if pages show the form within a session too, set login.logged_in")
	case s.witness.url == "":
		return false, nil
	}
	a, err := v.viewWitness(jar)
	if err == nil && a.sign != noSign {
		err = end.refusal("after the form was sent, "+a.describe(), "Check login.form")
	}
	return err == nil && a.isPage(), err
}

// findLoggedIn looks for logged_in on other pages, since a login may end on one that only says to wait.
func (v *visitor) findLoggedIn(jar *cookies, end *journey, wanted string) error {
	s := v.session
	for _, address := range slices.Compact([]string{s.witness.url, wanted, v.route.origin() + "/"}) {
		if address == "" || end.sign == certain {
			continue
		}
		other, err := v.view(jar, address)
		if err != nil || other.page != nil && other.page.LoggedIn {
			return err
		}
		if other.transient {
			return other.failure()
		}
	}
	if end.sign == certain {
		return end.refusal(asksAgain, "Check login.form")
	}
	return end.refusal(fmt.Sprintf("after the form was sent, no page has %q", s.login.LoggedIn), "Check login.form and login.logged_in")
}

func (j *journey) refusal(what, advice string) *loginFailure {
	if j.page != nil && j.page.Alert != "" {
		what += fmt.Sprintf(", and says %q", strings.TrimSuffix(j.page.Alert, "."))
	}
	return &loginFailure{cause: fmt.Errorf("%s. %s", what, advice), refused: true}
}
