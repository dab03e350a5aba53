// Package fetch turns a segment's fetch list into stored pages.
//
// It fetches in waves. The first is the list; each later one is the distinct targets of the redirects in the wave
// before. So every hop waits in its own host's queue, a target is fetched once, and no row depends on timing.
// Then the answers are compared with the stored pages, which may take further waves of probes.
// In a crawl step the first wave also grows by the links that it finds.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/work/assets"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/internal/work/loss"
	"github.com/crawlplan/crawlplan/internal/work/render"
)

var tooManyRedirects = fmt.Sprintf("more than the limit of %d redirects", urlrules.MaxRedirects)

// Share is the queues that one task has to itself.
type Share struct {
	Index, Of int
	// Pass counts how often the tasks have been run. Several shares follow redirects in step, a hop in each pass.
	Pass int
	// LastPass says that no redirect may wait for another.
	LastPass bool
}

// Task fetches one share of some segments.
type Task struct {
	Snapshot  *crawl.Snapshot // the task's own copy, to which it adds each list that it has fetched
	Run       string
	Shared    settings.Shared
	Rules     urlrules.Rules
	Share     Share
	Parse     bool
	Fetcher   *fetcher.Fetcher
	Options   fetcher.Options
	Following *Following       // nil: links wait for updatedb
	Renderer  *render.Renderer // nil: no page is rendered
	Budget    *Budget
	Tally     Tally

	Result
}

// Result is what a task has made.
type Result struct {
	// Waiting says that a redirect waits for the next pass. The rest is then incomplete.
	Waiting  bool
	Requests int
	Segments map[string]crawl.Stored
	Sites    table.Table // the states that have changed
	Totals   Totals
}

// Owns tells whether a URL's queue is among the share's.
func (s Share) Owns(ctx context.Context, client *fetcher.Fetcher, url string) bool {
	return s.Of == 1 || xxh3.HashString(client.QueueKey(ctx, url))%uint64(s.Of) == uint64(s.Index)
}

func (t *Task) owns(ctx context.Context, url string) bool { return t.Share.Owns(ctx, t.Fetcher, url) }

func (t *Task) hasTime() bool {
	return t.Options.Deadline.IsZero() || time.Now().Before(t.Options.Deadline)
}

// Fetch fetches what no earlier attempt has saved of some lists, and fills in the Result.
func (t *Task) Fetch(ctx context.Context, lists []crawl.Segment) error {
	t.Segments, t.Options.Turns = map[string]crawl.Stored{}, t.Renderer != nil
	for i, list := range lists {
		s, err := t.resume(ctx, list)
		if err == nil && t.Following != nil && t.Share.Pass == 0 && i == len(lists)-1 {
			s.follower, err = s.newFollower(ctx)
		}
		if err == nil {
			err = s.fetch(ctx)
		}
		if err != nil || t.Waiting {
			return err
		}
	}
	if t.Totals.Unrendered.Total() > 0 {
		t.Totals.WhyNoBrowser = t.Renderer.WhyNoBrowser(ctx)
	}
	return nil
}

type segmentFetch struct {
	*Task
	list       crawl.Segment
	recorder   *recorder
	resumed    bool      // an earlier attempt or pass has saved rows
	follower   *follower // only while the list itself is being fetched
	unfollowed reasons.Counts
	probed     map[string]bool // the sites that have been asked since the last judgement; nil before the first
}

func (t *Task) resume(ctx context.Context, list crawl.Segment) (*segmentFetch, error) {
	saved, err := t.Snapshot.Progress(ctx, list.Name)
	s := &segmentFetch{Task: t, list: list, recorder: newRecorder(ctx, t.Snapshot.FS, list.Name, t.Run, saved, &t.Tally), resumed: len(saved.Rows) > 0}
	if t.Renderer != nil && t.Shared.Assets.Store {
		s.recorder.loaded = assets.NewRecorder(ctx, t.Snapshot, t.Run)
		t.Renderer.RecordIn(s.recorder.loaded)
	}
	if err != nil || t.Budget == nil {
		return s, err
	}
	return s, s.savedRows(ctx, table.KeysOnly()...).Each(func(row *record.Page) error {
		if t.owns(ctx, row.URL) {
			t.Budget.Take(row.URL)
		}
		return nil
	})
}

func everySite(string) bool { return true }

func (s *segmentFetch) fetch(ctx context.Context) error {
	review := s.newReview(ctx, func(site string) bool { return s.hasTime() && s.Budget.allows(site) })
	defer review.Close()
	if err := s.fetchWave(ctx, true, s.addListed); err != nil {
		return err
	}
	s.follower = nil
	for wanted := everySite; wanted != nil; {
		err := s.followRedirects(ctx)
		if err != nil || s.Waiting {
			return err
		}
		if wanted, err = s.judge(ctx, review, wanted); err != nil {
			return err
		}
	}
	stored, err := s.finish(ctx, review, func(row *record.Page) bool {
		s.Totals.add(row)
		return true
	})
	if err != nil {
		return err
	}
	sites, err := s.Snapshot.WriteSites(ctx, slices.Collect(maps.Values(review.Sites)))
	s.Totals.Unfollowed.Merge(s.unfollowed)
	s.Segments[s.list.Name], s.Sites = stored, append(s.Sites, sites)
	s.Snapshot.AddFetched(s.Run, crawl.Segment{Name: s.list.Name, Stage: crawl.Fetched, Stored: stored})
	s.Snapshot.Sites = append(s.Snapshot.Sites, sites)
	return err
}

func (s *segmentFetch) newReview(ctx context.Context, mayProbe func(site string) bool) *loss.Review {
	return loss.NewReview(ctx, loss.Fetch{
		Snapshot: s.Snapshot, Run: s.Run, Now: time.Now(), Recrawl: s.Shared.Recrawl, Rules: s.Rules, List: s.list.Rows,
		Rows: func(ctx context.Context) *table.Cursor[record.Page] {
			return table.Reduce(s.savedRows(ctx), keepLastVisit)
		},
		Owns:     func(url string) bool { return s.owns(ctx, url) },
		MayProbe: mayProbe,
		Parse: func(ctx context.Context, row *record.Page, body []byte) document.Document {
			doc, _ := parse.Parse(ctx, sourceOf(row, storedHeader(row), body, s.Shared.Agent.Name)) // a broken page has no text
			return doc
		},
	})
}

// judge has some sites judged, and fetches the probes that this needs. It gives the sites to judge again, or nil.
func (s *segmentFetch) judge(ctx context.Context, review *loss.Review, wanted func(string) bool) (again func(string) bool, err error) {
	probes := table.NewSorter[frontier.Pick](ctx, nil)
	defer probes.Close()
	if err := review.Judge(ctx, wanted, probes); err != nil || probes.Len() == 0 {
		return nil, err
	}
	probed := map[string]bool{}
	s.probed = probed
	return func(site string) bool { return probed[site] }, s.fetchWave(ctx, false, func(_ context.Context, wave *wave) error {
		return probes.Sorted().Each(func(pick *frontier.Pick) error { return wave.add(queuedPick(pick), true) })
	})
}

func (s *segmentFetch) savedRows(ctx context.Context, columns ...string) *table.Cursor[record.Page] {
	return table.Read[record.Page](ctx, s.Snapshot.FS, s.recorder.saved.Rows, table.Query{Columns: columns})
}

// finish joins the checkpoints, and stores the rows that keep accepts.
func (s *segmentFetch) finish(ctx context.Context, review *loss.Review, keep func(*record.Page) bool) (crawl.Stored, error) {
	rows, err := review.Apply(ctx)
	if err != nil {
		return crawl.Stored{}, err
	}
	saved := s.recorder.saved
	return crawl.Rewrite(ctx, s.Snapshot.FS, table.Filter(rows, keep), saved.Packs, crawl.TinyPacks.Among(saved.Packs, s.Snapshot))
}

// keepLastVisit chooses between the rows of a URL that was visited twice.
func keepLastVisit(kept, other *record.Page) {
	if cmp.Or(cmp.Compare(hops(other.Chain), hops(kept.Chain)), other.Newer(kept.Stamp)) > 0 {
		*kept = *other
	}
}
