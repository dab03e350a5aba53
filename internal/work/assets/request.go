package assets

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
)

// Requester makes one task's share of the requests of a wave.
type Requester struct {
	Snapshot *crawl.Snapshot
	Run      string
	Fetcher  *fetcher.Fetcher
	Options  fetcher.Options
	Owns     func(url string) bool
}

// Request asks for what no earlier attempt has saved, and counts the share's assets that have an answer afterwards.
func (r Requester) Request(ctx context.Context, wave table.Run) (answered int, err error) {
	recorder := NewRecorder(ctx, r.Snapshot, r.Run)
	// What was fetched is saved even if the run is being interrupted.
	defer func() { err = cmp.Or(recorder.Save(), err) }()
	defer recorder.SaveRegularly()()
	open := table.NewSorterBy(ctx, mostUsefulFirst)
	defer open.Close()
	if answered, err = r.findOpen(ctx, wave, recorder, open); err != nil || open.Len() == 0 {
		return answered, err
	}
	feed := func(ctx context.Context, add func(fetcher.Request)) error {
		return open.Sorted().Each(func(next *request) error {
			add(fetcher.Request{URL: next.URL, LoadedBy: next.Page, ETag: next.ETag, LastModified: next.LastModified, FailedBefore: next.Failed, Tag: next.Kind})
			return ctx.Err()
		})
	}
	err = r.Fetcher.Fetch(ctx, feed, r.Options, func(response *fetcher.Response) error {
		return recorder.add(rowOf(response, response.Tag), response.Body)
	})
	return answered + r.Fetcher.Status().Done, err
}

// mostUsefulFirst spends a short time on the assets that the crawl lacks, and leaves those that keep failing to the end.
func mostUsefulFirst(a, b *request) int {
	rank := func(r *request) int {
		switch {
		case r.Failed:
			return 2
		case r.Stored:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Page, b.Page), a.Compare(b.Key))
}

// findOpen adds to open the share's requests that this run has not made yet, for an asset or for a page.
func (r Requester) findOpen(ctx context.Context, wave table.Run, recorder *Recorder, open *table.Sorter[request]) (answered int, err error) {
	saved, err := r.Snapshot.Progress(ctx, r.Snapshot.Assets.Checkpoints())
	if err != nil {
		return 0, err
	}
	done := table.Filter(table.Read[record.Asset](ctx, r.Snapshot.FS, saved.Rows, table.Query{Columns: []string{"run"}}),
		func(row *record.Asset) bool { return row.Run == recorder.run })
	defer done.Close()
	pages := r.Snapshot.Pages(ctx, table.Query{})
	defer pages.Close()
	bodies := r.Snapshot.Packs(ctx)
	defer bodies.Close()
	tried := r.Snapshot.TriedIn(r.Run)
	err = table.Read[request](ctx, r.Snapshot.FS, wave, table.Query{}).Each(func(next *request) error {
		if !r.Owns(next.URL) {
			return nil
		}
		if done.Find(next.Key) != nil {
			answered++
			return nil
		}
		page := pages.Find(next.Key)
		if page == nil || !page.IsStored() || page.Truncated || page.Body.Length == 0 || page.FetchedAs != "" ||
			!slices.Contains(tried, page.Segment) && !slices.Contains(tried, page.Revalidation().Segment) {
			return open.Add(next)
		}
		answered++
		return memory.Pages.Do(ctx, 2*page.Body.ReadCost(), func() error {
			body, err := bodies.Read(page.Body)
			if err != nil {
				return err
			}
			return recorder.add(rowOfPage(page, next.Kind), body)
		})
	})
	return answered, cmp.Or(err, done.Err(), pages.Err())
}

// rowOfPage answers a request from a file that a link has led the crawl to as well, such as an image.
func rowOfPage(page *record.Page, kind string) *record.Asset {
	row := &record.Asset{
		Key: page.Key, Kind: kind, Attempt: record.Attempt{Outcome: outcomes.Success, HTTPStatus: page.HTTPStatus},
		ContentType: page.ContentType, ETag: page.ETag, LastModified: page.LastModified, Headers: page.Headers,
	}
	row.Time = answeredAt(page)
	return row
}
