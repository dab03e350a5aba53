// Package browse answers the console's queries about a crawl's newest commit, without locking or writing to it.
package browse

import (
	"context"
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/schema"
)

// Crawl is one crawl, which need not exist yet. It is safe for concurrent use.
type Crawl struct {
	name  schema.Crawl
	store *crawl.Store
	rules *Rules

	background context.Context // of the work in the background
	cancel     context.CancelFunc
	summaries  scanCache[summary]
	broken     scanCache[audited]
	index      resourceCache[shard.Set]
}

// Open returns a crawl as the rules see it. Close it when no call is under way.
func Open(ctx context.Context, name schema.Crawl, store *crawl.Store, rules *Rules) *Crawl {
	c := &Crawl{name: name, store: store, rules: rules}
	c.background, c.cancel = context.WithCancel(ctx)
	c.index.close = func(set shard.Set) { _ = set.Close() } // it was only read
	return c
}

// Close ends the work in the background.
func (c *Crawl) Close() {
	c.cancel()
	c.summaries.wait()
	c.broken.wait()
	c.index.shutdown()
}

// InputError is a mistake in a query's parameters.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Commit names a state of the crawl. Number 0 is the empty crawl.
type Commit struct {
	Number int64     `json:"number"`
	Time   time.Time `json:"time,omitzero"`
	Run    string    `json:"run,omitempty"`
	Step   string    `json:"step,omitempty"`
}

func commitOf(s *crawl.Snapshot) Commit { return Commit{s.Number, s.Time, s.By.Run, s.By.Step} }

// key has the time in it because a crawl that is deleted and made again counts from 1.
func (c Commit) key() string { return fmt.Sprint(c.Number, c.Time) }

// Age names the commit that a cached answer was computed from.
type Age struct {
	Commit   Commit `json:"commit"`
	Counting bool   `json:"counting"` // there is a newer commit; ask again for that
}
