// Package render decides which fetched pages need a browser, runs them in one with the fetcher as its network, and
// judges whether what came of that is the page.
package render

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/charset"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/work/assets"
	"github.com/crawlplan/crawlplan/schema"
)

// Host is what the steps of a run share in one process: the browsers, and the scripts and styles loaded so far.
type Host struct {
	log   *slog.Logger
	cache *cache

	mu    sync.Mutex
	pools map[poolKey]*browser.Pool
}

type poolKey struct {
	program string
	tabs    int
}

// NewHost starts nothing yet. The log may be nil. The host must be closed.
func NewHost(log *slog.Logger) *Host {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Host{log: log, cache: newCache(), pools: map[poolKey]*browser.Pool{}}
}

// Close ends the browsers.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, pool := range h.pools {
		pool.Close()
	}
}

// Pool gives the browsers for some settings.
func (h *Host) Pool(config settings.Render) *browser.Pool {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := poolKey{config.Browser, config.Tabs}
	if h.pools[key] == nil {
		h.pools[key] = browser.NewPool(config.Browser, config.Tabs, h.log)
	}
	return h.pools[key]
}

// Check starts a browser if the settings cannot do without one.
func (h *Host) Check(ctx context.Context, config settings.Render) error {
	if !config.NeedsBrowser() {
		return nil
	}
	if err := h.Pool(config).Check(ctx); err != nil {
		return fmt.Errorf("render.when needs a browser, but %w", err)
	}
	return nil
}

// Renderer renders pages under one step's settings. It is safe for concurrent use. A nil one renders nothing.
type Renderer struct {
	config settings.Render
	store  bool // assets are kept
	maxDOM schema.Size
	assets urlrules.Assets
	pool   *browser.Pool
	cache  *cache
	when   *vm.Program // nil unless render.when is an expression
	clicks []*selector.Selector

	recorder *assets.Recorder // nil unless what pages load is stored
}

// RecordIn has all that pages load from now on recorded. It must not be called while one is being rendered.
func (r *Renderer) RecordIn(recorder *assets.Recorder) { r.recorder = recorder }

// Renderer gives nil if rendering is off. It fails if a browser is needed, and there is none.
func (h *Host) Renderer(ctx context.Context, shared settings.Shared, assets urlrules.Assets) (_ *Renderer, err error) {
	config := shared.Render
	if !config.IsOn() {
		return nil, nil
	}
	r := &Renderer{config: config, store: shared.Assets.Store, maxDOM: shared.HTTP.MaxBody, assets: assets, pool: h.Pool(config), cache: h.cache}
	if source := config.When.Source; source != settings.RenderAuto && source != settings.RenderAlways {
		if r.when, err = expr.Compile(source, expr.Env(r.namesFor("")), expr.AsBool()); err != nil {
			return nil, fmt.Errorf("render.when: %w", err)
		}
	}
	for _, source := range config.Click {
		compiled, err := selector.CSS(source)
		if err != nil {
			return nil, fmt.Errorf("render.click: %w", err)
		}
		r.clicks = append(r.clicks, compiled)
	}
	return r, h.Check(ctx, config)
}

func (r *Renderer) namesFor(address string) map[string]any {
	view := settings.RenderView{URL: address, Host: urlkey.Host(address)}
	if parsed, err := url.Parse(address); err == nil {
		view.Path = parsed.EscapedPath()
	}
	names := schema.Encode(view)
	maps.Copy(names, r.config.When.Names)
	return names
}

func (r *Renderer) isAuto() bool { return r.config.When.Source == settings.RenderAuto }

// mayRender tells whether render.when leaves a URL's page to be rendered.
func (r *Renderer) mayRender(address string) (bool, error) {
	if r == nil || r.when == nil {
		return r != nil, nil
	}
	holds, err := expr.Run(r.when, r.namesFor(address))
	if err != nil {
		return false, fmt.Errorf("render.when fails for %q: %w", address, err)
	}
	return holds == true, nil
}

// StoredColumns are those of a stored page that TrustsNotModified and StoredOf need.
func StoredColumns() []string {
	return []string{"render", "not_loaded", "scripts", "parsed", "content_type", "text"}
}

// TrustsNotModified tells whether a 304 would confirm a stored page. It says nothing about what scripts would draw.
func (r *Renderer) TrustsNotModified(stored *record.Page) bool {
	mayRender, _ := r.mayRender(stored.URL) // Render reports the failure
	switch {
	case stored.IsRendered():
		return false
	case !mayRender:
		return true
	case r.isAuto():
		return stored.Render == record.RenderSpared || stored.Parsed && !stored.Scripts && stored.Render == ""
	}
	return !isHTML(record.MediaType(stored.ContentType))
}

func isHTML(mediaType string) bool {
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

// Stored is what a new render is compared with: the rendered page that the crawl holds.
type Stored struct {
	Exists     bool
	TextLength int64
	NotLoaded  string `json:",omitempty"`
}

// StoredOf gives the zero value for a page that was not rendered.
func StoredOf(page *record.Page) Stored {
	if !page.IsRendered() {
		return Stored{}
	}
	return Stored{true, int64(page.Text.Length), page.NotLoaded}
}

// Rendered is what Render gives beside the row.
type Rendered struct {
	// Again says that the session had ended. The page will be fetched anew, and this row is to be dropped.
	Again bool
	DOM   []byte // nil unless the row is a rendered page
}

func (v *visit) renderIfChosen(ctx context.Context) (Rendered, error) {
	r, row, response := v.Renderer, v.row, v.response
	source := parse.Source{URL: response.URL, ContentType: response.Header.Get("Content-Type"), Body: response.Body}
	document, route := urlkey.CutRoute(row.URL)
	isChosen, err := r.mayRender(row.URL)
	if err != nil {
		return Rendered{}, err
	}
	v.source = source
	isChosen = isChosen && isHTML(source.MediaType())
	if isChosen {
		v.plain = outlineOf(source)
	}
	if isChosen && r.isAuto() {
		row.Render = record.RenderSpared
		isChosen, err = v.needsBrowser(ctx, route != "")
	}
	switch {
	case err != nil:
		return Rendered{}, err
	case isChosen:
		return v.render(ctx)
	case route != "": // with no scripts to tell them apart, all routes are the one document
		v.replaceRow(record.Attempt{Outcome: outcomes.RedirPerm, Redirect: document})
	}
	return Rendered{}, nil
}

// visit is the rendering of one page.
type visit struct {
	*Renderer
	row      *record.Page
	response *fetcher.Response
	source   parse.Source
	stored   Stored
	plain    outline        // of the response
	drawn    *fetcher.Drawn // once the browser has had the page
	isLogin  bool           // the page is opened for a session, and not for the crawl

	mu       sync.Mutex
	requests int
	bytes    int
	loaded   map[string]parse.AssetKind // by assets.KeyOf
	misses   map[string]miss
	failure  error // that ends the fetch
}

func (v *visit) replaceRow(attempt record.Attempt) {
	attempt.Stamp, attempt.HTTPStatus = v.row.Stamp, v.row.HTTPStatus
	attempt.Signature = ""
	v.row.Attempt, v.row.Rendering = attempt, record.Rendering{}
}

func (v *visit) render(ctx context.Context) (Rendered, error) {
	page, err := v.browserPage()
	if err != nil {
		return Rendered{}, err
	}
	result, err := v.pool.Render(ctx, page)
	failed, isFailure := errors.AsType[*browser.Failure](err)
	if isFailure {
		v.drawn = &fetcher.Drawn{Failure: failed.Reason}
	} else if err == nil {
		v.drawn = &fetcher.Drawn{URL: result.URL, DOM: result.DOM, Redirect: result.Redirect}
	}
	switch {
	case v.failure != nil:
		return Rendered{}, v.failure
	case err != nil && ctx.Err() != nil:
		return Rendered{}, ctx.Err()
	case errors.Is(err, browser.ErrUnavailable) && v.stored.Exists:
		v.replaceRow(record.Attempt{Outcome: outcomes.Retry, Code: outcomes.CodeNoBrowser, Reason: "the page needs a browser, but " + err.Error()})
	case errors.Is(err, browser.ErrUnavailable):
		v.row.Render, v.row.Recheck = record.RenderNoBrowser, true // so that the next run renders it, if it can
	case isFailure:
		v.replaceRow(failedRender(failed.Reason))
	case err != nil:
		return Rendered{}, err
	case result.Redirect != "":
		v.replaceRow(record.Attempt{Outcome: outcomes.RedirTemp, Reason: "by a script", Redirect: v.mask(result.Redirect)})
	default:
		return v.accept(ctx, result), nil
	}
	return Rendered{}, nil
}

func (v *visit) accept(ctx context.Context, result browser.Result) Rendered {
	dom := v.response.Turn.Mask(result.DOM)
	if instead := v.judge(ctx, dom, v.mask(result.Thrown)); instead != nil {
		v.replaceRow(*instead)
		return Rendered{}
	}
	v.row.Rendering, v.row.Signature = record.Rendering{Render: record.RenderDone, NotLoaded: v.notLoaded()}, record.Signature(dom)
	v.row.Loaded = v.listLoaded(result.Requested)
	return Rendered{DOM: dom}
}

func (v *visit) mask(text string) string {
	return credential.StripAll(string(v.response.Turn.Mask([]byte(text))))
}

func (v *visit) browserPage() (browser.Page, error) {
	turn := v.response.Turn
	body, err := turn.UnmaskedBody()
	// The browser is told the type and the encoding that the parser has found, so that both read the same page.
	header := v.response.Header.Clone()
	header.Del("Set-Cookie")
	if mediaType := v.source.MediaType(); mediaType == "text/html" {
		_, from := charset.Decode(body, v.source.ContentType, charset.HTML)
		name, _ := htmlindex.Name(from) // with none, the browser finds its own
		header.Set("Content-Type", mediaType+"; charset="+name)
	}
	address, _ := urlkey.CutRoute(v.response.URL)
	_, route := urlkey.CutRoute(v.row.URL)
	return browser.Page{
		URL: address + route, Response: &browser.Response{Status: http.StatusOK, Header: header, Body: body}, Load: v.load,
		UserAgent: turn.UserAgent(), Cookies: turn.Cookies(), Storage: browser.Storage(turn.Storage()), Images: v.store,
		WaitFor: v.config.WaitFor, Scroll: v.config.Scroll, Click: v.config.Click, Timeout: v.config.Timeout, MaxDOM: v.maxDOM,
	}, err
}

// WhyNoBrowser says what is wrong with the browser, once a page has needed one in vain.
func (r *Renderer) WhyNoBrowser(ctx context.Context) string {
	if r == nil {
		return "none was found when they were fetched"
	}
	if err := r.pool.Check(ctx); err != nil {
		return err.Error()
	}
	return "none was found when they were fetched"
}
