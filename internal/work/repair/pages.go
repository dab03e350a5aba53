package repair

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// repairPages saves what it can of the damaged packs, looks for other copies of the pages that are still incomplete,
// and makes the rest due.
func (r *repairer) repairPages(ctx context.Context) error {
	before := crawl.Gather(r.SegmentsWhere(crawl.Segment.IsFetched)).Rows
	rewritten, err := r.rewriteSegments(ctx)
	if err != nil || !rewritten && !r.rowsLost {
		return err
	}
	r.PagesChanged()
	if err := r.restoreCopies(ctx, before); err != nil {
		return err
	}
	return r.makeLostPagesDue(ctx, before)
}

// urlState is what the db and the segments say of one URL.
type urlState struct {
	entry         *record.Entry // as updatedb will leave it
	inDB          bool
	before, after *record.Page // its newest version, with and without the damaged packs; either may be nil
}

func (u urlState) isCurrent(row *record.Page) bool {
	return row != nil && row.IsStored() && row.Signature == u.entry.Signature
}

// hasLostPage is false for a page that the crawl did not hold before the damage, as far as that is known.
func (r *repairer) hasLostPage(u urlState) bool {
	switch {
	case !u.entry.HasPage():
		return false
	case !u.isCurrent(u.after):
		return r.rowsLost || u.isCurrent(u.before)
	}
	return u.after.Body.Pack == "" && u.before != nil && (u.before.Body.Pack != "" || isLost(u.before.Links, u.after.Links))
}

// hasLostAnswer tells whether the db knows of an answer other than a page, of which no row is left.
func (r *repairer) hasLostAnswer(u urlState) bool {
	last := u.entry.Last
	return r.rowsLost && !u.entry.HasPage() && last.Outcome != "" && last.Outcome != outcomes.Success &&
		(u.after == nil || max(u.after.Segment, u.after.Last.Segment) < last.Segment)
}

func (r *repairer) eachURLState(ctx context.Context, before table.Run, visit func(urlState) error) error {
	after := r.Pages(ctx, table.Query{})
	defer after.Close()
	entries := table.ReadTable[record.Entry](ctx, r.FS, r.DB, table.Query{})
	err := r.eachUpdatedEntry(entries, r.MergedRows(ctx, before, table.Query{}), func(entry *record.Entry, inDB bool, row *record.Page) error {
		return visit(urlState{entry, inDB, row, after.Find(entry.Key)})
	})
	return cmp.Or(after.Err(), err)
}

// restoreCopies adds a segment with what older commits and older segments hold of the lost pages, and with the other
// answers that only the db still knows.
func (r *repairer) restoreCopies(ctx context.Context, before table.Run) error {
	candidates := table.NewSorter[record.Page](ctx, nil)
	defer candidates.Close()
	olderRows := r.olderFiles(func(commit *crawl.Snapshot) table.Run { return crawl.Gather(commit.Segments).Rows })
	copies := table.Read[record.Page](ctx, r.FS, slices.Concat(olderRows, before), table.Query{})
	defer copies.Close()
	err := r.eachURLState(ctx, before, func(u urlState) error {
		if r.hasLostAnswer(u) {
			return candidates.Add(&record.Page{Key: u.entry.Key, Attempt: u.entry.Last, Discovery: u.entry.Discovery, Score: u.entry.Score})
		}
		if !r.hasLostPage(u) {
			return nil
		}
		for row := copies.Find(u.entry.Key); row != nil && row.URL == u.entry.URL; row = copies.Next() {
			if improved := u.improvedBy(row); improved != nil {
				if err := candidates.Add(improved); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err = cmp.Or(err, copies.Err()); err != nil {
		return err
	}
	return r.addRestored(ctx, candidates.Sorted())
}

// improvedBy gives the row that a copy adds to what is left of a page, or nil if it adds nothing.
func (u urlState) improvedBy(older *record.Page) *record.Page {
	switch {
	case !older.IsStored() || older.Newer(u.entry.Stamp) > 0:
		return nil
	case u.isCurrent(u.after) && u.isCurrent(older):
		withBody := *u.after
		withBody.Body, withBody.DOM = older.Body, older.DOM
		if withBody.Links.Pack == "" {
			withBody.Links = older.Links
		}
		return &withBody
	case u.after != nil && u.after.IsStored() && older.Newer(u.after.Stamp) <= 0:
		return nil
	}
	return older
}

func (r *repairer) addRestored(ctx context.Context, candidates *table.Cursor[record.Page]) error {
	rescued, err := r.rescue(ctx, candidates)
	if err != nil {
		return err
	}
	defer rescued.Close()
	whole := table.Filter(rescued.Sorted(), func(row *record.Page) bool { return !row.IsStored() || row.Body.Pack != "" })
	segment, pages := crawl.Segment{Stage: crawl.Parsed, Applied: true}, 0
	segment.Stored, err = r.writeRows(ctx, table.Filter(table.Reduce(whole, (*record.Page).Merge), func(row *record.Page) bool {
		lowerStage(&segment, row)
		if row.IsStored() {
			pages++
		}
		return true
	}))
	if err != nil || segment.Rows == nil {
		return err
	}
	r.AddSegment(segment)
	if pages > 0 {
		r.report(Restored, "%s, from older copies", text.Plural(pages, "page"))
	}
	return nil
}

func (r *repairer) makeLostPagesDue(ctx context.Context, before table.Run) error {
	due := table.NewWriter[record.Entry](ctx, r.FS, crawl.DBFiles)
	defer due.Discard()
	outdated := table.NewWriter[urlkey.Key](ctx, r.FS, crawl.WorkFiles)
	defer outdated.Discard()
	added, now := int64(0), time.Now().UnixMilli()
	err := r.eachURLState(ctx, before, func(u urlState) error {
		if !r.hasLostPage(u) {
			return nil
		}
		r.lostPages++
		r.options.Report(LostPage, u.entry.URL)
		if u.after != nil && u.after.Body.Pack != "" {
			if err := outdated.Add(&u.entry.Key); err != nil {
				return err
			}
		}
		if r.URLs == 0 { // a crawl of segments alone stays one
			return nil
		}
		if !u.inDB {
			added++
		}
		u.entry.Due = now
		return due.Add(u.entry)
	})
	if err != nil || due.Rows() == 0 {
		return err
	}
	run, dueErr := due.Finish()
	urls, outdatedErr := outdated.Finish()
	if err := cmp.Or(dueErr, outdatedErr, r.dropValidators(ctx, urls)); err != nil {
		return err
	}
	r.RevisitLinks() // updatedb will pass over the fetches that were applied here
	return r.ChangeDB(ctx, added, run)
}

// dropValidators makes the next requests unconditional for URLs of which only an older version is left.
func (r *repairer) dropValidators(ctx context.Context, urls table.Run) error {
	for i := range r.Segments {
		segment := &r.Segments[i]
		if len(urls) == 0 || !segment.IsFetched() {
			continue
		}
		listed, changed := table.Read[urlkey.Key](ctx, r.FS, urls, table.Query{}), false
		rows, err := table.Write(ctx, r.FS, crawl.SegmentFiles, table.Filter(r.MergedRows(ctx, segment.Rows, table.Query{}), func(row *record.Page) bool {
			if listed.Find(row.Key) != nil {
				row.ETag, row.LastModified, changed = "", "", true
			}
			return true
		}, listed))
		if err != nil {
			return err
		}
		if changed {
			segment.Rows = rows
		}
	}
	return nil
}
