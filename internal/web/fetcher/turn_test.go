package fetcher

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// inTurns fetches pages, and calls use within the turn of each.
func (w *web) inTurns(use func(*Turn), urls ...string) {
	f, public := w.fetcher(), w.config
	public.AllowPrivate = nil
	assert.Must(w.hosts.network(public)).connect = w.connect
	w.options.Turns = true
	assert.NoError(w.t, f.fetchAll(w.t.Context(), requests(withScheme(urls)...), w.options, func(response *Response) error {
		use(response.Turn)
		return nil
	}))
}

func (w *web) load(turn *Turn, url string) *Resource {
	return assert.Must(turn.Load(w.t.Context(), Load{Request: Request{URL: "http://" + url}}))
}

func TestAPageAndWhatItLoadsAreOneTurn(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["a.test/data"] = func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) }
		w.inTurns(func(turn *Turn) {
			var loads sync.WaitGroup
			loads.Go(func() { w.load(turn, "a.test/data") })
			loads.Go(func() { w.load(turn, "a.test/data") })
			loads.Wait()
		}, "a.test/1", "a.test/2")
		w.wantLog("a.test", "0s a.test/robots.txt", "1s a.test/1", "1s a.test/data", "1.1s a.test/data", "2.2s a.test/2", "2.2s a.test/data", "2.3s a.test/data")
	})
}

func TestWhatAPageLoadsObeysRobotsAndPauses(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["cdn.test/robots.txt"], w.routes["a.test/busy"] = text("User-agent: *\nDisallow: /no"), status(429, "Retry-After", "20")
		var reasons []string
		w.inTurns(func(turn *Turn) {
			for _, url := range []string{"cdn.test/no.js", "cdn.test/yes.js", "a.test/busy", "a.test/data"} {
				if len(reasons) < 4 {
					reasons = append(reasons, w.load(turn, url).Code)
				}
			}
		}, "a.test/1", "a.test/2")
		assert.Equal(t, []string{"robots_rule", "", "http_status", "put_off"}, reasons)
		w.wantLog(".test", "0s a.test/robots.txt", "1s a.test/1", "1s cdn.test/robots.txt", "1s cdn.test/yes.js", "1s a.test/busy", "21s a.test/2")
	})
}

func TestAPageSendsCredentialsToItsOwnOriginAlone(t *testing.T) {
	simulate(t, func(w *web) {
		secret := settings.Host{Headers: map[string]string{"Authorization": "Bearer x"}, PlainHTTP: true}
		w.config.Hosts = map[string]settings.Host{"a.test": secret, "b.test": secret}
		w.routes["a.test/"] = status(200, "Set-Cookie", "sid=1; HttpOnly", "Set-Cookie", "theme=dark")
		echo := func(out http.ResponseWriter, in *http.Request) {
			out.WriteHeader(http.StatusTeapot)
			fmt.Fprint(out, in.Header["Authorization"], in.Header["Cookie"], in.Header["X-Page"], in.UserAgent()[:7], " ", string(assert.Must(io.ReadAll(in.Body))))
		}
		w.routes["a.test"], w.routes["a.test:81"], w.routes["b.test"] = echo, echo, echo
		w.inTurns(func(turn *Turn) {
			assert.Equal(t, []*http.Cookie{{Name: "theme", Value: "dark"}}, turn.Cookies())
			for url, want := range map[string]string{
				"a.test/x": "[Bearer ***] [own=1; sid=1; theme=dark] [1]testbot q", "a.test:81/x": "[] [] [1]testbot q", "b.test/x": "[] [] [1]testbot q",
			} {
				header := http.Header{"Cookie": {"own=1; theme=old"}, "X-Page": {"1"}, "User-Agent": {"Mozilla"}}
				resource := assert.Must(turn.Load(w.t.Context(), Load{Request: Request{URL: "http://" + url}, Method: http.MethodPost, Header: header, Body: []byte("q")}))
				assert.Equal(t, want, string(resource.Body))
			}
			assert.Equal(t, "a crawler sends no DELETE", assert.Must(turn.Load(w.t.Context(), Load{Request: Request{URL: "http://a.test/x"}, Method: http.MethodDelete})).Reason)
		}, "a.test/")
	})
}

func TestAPublicPageReachesNoPrivateAddress(t *testing.T) {
	simulate(t, func(w *web) {
		w.dns["public.test"], w.dns["both.test"], w.dns["moved.test"] = "8.8.8.8", "127.0.0.1 8.8.4.4", "8.8.4.4"
		w.routes["moved.test/robots.txt"] = status(302, "Location", "http://inner.test/robots.txt")
		w.inTurns(func(turn *Turn) {
			assert.Equal(t, "a public page loads nothing from a private address", w.load(turn, "inner.test/x").Reason)
			assert.Equal(t, 200, w.load(turn, "both.test/x").Status)
			assert.Equal(t, "robots_unreachable", w.load(turn, "moved.test/x").Code)
		}, "public.test/")
		assert.Equal(t, false, strings.Contains(fmt.Sprint(w.dialled), "127.0.0.1"))
		w.inTurns(func(turn *Turn) { assert.Equal(t, 200, w.load(turn, "inner.test/x").Status) }, "private.test/")
	})
}
