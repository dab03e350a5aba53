package fetcher

import "github.com/crawlplan/crawlplan/internal/web/login"

// Some sites show a guest a shorter page, with no form and no redirect. Without logged_in, only a comparison with the
// session's other pages tells that from the real one.

const (
	// recentPages is how many of the session's pages a new one is compared with.
	recentPages = 8
	// minMissingText is the least difference in bytes of text that counts.
	minMissingText = 100
)

// outline is what is compared of a page. The zero one stands for anything that is no HTML page.
type outline struct {
	text      int
	offersOut bool
}

func outlineOf(page *login.Page) outline {
	if page == nil {
		return outline{}
	}
	return outline{page.TextLength, page.OffersOut}
}

// showsMoreThan tells whether a page lacks the outline's way to log out, or half of its text.
func (o outline) showsMoreThan(page *login.Page) bool {
	if page == nil || page.OffersOut || page.LoggedIn {
		return false
	}
	return o.offersOut || 2*page.TextLength < o.text && o.text-page.TextLength >= minMissingText
}

// seenPage is a page as the session has given it.
type seenPage struct {
	url string
	outline
}

// doubtShortPage gives a sign to a page that shows less than three quarters of the recent ones. Since those that turn
// out to be real become recent too, a site with many short pages is seldom checked.
func (s *session) doubtShortPage(a *answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fuller := 0
	for _, recent := range s.recent {
		if recent.showsMoreThan(a.page) {
			fuller++
		}
	}
	if a.sign == noSign && fuller > 0 && 4*fuller >= 3*len(s.recent) {
		a.sign, a.isShort = possible, true
	}
}

// noteRecent is called with mu held.
func (s *session) noteRecent(page *login.Page) {
	if page != nil {
		s.recent = append(s.recent[max(len(s.recent)+1-recentPages, 0):], outlineOf(page))
	}
}
