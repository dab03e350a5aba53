// Package indexing brings an index in line with a crawl. Each index has a ledger: a sorted table of what it holds.
// Comparing that with the crawl gives the changes, and only those are analysed or sent.
package indexing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const ledgerFiles = "index/*.parquet"

// ledgerRow records which version of a page an index holds.
type ledgerRow struct {
	urlkey.Key
	Digest int64   `parquet:"digest"` // of all that was indexed but the rank
	Rank   float64 `parquet:"rank"`
}

// unsureDigest is the digest of a URL that an external index may hold in any version, or not at all. No page has it.
const unsureDigest = 0

// change is an addition, a deletion, a replacement or a new rank.
type change struct {
	document
	Shard  int32 `parquet:"shard"`
	Remove bool  `parquet:"remove"` // the index holds a version that must go
	Add    bool  `parquet:"add"`    // with neither, only the rank has changed
}

// Comparison is how a crawl is compared with one index.
type Comparison struct {
	Ledger table.Table
	Fresh  bool // every page is added, whatever the ledger says
	Shards int  // of the built-in index; 0 for an external one
	// Fields are those that an external index is sent, with their names there.
	Fields map[string]string
}

// Difference is the result of comparing a range of keys, or the sum of several.
type Difference struct {
	Ledger  table.Run // as it is once the changes are made
	Changes table.Run
	Unsure  table.Run // for an external index: rows to lay over the old ledger until then
	Touched []int     // the shards with changes, sorted

	Held, Documents int // before and after
	Added, Deleted  int
	Purged          int // of the deleted
	Unparsed        int // pages that could not be compared
	Deletions       crawl.Deletions
}

// Add sums the differences of two ranges.
func (d *Difference) Add(other Difference) {
	d.Ledger, d.Changes, d.Unsure = append(d.Ledger, other.Ledger...), append(d.Changes, other.Changes...), append(d.Unsure, other.Unsure...)
	d.Touched = slices.Compact(slices.Sorted(slices.Values(append(d.Touched, other.Touched...))))
	d.Held, d.Documents = d.Held+other.Held, d.Documents+other.Documents
	d.Added, d.Deleted, d.Purged = d.Added+other.Added, d.Deleted+other.Deleted, d.Purged+other.Purged
	d.Unparsed += other.Unparsed
	d.Deletions.Add(other.Deletions)
}

type comparer struct {
	Comparison
	Difference
	snapshot       *crawl.Snapshot
	ledger, unsure *table.Writer[ledgerRow]
	changes        *table.Writer[change]
	deletions      *crawl.DeletionCounter
	touched        map[int]bool
	fieldsAsString string
}

// Compare finds the changes in one range of keys. It reads no text. The crawl's links and extracts must be up to date.
func (c Comparison) Compare(ctx context.Context, s *crawl.Snapshot, keys urlkey.Range, accepts Filter) (Difference, error) {
	pattern := ledgerFiles
	if c.isExternal() {
		pattern = crawl.CursorFiles
	}
	w := comparer{Comparison: c, snapshot: s, touched: map[int]bool{}, fieldsAsString: fmt.Sprint(c.Fields),
		ledger: table.NewWriter[ledgerRow](ctx, s.FS, pattern), unsure: table.NewWriter[ledgerRow](ctx, s.FS, pattern),
		changes: table.NewWriter[change](ctx, s.FS, crawl.WorkFiles)}
	w.deletions = s.NewDeletionCounter(ctx)
	w.deletions.DropsDuplicates = true
	defer w.deletions.Close()
	defer w.ledger.Discard()
	defer w.unsure.Discard()
	defer w.changes.Discard()
	held := table.ReadTable[ledgerRow](ctx, s.FS, c.Ledger, table.Query{Range: keys})
	defer held.Close()
	err := eachDocument(ctx, s, keys, accepts, func(doc *document) error {
		for old := held.Row(); old != nil && old.Compare(doc.Key) <= 0; old = held.Next() {
			if old.URL == doc.URL {
				defer held.Next()
				return w.update(doc, old)
			}
			if err := w.remove(old); err != nil {
				return err
			}
		}
		return w.update(doc, nil)
	})
	if err == nil {
		err = held.Each(w.remove)
	}
	if err != nil {
		return Difference{}, err
	}
	return w.finish()
}

func (c Comparison) isExternal() bool { return c.Shards == 0 }

func (w *comparer) finish() (Difference, error) {
	var errs [3]error
	w.Documents, w.Touched = int(w.ledger.Rows()), slices.Sorted(maps.Keys(w.touched))
	w.Deletions = w.deletions.Deletions
	w.Difference.Ledger, errs[0] = w.ledger.Finish()
	w.Changes, errs[1] = w.changes.Finish()
	w.Unsure, errs[2] = w.unsure.Finish()
	return w.Difference, cmp.Or(errs[:]...)
}

// startsEmpty tells whether the index forgets what the ledger lists. An external index cannot.
func (c Comparison) startsEmpty() bool { return c.Fresh && !c.isExternal() }

func (w *comparer) update(doc *document, old *ledgerRow) error {
	if !doc.Parsed {
		w.Unparsed++
		return w.keep(old)
	}
	now := ledgerRow{doc.Key, w.digest(doc), doc.Rank}
	if w.isExternal() {
		now.Rank = 0
	}
	if old != nil {
		w.Held++
	}
	var err error
	switch {
	case old == nil || w.Fresh || old.Digest != now.Digest:
		w.Added++
		err = w.addChange(&change{document: *doc, Add: true, Remove: old != nil && !w.startsEmpty()})
	case old.Rank != now.Rank:
		err = w.addChange(&change{document: document{Key: doc.Key, Rank: doc.Rank}})
	}
	return cmp.Or(err, w.ledger.Add(&now))
}

// keep leaves the version that is indexed, if there is one, until the page's new one has been parsed.
func (w *comparer) keep(old *ledgerRow) error {
	switch {
	case old == nil:
		return nil
	case w.startsEmpty():
		return w.remove(old)
	case w.Fresh:
		old.Digest = unsureDigest
	}
	w.Held++
	return w.ledger.Add(old)
}

func (w *comparer) remove(old *ledgerRow) error {
	w.Held++
	w.Deleted++
	if w.snapshot.IsPurged(old.Key) {
		w.Purged++
	}
	if err := w.deletions.Count(old.Key); err != nil || w.startsEmpty() {
		return err
	}
	return w.addChange(&change{document: document{Key: old.Key}, Remove: true})
}

func (w *comparer) addChange(c *change) error {
	if w.isExternal() {
		return cmp.Or(w.changes.Add(c), w.unsure.Add(&ledgerRow{Key: c.Key, Digest: unsureDigest}))
	}
	number := shard.Of(c.URL, w.Shards)
	c.Shard, w.touched[number] = int32(number), true
	return w.changes.Add(c)
}

// digest leaves out when a page was fetched, so that fetching it again unchanged costs the index nothing.
func (w *comparer) digest(doc *document) int64 {
	parts := fmt.Appendf(nil, "%q %q %d %q", doc.Title, doc.Language, doc.TextSum, doc.Anchors)
	if w.isExternal() {
		parts = fmt.Append(parts, w.fieldsAsString, doc.Signature, doc.ContentType)
	} else {
		parts = fmt.Append(parts, doc.LayoutSum, doc.MediaType)
	}
	parts = append(parts, doc.Fields...)
	if w.Fields["boost"] != "" {
		// Any new link moves every rank a little, which is not worth sending every page again. A step is about 10%.
		parts = fmt.Append(parts, int(math.Round(10*math.Log(max(doc.Rank, 1e-9)))))
	}
	return int64(xxh3.Hash(parts) | 1)
}
