package fetch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/internal/work/render"
	"github.com/crawlplan/crawlplan/plugins"
)

// queuedURL is a request to make.
type queuedURL struct {
	urlkey.Key
	requestTag
	ETag, LastModified string
	FetchedAs          string
	FailedBefore       bool
	Revisit            bool // the target may be fetched though this segment has been there
}

// requestTag goes through the fetcher with a request, and holds what its row needs.
type requestTag struct {
	record.Discovery
	Score float64
	Chain string `json:",omitempty"`
	Row   string `json:",omitempty"` // the row's URL, if it is not the request's

	// Of the whole body that the crawl holds.
	Signature string        `json:",omitempty"`
	TextSum   int64         `json:",omitempty"`
	Rendered  render.Stored `json:",omitzero"`
}

var requestTags = table.NewRowCodec[requestTag]()

// wave gathers URLs in key order, and gives them best first.
type wave struct {
	urls   *table.Sorter[queuedURL]
	pages  *table.Cursor[record.Page]
	probed map[string]bool // if not nil, it gains the site of each URL

	renderer *render.Renderer
}

func (s *segmentFetch) newWave(ctx context.Context) *wave {
	return &wave{
		urls: table.NewSorterBy(ctx, bestFirst), probed: s.probed, renderer: s.Renderer,
		pages: s.Snapshot.Pages(ctx, table.Query{Columns: slices.Concat(
			record.VersionColumns(), render.StoredColumns(), []string{"etag", "last_modified", "body.pack", "text_sum", "last_attempt.recheck"})}),
	}
}

// bestFirst puts URLs that failed last time behind the rest, so that they cannot have their site put off before those
// have had their turn.
func bestFirst(a, b *queuedURL) int {
	switch {
	case a.FailedBefore == b.FailedBefore:
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Depth, b.Depth))
	case a.FailedBefore:
		return 1
	}
	return -1
}

// add makes a request conditional if the crawl holds the URL's whole body. Only one fetched before is looked for.
func (w *wave) add(queued *queuedURL, fetchedBefore bool) error {
	if fetchedBefore {
		if stored := w.pages.Find(queued.Key); stored != nil && stored.IsStored() && !stored.Truncated && stored.Body.Pack != "" {
			queued.Signature, queued.TextSum, queued.Rendered = stored.Signature, stored.TextSum, render.StoredOf(stored)
			if !stored.Recheck && !stored.Last.Recheck && !stored.IsLoss() && w.renderer.TrustsNotModified(stored) { // or the real page might get a 304
				queued.ETag, queued.LastModified = stored.ETag, stored.LastModified
			}
		}
		if err := w.pages.Err(); err != nil {
			return err
		}
	}
	if w.probed != nil {
		w.probed[strings.Clone(queued.Site().URL)] = true
	}
	return w.urls.Add(queued)
}

func queuedPick(pick *frontier.Pick) *queuedURL {
	return &queuedURL{Key: pick.Key, requestTag: requestTag{Discovery: pick.Discovery, Score: pick.Score}}
}

func (w *wave) close() {
	w.urls.Close()
	w.pages.Close()
}

// addListed asks the filters again, since they may have been narrowed while the list was waiting.
func (s *segmentFetch) addListed(ctx context.Context, wave *wave) error {
	done := s.savedRows(ctx, table.KeysOnly()...)
	open := table.Filter(table.Read[frontier.Pick](ctx, s.Snapshot.FS, s.list.Rows, table.Query{}), func(pick *frontier.Pick) bool {
		return done.Find(pick.Key) == nil && s.owns(ctx, pick.URL)
	}, done)
	entries := s.Snapshot.UpdatedEntries(ctx, table.Query{Columns: []string{"last_attempt.segment", "last_attempt.outcome", "last_attempt.code"}}, s.Shared.Recrawl)
	defer entries.Close()
	listed := func(pick *frontier.Pick) string { return pick.URL }
	err := frontier.EachVerdict(ctx, s.Rules, plugins.Filter, open, listed, func(pick *frontier.Pick, verdict plugins.Verdict) error {
		if !verdict.Accepted {
			s.Totals.Dropped.Add(verdict.By, pick.URL)
			return nil
		}
		next := queuedPick(pick)
		if entry := entries.Find(pick.Key); entry != nil {
			if slices.Contains(s.Snapshot.TriedIn(s.Run), entry.Last.Segment) { // as a probe, while this list was waiting
				return nil
			}
			next.FailedBefore = entry.Last.Outcome == outcomes.Retry && !outcomes.IsSiteWide(entry.Last.Code)
		}
		return wave.add(next, pick.Signature != "")
	})
	return cmp.Or(err, entries.Err())
}

// fetchWave makes the requests that fill gives. Those that are due count as left if a limit cuts them off.
func (s *segmentFetch) fetchWave(ctx context.Context, due bool, fill func(context.Context, *wave) error) error {
	wave := s.newWave(ctx)
	defer wave.close()
	if err := fill(ctx, wave); err != nil {
		return err
	}
	var err error
	before := s.Fetcher.Status().Done
	if wave.urls.Len() > 0 || s.follower != nil {
		err = s.requestAll(ctx, wave.urls.Sorted())
	}
	answered := s.Fetcher.Status().Done - before
	s.Requests += answered
	if due {
		s.Totals.Left += max(0, int(wave.urls.Len())-answered)
	}
	// What was fetched is saved even if the run is being interrupted.
	return cmp.Or(s.recorder.Save(), err)
}

func (s *segmentFetch) requestAll(ctx context.Context, urls *table.Cursor[queuedURL]) error {
	earlier := s.recorder.saved.Rows
	defer s.recorder.SaveRegularly()()
	feed := func(ctx context.Context, add func(fetcher.Request)) error {
		request := func(next *queuedURL) {
			if !s.Budget.Take(next.URL) {
				return
			}
			if s.follower != nil {
				s.follower.requested()
			}
			add(next.request())
		}
		for next := urls.Row(); next != nil && ctx.Err() == nil; next = urls.Next() {
			request(next)
		}
		if err := urls.Err(); err != nil || s.follower == nil {
			return err
		}
		return s.follower.follow(ctx, earlier, request)
	}
	return s.Fetcher.Fetch(ctx, feed, s.Options, func(response *fetcher.Response) error { return s.store(ctx, response) })
}

func (o *queuedURL) request() fetcher.Request {
	if spelled := urlkey.Respelled(o.URL, o.Spelling); spelled != "" {
		o.FetchedAs, o.Row = cmp.Or(o.FetchedAs, spelled), o.URL
	}
	return fetcher.Request{URL: cmp.Or(o.FetchedAs, o.URL), ETag: o.ETag, LastModified: o.LastModified, FailedBefore: o.FailedBefore, Tag: requestTags.Encode(o.requestTag)}
}
