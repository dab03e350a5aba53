package export

import (
	"context"
	"os"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/extract"
)

// Page is a page as Visit gives it. One that is deleted has only its URL.
type Page struct {
	Row
	Op      string
	Outline document.Outline
}

// Visit is Stream for Go code. Each page has all columns.
func Visit(ctx context.Context, snapshot *crawl.Snapshot, options Options, visit func(*Page) error) (Result, error) {
	// With a budget of its own, the visitor can start work that would otherwise wait for the memory of its page.
	ctx = memory.WithBudget(ctx, memory.Budget(ctx))
	options.Format, options.Columns = JSONLines, ColumnNames()
	plan, err := makePlan(ctx, snapshot, options, nil, "")
	if err != nil {
		return Result{}, err
	}
	defer plan.close()
	err = plan.eachDeletion(func(c *change) error { return visit(&Page{Row: Row{URL: credential.Strip(c.URL)}, Op: c.Op}) })
	if err != nil {
		return Result{}, err
	}
	err = plan.eachLoaded(plan.pages.Sorted(), packedColumns[:], func(page *loaded) error {
		outline, err := page.outline()
		if err != nil {
			return err
		}
		return visit(&Page{*page.row(), page.Op, outline})
	})
	return plan.Result, err
}

// WithExtracts calls read with a copy of a commit whose extracts, in a range of keys, are those of some rules.
// It writes nothing to the crawl: what has to be read anew goes to a temporary folder.
func WithExtracts(ctx context.Context, snapshot *crawl.Snapshot, rules *extract.Rules, keys urlkey.Range, read func(*crawl.Snapshot) error) error {
	own := &crawl.Snapshot{Manifest: new(*snapshot.Manifest), FS: snapshot.FS}
	if rules.IsCurrent(own) {
		own.SetExtracts(own.ExtractsFor(rules.Digest()))
		return read(own)
	}
	scratch, err := os.MkdirTemp("", "crawlplan-extracts-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	own.FS = storage.Overlay(storage.Folder(scratch), own.FS)
	part, err := rules.Refresh(ctx, own, keys, func() {})
	if err != nil {
		return err
	}
	extracts, _ := rules.Join(own, []extract.Part{part})
	own.SetExtracts(extracts)
	return read(own)
}
