package preview

import (
	"context"
	"errors"
	"io/fs"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/storage"
	"github.com/crawlplan/crawlplan/internal/table"
)

// draft is a crawl as the steps so far would leave it. Its manifest is changed in memory, and its new files go to a
// temporary folder.
type draft struct {
	*crawl.Snapshot
	fetched map[string]bool // the segments that the run would have fetched, whose content is not known
	written bool            // a step of the run changes it
}

// overlay reads a crawl's files, and writes beside them in another place.
type overlay struct {
	storage.FS // the temporary folder
	base       storage.FS
}

func (o overlay) Open(ctx context.Context, name string) (storage.File, error) {
	file, err := o.FS.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return o.base.Open(ctx, name)
	}
	return file, err
}

// addEntries lays entries over the db. each gives them in key order.
func (d *draft) addEntries(ctx context.Context, each func(add func(*record.Entry) error) error) error {
	run, err := writeRun(ctx, d.FS, each)
	if len(run) > 0 {
		d.DB = append(d.DB, run)
	}
	return err
}

func writeRun[T any](ctx context.Context, fs storage.FS, each func(add func(*T) error) error) (table.Run, error) {
	rows := table.NewWriter[T](ctx, fs, crawl.WorkFiles)
	defer rows.Discard()
	if err := each(rows.Add); err != nil {
		return nil, err
	}
	return rows.Finish()
}
