package fetcher

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

const denyAll = "User-agent: *\nDisallow: /"

func TestRobotsAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		robots          http.HandlerFunc
		outcome, reason string
	}{
		"a rule":          {text(denyAll), outcomes.Denied, "robots.txt line 2: Disallow: /"},
		"for this agent":  {text(denyAll + "\nUser-agent: TestBot\nAllow: /"), outcomes.Success, ""},
		"past the limit":  {text(denyAll + "\n" + strings.Repeat("# filler\n", 300_000)), outcomes.Denied, "robots.txt line 2: Disallow: /"},
		"401":             {status(401), outcomes.Success, ""},
		"403":             {status(403), outcomes.Success, ""},
		"429":             {status(429), outcomes.Retry, "robots.txt is unreachable: HTTP 429 Too Many Requests"},
		"500":             {status(500), outcomes.Retry, "robots.txt is unreachable: HTTP 500 Internal Server Error"},
		"500 once":        {inTurn(status(500), text("")), outcomes.Success, ""},
		"timeout":         {hang, outcomes.Retry, "robots.txt is unreachable: timeout: no whole answer within http.timeout (30s)"},
		"cut off":         {status(200, "Content-Length", "99"), outcomes.Retry, "robots.txt is unreachable: the body was cut off: the server closed the connection"},
		"a loop":          {status(302, "Location", "/robots.txt"), outcomes.Success, ""},
		"to another kind": {status(302, "Location", "ftp://a.test/"), outcomes.Success, ""},
		"to a private address": {status(302, "Location", "http://10.0.0.1/"), outcomes.Retry,
			"robots.txt is unreachable: 10.0.0.1 is a private address, and not in http.allow_private"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *web) {
				w.options.Retries = 1
				w.routes["a.test/robots.txt"] = c.robots
				w.fetch("a.test/p").want(w.t, "a.test/p", c.outcome, c.reason)
				if c.outcome != outcomes.Success {
					w.wantLog("/p")
				}
			})
		})
	}
}

func TestRobotsRedirectsWaitInTheirOwnQueues(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["a.test/robots.txt"] = status(301, "Location", "/r1")
		for i, next := range []string{"//b.test/r2", "/r3", "//a.test/r4", "//c.test/r5"} {
			w.routes[fmt.Sprintf("%c.test/r%d", "abba"[i], i+1)] = status(302, "Location", next)
		}
		w.routes["c.test/r5"] = text(denyAll)
		w.fetch("a.test/p").want(t, "a.test/p", outcomes.Denied, "robots.txt line 2: Disallow: /")
		w.wantLog("", "0s a.test/robots.txt", "1s a.test/r1", "1s b.test/r2", "2s b.test/r3", "2s a.test/r4", "2s c.test/r5")
	})
}

func TestRobotsIsKeptForADayForEachOrigin(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["a.test/robots.txt"] = inTurn(text(denyAll), text(""))
		got := w.fetch("a.test/1", "a.test:80/2", "a.test:81/3")
		got.want(t, "a.test:80/2", outcomes.Denied, "robots.txt line 2: Disallow: /")
		got.want(t, "a.test:81/3", outcomes.Success, "")
		time.Sleep(23 * time.Hour)
		w.fetch("a.test/1").want(t, "a.test/1", outcomes.Denied, "robots.txt line 2: Disallow: /")
		time.Sleep(time.Hour)
		w.fetch("a.test/1").want(t, "a.test/1", outcomes.Success, "")
	})
}

func TestCrawlDelay(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.Connections = 8
		w.routes["a.test/robots.txt"] = text("User-agent: *\nCrawl-delay: 3\nDisallow: /no")
		w.routes["b.test/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.1")
		w.routes["c.test/robots.txt"] = text("User-agent: *\nCrawl-delay: 31")
		got := w.fetch("a.test/p1", "a.test/no", "a.test/p2", "b.test/p1", "c.test/p1")
		got.want(t, "c.test/p1", outcomes.Retry, "host put off: its Crawl-delay of 31s is above http.max_crawl_delay (30s)")
		w.wantLog("/p", "1s b.test/p1", "3s a.test/p1", "6s a.test/p2")
	})
}

func TestSitemapsOnly(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["a.test/robots.txt"] = text(denyAll + "\nSitemap: http://a.test/s.xml")
		var got []string
		list := func(yield func(Request, error) bool) { yield(Request{URL: "http://a.test/", SitemapsOnly: true}, nil) }
		err := w.fetcher().fetchAll(w.t.Context(), list, w.options, func(r *Response) error { got = r.Sitemaps; return nil })
		if err != nil || !slices.Equal(got, []string{"http://a.test/s.xml"}) {
			t.Errorf("got %q, %v", got, err)
		}
		w.wantLog("", "0s a.test/robots.txt")
	})
}

func TestRetryAfterRestsOneHost(t *testing.T) {
	for _, asDate := range []bool{false, true} {
		simulate(t, func(w *web) {
			w.options.Retries = 1
			refuse := status(429, "Retry-After", "7")
			if asDate {
				refuse = status(503, "Date", "Mon, 01 Jan 1990 00:00:00 GMT", "Retry-After", "Mon, 01 Jan 1990 00:00:07 GMT")
			}
			w.routes["a.test/p1"] = inTurn(refuse, text(""))
			w.fetch("a.test/p1", "a.test/p2", "b.test/p1", "b.test/p2").want(t, "a.test/p1", outcomes.Success, "")
			w.wantLog("a.test/p", "1s a.test/p1", "8s a.test/p2", "9s a.test/p1")
			w.wantLog("b.test/p", "1s b.test/p1", "2s b.test/p2")
		})
	}
}

func TestALongRetryAfterPutsTheHostOff(t *testing.T) {
	simulate(t, func(w *web) {
		w.options.Retries = 2
		w.routes["a.test"] = inTurn(status(429, "Retry-After", "600"), text(""))
		got := w.fetch("a.test/p1", "a.test/p2")
		got.want(t, "a.test/p1", outcomes.Retry, "HTTP 429 Too Many Requests")
		got.want(t, "a.test/p2", outcomes.Retry, "host put off: its Retry-After is above http.max_crawl_delay (30s)")
		time.Sleep(10 * time.Minute)
		w.fetch("a.test/p2")
		w.wantLog("/p", "1s a.test/p1", "10m1s a.test/p2")
	})
}

func TestAFailingHostIsBackedOffThenPutOff(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.Delay, w.options.Retries = 0, 2
		w.routes["a.test"] = status(503)
		w.routes["a.test/robots.txt"] = taking(time.Second) // so that all URLs are queued before the first retry is
		got := w.fetch(numbered("a.test/p", 20)...)
		w.wantLog("/p", "1s a.test/p/0", "1.2s a.test/p/1", "1.6s a.test/p/2", "2.4s a.test/p/3", "4s a.test/p/4",
			"7.2s a.test/p/5", "10.4s a.test/p/6", "13.6s a.test/p/7")
		if first := got.want(t, "a.test/p/0", outcomes.Retry, "HTTP 503 Service Unavailable"); first.Status != 503 {
			t.Errorf("status %d", first.Status)
		}
		const reason = "host put off after repeated failures: HTTP 503 Service Unavailable"
		got.want(t, "a.test/p/19", outcomes.Retry, reason)
		w.fetch("a.test/later").want(t, "a.test/later", outcomes.Retry, reason)
	})
}

func TestBrokenPagesAndBlipsPutNoHostOff(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.Delay, w.config.Connections, w.options.Retries = 0, 32, 5
		w.routes["a.test"] = func(out http.ResponseWriter, in *http.Request) {
			time.Sleep(time.Millisecond)
			if time.Since(w.began) < 100*time.Millisecond || strings.HasPrefix(in.URL.Path, "/broken") {
				out.WriteHeader(http.StatusInternalServerError)
			}
		}
		got := w.fetch(append(numbered("a.test", 50), numbered("a.test/broken", 4)...)...)
		for _, url := range numbered("a.test", 50) {
			got.want(t, url, outcomes.Success, "")
		}
		w.fetch("a.test/later").want(t, "a.test/later", outcomes.Success, "")
	})
}

func TestPagesThatFailedBeforePutOffOnlyASiteThatServesNothing(t *testing.T) {
	for first, want := range map[string]string{"good": outcomes.Success, "broken": outcomes.Retry} {
		simulate(t, func(w *web) {
			w.routes["a.test"], w.routes["a.test/good"] = status(500), text("")
			list := func(yield func(Request, error) bool) {
				for _, url := range append([]string{"a.test/" + first}, numbered("a.test", 20)...) {
					yield(Request{URL: "http://" + url, FailedBefore: true}, nil)
				}
			}
			if err := w.fetcher().fetchAll(w.t.Context(), list, w.options, func(*Response) error { return nil }); err != nil {
				t.Error(err)
			}
			if got := w.fetch("a.test/good")["http://a.test/good"].Outcome; got != want {
				t.Errorf("after a %s page, a later one has the outcome %s", first, got)
			}
		})
	}
}

func TestADeadHostCostsTheOthersNothing(t *testing.T) {
	simulate(t, func(w *web) {
		w.options.Threads, w.options.Retries = 2, 2
		w.routes["dead.test/robots.txt"] = hang
		got := w.fetch(append(numbered("dead.test", 100), "a.test/p1", "a.test/p2")...)
		w.wantLog("/p", "1s a.test/p1", "2s a.test/p2")
		if took := time.Since(w.began); took != w.config.Timeout || len(got) != 102 {
			t.Errorf("%d answers after %v", len(got), took)
		}
	})
}
