package crawl

import (
	"cmp"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/panics"
	"github.com/crawlplan/crawlplan/internal/base/periodic"
)

// Batches takes rows from many goroutines, and saves each batch of them as a checkpoint while the next one fills.
// After a failure to add a row or to save, every later call fails too.
type Batches[B any] struct {
	start func() B
	write func(B) error

	mutex   sync.Mutex
	current B
	storing *sync.WaitGroup // the calls of Add that use current
	failure error
}

// NewBatches takes the functions that make an empty batch, and that write and release one. The last call must be Save.
func NewBatches[B any](start func() B, write func(B) error) *Batches[B] {
	return &Batches[B]{start: start, write: write, current: start(), storing: &sync.WaitGroup{}}
}

// Add calls storeContent, which may run beside others, and then addRow, which runs alone. Both get the same batch.
func (b *Batches[B]) Add(storeContent, addRow func(B) error) error {
	b.mutex.Lock()
	batch, storing := b.current, b.storing
	storing.Add(1)
	b.mutex.Unlock()
	defer storing.Done()
	if err := storeContent(batch); err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.failure == nil {
		b.failure = addRow(batch)
	}
	return b.failure
}

// Save writes the rows that were added since the last call.
func (b *Batches[B]) Save() error {
	b.mutex.Lock()
	batch, storing := b.current, b.storing
	b.current, b.storing = b.start(), &sync.WaitGroup{}
	b.mutex.Unlock()

	storing.Wait()
	err := b.writeCatching(batch)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.failure = cmp.Or(b.failure, err)
	return b.failure
}

func (b *Batches[B]) writeCatching(batch B) (err error) {
	defer panics.Catch(&err)
	return b.write(batch)
}

// SaveRegularly saves in the background until stop is called.
func (b *Batches[B]) SaveRegularly() (stop func()) {
	return periodic.Every(CheckpointInterval, func() { _ = b.Save() }) // the next Add meets the failure
}
