package fetcher

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// fetchAssets takes each as "URL PAGE", and gives the codes of their answers.
func (w *web) fetchAssets(assets ...string) map[string]string {
	f, public := w.fetcher(), w.config
	public.AllowPrivate = nil
	assert.Must(w.hosts.network(public)).connect = w.connect
	requests := func(yield func(Request, error) bool) {
		for _, asset := range assets {
			url, page, _ := strings.Cut(asset, " ")
			yield(Request{URL: "http://" + url, LoadedBy: "http://" + page}, nil)
		}
	}
	var mutex sync.Mutex
	codes := map[string]string{}
	assert.NoError(w.t, f.fetchAll(w.t.Context(), requests, w.options, func(response *Response) error {
		mutex.Lock()
		defer mutex.Unlock()
		codes[strings.TrimPrefix(response.URL, "http://")] = response.Code
		return nil
	}))
	return codes
}

func TestTheAssetsOfAPageAreOneTurn(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["slow.test/robots.txt"] = text("User-agent: *\nCrawl-delay: 2")
		w.fetchAssets("a.test/1a a.test/1", "a.test/1b a.test/1", "a.test/2a a.test/2", "a.test/2b a.test/2", "slow.test/1a a.test/1", "slow.test/1b a.test/1")
		w.wantLog("a.test", "0s a.test/robots.txt", "1s a.test/1a", "1s a.test/1b", "2s a.test/2a", "2s a.test/2b")
		w.wantLog("slow.test", "0s slow.test/robots.txt", "2s slow.test/1a", "4s slow.test/1b")
	})
}

func TestTheAssetsOfAPublicPageReachNoPrivateAddress(t *testing.T) {
	simulate(t, func(w *web) {
		w.dns["public.test"], w.dns["both.test"], w.dns["moved.test"] = "8.8.8.8", "127.0.0.1 8.8.4.4", "8.8.4.4"
		w.routes["moved.test/robots.txt"] = status(302, "Location", "http://inner.test/robots.txt")
		assert.Equal(t, map[string]string{"inner.test/x": "private_address", "both.test/x": "", "moved.test/x": "robots_unreachable"},
			w.fetchAssets("inner.test/x public.test/", "both.test/x public.test/", "moved.test/x public.test/"))
		assert.Equal(t, false, strings.Contains(fmt.Sprint(w.dialled), "127.0.0.1"))
		assert.Equal(t, map[string]string{"inner.test/x": ""}, w.fetchAssets("inner.test/x private.test/"))
	})
}
