package fetcher

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// wantPrivate fetches pages of the wiki, each of which must be the real one.
func (w *web) wantPrivate(count int) {
	w.t.Helper()
	urls := numbered("wiki.a.test", count)
	got := w.fetch(urls...)
	for i, url := range urls {
		if body := string(got.want(w.t, url, outcomes.Success, "").Body); !strings.HasSuffix(body, fmt.Sprintf("private /%d", i)) {
			w.t.Errorf("%s gives %q", url, body)
		}
	}
}

// wantFailure fetches pages of the wiki, and gives how many had an answer before the fetch failed.
func (w *web) wantFailure(want string) (answered int) {
	w.t.Helper()
	var mu sync.Mutex
	err := w.fetcher().fetchAll(w.t.Context(), requests(withScheme(numbered("wiki.a.test", 30))...), w.options, func(r *Response) error {
		mu.Lock()
		defer mu.Unlock()
		answered++
		if !strings.Contains(string(r.Body), "private") {
			w.t.Errorf("%s gives %s: %q", r.URL, r.Outcome, r.Body)
		}
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), want) {
		w.t.Errorf("got %v, want %s", err, want)
	}
	time.Sleep(time.Second) // for the handlers of abandoned requests
	return answered
}

func TestASessionThatEndsIsBegunAgain(t *testing.T) {
	for name, guest := range map[string]func(*wiki) http.HandlerFunc{
		"redirect":           func(k *wiki) http.HandlerFunc { return k.redirect },
		"401":                func(*wiki) http.HandlerFunc { return status(401) },
		"the form in place":  func(k *wiki) http.HandlerFunc { return k.form },
		"403":                func(*wiki) http.HandlerFunc { return status(403) },
		"404":                func(*wiki) http.HandlerFunc { return status(404) },
		"a redirect by ways": func(*wiki) http.HandlerFunc { return status(302, "Location", "/expired") },
		"a link to the form": func(*wiki) http.HandlerFunc { return text("<html>Please <a href=/login>log in</a>") },
		"a teaser":           func(*wiki) http.HandlerFunc { return text("<html>Members read on.") },
	} {
		for _, variant := range []struct {
			connections int
			loggedIn    string
			bare        bool
		}{{1, "", false}, {8, "", false}, {8, "a.out", false}, {8, "", true}} {
			if variant.bare && (name == "a link to the form" || name == "a teaser") {
				continue // the wiki's own pages are as short
			}
			t.Run(fmt.Sprint(name, variant), func(t *testing.T) {
				simulate(t, func(w *web) {
					k := w.wiki()
					k.guest, k.lifetime, w.config.Connections = guest(k), 6, variant.connections
					if variant.bare {
						k.nav = ""
					}
					w.editWiki(func(host *settings.Host) { host.Login.LoggedIn = variant.loggedIn })
					w.wantPrivate(20)
					// Each session serves its landing page and five more. With nothing else to go by, one of those checks it.
					assert.Equal(t, map[bool]int{false: 4, true: 5}[variant.bare], k.logins)
					assert.Equal(t, k.logins, k.posts)
					assert.Equal(t, 1, k.mostPostsAtOnce)
				})
			})
		}
	}
}

func TestALoginKeepsThePace(t *testing.T) {
	simulate(t, func(w *web) {
		w.wiki()
		w.wantPrivate(1)
		w.fetch("wiki.a.test/again")
		w.wantLog("", "0s wiki.a.test/robots.txt", "1s wiki.a.test/login", "2s wiki.a.test/session", "3.05s wiki.a.test/", "4.05s wiki.a.test/0", "5.05s wiki.a.test/again")
	})
}

func TestPagesThatTheAccountMayNotSeeCostNoLogin(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.wiki()
		k.pages = map[string]http.HandlerFunc{
			"/401": status(401), "/403": status(403), "/404": status(404), "/admin": k.redirect, "/vault": k.form, "/moved": status(302, "Location", "/0"),
			"/profile": text(`<html><title>You</title>` + k.nav + `<form method=post><input name=user><input type=password name=password></form>`),
		}
		got := w.fetch("wiki.a.test/401", "wiki.a.test/403", "wiki.a.test/404", "wiki.a.test/admin", "wiki.a.test/vault", "wiki.a.test/moved", "wiki.a.test/profile")
		got.want(t, "wiki.a.test/401", outcomes.Retry, "HTTP 401 Unauthorized")
		got.want(t, "wiki.a.test/403", outcomes.Retry, "HTTP 403 Forbidden")
		got.want(t, "wiki.a.test/404", outcomes.Gone, "HTTP 404 Not Found")
		got.want(t, "wiki.a.test/moved", outcomes.RedirTemp, "")
		got.want(t, "wiki.a.test/profile", outcomes.Success, "")
		for _, url := range []string{"wiki.a.test/admin", "wiki.a.test/vault"} {
			assert.Equal(t, 0, len(got.want(t, url, outcomes.Retry, "it asks for a login even within a session, so this account may not see it").Body))
		}
		assert.Equal(t, 1, k.posts)
	})
}

func TestAWrongPasswordIsSentOnce(t *testing.T) {
	for want, refusal := range map[string]func(*wiki) http.HandlerFunc{
		`the login to wiki.a.test failed: the site asks for the login again, and says "Wrong password ***". Check login.form`: func(k *wiki) http.HandlerFunc { return k.form },
		"the site asks for the login again. Check":             func(k *wiki) http.HandlerFunc { return k.redirect },
		"the site answers the form with HTTP 401 Unauthorized": func(*wiki) http.HandlerFunc { return status(401) },
	} {
		simulate(t, func(w *web) {
			k := w.wiki()
			k.password, k.refusal, w.config.Connections = "other", refusal(k), 8
			w.wantFailure(want)
			w.wantFailure("It is not tried again in this run")
			assert.Equal(t, 1, k.posts)
		})
	}
}

func TestAWrongPasswordOnASiteThatDoesNotSaySo(t *testing.T) {
	for _, c := range []struct {
		loggedIn, want string
		posts          int
	}{
		{"", "after the form was sent, http://wiki.a.test/0 redirects to http://wiki.a.test/login", 2},
		{"a.out", `after the form was sent, no page has "a.out"`, 1},
	} {
		simulate(t, func(w *web) {
			k := w.wiki()
			k.password, k.refusal = "other", text("<html>No.")
			w.editWiki(func(host *settings.Host) { host.Login.LoggedIn = c.loggedIn })
			w.wantFailure(c.want)
			w.wantFailure("It is not tried again in this run")
			assert.Equal(t, c.posts, k.posts)
		})
	}
}

func TestAPasswordThatChangesInMidCrawl(t *testing.T) {
	for _, silent := range []bool{false, true} {
		simulate(t, func(w *web) {
			k := w.wiki()
			w.config.Connections = 4
			if silent {
				k.refusal = text("<html>No.")
			}
			w.wantPrivate(3)
			k.password = "other"
			k.endSessions()
			w.wantFailure("the login to wiki.a.test failed")
			w.wantFailure("It is not tried again in this run")
			assert.Equal(t, 1+maxFailedLogins, k.posts)
		})
	}
}

func TestFailuresCountOnlyInARow(t *testing.T) {
	simulate(t, func(w *web) {
		k, posts := w.wiki(), 0
		k.lifetime = 3
		w.routes["wiki.a.test/session"] = func(out http.ResponseWriter, in *http.Request) {
			posts++
			if posts%3 == 0 {
				k.signIn(out, in)
			} else {
				out.WriteHeader(http.StatusServiceUnavailable)
			}
		}
		w.wantPrivate(8)
		assert.Equal(t, 4, k.logins)
	})
}

type sharedLedger struct {
	ownLedger
	failures *int
}

func (l sharedLedger) Failures(context.Context, string) (int, error) { return *l.failures, nil }

func (l sharedLedger) SetFailures(_ context.Context, _ string, count int) error {
	*l.failures = count
	return nil
}

func TestAnotherProcessKnowsOfAFailedLogin(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.wiki()
		k.password, w.options.Logins = "other", sharedLedger{failures: new(int)}
		w.wantFailure("the site asks for the login again")
		clear(w.hosts.sessions)
		w.wantFailure("an earlier task of this run was not let in")
		assert.Equal(t, 1, k.posts)
	})
}

func TestTheLogoutIsNotRequested(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.wiki()
		got := w.fetch("wiki.a.test/bye?token=old", "wiki.a.test/users/sign_out", "wiki.a.test/bye?token=1", "wiki.a.test/login?next=/a", "wiki.a.test/how-to-log-out")
		for _, url := range []string{"wiki.a.test/bye?token=old", "wiki.a.test/users/sign_out", "wiki.a.test/bye?token=1"} {
			got.want(t, url, outcomes.Denied, logoutReason)
		}
		got.want(t, "wiki.a.test/login?next=/a", outcomes.Denied, loginPageReason)
		got.want(t, "wiki.a.test/how-to-log-out", outcomes.Success, "")
		w.wantLog("bye")
		w.wantLog("sign_out")
		assert.Equal(t, 1, k.posts)

		w.editWiki(func(host *settings.Host) { host.Logout = `/quit$` })
		got = w.fetch("wiki.a.test/quit", "wiki.a.test/docs/logout")
		got.want(t, "wiki.a.test/quit", outcomes.Denied, logoutReason)
		got.want(t, "wiki.a.test/docs/logout", outcomes.Success, "")
	})
}

func TestCredentialsGoToTheirHostAlone(t *testing.T) {
	const elsewhere = "credentials go to their own host and port alone"
	for name, change := range map[string]func(*web, *wiki){
		"an action on another host": func(_ *web, k *wiki) { k.action = "http://evil.a.test/session" },
		"an action on another port": func(_ *web, k *wiki) { k.action = "http://wiki.a.test:81/evil" },
		"a form that is sent on": func(w *web, _ *wiki) {
			w.routes["wiki.a.test/session"] = status(307, "Location", "http://evil.a.test/")
		},
		"a login page elsewhere": func(w *web, _ *wiki) { w.routes["wiki.a.test/login"] = status(302, "Location", "http://evil.a.test/") },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *web) {
				change(w, w.wiki())
				w.wantFailure(elsewhere)
				w.wantLog("evil")
			})
		})
	}
	simulate(t, func(w *web) {
		k := w.wiki()
		k.guest = func(out http.ResponseWriter, in *http.Request) { fmt.Fprint(out, "cookies: ", in.Header.Get("Cookie")) }
		w.routes["mail.a.test"] = k.guest
		w.wantPrivate(1)
		assert.Equal(t, "cookies: ", string(w.fetch("mail.a.test/")["http://mail.a.test/"].Body))
		err := w.fetcher().Fetch(w.t.Context(), func(_ context.Context, add func(Request)) error {
			add(Request{URL: "http://wiki.a.test/0", Anonymous: true})
			return nil
		}, w.options, func(response *Response) error {
			assert.Equal(t, "cookies: ", string(response.Body))
			return nil
		})
		assert.NoError(t, err)
	})
}

func TestANameAndAPasswordOnTwoPages(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.wiki()
		k.lifetime = 3
		w.routes["wiki.a.test/login"] = func(out http.ResponseWriter, in *http.Request) {
			out.Header().Set("Set-Cookie", "csrf=7")
			if in.Method == http.MethodGet {
				fmt.Fprint(out, `<html><form method=post><input name=user></form>`)
				return
			}
			fmt.Fprintf(out, `<html><form method=post action=/session><input type=hidden name=token value=7><input type=hidden name=user value=%s>
				<input type=password name=password><button name=go value=1></button></form>`, in.FormValue("user"))
		}
		w.wantPrivate(4)
		assert.Equal(t, 2, k.posts)
	})
}

func TestALoginObeysRobotsUnlessThoseAreIgnored(t *testing.T) {
	simulate(t, func(w *web) {
		k := w.wiki()
		w.routes["wiki.a.test/robots.txt"] = text("User-agent: *\nDisallow: /login\nDisallow: /x\nCrawl-delay: 20")
		w.wantFailure("set robots: ignore")
		assert.Equal(t, 0, k.tokens)
		w.editWiki(func(host *settings.Host) { host.Robots = "ignore" })
		began := time.Now()
		w.wantPrivate(1)
		w.fetch("wiki.a.test/x").want(t, "wiki.a.test/x", outcomes.Success, "")
		assert.Equal(t, true, time.Since(began) < 10*time.Second) // by the simulated clock
		w.wantLog("robots", "0s wiki.a.test/robots.txt")
	})
}

func TestCookiesFromABrowser(t *testing.T) {
	for _, guest := range []http.HandlerFunc{status(302, "Location", "http://sso.test/authorize?back=1"), status(401), text("<html><form><input type=password name=p></form>")} {
		simulate(t, func(w *web) {
			k := w.wiki()
			k.guest, k.lifetime, k.sessions["abc"] = guest, 10, 0
			k.pages["/404"] = status(404)
			useCookie := func(value string) {
				w.editWiki(func(host *settings.Host) {
					host.Login, host.Cookies = nil, "#HttpOnly_.a.test\tTRUE\t/\tFALSE\t0\tsid\t"+value
				})
			}
			useCookie("old")
			assert.Equal(t, 0, w.wantFailure("http.hosts.wiki.a.test.cookies hold no session, or it has ended"))
			useCookie("abc")
			w.fetch("wiki.a.test/404").want(t, "wiki.a.test/404", outcomes.Gone, "HTTP 404 Not Found")
			assert.Equal(t, 7, w.wantFailure("or it has ended"))
			w.wantLog("sso.test")

			w.editWiki(func(host *settings.Host) { host.PlainHTTP = false })
			k.sessions["abc"] = 0
			w.fetch("wiki.a.test/0").want(t, "wiki.a.test/0", outcomes.Retry, "it asks for a login, and credentials go over http:// only with plain_http")
			clear(w.hosts.sessions)
		})
	}
}

func TestTheDeadlineMayCutALoginOff(t *testing.T) {
	simulate(t, func(w *web) {
		w.wiki()
		w.options.Deadline = time.Now().Add(1500 * time.Millisecond)
		assert.Equal(t, 0, len(w.fetch("wiki.a.test/0")))
		w.options.Deadline = time.Time{}
		w.wantPrivate(1)
	})
}
