package export

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/assets"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// Replay makes an archive hold what a replay of its pages needs: their assets, and the crawl's redirects.
type Replay struct {
	Rules urlrules.Assets
	// Last is the Result.DeliveredAssets of the export before this one.
	Last table.Run
}

// replayPlan chooses those responses. A redirect of the crawl is handled as an asset that redirects.
type replayPlan struct {
	assets   *assets.Selection
	pageURLs *table.Sorter[urlkey.Key]
	lastURL  string                      // of the last page that is to be written
	written  *table.Sorter[record.Asset] // in the order of the packs
}

func (e *exporter) newReplayPlan() *replayPlan {
	if e.Replay == nil {
		return nil
	}
	return &replayPlan{
		assets:   assets.NewSelection(e.ctx, e.crawl, e.Replay.Rules),
		pageURLs: table.NewSorter[urlkey.Key](e.ctx, nil),
		written:  table.NewSorterBy(e.ctx, func(a, b *record.Asset) int { return cmp.Or(a.Body.Compare(b.Body), a.Compare(b.Key)) }),
	}
}

func (r *replayPlan) close() {
	if r != nil {
		r.assets.Close()
		r.pageURLs.Close()
		r.written.Close()
	}
}

// addPage takes each selected page in key order, even one that a change feed has delivered before.
func (r *replayPlan) addPage(page *item, isWritten bool) error {
	if r == nil {
		return nil
	}
	url := requestedURL(&page.Page)
	if isWritten {
		page.SharesResponse, r.lastURL = url == r.lastURL, url
	}
	return cmp.Or(r.pageURLs.Add(new(page.Next(url))), r.assets.Add(&page.Page, isWritten))
}

type replayRow struct {
	record.Asset
	// Always is set for what must be written though it was delivered before.
	Always bool
}

// chooseForReplay follows the pages. A WARC of changes gets what is new or changed. A WACZ is opened by itself, so it
// also gets all that its own pages load.
func (p *plan) chooseForReplay() error {
	if p.replay == nil {
		return nil
	}
	rows := table.NewSorter(p.ctx, func(a, b *replayRow) int { return cmp.Compare(b.Time, a.Time) })
	defer rows.Close()
	err := p.replay.assets.Each(p.ctx, func(asset *record.Asset, ofWrittenPage bool) error {
		return rows.Add(&replayRow{*asset, ofWrittenPage && p.Format == WACZ})
	})
	if err == nil {
		err = p.eachRedirect(func(redirect *record.Asset) error { return rows.Add(&replayRow{Asset: *redirect}) })
	}
	if err != nil {
		return err
	}
	return p.compareForReplay(table.Reduce(rows.Sorted(), func(newest, other *replayRow) { newest.Always = newest.Always || other.Always }))
}

func (p *plan) compareForReplay(rows *table.Cursor[replayRow]) error {
	pages, last := p.replay.pageURLs.Sorted(), table.Read[cursorRow](p.ctx, p.crawl.FS, p.Replay.Last, table.Query{})
	defer last.Close()
	delivered := table.NewWriter[cursorRow](p.ctx, p.crawl.FS, crawl.CursorFiles)
	defer delivered.Discard()
	differs := false
	err := rows.Each(func(row *replayRow) error {
		if pages.Find(row.Key) != nil && (!p.Changes || !row.Always) { // the page's own record serves
			return nil
		}
		if p.Changes {
			now := cursorRow{Key: row.Key, Version: shortDigest(fmt.Sprint(row.HTTPStatus, row.Signature, row.Redirect))}
			before := last.Find(row.Key)
			unchanged := before != nil && before.Version == now.Version
			differs = differs || !unchanged
			if err := delivered.Add(&now); err != nil || unchanged && !row.Always {
				return err
			}
		}
		if row.IsStored() {
			p.Assets++
		}
		return p.replay.written.Add(&row.Asset)
	})
	p.DeliveredAssets = p.Replay.Last
	if err = cmp.Or(err, pages.Err(), last.Err()); err == nil && (differs || delivered.Rows() != p.Replay.Last.Rows()) {
		p.DeliveredAssets, err = delivered.Finish()
		p.Moved = true
	}
	return err
}

// eachRedirect visits the crawl's redirects that today's filters and the export's where accept.
func (p *plan) eachRedirect(visit func(*record.Asset) error) error {
	entries := p.crawl.Entries(p.ctx, table.Query{})
	var whereErr error
	redirects := table.Filter(p.crawl.Pages(p.ctx, table.Query{}), func(row *record.Page) bool {
		entry := cmp.Or(entries.Find(row.Key), &record.Entry{Key: row.Key, Status: row.Outcome, Discovery: row.Discovery})
		if !row.IsRedirect() && entry.Status == outcomes.RedirTemp { // its newest answer is a failure, which changes nothing
			*row = record.Page{Key: row.Key, Attempt: record.Attempt{Stamp: row.Stamp, Outcome: entry.Status, HTTPStatus: http.StatusFound, Redirect: entry.Redirect}}
		}
		if !row.IsRedirect() || row.Redirect == "" {
			return false
		}
		wanted, err := p.Where.HoldsForPage(entry, row, &record.Extract{}, p.Fields)
		whereErr = cmp.Or(whereErr, err)
		return wanted
	}, entries)
	url := func(row *record.Page) string { return row.URL }
	err := frontier.EachVerdict(p.ctx, p.Rules, plugins.Filter, redirects, url, func(row *record.Page, verdict plugins.Verdict) error {
		target, _, _ := strings.Cut(row.Redirect, "#")
		if !verdict.Accepted || target == requestedURL(row) { // from one route of a document to another
			return nil
		}
		redirect := record.Asset{Key: urlkey.Of(requestedURL(row)), Attempt: row.Attempt, Headers: row.Headers}
		redirect.Redirect = credential.Strip(row.Redirect)
		if row.HTTPStatus/100 != 3 { // a script has made it, or an import has kept only its kind
			redirect.Headers = ""
			redirect.HTTPStatus = map[string]int32{outcomes.RedirPerm: http.StatusMovedPermanently, outcomes.RedirTemp: http.StatusFound}[row.Outcome]
		}
		return visit(&redirect)
	})
	return cmp.Or(err, whereErr)
}
