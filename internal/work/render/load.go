package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/work/assets"
	"github.com/crawlplan/crawlplan/schema"
)

const (
	maxRequests = 1000
	maxBytes    = schema.Size(64 << 20)
	// stalledAfter is how long a request must have been open, when its page is taken, to count as not loaded.
	stalledAfter = 2 * time.Second
)

// load is the browser's network.
func (v *visit) load(ctx context.Context, request browser.Request) *browser.Response {
	began := time.Now()
	resource, _, err := v.request(ctx, request)
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case err != nil && ctx.Err() == nil:
		v.failure = err
		return nil
	case err != nil:
		if time.Since(began) > stalledAfter {
			v.noteMiss(request, unanswered(outcomes.Retry, outcomes.CodeTimeout, "no answer"), true)
		}
		return nil
	}
	v.bytes += len(resource.Body)
	v.noteMiss(request, resource, false)
	if !resource.IsWhole() {
		return nil
	}
	v.noteLoaded(resource, assetKind(request.Kind))
	header, body := resource.Unmasked()
	// With assets.store each page must ask, so that all that it loads is known with its body.
	isReusable := isShared(request) && !v.isLogin && resource.Outcome == outcomes.Success && !v.store && !isPageForScript(request, resource)
	return &browser.Response{Status: resource.Status, Header: header, Body: body, Reusable: isReusable}
}

func isShared(request browser.Request) bool {
	return request.Method == http.MethodGet && request.Kind != browser.Data && request.Kind != browser.Document
}

// isPageForScript knows the answer of a site that serves its shell for any path, that of a missing script included.
func isPageForScript(request browser.Request, resource *fetcher.Resource) bool {
	return request.Kind == browser.Script && resource.Outcome == outcomes.Success &&
		isHTML(record.MediaType(resource.Header.Get("Content-Type"))) && bytes.HasPrefix(bytes.TrimSpace(resource.Body), []byte("<"))
}

func unanswered(outcome, code, reason string) *fetcher.Resource {
	return &fetcher.Resource{Response: fetcher.Response{Outcome: outcome, Code: code, Reason: reason, Time: time.Now()}}
}

// request puts a request through the plan's rules for assets, the page's limits and the cache, and then to the fetcher.
func (v *visit) request(ctx context.Context, request browser.Request) (*fetcher.Resource, *scriptReading, error) {
	refusal := v.spend(len(request.Body))
	if refusal == "" {
		refusals, err := v.assets.Refusals(ctx, v.row.URL, []string{request.URL})
		if err != nil {
			return nil, nil, err
		}
		refusal = refusals[0]
	}
	if refusal != "" {
		return unanswered(outcomes.Denied, "", refusal), nil, nil
	}
	send := func() (*fetcher.Resource, error) { return v.send(ctx, request) }
	if isShared(request) && !v.isLogin {
		return v.cache.get(ctx, v.keyOf(request.URL, request.Header.Get("Origin")), send)
	}
	resource, err := send()
	return resource, nil, err
}

// keyOf counts the Origin header only for other origins, whose answer may name it.
func (v *visit) keyOf(url, origin string) cacheKey {
	key := cacheKey{url: url, isOwn: v.response.Turn.IsOwn(url), isPrivate: v.response.Turn.IsPrivate()}
	if !key.isOwn {
		key.origin = origin
	}
	return key
}

// spend counts a request, and says which limit it is past, if any.
func (v *visit) spend(bodySize int) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.requests++
	v.bytes += bodySize
	switch {
	case v.requests > maxRequests:
		return fmt.Sprintf("past the limit of %d requests for a page", maxRequests)
	case v.bytes > int(maxBytes):
		return fmt.Sprintf("past the limit of %s for a page", maxBytes)
	}
	return ""
}

// send gives another site only a part of the page's time, so that one which hangs leaves the page enough.
func (v *visit) send(ctx context.Context, request browser.Request) (*fetcher.Resource, error) {
	timed := ctx
	if !v.response.Turn.IsOwn(request.URL) {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeout(ctx, v.config.Timeout*3/10)
		defer cancel()
	}
	load := fetcher.Load{Request: fetcher.Request{URL: request.URL}, Method: request.Method, Header: request.Header, Body: request.Body}
	resource, err := v.recorder.Load(timed, v.response.Turn, load, assetKind(request.Kind))
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return unanswered(outcomes.Retry, outcomes.CodeTimeout, "no answer"), nil
	}
	return resource, err
}

func assetKind(kind browser.Kind) parse.AssetKind {
	if kind == browser.Document {
		return parse.AssetData
	}
	return parse.AssetKind(kind)
}

func (v *visit) noteLoaded(resource *fetcher.Resource, kind parse.AssetKind) {
	if v.loaded == nil {
		v.loaded = map[string]parse.AssetKind{}
	}
	if key := assets.KeyOf(resource); key != "" {
		v.loaded[key] = cmp.Or(v.loaded[key], kind)
	}
}

// listLoaded adds what the browser had kept from earlier pages, and so did not ask for.
func (v *visit) listLoaded(requested map[string]browser.Kind) string {
	origin := strings.TrimSuffix(urlkey.Of(v.response.URL).Site().URL, "/")
	for url, kind := range requested {
		if kept := cmp.Or(v.cache.peek(v.keyOf(url, "")), v.cache.peek(v.keyOf(url, origin))); !v.store && kept != nil && kept.IsWhole() {
			v.noteLoaded(kept, assetKind(kind))
		}
	}
	var loads []record.Load
	for _, url := range slices.Sorted(maps.Keys(v.loaded)) {
		loads = append(loads, record.Load{Kind: string(v.loaded[url]), URL: url})
	}
	return record.EncodeLoads(loads)
}
