package fetch

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// Unstored makes the page that a fetch would store for a response under a URL, but in memory and not yet parsed.
func Unstored(url string, response *fetcher.Response) *record.FullPage {
	page := &record.FullPage{Page: *RowOf(url, response)}
	if page.IsStored() {
		page.BodyBytes = string(response.Body)
	}
	return page
}

// ParseUnstored is ParseStored for a page in memory.
func ParseUnstored(ctx context.Context, page *record.FullPage, agent string) error {
	source := sourceOf(&page.Page, storedHeader(&page.Page), page.MarkupBytes(), agent)
	doc, problem := parse.Parse(ctx, source)
	page.Parse, page.PlainText, page.EncodedLinks = crawl.ParseOf(&doc), doc.Text, string(record.AppendLinks(nil, doc.Links))
	noteParseProblem(&page.Page, source, problem)
	return ctx.Err()
}
