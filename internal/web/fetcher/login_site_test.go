package fetcher

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

const wikiPassword = "c0rrect horse"

// wiki is a site behind a form, with a token that is tied to a cookie, and checks of Referer and Origin.
type wiki struct {
	guest    http.HandlerFunc // what a page gives with no session
	refusal  http.HandlerFunc // what a wrong password gives
	nav      string           // on every page within a session
	lifetime int              // the pages that a session serves; 0 for any number
	action   string
	pages    map[string]http.HandlerFunc // within a session

	mu                       sync.Mutex
	password                 string
	sessions                 map[string]int
	tokens, posts, logins    int
	posting, mostPostsAtOnce int
}

func (w *web) wiki() *wiki {
	k := &wiki{nav: `<a class=out href="/bye?token=1">Sign out</a>`, password: wikiPassword, action: "/session", sessions: map[string]int{}, pages: map[string]http.HandlerFunc{}}
	k.guest, k.refusal = k.redirect, k.form
	w.routes["wiki.a.test"] = k.serve
	w.config.Hosts = map[string]settings.Host{"wiki.a.test": {PlainHTTP: true, Login: &settings.Login{
		URL: "http://wiki.a.test/login", Form: map[string]string{"user": "bot", "password": wikiPassword},
	}}}
	return k
}

func (w *web) editWiki(edit func(*settings.Host)) {
	host := w.config.Hosts["wiki.a.test"]
	edit(&host)
	w.config.Hosts["wiki.a.test"] = host
}

func (k *wiki) redirect(out http.ResponseWriter, in *http.Request) {
	http.Redirect(out, in, "/login?next="+url.QueryEscape(in.URL.Path), http.StatusFound)
}

func (k *wiki) form(out http.ResponseWriter, in *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.tokens++
	out.Header().Set("Set-Cookie", fmt.Sprintf("csrf=%d; Path=/", k.tokens))
	alert := ""
	if in.Method == http.MethodPost {
		alert = "<p class=error>Wrong password " + in.FormValue("password") + "</p>"
	}
	fmt.Fprintf(out, `<html><title>Log in</title>%s<form method=post action=%q><input type=hidden name=token value=%d>
		<input name=user><input type=password name=password><button name=go value=1>Log in</button></form>`, alert, k.action, k.tokens)
}

func (k *wiki) signIn(out http.ResponseWriter, in *http.Request) {
	k.mu.Lock()
	k.posts++
	k.posting++
	k.mostPostsAtOnce = max(k.mostPostsAtOnce, k.posting)
	k.mu.Unlock()
	time.Sleep(50 * time.Millisecond)
	k.mu.Lock()
	k.posting--
	right := in.FormValue("user") == "bot" && in.FormValue("password") == k.password
	id := fmt.Sprintf("0123456789abcdef%04d", k.posts)
	if right {
		k.logins++
		k.sessions = map[string]int{id: 0}
	}
	k.mu.Unlock()
	token, err := in.Cookie("csrf")
	switch {
	case err != nil || token.Value != in.FormValue("token") || in.FormValue("go") != "1",
		in.Header.Get("Origin") != "http://wiki.a.test" || !strings.HasPrefix(in.Referer(), "http://wiki.a.test/"):
		out.WriteHeader(http.StatusForbidden)
	case !right:
		k.refusal(out, in)
	default:
		out.Header().Set("Set-Cookie", "sid="+id+"; Path=/; Domain=a.test; HttpOnly")
		http.Redirect(out, in, "/", http.StatusSeeOther)
	}
}

func (k *wiki) admit(in *http.Request) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	cookie, err := in.Cookie("sid")
	if err != nil {
		return false
	}
	served, known := k.sessions[cookie.Value]
	if !known || k.lifetime > 0 && served >= k.lifetime {
		return false
	}
	k.sessions[cookie.Value]++
	return true
}

func (k *wiki) endSessions() {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.sessions)
}

func (k *wiki) serve(out http.ResponseWriter, in *http.Request) {
	switch {
	case in.URL.Path == "/login":
		k.form(out, in)
	case in.URL.Path == "/session":
		k.signIn(out, in)
	case !k.admit(in):
		k.guest(out, in)
	case k.pages[in.URL.Path] != nil:
		k.pages[in.URL.Path](out, in)
	default:
		fmt.Fprintf(out, "<html><title>Wiki</title>%s<p>private %s", k.nav, in.URL.Path)
	}
}
