package fetcher

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// paywall is a wiki with long pages and no logout link, which shows guests a teaser and says nothing of a wrong password.
func (w *web) paywall() *wiki {
	k := w.wiki()
	k.nav, k.guest, k.refusal = strings.Repeat("<p>A long article.", 30), text("<html>Members read on."), text("<html>Hello.")
	return k
}

func TestATeaserIsToldByItsLength(t *testing.T) {
	for _, connections := range []int{1, 8} {
		simulate(t, func(w *web) {
			k := w.paywall()
			k.lifetime, w.config.Connections = 6, connections
			w.wantPrivate(20)
			assert.Equal(t, 5, k.posts) // of a session's six pages, one is its landing page and one may check it
		})
	}
}

func TestALoginThatBringsOnlyTeasersFails(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.paywall()
		w.wantPrivate(1)
		k.password = "other"
		k.endSessions()
		w.wantFailure("after the form was sent, http://wiki.a.test/ shows a page for guests")
		assert.Equal(t, 1+maxFailedLogins, k.posts)
	})
}

func TestShortPagesCostNoLoginAndFewChecks(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.paywall()
		for i := range 30 {
			k.pages[fmt.Sprint("/", i)] = text("<html>A stub.")
		}
		landings := 0
		k.pages["/"] = func(out http.ResponseWriter, _ *http.Request) {
			landings++
			fmt.Fprint(out, "<html>", k.nav)
		}
		urls := numbered("wiki.a.test", 30)
		got := w.fetch(urls...)
		for _, url := range urls {
			assert.Equal(t, "<html>A stub.", string(got.want(t, url, outcomes.Success, "").Body))
		}
		assert.Equal(t, []int{1, 2}, []int{k.posts, landings})
	})
}
