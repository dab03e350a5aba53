// Package harvest turns a segment's fetch list into stored pages.
//
// It fetches in waves. The first is the list; each later one is the distinct targets of the redirects in the wave
// before. So every hop waits in its own host's queue, a target is fetched once, and no row depends on timing.
package harvest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/fetcher"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/settings"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/tally"
)

var tooManyRedirects = fmt.Sprintf("more than the limit of %d redirects", frontier.MaxRedirects)

// Share is the queues that one task has to itself.
type Share struct{ Index, Of int }

// Task fetches one share of some segments.
type Task struct {
	Snapshot *crawl.Snapshot
	Run      string
	Shared   settings.Shared
	Rules    frontier.Rules
	Share    Share
	Parse    bool
	Fetcher  *fetcher.Fetcher
	Options  fetcher.Options

	Account Account
}

// Account sums up fetched segments.
type Account struct {
	Outcomes    map[string]int
	Bytes, Left int
	// Reasons, of errors and cut-off bodies; of gone and denied URLs; of parse notes; of redirects that led nowhere;
	// of listed URLs that the filters no longer accept.
	Failed, Absent, Unparsed, Unfollowed, Dropped tally.Tally
}

// Merge adds another task's account.
func (a *Account) Merge(other Account) {
	for outcome, count := range other.Outcomes {
		a.count(outcome, count)
	}
	a.Bytes, a.Left = a.Bytes+other.Bytes, a.Left+other.Left
	a.Failed.Merge(other.Failed)
	a.Absent.Merge(other.Absent)
	a.Unparsed.Merge(other.Unparsed)
	a.Unfollowed.Merge(other.Unfollowed)
	a.Dropped.Merge(other.Dropped)
}

func (a *Account) count(outcome string, n int) {
	if a.Outcomes == nil {
		a.Outcomes = map[string]int{}
	}
	a.Outcomes[outcome] += n
}

func (a *Account) add(row *record.Page) {
	a.count(row.Outcome, 1)
	a.Bytes += int(row.Body.Length)
	switch {
	case row.Outcome == record.Retry || row.Truncated:
		a.Failed.Add(row.Reason, row.URL)
	case row.Outcome == record.Gone || row.Outcome == record.Denied:
		a.Absent.Add(row.Reason, row.URL)
	case row.ParseNote != "":
		a.Unparsed.Add(row.ParseNote, row.URL)
	}
}

func (t *Task) owns(ctx context.Context, url string) bool {
	return t.Share.Of == 1 || xxh3.HashString(t.Fetcher.QueueKey(ctx, url))%uint64(t.Share.Of) == uint64(t.Share.Index)
}

// Fetch fetches what no earlier attempt has saved of a list, and gives the rows of all attempts.
func (t *Task) Fetch(ctx context.Context, list crawl.Segment) (crawl.Stored, error) {
	saved, err := t.Snapshot.Progress(ctx, list.Name)
	if err != nil {
		return saved, err
	}
	s := &segmentFetch{t, list, newRecorder(ctx, t.Snapshot.FS, list.Name, saved)}
	for hop, more := 0, true; more; hop++ {
		if more, err = s.fetchWave(ctx, hop); err != nil {
			return crawl.Stored{}, err
		}
	}
	return s.finish(ctx)
}

type segmentFetch struct {
	*Task
	list     crawl.Segment
	recorder *recorder
}

func (s *segmentFetch) savedRows(ctx context.Context, columns ...string) *table.Cursor[record.Page] {
	return table.Read[record.Page](ctx, s.Snapshot.FS, s.recorder.saved.Rows, table.Query{Columns: columns})
}

// fetchWave gives false if no wave can follow.
func (s *segmentFetch) fetchWave(ctx context.Context, hop int) (more bool, err error) {
	wave := s.newWave(ctx)
	defer wave.close()
	if hop == 0 {
		more, err = true, s.addListed(ctx, wave)
	} else {
		more, err = s.addRedirectTargets(ctx, wave, hop)
	}
	if err != nil {
		return false, err
	}
	before := s.Fetcher.Status().Done
	if wave.orders.Len() > 0 {
		stop := s.recorder.saveRegularly()
		err = s.Fetcher.FetchAll(ctx, requests(wave.orders.Sorted()), s.Options, func(response *fetcher.Response) error {
			return s.store(ctx, response)
		})
		stop()
	}
	s.Account.Left += int(wave.orders.Len()) - (s.Fetcher.Status().Done - before)
	// What was fetched is saved even if the run is being interrupted.
	if err := cmp.Or(s.recorder.save(), err); err != nil {
		return false, err
	}
	return more && (s.Options.Deadline.IsZero() || time.Now().Before(s.Options.Deadline)), nil
}

func requests(orders *table.Cursor[order]) iter.Seq2[fetcher.Request, error] {
	return func(yield func(fetcher.Request, error) bool) {
		for order := range orders.All() {
			tag, err := json.Marshal(order.ticket)
			request := fetcher.Request{
				URL: cmp.Or(order.FetchedAs, order.URL), ETag: order.ETag, LastModified: order.LastModified,
				FailedBefore: order.FailedBefore, Tag: string(tag),
			}
			if !yield(request, err) {
				return
			}
		}
		if err := orders.Err(); err != nil {
			yield(fetcher.Request{}, err)
		}
	}
}

// finish joins the checkpoints. A URL that was visited twice keeps its last row.
func (s *segmentFetch) finish(ctx context.Context) (crawl.Stored, error) {
	rows := table.Filter(table.Reduce(s.savedRows(ctx), keepLastVisit), func(row *record.Page) bool {
		if !s.owns(ctx, row.URL) {
			return false
		}
		s.Account.add(row)
		return true
	})
	saved := s.recorder.saved
	return crawl.Rewrite(ctx, s.Snapshot.FS, rows, saved.Packs, crawl.TinyPacks.Among(saved.Packs, s.Snapshot))
}

func keepLastVisit(kept, other *record.Page) {
	if cmp.Or(cmp.Compare(hops(other.Chain), hops(kept.Chain)), other.Newer(kept.Stamp)) > 0 {
		*kept = *other
	}
}
