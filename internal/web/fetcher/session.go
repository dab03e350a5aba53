package fetcher

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/web/login"
)

// maxLogouts bounds the logout links that a session remembers.
const maxLogouts = 1000

// session is a run's login to one host, by a form or by cookies from a browser. It has a cookie jar of its own, so no
// other host of the domain gets its cookies.
type session struct {
	name     string          // its key in http.hosts
	host     string          // the same, with no port
	login    *settings.Login // nil if it rests on cookies alone
	cookies  []*http.Cookie  // those that each jar starts with
	headers  *secrets        // those in the host's headers
	loggedIn *selector.Selector
	logout   *regexp.Regexp // nil if logout links are recognized by their names

	// jar is replaced by each login, so that a late answer for the old session cannot undo the new one.
	jar atomic.Pointer[cookies]

	// turn is held while logging in or checking the session, and guards the fields below it.
	turn      chan struct{}
	open      bool           // requests may be made with jar
	failures  int            // logins that have failed in a row
	failure   error          // why the last of them did
	worked    bool           // some login of this run is known to have worked
	witness   seenPage       // a page that the site serves only within a session; it has an outline if nothing else shows that
	renewals  map[string]int // how many logins each rendered URL has caused
	inBrowser bool           // the form was refused when it was sent without its scripts

	mu         sync.Mutex
	confirmed  bool      // the session in jar is known to have begun
	served     bool      // it has given a page
	landing    seenPage  // the page at which its login ended; a possible witness
	lastPage   seenPage  // another
	recent     []outline // of its latest pages
	loginURLs  []string  // login.url, and where that redirects
	loginForm  *login.Form
	formTitle  string
	offersOut  bool // pages of the session offer to log out
	hasScripts bool // its pages are to be judged by what their scripts draw
	logouts    map[string]bool
}

// session gives the one session of all fetchers with the same identity and credentials for a host, or nil if there are none.
func (h *Hosts) session(identity, key string, config settings.Host) (*session, error) {
	if config.Login == nil && config.Cookies == "" {
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	id := fmt.Sprintf("%q %q %q %q %q %q", identity, key, *cmp.Or(config.Login, &settings.Login{}), config.Cookies, config.Logout, config.Headers)
	if s, ok := h.sessions[id]; ok {
		return s, nil
	}
	s, err := newSession(key, config)
	if err == nil {
		h.sessions[id] = s
	}
	return s, err
}

func newSession(key string, config settings.Host) (_ *session, err error) {
	s := &session{name: key, host: settings.HostOfKey(key), login: config.Login, headers: secretsIn(config.Headers), turn: make(chan struct{}, 1), logouts: map[string]bool{}, renewals: map[string]int{}}
	if config.Cookies != "" {
		if s.cookies, err = login.ReadCookies(config.Cookies, s.host, time.Now()); err != nil {
			return nil, fmt.Errorf("cookies: %w", err)
		}
	}
	if config.Logout != "" {
		if s.logout, err = selector.Regexp(config.Logout); err != nil {
			return nil, fmt.Errorf("logout: %w", err)
		}
	}
	s.jar.Store(s.newJar())
	if s.login == nil {
		s.open = true
		return s, nil
	}
	if wrong := settings.CheckLoginURL(key, s.login.URL, config.PlainHTTP); wrong != nil {
		return nil, fmt.Errorf("login.url %s: %s", wrong.What, wrong.Fix)
	}
	if len(s.login.Form) == 0 {
		return nil, errors.New("login.form is empty")
	}
	s.loginURLs = []string{s.login.URL}
	if s.login.LoggedIn != "" {
		if s.loggedIn, err = selector.CSS(s.login.LoggedIn); err != nil {
			return nil, fmt.Errorf("login.logged_in: %w", err)
		}
	}
	return s, nil
}

func (s *session) newJar() *cookies {
	jar := s.emptyJar()
	for _, cookie := range s.cookies {
		jar.set(urlkey.Domain(s.host), &url.URL{Scheme: "https", Host: settings.BracketHost(s.host), Path: "/"}, cookie)
	}
	return jar
}

func (s *session) emptyJar() *cookies {
	jar := newCookies()
	jar.secrets = &secrets{given: s.headers.all()}
	if s.login != nil {
		jar.secrets.addPasswords(s.login.Form)
	}
	return jar
}

// guestJar is that of a visitor who is not logged in. Beside a login, the plan's cookies only open the way to its form.
func (s *session) guestJar() *cookies {
	if s.login == nil {
		return s.emptyJar()
	}
	return s.newJar()
}

func (s *session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *session) isConfirmed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.confirmed
}

// learn takes the logout links from a page.
func (s *session) learn(page *login.Page) {
	if page == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, link := range page.Logouts {
		// A link to the front page or the login page may say "Log out", and leave the work to a script.
		key := login.PageKey(link)
		isPage := key == "?" || slices.ContainsFunc(s.loginURLs, func(known string) bool { return login.PageKey(known) == key })
		if !isPage && urlkey.Host(link) == s.host && len(s.logouts) < maxLogouts {
			s.logouts[key] = true
		}
	}
}

func (s *session) isLogout(address string) bool {
	if s.logout != nil {
		return s.logout.MatchString(address)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return login.IsLogoutURL(address) || len(s.logouts) > 0 && s.logouts[login.PageKey(address)]
}

// isLoginPage tells whether a URL is the login's own. The front page is not, even if it shows the form to guests.
func (s *session) isLoginPage(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.loginURLs, func(known string) bool {
		return login.IsLoginURL(known) && login.SamePage(known, address)
	})
}

func (s *session) errorf(format string, values ...any) error {
	return fmt.Errorf("the login to %s failed: %w", s.name, fmt.Errorf(format, values...))
}
