package render

import (
	"context"
	"errors"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
)

// Open implements fetcher.Browser. Nothing that it loads is cached or stored, since it is a guest's, or holds the password.
func (r *Renderer) Open(turn *fetcher.Turn, url string, fields map[string]string) (fetcher.Drawn, error) {
	unrecorded := *r
	unrecorded.recorder = nil
	v := &visit{Renderer: &unrecorded, row: &record.Page{}, response: &fetcher.Response{Turn: turn}, isLogin: true}
	v.row.URL = url
	session, err := r.pool.SubmitForm(turn.Context(), browser.Page{
		URL: url, Load: v.load, UserAgent: turn.UserAgent(), Cookies: turn.Cookies(), Storage: browser.Storage(turn.Storage()),
		Timeout: r.config.Timeout, MaxDOM: r.maxDOM,
	}, fields)
	failed, isFailure := errors.AsType[*browser.Failure](err)
	switch {
	case v.failure != nil:
		return fetcher.Drawn{}, v.failure
	case errors.Is(err, browser.ErrUnavailable):
		return fetcher.Drawn{}, fmt.Errorf("%w, but %w", fetcher.ErrNoBrowser, err)
	case isFailure:
		return fetcher.Drawn{Failure: failed.Reason}, turn.Context().Err()
	}
	return fetcher.Drawn{URL: session.URL, DOM: session.DOM, Cookies: session.Cookies, Storage: fetcher.Storage(session.Storage)}, err
}

// Render takes the row of a successful answer with a Turn, and renders the page if the settings choose it. The row may
// become a redirect or a failure. The error is the end of ctx, or one that concerns more than this page.
func (r *Renderer) Render(ctx context.Context, row *record.Page, response *fetcher.Response, stored Stored) (Rendered, error) {
	v := &visit{Renderer: r, row: row, response: response, stored: stored}
	rendered, err := v.renderIfChosen(ctx)
	if err != nil {
		return Rendered{}, err
	}
	// What a guest is shown must not be taken for the page, nor for its loss.
	switch verdict, err := response.Turn.CheckSession(v.drawn); {
	case err != nil || verdict.Again:
		return Rendered{Again: verdict.Again}, err
	case verdict.Outcome != "":
		v.replaceRow(record.Attempt{Outcome: verdict.Outcome, Code: verdict.Code, Reason: verdict.Reason})
		return Rendered{}, nil
	}
	return rendered, nil
}
