package fetcher

import (
	"net/http"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/login"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// sign is how strongly an answer suggests that it was given to a guest.
type sign int

const (
	noSign sign = iota
	// possible is an answer that sites give within a session too, such as a 404. It stands unless the session is shown to have ended.
	possible
	// likely stands only if the session is shown to go on.
	likely
	// certain asks for a login, and is never taken for the page.
	certain
)

// answer is an attempt, and what it says about the session.
type answer struct {
	*attempt
	page    *login.Page // nil unless it is HTML
	sign    sign
	isShort bool // it has its sign only because it shows less than other pages
}

func (a *attempt) isRedirect() bool {
	return a.Outcome == outcomes.RedirPerm || a.Outcome == outcomes.RedirTemp
}

// location gives the target of a redirect, or "".
func (a *attempt) location() string {
	if !a.isRedirect() {
		return ""
	}
	target, _ := parse.Resolve(a.URL, a.Header.Get("Location")) // one that is no URL leads nowhere
	return target
}

func (a *answer) isPage() bool { return a.sign == noSign && a.Outcome == outcomes.Success }

func (s *session) signOf(a *attempt, page *login.Page) sign {
	switch {
	case page != nil:
		return s.signOfPage(page)
	case a.Status == http.StatusUnauthorized:
		return certain
	case a.isRedirect():
		return s.signOfRedirect(a)
	case a.Status == http.StatusForbidden:
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.login != nil && !s.confirmed && !s.served {
			return likely
		}
		return possible
	case a.Outcome == outcomes.Gone: // some sites hide from guests that a page exists
		return possible
	}
	return noSign
}

func (s *session) signOfRedirect(a *attempt) sign {
	switch target := a.location(); {
	case s.isLoginPage(target):
		return certain
	case a.Outcome == outcomes.RedirTemp && login.IsLoginURL(target):
		return likely
	case a.Outcome == outcomes.RedirTemp, s.login != nil && login.SamePage(s.login.URL, target):
		return possible
	}
	return noSign
}

func (s *session) signOfPage(page *login.Page) sign {
	if page.LoggedIn {
		return noSign
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(page.Forms, s.resemblesLoginForm); i >= 0 {
		isLoginForm := s.loginForm == nil || login.SamePage(s.loginForm.Action, page.Forms[i].Action) || login.SamePage(page.URL, page.Forms[i].Action)
		if isLoginForm && !page.OffersOut || s.loginForm != nil && page.Title == s.formTitle {
			return certain
		}
		return possible // perhaps the account's settings, or a page about forms
	}
	if s.loggedIn != nil || s.offersOut && !page.OffersOut && page.OffersLogin {
		return possible
	}
	return noSign
}

// resemblesLoginForm is called with mu held.
func (s *session) resemblesLoginForm(form *login.Form) bool {
	if s.login == nil {
		return form.IsShownLogin()
	}
	fields := form.Fields()
	if s.loginForm != nil && !form.AsksForPassword() && len(fields) > 0 && slices.Equal(fields, s.loginForm.Fields()) && form.Action == s.loginForm.Action {
		return true // the first of two forms, which asks for the name alone
	}
	isHiddenAtLogin := s.loginForm != nil && s.loginForm.AsksForPassword() && !s.loginForm.IsShownLogin() // as in a dialog
	return (form.IsShownLogin() || isHiddenAtLogin && form.AsksForPassword()) && form.TakesPassword(s.login.Form)
}

// maxWitness is the size of the largest page that is requested again to check a session.
const maxWitness = 1 << 20

// noteServed takes in an answer that shows no sign of a guest.
func (s *session) noteServed(jar *cookies, a *answer) {
	if a.Outcome != outcomes.Success && a.Outcome != outcomes.NotModified {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if jar != s.jar.Load() {
		return
	}
	s.served = true
	s.noteRecent(a.page)
	if a.page != nil {
		s.offersOut = s.offersOut || a.page.OffersOut
		s.confirmed = s.confirmed || a.page.LoggedIn
	}
	if a.body.size <= maxWitness && (a.page != nil || s.lastPage.url == "") {
		s.lastPage = seenPage{a.URL, outlineOf(a.page)}
	}
}
