package fetcher

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

// gatePatience is how long a request keeps a page's others to the same origin waiting. A long poll never ends.
const gatePatience = 2 * time.Second

// Load is a request that a page makes.
type Load struct {
	Request             // of which URL, ETag and LastModified count
	Method  string      // "" is GET
	Header  http.Header // what the page adds; the crawler's own headers cannot be replaced
	Body    []byte
}

// Resource is the answer to a Load. Its Body is there whatever the status, and stays valid.
type Resource struct {
	Response
	Method      string
	RequestBody []byte
	// Transient says that it failed in a way that may pass.
	Transient bool
	// ForGuest says that the site seems to have answered as it does outside the session.
	ForGuest bool

	unmaskedHeader http.Header
	unmaskedBody   []byte
}

// Unmasked gives the answer as the page's scripts need it, with the secrets of its session. It must not be stored.
func (r *Resource) Unmasked() (http.Header, []byte) { return r.unmaskedHeader, r.unmaskedBody }

// IsWhole tells whether the server's answer, of whatever status, has arrived in full.
func (r *Resource) IsWhole() bool {
	return r.Status != 0 && (r.Code == "" || r.Code == outcomes.CodeStatus || r.Code == outcomes.CodeNotFound)
}

// Load makes a request for the page, by robots.txt and the limits of any other. Credentials and cookies go to the
// page's own origin alone, and a page at a public address reaches no private one. Redirects are not followed.
// Its error is the end of ctx, or a fault of this machine. It is safe for concurrent use.
func (t *Turn) Load(ctx context.Context, load Load) (*Resource, error) {
	if err := t.beforeLoad(load); err != nil {
		return nil, err
	}
	resource, err := t.load(ctx, load)
	if err == nil {
		t.noteLoad(load, resource)
	}
	return resource, err
}

func (t *Turn) load(ctx context.Context, load Load) (*Resource, error) {
	load.URL, load.Method = credential.Strip(load.URL), cmp.Or(load.Method, http.MethodGet)
	load.method, load.post = load.Method, string(load.Body)
	client, err := t.client()
	if err != nil {
		return nil, err
	}
	route, refusal, err := t.admit(ctx, client, load)
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		refusal.Request, refusal.Time = load.Request, time.Now()
		return &Resource{Response: *refusal, Method: load.Method}, nil
	}
	for earlier := 0; ; earlier++ {
		resource, a, err := t.send(ctx, client, route, load)
		if err != nil {
			return nil, err
		}
		// Only the page's own site is worth waiting for.
		isRepeatable := load.Method == http.MethodGet && t.IsOwn(load.URL) && a.retryAfter == 0 && a.Status != http.StatusTooManyRequests
		if !a.transient || !isRepeatable || earlier >= t.fetch.options.Retries {
			return resource, nil
		}
		if err := sleep(ctx, minBackOff<<min(earlier, maxDoublings)); err != nil {
			return nil, err
		}
	}
}

// client gives the fetcher whose network the page may use.
func (t *Turn) client() (*Fetcher, error) {
	if t.isPrivate {
		return t.fetch.Fetcher, nil
	}
	return t.fetch.withoutPrivate()
}

// admit gives the route for a request, or the answer for one that is not made.
func (t *Turn) admit(ctx context.Context, client *Fetcher, load Load) (*route, *Response, error) {
	refuse := func(outcome, code, reason string) (*route, *Response, error) {
		return nil, &Response{Outcome: outcome, Code: code, Reason: reason}, nil
	}
	origin, target := splitURL(load.URL)
	route, err := client.route(origin)
	switch {
	case err != nil:
		return refuse(outcomes.Retry, outcomes.CodeBadURL, err.Error())
	case len(load.URL) > document.MaxURL:
		return refuse(outcomes.Retry, outcomes.CodeBadURL, "the URL is too long")
	case !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodOptions}, load.Method):
		return refuse(outcomes.Denied, outcomes.CodeBadURL, "a crawler sends no "+load.Method)
	case t.IsOwn(load.URL):
		route = t.ownRoute()
	default:
		route = route.anonymous()
	}
	if code, reason := route.refuses(load.URL); code == outcomes.CodeLogout {
		return refuse(outcomes.Denied, code, reason)
	}
	if client != t.fetch.Fetcher && t.fetch.isPrivate(route.host) { // its network would refuse too, for a reason that misleads
		return refuse(outcomes.Retry, outcomes.CodePrivateAddress, publicPageReason)
	}
	rules, err := t.rulesFor(ctx, client, route)
	if rules.Rules == nil {
		return nil, &rules.failure, err
	}
	if rule := rules.Forbids(target); rule != nil {
		return refuse(outcomes.Denied, outcomes.CodeRobotsRule, rule.String())
	}
	return route.withPageHeaders(load.Header, client.cookiesOf(route).header(route.domain, client.wireURL(route, load.URL)), t.IsOwn(load.URL)), nil, nil
}

// crawlersHeaders are never taken from a page.
var crawlersHeaders = []string{
	"Accept-Encoding", "Accept-Language", "Connection", "Content-Length", "Cookie", "Host", "If-Modified-Since", "If-None-Match",
	"If-Range", "Proxy-Authorization", "Range", "Te", "Transfer-Encoding", "Upgrade", "Upgrade-Insecure-Requests",
}

// withPageHeaders adds a page's headers, and on its own origin the cookies that its scripts have set.
func (r *route) withPageHeaders(added http.Header, jarCookies string, isOwn bool) *route {
	other := *r
	other.header = maps.Clone(r.header)
	for name, values := range added {
		isOurs := r.header[name] != nil && name != "Accept" || slices.Contains(crawlersHeaders, name) || strings.HasPrefix(name, "Sec-Ch-")
		if !isOurs && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(values[0]) {
			other.header[name] = values[:1]
		}
	}
	pairs := slices.Clone(r.header["Cookie"])
	for pair := range strings.SplitSeq(added.Get("Cookie"), "; ") {
		name, _, _ := strings.Cut(pair, "=")
		if isOwn && pair != "" && httpguts.ValidHeaderFieldValue(pair) && !strings.Contains("; "+jarCookies, "; "+name+"=") {
			pairs = append(pairs, pair)
		}
	}
	if len(pairs) > 0 {
		other.header.Set("Cookie", strings.Join(pairs, "; "))
	}
	return &other
}

// pass waits for the page's last request to an origin, so that a turn takes one connection there.
func (t *Turn) pass(ctx context.Context, origin string) (leave func(), err error) {
	t.mu.Lock()
	if t.gates == nil {
		t.gates = map[string]chan struct{}{}
	}
	gate := t.gates[origin]
	if gate == nil {
		gate = make(chan struct{}, 1)
		t.gates[origin] = gate
	}
	t.mu.Unlock()
	select {
	case gate <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	impatience := time.AfterFunc(gatePatience, func() { <-gate })
	return func() {
		if impatience.Stop() {
			<-gate
		}
	}, nil
}

func (t *Turn) send(ctx context.Context, client *Fetcher, route *route, load Load) (*Resource, *attempt, error) {
	leave, err := t.pass(ctx, route.origin())
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	a, err := t.fetch.requestWhole(ctx, client, route, load.Request, bodyRule{limit: client.config.MaxBody, name: "http.max_body", private: true, anyStatus: true})
	if err != nil {
		return nil, nil, err
	}
	t.noteAnswer(route, a)
	resource := &Resource{
		Response: a.Response, Method: load.Method, RequestBody: t.Mask(load.Body), Transient: a.transient,
		unmaskedHeader: a.Header.Clone(), unmaskedBody: a.Body,
	}
	resource.URL, resource.post = string(t.Mask([]byte(load.URL))), ""
	if !t.IsOwn(load.URL) {
		resource.unmaskedHeader.Del("Set-Cookie")
	}
	secrets := client.secretsOf(route)
	secrets.maskHeader(resource.Header)
	resource.Body = secrets.maskBody(a.Header.Get("Content-Type"), a.Body)
	return resource, a, nil
}

// noteAnswer has a site that asks for a pause left alone, by pages as by what they load.
func (t *Turn) noteAnswer(route *route, a *attempt) {
	if a.retryAfter == 0 && a.Status != http.StatusTooManyRequests {
		return
	}
	r, now := t.fetch, time.Now()
	r.locked(func() {
		r.hosts.notePause(route, a, now)
		if l := r.lanes[route.origin()]; l != nil && l.queue != nil {
			l.queue.pace.rest(now.Add(l.site.note(a, &job{}, l.route.delay, r.longestDelay(l), now)))
		}
	})
}

// requestWhole makes a request and decodes its body. It reserves no memory, as the page that waits for it holds some.
func (r *fetch) requestWhole(ctx context.Context, client *Fetcher, route *route, request Request, wanted bodyRule) (*attempt, error) {
	if r.options.Guard != nil {
		if err := r.options.Guard(); err != nil {
			return nil, err
		}
	}
	a, err := client.request(ctx, route, request, wanted)
	defer a.body.discard()
	if err == nil && a.broken {
		err = ctx.Err()
	}
	if codings := contentCodings(a.Header); err == nil && len(codings) > 0 && a.body.size > 0 {
		err = a.decode(ctx, codings)
	}
	if err != nil {
		return nil, err
	}
	body, err := a.body.bytes()
	a.Body = slices.Clone(body)
	return a, err
}
