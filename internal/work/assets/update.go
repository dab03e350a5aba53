package assets

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// Update brings a crawl's assets in line with its pages. Call Survey for all keys, then Due and Request until nothing
// is due, and then Finish. Between those calls all state lies in files.
type Update struct {
	Snapshot  *crawl.Snapshot
	Run       string
	PageRules urlrules.Rules
	Rules     urlrules.Assets
	Recrawl   settings.Recrawl
	// Store is the plan's assets.store. Without it no asset is added, and those that the crawl has are only dropped.
	Store bool
	// DryRun makes the first wave hold all that is known to be due, behind style sheets and redirects too.
	DryRun bool
}

// RunName tells a step that is done by hand, and so has no run, from the one before.
func RunName(snapshot *crawl.Snapshot, run string) string {
	return cmp.Or(run, snapshot.Assets.Checkpoints())
}

func (u Update) run() string { return RunName(u.Snapshot, u.Run) }

func (u Update) rulesDigest() string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(listVersion, u.Store, u.PageRules.Digest(), u.Rules.Filters().Digest())))
}

// IsNeeded is false if an update would change nothing.
func (u Update) IsNeeded() bool {
	last := u.Snapshot.Assets
	return last.PagesVersion != u.Snapshot.PagesVersion || last.Rules != u.rulesDigest() ||
		u.Store && (last.Left > 0 || last.Due > 0 && last.Run != u.run())
}

// Survey is what some pages load.
type Survey struct {
	Lists, Needs table.Run
	Cut          reasons.Counts `json:",omitempty"`
}

// Add takes in the survey of the next range of keys.
func (s *Survey) Add(next Survey) {
	s.Lists, s.Needs = append(s.Lists, next.Lists...), append(s.Needs, next.Needs...)
	s.Cut.Merge(next.Cut)
}

// Survey lists what the pages in a range load. It calls count for each page that it has to read.
func (u Update) Survey(ctx context.Context, keys urlkey.Range, count func()) (Survey, error) {
	return u.survey(ctx, keys, plugins.Filter, count)
}

// survey takes every page as outside the filters if it is given no stages.
func (u Update) survey(ctx context.Context, keys urlkey.Range, stages plugins.Stages, count func()) (survey Survey, err error) {
	lists, needs := table.NewSorter[record.AssetList](ctx, nil), newNeedSet(ctx, u.Rules)
	defer lists.Close()
	defer needs.close()
	pages := newLister(ctx, u.Snapshot, func(list *record.AssetList, urgency Urgency) error {
		if urgency == fresh && list.Omitted > 0 {
			survey.Cut.Merge(reasons.Counts{overPageLimit: {Reason: overPageLimit, Count: int(list.Omitted), Example: list.URL}})
		}
		return cmp.Or(lists.Add(list), needs.addList(list, urgency))
	})
	defer pages.close()
	url := func(page *record.Page) string { return page.URL }
	err = frontier.EachVerdict(ctx, u.PageRules, stages, u.standingPages(ctx, keys), url, func(page *record.Page, verdict plugins.Verdict) error {
		switch {
		case stages == 0 || !verdict.Accepted:
			return pages.add(page, kept)
		case pages.isFresh(page):
			return pages.add(page, fresh)
		}
		return pages.add(page, wanted)
	})
	if err != nil {
		return survey, err
	}
	if err := pages.finish(count); err != nil {
		return survey, err
	}
	if survey.Lists, err = table.Write(ctx, u.Snapshot.FS, crawl.AssetListFiles, lists.Sorted()); err != nil {
		return survey, err
	}
	sorted, err := needs.sorted()
	if err == nil {
		survey.Needs, err = table.Write(ctx, u.Snapshot.FS, crawl.WorkFiles, sorted)
	}
	return survey, err
}

// standingPages gives the stored pages, less those that have failed for so long that the db has given them up.
func (u Update) standingPages(ctx context.Context, keys urlkey.Range) *table.Cursor[record.Page] {
	entries := u.Snapshot.UpdatedEntries(ctx, table.Query{Range: keys, Columns: []string{"status"}}, u.Recrawl)
	return table.Filter(u.Snapshot.Pages(ctx, table.Query{Range: keys, Columns: listColumns()}), func(page *record.Page) bool {
		entry := entries.Find(page.Key)
		return page.IsStored() && (entry == nil || entry.HasPage() || entry.Status == record.Unfetched)
	}, entries)
}

// update is an Update with the answers that have been saved so far.
type update struct {
	Update
	stored  table.Table
	answers table.Run // one for each URL
	packs   []pack.File
	waits   bool
}

// resume reads the checkpoints. A body that an unfinished run has saved counts as stored, so it is not sent again.
func (u Update) resume(ctx context.Context) (*update, error) {
	fs, old := u.Snapshot.FS, u.Snapshot.Assets
	saved, err := u.Snapshot.Progress(ctx, old.Checkpoints())
	if err != nil {
		return nil, err
	}
	gather := func(keep func(*record.Asset) bool) (table.Run, error) {
		rows := table.Filter(table.Read[record.Asset](ctx, fs, saved.Rows, table.Query{}), keep)
		return table.Write(ctx, fs, crawl.WorkFiles, table.Reduce(rows, keepBetter))
	}
	answers, answersErr := gather(func(row *record.Asset) bool { return row.Run == u.run() })
	earlier, earlierErr := gather(func(row *record.Asset) bool { return row.Run != u.run() && row.Body.Length > 0 })
	return &update{Update: u, stored: table.Table{old.Rows, earlier}, answers: answers, packs: slices.Concat(old.Packs, saved.Packs)}, cmp.Or(answersErr, earlierErr)
}

// keepBetter chooses between two rows of one URL: any answer over a failure, and then the newer.
func keepBetter(best, other *record.Asset) {
	rank := func(row *record.Asset) (answered int, at int64) {
		if row.Outcome != "" && row.Outcome != outcomes.Retry {
			answered = 1
		}
		if row.Last.Outcome == outcomes.NotModified {
			return answered, row.Last.Time
		}
		return answered, row.Time
	}
	bestAnswered, bestAt := rank(best)
	otherAnswered, otherAt := rank(other)
	if cmp.Or(cmp.Compare(otherAnswered, bestAnswered), cmp.Compare(otherAt, bestAt)) > 0 {
		*best = *other
	}
}

func (u *update) open(ctx context.Context) *resolver {
	return &resolver{
		stored:  table.ReadTable[record.Asset](ctx, u.Snapshot.FS, u.stored, table.Query{}),
		answers: table.Read[record.Asset](ctx, u.Snapshot.FS, u.answers, table.Query{}),
		run:     u.run(), recrawl: u.Recrawl, waits: u.waits,
	}
}

func (u *update) walk(ctx context.Context, survey Survey, visit func(*need, resolved) error) (cut reasons.Counts, err error) {
	w := walker{snapshot: u.Snapshot, rules: u.Rules, open: u.open}
	err = w.walk(ctx, table.Reduce(table.Read[need](ctx, u.Snapshot.FS, survey.Needs, table.Query{}), (*need).merge), visit)
	return w.cut, err
}

// request is a row of a wave.
type request struct {
	urlkey.Key
	Kind         string `parquet:"kind,dict"`
	Page         string `parquet:"page"`
	Stored       bool   `parquet:"stored"`
	Failed       bool   `parquet:"failed"`
	ETag         string `parquet:"etag"`
	LastModified string `parquet:"last_modified"`
}

// Due writes the next wave of requests, which is empty once all that is due has been answered.
func (u Update) Due(ctx context.Context, survey Survey) (table.Run, error) {
	state, err := u.resume(ctx)
	if err != nil {
		return nil, err
	}
	state.waits = !u.DryRun
	return table.WriteEach(ctx, u.Snapshot.FS, crawl.WorkFiles, func(add func(*request) error) error {
		_, err := state.walk(ctx, survey, func(n *need, found resolved) error {
			if !found.open {
				return nil
			}
			row := &found.row
			next := request{Key: n.Key, Kind: n.Kind, Page: n.Page, Stored: row.IsStored(), Failed: row.Failures > 0}
			if row.IsStored() && row.Body.Length > 0 {
				next.ETag, next.LastModified = row.ETag, row.LastModified
			}
			return add(&next)
		})
		return err
	})
}
