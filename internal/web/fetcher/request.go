package fetcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlplan/crawlplan/internal/base/httpclient"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/schema"
)

// maxDrain is how much of an unwanted body is read for the sake of keeping the connection.
const maxDrain = 64 << 10

// bodyRule is how a body is taken.
type bodyRule struct {
	limit     schema.Size
	name      string // of the limit
	stream    bool
	private   bool // the answer is not stored as it is, so the secrets stay in it
	anyStatus bool // the body of a failure is wanted too

	wants func(contentType string) bool // as Options.WantsBody
}

// attempt is one request and what came of it.
type attempt struct {
	Response
	wanted  bodyRule
	body    spool // as sent, until it is opened
	decoded bool

	broken     bool // the exchange ended with an error
	hostAbsent bool
	timedOut   bool // before any answer
	transient  bool // another attempt may fare better
	overloaded bool // the server seems to be in trouble, so the queue backs off
	retryAfter time.Duration
	again      bool // another attempt will be made
}

// request makes one attempt. Its error is a fault of this machine; what the site does wrong is in the attempt.
func (f *Fetcher) request(ctx context.Context, route *route, request Request, wanted bodyRule) (*attempt, error) {
	a := &attempt{Response: Response{Request: request, Time: time.Now()}, wanted: wanted}
	defer func() { a.Duration = time.Since(a.Time) }()
	ctx, cancel := context.WithTimeout(ctx, f.config.Timeout)
	defer cancel()

	outgoing := f.newRequest(ctx, route, request)
	response, err := f.network.roundTrip(outgoing)
	if err != nil {
		return a, a.failed(ctx, err, f.config.Timeout)
	}
	defer response.Body.Close()
	f.cookiesOf(route).store(route.domain, outgoing.URL, response)
	if !wanted.private {
		a.secrets = f.secretsOf(route)
		a.secrets.maskHeader(response.Header)
	}
	a.classify(response)
	unwanted := wanted.wants != nil && !wanted.wants(a.Header.Get("Content-Type"))
	if unwanted || a.Outcome != outcomes.Success && !wanted.anyStatus {
		if response.ContentLength <= maxDrain {
			_, _ = io.CopyN(io.Discard, response.Body, maxDrain) // the status stands whatever becomes of the body
		}
		return a, nil
	}
	if err := a.body.fill(ctx, response.Body, response.ContentLength, int64(wanted.limit)); errors.Is(err, errTooLong) {
		a.cutAtLimit()
	} else if err != nil {
		return a, a.failed(ctx, err, f.config.Timeout)
	}
	return a, nil
}

func (f *Fetcher) newRequest(ctx context.Context, route *route, request Request) *http.Request {
	address := f.wireURL(route, request.URL)
	header := route.header
	cookies := f.cookiesOf(route).header(route.domain, address)
	if cookies != "" || request.ETag != "" || request.LastModified != "" {
		header = maps.Clone(header)
		if own := header.Get("Cookie"); own != "" && cookies != "" {
			cookies = own + "; " + cookies
		}
		for name, value := range map[string]string{"Cookie": cookies, "If-None-Match": request.ETag, "If-Modified-Since": request.LastModified} {
			if value != "" && httpguts.ValidHeaderFieldValue(value) {
				header.Set(name, value)
			}
		}
	}
	outgoing := http.Request{Method: http.MethodGet, URL: address, Host: header.Get("Host"), Header: header}
	if request.post != "" {
		outgoing.Method, outgoing.ContentLength = http.MethodPost, int64(len(request.post))
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(request.post)), nil }
		outgoing.Body, _ = outgoing.GetBody()
	}
	outgoing.Method = cmp.Or(request.method, outgoing.Method)
	return outgoing.WithContext(ctx)
}

// wireURL gives a URL that net/http sends byte for byte. Parsed in the usual way, some that browsers accept would be
// refused (/100%) or spelled anew (/a|b).
func (f *Fetcher) wireURL(route *route, rawURL string) *url.URL {
	_, target := splitURL(rawURL)
	path, query, hasQuery := strings.Cut(target, "?")
	address := &url.URL{Scheme: route.scheme, Host: route.authority, Opaque: path, Path: path, RawQuery: query, ForceQuery: hasQuery}
	if f.network.wantsAbsoluteForm(route.scheme) {
		address.Opaque = "//" + route.authority + path
	} else if strings.HasPrefix(path, "//") { // as Opaque, this would be taken for a host
		address.Opaque, address.RawPath = "", path
		if plain, err := url.PathUnescape(path); err == nil {
			address.Path = plain
		}
	}
	return address
}

// classify gives the attempt the outcome that the status stands for.
func (a *attempt) classify(response *http.Response) {
	status := response.StatusCode
	a.Status, a.Header = status, response.Header
	if types := a.Header["Content-Type"]; len(types) > 1 {
		a.Header.Set("Content-Type", lastContentType(types))
	}
	remark := ""
	switch status {
	case http.StatusAccepted, http.StatusPartialContent: // successful, but not the page
	case http.StatusNotModified:
		if a.ETag != "" || a.LastModified != "" {
			a.Outcome = outcomes.NotModified
			return
		}
		remark = " for a request that was not conditional"
	case http.StatusMovedPermanently, http.StatusPermanentRedirect, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect:
		if len(slices.Compact(slices.Clone(a.Header["Location"]))) > 1 {
			remark = " with Location headers that differ"
			break
		}
		if a.Header.Get("Location") != "" {
			a.Outcome = outcomes.RedirTemp
			if status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect {
				a.Outcome = outcomes.RedirPerm
			}
			return
		}
		remark = " with no Location"
	default:
		if status/100 == 2 {
			a.Outcome = outcomes.Success
			return
		}
	}
	a.Outcome, a.Code = outcomes.Retry, outcomes.CodeStatus
	a.Reason = strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))) + remark
	if status == http.StatusNotFound || status == http.StatusGone {
		a.Outcome, a.Code = outcomes.Gone, outcomes.CodeNotFound
	}
	a.overloaded = status == http.StatusTooManyRequests || status/100 == 5
	a.transient = a.overloaded || status == http.StatusRequestTimeout
	a.retryAfter = httpclient.RetryAfter(a.Header, 7*24*time.Hour)
}

// lastContentType picks among several headers as browsers do: the last holds, unless it only repeats the type.
func lastContentType(values []string) (chosen string) {
	for _, value := range values {
		chosenType, _, _ := strings.Cut(chosen, ";")
		if strings.Contains(value, "/") && !strings.EqualFold(value, chosenType) {
			chosen = value
		}
	}
	return chosen
}

func (a *attempt) cutAtLimit() {
	a.Outcome, a.Code, a.Truncated, a.Oversize = outcomes.Retry, outcomes.CodeTooLarge, true, true
	a.Reason = fmt.Sprintf("the body is longer than %s (%s)", a.wanted.name, a.wanted.limit)
}
