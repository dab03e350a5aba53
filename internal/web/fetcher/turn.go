package fetcher

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// Turn is a page's hold on its queue's connection, within which what the page loads is requested with no delay.
// It is valid until the page's handler returns.
type Turn struct {
	fetch     *fetch
	job       *job
	page      *attempt
	isPrivate bool // the page's host has only private addresses
	ending    sync.Once

	mu    sync.Mutex
	gates map[string]chan struct{} // by origin
	loads loadFacts
}

// beginTurn gives nil unless the fetch has Options.Turns.
func (r *fetch) beginTurn(j *job) *Turn {
	if !r.options.Turns || j.robotsFor != nil {
		return nil
	}
	return &Turn{fetch: r, job: j, isPrivate: r.isPrivate(j.lane.route.host)}
}

// holds tells whether the turn goes on after the page's own request, and keeps the connection.
func (t *Turn) holds(a *attempt) bool {
	if t == nil || a == nil || a.Outcome != outcomes.Success {
		return false
	}
	// The host is looked up before and after, so that one which changes its address meanwhile counts as public.
	t.isPrivate = t.isPrivate && t.fetch.isPrivate(t.job.lane.route.host)
	t.page, a.Turn = a, t
	return true
}

func (r *fetch) isPrivate(host string) bool {
	if len(r.config.AllowPrivate) == 0 {
		return false
	}
	addresses, err := r.hosts.names.lookup(r.ctx, host)
	isPublic := func(address netip.Addr) bool { return !settings.AddressGuard(nil).Refuses(address) }
	return err == nil && !slices.ContainsFunc(addresses, isPublic)
}

// End gives the connection back, and starts the queue's delay. It may be called again, and on nil.
func (t *Turn) End() {
	if t != nil {
		t.ending.Do(func() { t.fetch.locked(func() { t.fetch.release(t.job.lane, time.Now()) }) })
	}
}

// Context ends with the fetch.
func (t *Turn) Context() context.Context { return t.fetch.ctx }

// Abandon takes the page's answer out of the Status, for a handler that the end of the fetch has cut off.
func (t *Turn) Abandon() {
	t.fetch.locked(func() {
		t.fetch.totals.Done--
	})
}

// IsPrivate tells whether the page lies at a private address, and so may load from those that the plan allows.
func (t *Turn) IsPrivate() bool { return t.isPrivate }

// IsOwn tells whether a URL has the page's origin, and so gets its credentials and cookies.
func (t *Turn) IsOwn(url string) bool {
	origin, _ := splitURL(url)
	route, err := t.fetch.route(origin)
	return err == nil && route.origin() == t.job.lane.route.origin()
}

// UserAgent gives the header with which the page was requested.
func (t *Turn) UserAgent() string { return t.job.lane.route.header.Get("User-Agent") }

// ownRoute is the route by which the page was requested.
func (t *Turn) ownRoute() *route {
	switch {
	case t.job.Anonymous:
		return t.job.lane.route.anonymous()
	case t.job.jar != nil:
		return t.job.lane.route.withCookies(t.job.jar)
	}
	return t.job.lane.route
}

// Cookies gives those that the page's scripts may read.
func (t *Turn) Cookies() []*http.Cookie {
	route := t.ownRoute()
	return t.fetch.cookiesOf(route).forScripts(route.domain, t.fetch.wireURL(route, t.job.URL))
}

// UnmaskedBody gives the page with the secrets of its session still in it, which its scripts may need.
// It must not be stored.
func (t *Turn) UnmaskedBody() ([]byte, error) {
	if t.page.secrets == nil {
		return t.page.Body, nil
	}
	return t.page.body.bytes()
}

// Mask hides the secrets of the page's session in what its scripts have made.
func (t *Turn) Mask(text []byte) []byte {
	return t.fetch.secretsOf(t.ownRoute()).maskBody("", text)
}
