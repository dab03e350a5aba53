package fetch

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/assets"
)

// recorder takes rows from many goroutines, and saves them as checkpoints.
type recorder struct {
	*crawl.Batches[*batch]
	ctx     context.Context
	fs      storage.FS
	segment string
	run     string
	saved   crawl.Stored // read it only while no save is running
	tally   *Tally
	loaded  *assets.Recorder // of what rendering loads, if that is stored
}

// batch is the rows and packs of one checkpoint.
type batch struct {
	content *crawl.ContentWriter
	rows    *table.Sorter[record.Page]
	counts  journal.Counts
}

func newRecorder(ctx context.Context, fs storage.FS, segment, run string, saved crawl.Stored, tally *Tally) *recorder {
	r := &recorder{ctx: context.WithoutCancel(ctx), fs: fs, segment: segment, run: run, saved: saved, tally: tally}
	r.Batches = crawl.NewBatches(r.newBatch, r.write)
	return r
}

func (r *recorder) newBatch() *batch {
	return &batch{content: crawl.NewContentWriter(r.ctx, r.fs), rows: table.NewSorter[record.Page](r.ctx, nil)}
}

// addRow takes a row that has no content. If that fails, so does the next save.
func (r *recorder) addRow(row *record.Page) {
	_ = r.addPage(row, func(*crawl.ContentWriter) error { return nil })
}

// addPage takes a row once fill has stored its content.
func (r *recorder) addPage(row *record.Page, fill func(*crawl.ContentWriter) error) error {
	return r.Add(func(b *batch) error { return fill(b.content) }, func(b *batch) error {
		b.counts = b.counts.Plus(r.tally.addRow(row))
		return b.rows.Add(row)
	})
}

func (r *recorder) write(batch *batch) error {
	defer batch.content.Discard()
	defer batch.rows.Close()
	if r.loaded != nil { // first, so that no page is saved without it
		if err := r.loaded.Save(); err != nil {
			return err
		}
	}
	if batch.rows.Len() == 0 {
		return nil
	}
	packs, err := batch.content.Finish()
	if err != nil {
		return err
	}
	checkpoint, err := crawl.WriteRows(r.ctx, r.fs, batch.rows.Sorted(), packs, 0)
	if err != nil {
		return err
	}
	r.saved.Add(checkpoint)
	if err := crawl.SaveCheckpoint(r.ctx, r.fs, r.segment, r.run, checkpoint); err != nil {
		return err
	}
	r.tally.addSaved(batch.counts)
	return nil
}
