package indexing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/external"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// maxRefusals ends a delivery in which the fault cannot lie with single documents.
const maxRefusals = 1000

// Delivery sends changes to an external index.
type Delivery struct {
	Target  external.Target
	Sent    func()                 // after each change is queued
	Refused func(external.Refusal) // after each refusal
}

// Send gives ledger rows for the documents that were refused, so that they are sent again.
func (d Delivery) Send(ctx context.Context, s *crawl.Snapshot, changes table.Run) (table.Run, error) {
	release, err := table.ReserveTask(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	writer, err := external.NewWriter(d.Target)
	if err != nil {
		return nil, err
	}
	var refused []urlkey.Key
	writer.Refused = func(refusal external.Refusal) error {
		d.Refused(refusal)
		refused = append(refused, urlkey.Of(refusal.URL))
		if len(refused) < maxRefusals {
			return nil
		}
		return fmt.Errorf("gave up after %d refused documents; the last was %s", maxRefusals, refusal)
	}
	err = eachWithText(ctx, s, table.Read[change](ctx, s.FS, changes, table.Query{}), external.TextCopies, func(c *change, text string, _ *pack.Reader) error {
		d.Sent()
		if !c.Add {
			return writer.Delete(ctx, escapeInvalidUTF8(c.URL))
		}
		return writer.Add(ctx, external.Page{URL: escapeInvalidUTF8(c.URL), Title: c.Title, Text: text, Language: c.Language, ContentType: c.ContentType,
			Segment: c.Segment, Signature: c.Signature, Anchors: shard.Anchors(c.Anchors).Texts(), Fetched: time.UnixMilli(c.Time), Score: c.Rank,
			Fields: record.DecodeFields(c.Fields)})
	})
	if err == nil {
		err = writer.Flush(ctx)
	}
	if err != nil {
		return nil, err
	}
	unsure := table.NewWriter[ledgerRow](ctx, s.FS, crawl.CursorFiles)
	defer unsure.Discard()
	slices.SortFunc(refused, urlkey.Key.Compare)
	for _, key := range slices.Compact(refused) {
		if err := unsure.Add(&ledgerRow{Key: key, Digest: unsureDigest}); err != nil {
			return nil, err
		}
	}
	return unsure.Finish()
}

// Delivered tells whether an external index's ledger lists a URL, and whether the index has confirmed its last change.
func Delivered(ctx context.Context, s *crawl.Snapshot, ledger table.Table, url string) (listed, confirmed bool, err error) {
	err = table.ReadTable[ledgerRow](ctx, s.FS, ledger, table.Query{Range: urlkey.Only(url)}).Each(func(row *ledgerRow) error {
		listed, confirmed = true, row.Digest != unsureDigest
		return nil
	})
	return listed, confirmed, err
}

// Overlay lays rows over an external index's ledger.
func Overlay(ctx context.Context, s *crawl.Snapshot, ledger table.Table, rows table.Run) (table.Table, error) {
	return table.Append[ledgerRow](ctx, s.FS, crawl.CursorFiles, ledger, rows)
}
