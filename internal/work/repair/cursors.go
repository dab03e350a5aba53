package repair

import (
	"context"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// repairCursors replaces a damaged cursor with the bare URLs that may have been delivered. No version matches such a
// row, so the next delivery sends each page again, and deletes those that have gone.
func (r *repairer) repairCursors(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(r.Cursors)) {
		cursor := r.Cursors[name]
		if r.hasDamage(cursor.Assets) || r.newestLost && cursor.Assets != nil {
			cursor.Assets = nil
			r.SetCursor(name, cursor)
			r.report(Lost, "the assets in the cursor %q, so its next delivery sends them all again", name)
		}
		if !r.hasDamage(cursor.Rows.Files()) && !r.newestLost {
			continue
		}
		urls, guessed, err := r.possiblyDelivered(ctx, name)
		if err != nil {
			return err
		}
		cursor.Rows, cursor.Guessed = table.Table{urls}, cursor.Guessed || guessed
		r.SetCursor(name, cursor)
		r.report(Lost, "the versions in the cursor %q, so its next delivery sends every page again", name)
	}
	return nil
}

func (r *repairer) possiblyDelivered(ctx context.Context, cursor string) (_ table.Run, guessed bool, _ error) {
	urls := table.NewSorter[urlkey.Key](ctx, nil)
	defer urls.Close()
	kept, lost, err := salvageTable[urlkey.Key](ctx, r, crawl.WorkFiles, r.Cursors[cursor].Rows)
	if err != nil {
		return nil, false, err
	}
	if err := table.Read[urlkey.Key](ctx, r.FS, kept.Files(), table.Query{}).Each(urls.Add); err != nil {
		return nil, false, err
	}
	guessed = lost > 0 || r.newestLost
	if guessed {
		// Every version of an entry counts, since any of them may have been the newest at the delivery.
		entries := table.Read[record.Entry](ctx, r.FS, r.dbSinceDelivery(cursor), table.Query{Columns: []string{"status"}})
		err := table.Filter(entries, (*record.Entry).HasPage).Each(func(entry *record.Entry) error { return urls.Add(&entry.Key) })
		if err != nil {
			return nil, false, err
		}
	}
	run, err := table.Write(ctx, r.FS, crawl.CursorFiles, table.Reduce(urls.Sorted(), func(_, _ *urlkey.Key) {}))
	return run, guessed, err
}

// dbSinceDelivery gives the files of the db in the commits that have a damaged cursor.
func (r *repairer) dbSinceDelivery(cursor string) table.Run {
	older := r.olderFiles(func(commit *crawl.Snapshot) table.Run {
		if !r.hasDamage(commit.Cursors[cursor].Rows.Files()) {
			return nil
		}
		return commit.DB.Files()
	})
	return append(older, r.DB.Files()...)
}
