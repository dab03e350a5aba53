package browse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/internal/work/extract"
)

// ErrNoPage is wrapped by the error for a URL for which an export would have no page.
var ErrNoPage = errors.New("the crawl has no page")

// EachPage visits the pages that an export would have, in the newest commit. It keeps gc from deleting that meanwhile.
func (c *Crawl) EachPage(ctx context.Context, visit func(*export.Page) error) error {
	snapshot, unpin, err := c.store.Pin(ctx)
	if err != nil {
		return err
	}
	defer unpin()
	if snapshot.Number == 0 {
		return c.store.NoCrawl()
	}
	return c.eachPageIn(ctx, snapshot, urlkey.Range{}, visit)
}

// ReadPage gives the page for a URL in any spelling, or the one that its redirects lead to.
func (c *Crawl) ReadPage(ctx context.Context, url string) (*export.Page, error) {
	return crawl.Rereading(func() (*export.Page, error) {
		snapshot, err := c.store.Existing(ctx)
		if err != nil {
			return nil, err
		}
		if page, err := c.pageAt(ctx, snapshot, url); page != nil || err != nil {
			return page, err
		}
		var report *explain.Report
		err = c.explain(ctx, snapshot, func(explained *explain.Crawl) (err error) {
			explained.LimitPages(0)
			report, err = explained.Why(ctx, url)
			return err
		})
		if err != nil {
			return nil, err
		}
		end := report.Fate
		if hops := len(report.Redirects); hops > 0 {
			end = report.Redirects[hops-1]
		}
		if page, err := c.pageAt(ctx, snapshot, end.URL); page != nil || err != nil {
			return page, err
		}
		return nil, fmt.Errorf("%w for %s: %s", ErrNoPage, credential.Hide(end.URL), strings.Join(append([]string{end.Summary}, report.Notes...), "; "))
	})
}

func (c *Crawl) pageAt(ctx context.Context, snapshot *crawl.Snapshot, url string) (found *export.Page, err error) {
	err = c.eachPageIn(ctx, snapshot, urlkey.Only(url), func(page *export.Page) error {
		found = page
		return nil
	})
	return found, err
}

func (c *Crawl) eachPageIn(ctx context.Context, snapshot *crawl.Snapshot, keys urlkey.Range, visit func(*export.Page) error) error {
	loaded, release, err := c.rules.use()
	if err != nil {
		return err
	}
	defer release()
	shared, err := explain.Settings(loaded.plan, c.name)
	if err != nil {
		return err
	}
	chain, err := loaded.host.Chain(ctx, shared.URLs)
	if err != nil {
		return err
	}
	options := export.Options{Keys: keys, Rules: urlrules.New(chain, shared, snapshot.Purged)}
	read := func(snapshot *crawl.Snapshot) error {
		_, err := export.Visit(ctx, snapshot, options, visit)
		return err
	}
	if newest := snapshot.ExtractsFor(""); loaded.plan == nil && len(newest.Rows) > 0 && newest.PagesVersion == snapshot.PagesVersion {
		return read(snapshot) // they are of the rules of a plan that is not at hand
	}
	if loaded.plan != nil {
		if shared, err = loaded.plan.SharedForPage(c.name, false); err != nil {
			return err
		}
	}
	rules, err := extract.Compile(ctx, loaded.host, shared.Pages)
	if err != nil {
		return err
	}
	return export.WithExtracts(ctx, snapshot, rules, keys, read)
}
