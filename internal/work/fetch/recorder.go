package fetch

import (
	"context"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/panics"
	"github.com/crawlplan/crawlplan/internal/base/periodic"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/assets"
)

// recorder takes rows from many goroutines, and saves them as checkpoints.
type recorder struct {
	ctx     context.Context
	fs      storage.FS
	segment string
	run     string
	saved   crawl.Stored // read it only while no save is running
	tally   *Tally
	loaded  *assets.Recorder // of what rendering loads, if that is stored

	mutex   sync.Mutex
	current *batch
	failure error
}

// batch is the rows and packs of one checkpoint.
type batch struct {
	content *crawl.ContentWriter
	rows    *table.Sorter[record.Page]
	counts  journal.Counts
	writing sync.WaitGroup // pages that have begun to use content
}

func newRecorder(ctx context.Context, fs storage.FS, segment, run string, saved crawl.Stored, tally *Tally) *recorder {
	r := &recorder{ctx: context.WithoutCancel(ctx), fs: fs, segment: segment, run: run, saved: saved, tally: tally}
	r.current = r.newBatch()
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
	r.mutex.Lock()
	batch := r.current
	batch.writing.Add(1)
	r.mutex.Unlock()
	defer batch.writing.Done()
	if err := fill(batch.content); err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.failure == nil {
		r.failure = batch.rows.Add(row)
		batch.counts = batch.counts.Plus(r.tally.addRow(row))
	}
	return r.failure
}

// saveRegularly saves in the background until the function that it gives is called.
func (r *recorder) saveRegularly() (stop func()) {
	return periodic.Every(crawl.CheckpointInterval, func() { _ = r.save() }) // the next page meets the failure
}

// save writes a checkpoint of the rows since the last, while new ones go to the next.
func (r *recorder) save() error {
	r.mutex.Lock()
	batch := r.current
	r.current = r.newBatch()
	r.mutex.Unlock()

	batch.writing.Wait()
	err := r.write(batch)
	if err == nil {
		r.tally.addSaved(batch.counts)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.failure == nil {
		r.failure = err
	}
	return r.failure
}

func (r *recorder) write(batch *batch) (err error) {
	defer panics.Catch(&err)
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
	return crawl.SaveCheckpoint(r.ctx, r.fs, r.segment, r.run, checkpoint)
}
