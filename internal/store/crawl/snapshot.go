package crawl

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Snapshot reads a crawl as of one commit.
type Snapshot struct {
	*Manifest
	FS storage.FS
}

// Entries reads the crawl db, with each URL's current score.
func (s *Snapshot) Entries(ctx context.Context, query table.Query) *table.Cursor[record.Entry] {
	entries := table.ReadTable[record.Entry](ctx, s.FS, s.DB, query)
	if len(s.Scores) == 0 || !query.Wants("score") {
		return entries
	}
	scores := table.ReadTable[record.Score](ctx, s.FS, s.Scores, table.Query{Range: query.Range})
	return table.Filter(entries, func(entry *record.Entry) bool {
		if ranked := scores.Find(entry.Key); ranked != nil {
			entry.Score = ranked.Score
		}
		return true
	}, scores)
}

// Pages reads each URL's newest version, whatever its outcome, from all segments that have been fetched.
func (s *Snapshot) Pages(ctx context.Context, query table.Query) *table.Cursor[record.Page] {
	return s.MergedRows(ctx, Gather(s.SegmentsWhere(Segment.IsFetched)).Rows, query)
}

// MergedRows reads segments' rows as a merge would leave them.
func (s *Snapshot) MergedRows(ctx context.Context, rows table.Run, query table.Query) *table.Cursor[record.Page] {
	if len(rows) == 1 {
		return table.Read[record.Page](ctx, s.FS, rows, query)
	}
	return table.Reduce(table.Read[record.Page](ctx, s.FS, rows, query.With(record.VersionColumns()...)), (*record.Page).Merge)
}

// Inlinks reads the link table as it was last made.
func (s *Snapshot) Inlinks(ctx context.Context, query table.Query) *table.Cursor[record.Inlink] {
	return table.Read[record.Inlink](ctx, s.FS, s.Links.Rows, query)
}

// Packs reads the bodies, texts and links that pages point to.
func (s *Snapshot) Packs(ctx context.Context) *pack.Reader {
	return pack.NewReader(ctx, s.FS).Expecting(s.Pack)
}

// Pack finds a pack among those of the assets, the extracts and the segments.
func (s *Snapshot) Pack(name string) (pack.File, bool) {
	named := func(file pack.File) bool { return file.Name == name }
	if i := slices.IndexFunc(s.Assets.Packs, named); i >= 0 {
		return s.Assets.Packs[i], true
	}
	for _, extracts := range s.Extracts {
		if i := slices.IndexFunc(extracts.Packs, named); i >= 0 {
			return extracts.Packs[i], true
		}
	}
	for _, segment := range s.Segments {
		for _, file := range segment.Packs {
			if file.Name == name {
				return file, true
			}
		}
	}
	return pack.File{}, false
}

// Entry looks up one URL, and gives nil if it is not in the db.
func (s *Snapshot) Entry(ctx context.Context, url string) (*record.Entry, error) {
	return only(s.Entries(ctx, table.Query{Range: urlkey.Only(url)}))
}

// Page looks up one URL's newest version, and gives nil if it was never tried.
func (s *Snapshot) Page(ctx context.Context, url string) (*record.Page, error) {
	return only(s.Pages(ctx, table.Query{Range: urlkey.Only(url)}))
}

func only[T any](rows *table.Cursor[T]) (found *T, err error) {
	err = rows.Each(func(row *T) error {
		found = new(*row)
		return nil
	})
	return found, err
}

// InPackOrder calls visit with each row, in the order in which the values that ref picks lie in their packs.
// Reading many values in any other order decompresses each block many times. It closes rows.
func InPackOrder[T any](ctx context.Context, rows *table.Cursor[T], ref func(*T) pack.Ref, visit func(*T) error) error {
	sorter := table.NewSorterBy(ctx, func(a, b *T) int { return ref(a).Compare(ref(b)) })
	defer sorter.Close()
	if err := rows.Each(sorter.Add); err != nil {
		return err
	}
	return sorter.Sorted().Each(visit)
}

// UpdatedEntries reads the crawl db as updatedb will leave it, less the URLs that it will add. So what a failed run
// has fetched counts at once.
func (s *Snapshot) UpdatedEntries(ctx context.Context, query table.Query, recrawl settings.Recrawl) *table.Cursor[record.Entry] {
	unapplied := Gather(s.SegmentsWhere(func(s Segment) bool { return s.IsFetched() && !s.Applied })).Rows
	if len(unapplied) == 0 {
		return s.Entries(ctx, query)
	}
	rows := s.MergedRows(ctx, unapplied, table.Query{Range: query.Range, Columns: append(record.VersionColumns(), "last_attempt")})
	return table.Filter(s.Entries(ctx, table.Query{Range: query.Range}), func(entry *record.Entry) bool {
		if row := rows.Find(entry.Key); row != nil {
			entry.ApplyRow(row, recrawl)
		}
		return true
	}, rows)
}

// SiteStates reads the site table.
func (s *Snapshot) SiteStates(ctx context.Context, query table.Query) *table.Cursor[record.Site] {
	return table.ReadTable[record.Site](ctx, s.FS, s.Sites, query)
}

// HeldSite gives the state of a URL's site if its answers are being held, or else nil.
func (s *Snapshot) HeldSite(ctx context.Context, url string) (*record.Site, error) {
	site, err := only(s.SiteStates(ctx, table.Query{Range: urlkey.Only(urlkey.Of(url).Site().URL)}))
	if site == nil || !site.IsHeld() {
		return nil, err
	}
	return site, err
}

// WriteSites stores some sites' states as a run for the site table.
func (s *Snapshot) WriteSites(ctx context.Context, sites []record.Site) (table.Run, error) {
	slices.SortFunc(sites, func(a, b record.Site) int { return a.Compare(b.Key) })
	writer := table.NewWriter[record.Site](ctx, s.FS, SiteFiles)
	defer writer.Discard()
	for i := range sites {
		if err := writer.Add(&sites[i]); err != nil {
			return nil, err
		}
	}
	return writer.Finish()
}
