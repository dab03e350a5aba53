// Package browser runs a page's scripts in Chromium, and gives the DOM that they leave.
//
// The browser has no network of its own: each request is handed to the caller's [Loader]. Each tab is a whole browser
// process, so that every request, crash and byte of memory belongs to the one page that the tab is showing.
package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Kind is what a page wants a resource for.
type Kind string

// The kinds of request.
const (
	Document Kind = "document"
	Script   Kind = "script"
	Style    Kind = "style"
	Image    Kind = "image"
	Font     Kind = "font"
	Data     Kind = "data"
)

// Request is something that a page asks for.
type Request struct {
	URL, Method string
	Kind        Kind
	Header      http.Header // as the browser would send it
	Body        []byte
}

// Response is an answer of any status. A redirect is given to the browser, which asks again.
type Response struct {
	Status int
	Header http.Header
	Body   []byte // decoded
	// Reusable lets the tab keep it for later pages of the same origin, which then do not ask for it.
	Reusable bool
}

// Loader answers a page's requests, several at once. It gives nil for one that fails or is refused. Its context ends
// with the page.
type Loader func(context.Context, Request) *Response

// Page is what to render, and how.
type Page struct {
	URL       string
	Response  *Response // the answer for the URL; if nil, Load is asked
	Load      Loader
	UserAgent string
	Cookies   []*http.Cookie // for its scripts to read
	Storage   Storage
	Images    bool // load images and fonts; otherwise each image is a blank one

	WaitFor string
	Scroll  int
	Click   []string
	Timeout time.Duration
	MaxDOM  schema.Size
}

// Storage is the localStorage and sessionStorage of a page's origin.
type Storage struct {
	Local   map[string]string `json:"local,omitempty"`
	Session map[string]string `json:"session,omitempty"`
}

// Result is a rendered page, or a redirect.
type Result struct {
	Redirect string // where a script sent the browser; nothing else is set then
	DOM      []byte // HTML in UTF-8, with shadow trees in place and without <noscript>
	URL      string // as the page's scripts left it
	Thrown   string // the first error that its scripts did not catch
	// Requested has its scripts and styles by URL, with those for which the Loader was not asked again.
	Requested map[string]Kind
}

// Failure is the error for a page that could not be rendered. Other pages are not affected.
type Failure struct{ Reason string }

func (f *Failure) Error() string { return f.Reason }

func failure(format string, args ...any) error { return &Failure{fmt.Sprintf(format, args...)} }

// ErrUnavailable is wrapped by the error for a browser that is not installed, or does not start.
var ErrUnavailable = errors.New("no browser")

// Render loads a page, and waits until its scripts have drawn it. The error is a [*Failure] if the page is at fault.
func (p *Pool) Render(ctx context.Context, page Page) (result Result, err error) {
	err = p.show(ctx, page, func(ctx context.Context, v *visit) error {
		if err := v.open(ctx); err != nil {
			return err
		}
		if err := v.expand(ctx); err != nil {
			return err
		}
		if err := v.awaitSlowData(ctx); err != nil {
			return err
		}
		result, err = v.snapshot(ctx)
		return err
	})
	if moved, ok := errors.AsType[redirect](err); ok {
		return Result{Redirect: string(moved)}, nil
	}
	return result, err
}
