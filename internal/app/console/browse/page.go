package browse

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// maxPagesScanned is the most pages that are scanned for the links to one URL, unless the request asks for all.
const maxPagesScanned = 2000

// Page is all that the crawl knows of a URL.
type Page struct {
	Commit Commit          `json:"commit"`
	Why    *explain.Report `json:"why"`
	// OldInlinks is set if the links to it are those of the last invertlinks, which pages have changed since.
	OldInlinks bool              `json:"old_inlinks"`
	Versions   []record.PageView `json:"versions"` // newest first, without text and links
	Parsed                       // of the newest version
	// Content and Fields are the page's under the page rules. Why.Reading tells why one is missing.
	Content      string         `json:"content"` // its start
	ContentBytes int            `json:"content_bytes"`
	Fields       map[string]any `json:"fields"`
}

// Page explains any URL. With allLinks it finds the links to it in the pages as they are, however long that takes.
func (c *Crawl) Page(ctx context.Context, url string, allLinks bool) (Page, error) {
	snapshot, err := c.store.Latest(ctx)
	if err != nil {
		return Page{}, err
	}
	p := Page{Commit: commitOf(snapshot)}
	err = c.explain(ctx, snapshot, func(explained *explain.Crawl) (err error) {
		if !allLinks {
			p.OldInlinks = explained.LimitPages(maxPagesScanned)
		}
		p.Why, err = explained.Why(ctx, url)
		return err
	})
	if err != nil {
		return p, err
	}
	if reading := p.Why.Reading; reading != nil {
		p.Content, p.ContentBytes, p.Fields = text.Prefix(reading.Content, textShown), len(reading.Content), reading.Fields
	}
	if p.Versions, err = versionsOf(ctx, snapshot, p.Why.URL); err != nil {
		return p, err
	}
	newest, err := readVersion(ctx, snapshot, p.Why.URL, "", false)
	p.Parsed = parsedOf(cmp.Or(newest, &record.FullPage{}))
	return p, err
}
