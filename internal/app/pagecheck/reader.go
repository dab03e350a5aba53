// Package pagecheck reads single pages under a plan's page rules, for the page command and for page tests. It stores nothing.
package pagecheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// defaultAgent is who asks when no plan names an agent.
const defaultAgent = "crawlplan"

// Reader reads pages as one crawl of a plan would.
type Reader struct {
	plugins *plugins.Host
	shared  settings.Shared
	urls    urlrules.Rules
	rules   *extract.Rules
	hasPlan bool
}

// NewReader starts the plugins of a plan, which may be nil. Set fetches if Fetch will be called.
func NewReader(ctx context.Context, host *plugins.Host, plan *plans.Plan, name schema.Crawl, fetches bool) (_ *Reader, err error) {
	r := &Reader{plugins: host, shared: settings.Defaults(), hasPlan: plan != nil}
	r.shared.Render.When.Source, r.shared.URLs.Routes = settings.RenderAuto, true // as in the plan that init writes
	if plan != nil {
		if r.shared, err = plan.SharedForPage(name, fetches); err != nil {
			return nil, err
		}
	}
	r.shared.Agent.Name = cmp.Or(r.shared.Agent.Name, defaultAgent)
	if r.urls.Chain, err = host.Chain(ctx, r.shared.URLs); err != nil {
		return nil, err
	}
	r.rules, err = extract.Compile(ctx, host, r.shared.Pages)
	return r, err
}

// IsURL tells a URL that can be fetched from the name of a file.
func IsURL(source string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(strings.TrimSpace(source)), "://")
	return found && (scheme == "http" || scheme == "https")
}

// decide normalizes a URL. One that the filters reject is no error.
func (r *Reader) decide(ctx context.Context, address string) (plugins.Verdict, error) {
	verdicts, err := r.urls.Decide(ctx, []string{strings.TrimSpace(address)}, urlrules.BothStages)
	if err != nil {
		return plugins.Verdict{}, err
	}
	if verdicts[0].URL == "" {
		return plugins.Verdict{}, fmt.Errorf("%s is rejected by %s: %s", address, verdicts[0].By, verdicts[0].Reason)
	}
	return verdicts[0], nil
}

func rejectionNotes(verdict plugins.Verdict) []string {
	if verdict.Accepted {
		return nil
	}
	return []string{"a crawl leaves this URL out: it is rejected by " + verdict.By}
}

// typesByExtension are the types that a file's first bytes may not show.
var typesByExtension = map[string]string{
	".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml",
	".md": "text/markdown", ".markdown": "text/markdown", ".txt": "text/plain",
}

// File reads a saved page as if it had been served from address with a content type. Either may be empty.
func (r *Reader) File(ctx context.Context, path, address, contentType string) (*Page, error) {
	limit := r.shared.HTTP.MaxBody
	body, err := settings.ReadAtMost(path, int64(limit)+1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s, and a URL starts with https:// or http://", path)
	case err != nil:
		return nil, err
	case len(body) > int(limit):
		return nil, fmt.Errorf("%s is longer than http.max_body (%s)", path, limit)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	address, notes, err := r.urlOfFile(ctx, path, address)
	if err != nil {
		return nil, err
	}
	if contentType == "" {
		contentType = parse.Source{ContentType: typesByExtension[strings.ToLower(filepath.Ext(path))], Body: body}.MediaType()
	}
	return r.read(ctx, fetch.Unstored(address, &fetcher.Response{
		Request: fetcher.Request{URL: address}, Outcome: outcomes.Success, Status: http.StatusOK,
		Header: http.Header{"Content-Type": {contentType}}, Body: body, Time: info.ModTime(),
	}), notes)
}

func (r *Reader) urlOfFile(ctx context.Context, path, savedFrom string) (address string, notes []string, err error) {
	if savedFrom != "" {
		verdict, err := r.decide(ctx, savedFrom)
		return verdict.URL, rejectionNotes(verdict), err
	}
	if !r.rules.IsEmpty() {
		notes = []string{"the rules see the file's own URL; --url gives the one that it was saved from"}
	}
	path, err = filepath.Abs(path)
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String(), notes, err
}

// Stored reads a URL's newest version in a crawl.
func (r *Reader) Stored(ctx context.Context, snapshot *crawl.Snapshot, address string) (*Page, error) {
	keys, err := explain.KeysOf(ctx, snapshot, r.shared.URLs, address)
	if err != nil {
		return nil, err
	}
	var stored record.FullPage
	err = snapshot.EachFullPage(ctx, snapshot.Pages(ctx, table.Query{Range: keys}), true, func(page *record.FullPage) error {
		stored = *page
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case stored.IsRedirect():
		return nil, fmt.Errorf("the crawl holds no page for %s, which redirects to %s", address, stored.Redirect)
	case !stored.IsStored():
		return nil, fmt.Errorf("the crawl holds no page for %s; crawlplan why explains that, and without --stored it is fetched", address)
	}
	verdict, err := r.decide(ctx, stored.URL)
	if err != nil {
		return nil, err
	}
	page, err := r.read(ctx, &stored, rejectionNotes(verdict))
	if err != nil {
		return nil, err
	}
	page.entry, err = snapshot.Entry(ctx, stored.URL)
	return page, err
}

func (r *Reader) read(ctx context.Context, row *record.FullPage, notes []string) (_ *Page, err error) {
	if !row.Parsed {
		if err := fetch.ParseUnstored(ctx, row, r.shared.Agent.Name); err != nil {
			return nil, err
		}
	}
	page := &Page{row: row, pages: r.shared.Pages, rules: r.rules, notes: notes}
	page.reading, err = r.rules.Read(ctx, &row.Page, row.MarkupBytes(), row.PlainText)
	return page, err
}
