package frontier

import (
	"context"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// The reasons for which a known URL is not to be fetched now.
const (
	NotDue       = "not due yet"
	TriedAlready = "already tried in this run"
	Waiting      = "waiting in another segment"
)

// Schedule tells which of a crawl's URLs may be fetched now. It is asked in key order.
type Schedule struct {
	// Hosts, if set, makes due what IsReopened says.
	Hosts settings.HostTable

	recrawl settings.Recrawl
	now     int64
	tried   []string
	waiting *table.Cursor[record.Page]
}

// NewSchedule looks at a range of a crawl on behalf of a run. The segment named own does not count as another.
func NewSchedule(ctx context.Context, snapshot *crawl.Snapshot, keys urlkey.Range, recrawl settings.Recrawl, now time.Time, run, own string) *Schedule {
	unapplied := snapshot.SegmentsWhere(func(s crawl.Segment) bool { return !s.Applied && s.Name != own })
	query := table.Query{Range: keys, Columns: []string{"outcome", "segment", "last_attempt.segment"}}
	rows := table.Read[record.Page](ctx, snapshot.FS, crawl.Gather(unapplied).Rows, query)
	schedule := &Schedule{recrawl: recrawl, now: now.UnixMilli(), waiting: table.Reduce(rows, func(kept, next *record.Page) {
		kept.Last.Segment = max(kept.Last.Segment, next.Segment, next.Last.Segment)
		if next.Outcome == record.Pending {
			kept.Outcome = record.Pending
		}
	})}
	schedule.tried = slices.Sorted(slices.Values(snapshot.TriedIn(run)))
	return schedule
}

// ScheduleColumns are the columns of an entry that WhyNotDue reads.
func ScheduleColumns() []string {
	return slices.Concat(record.ScheduleColumns(), reopenedColumns(), []string{"last_attempt.segment"})
}

// WhyNotDue gives the reason for which a URL is not to be fetched now, or "" if it is due.
func (c *Schedule) WhyNotDue(entry *record.Entry) string {
	alwaysDue := c.recrawl.Interval == 0 && entry.Interval == 0 // even if some machine's clock was ahead
	if !alwaysDue && entry.NextFetch(c.recrawl) > c.now && !IsReopened(c.Hosts, entry) {
		return NotDue
	}
	return c.WhyClaimed(entry)
}

// WhyClaimed says whether a URL was tried in this run or waits in a segment, and gives "" if neither.
func (c *Schedule) WhyClaimed(entry *record.Entry) string {
	if _, tried := slices.BinarySearch(c.tried, entry.Last.Segment); tried {
		return TriedAlready
	}
	// A merged segment is unapplied as a whole, though the db may know most of its fetches.
	if row := c.waiting.Find(entry.Key); row != nil && (row.Outcome == record.Pending || max(row.Segment, row.Last.Segment) > entry.Last.Segment) {
		return Waiting
	}
	return ""
}

// Err gives the failure to read the segments, if there was one.
func (c *Schedule) Err() error { return c.waiting.Err() }

// Close frees the segments' files.
func (c *Schedule) Close() { c.waiting.Close() }
