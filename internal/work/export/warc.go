package export

import (
	"cmp"
	"io"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// IsArchive tells whether a format holds responses as they were sent.
func IsArchive(format string) bool { return format == WARC || format == WACZ }

func (p *plan) writeWARC(pages *table.Cursor[item]) error {
	return p.out.Replace(p.file, func(w io.Writer) error {
		archive := newWARCWriter(w, !strings.HasSuffix(strings.ToLower(p.file), ".warc"))
		return p.writeRecords(archive, pages, func(*item) error { return nil })
	})
}

// writeRecords writes a warcinfo record, a response for each page in the order of arrival, and then those for replay.
// It calls listed with each page.
func (p *plan) writeRecords(archive *warcWriter, pages *table.Cursor[item], listed func(*item) error) error {
	bodies := p.crawl.Packs(p.ctx)
	defer bodies.Close()
	write := func(found *capture, body pack.Ref) error {
		return memory.Pages.Do(p.ctx, body.ReadCost(), func() (err error) {
			if found.body, err = bodies.Read(body); err != nil {
				return err
			}
			return archive.writeCapture(found)
		})
	}
	if err := archive.writeInfo(); err != nil {
		return err
	}
	err := p.each(pages, func(page *item) error {
		if err := listed(page); err != nil || page.SharesResponse {
			return err
		}
		found := capture{url: credential.Strip(page.URL), Attempt: page.Attempt, headers: page.Headers, contentType: page.ContentType}
		if p.replay != nil {
			found.url = requestedURL(&page.Page)
		}
		return write(&found, page.Body)
	})
	if err != nil || p.replay == nil {
		return err
	}
	return p.replay.written.Sorted().Each(func(asset *record.Asset) error {
		url, _, _ := strings.Cut(asset.URL, "#")
		return write(&capture{url: url, Attempt: asset.Attempt, headers: asset.Headers, contentType: asset.ContentType, request: asset.Request}, asset.Body)
	})
}

// requestedURL is the address that served a page, against which a replay resolves its links.
func requestedURL(page *record.Page) string {
	url, _, _ := strings.Cut(credential.Strip(cmp.Or(page.FetchedAs, page.URL)), "#")
	return url
}
