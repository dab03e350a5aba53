package cli

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// openCrawl is an existing crawl at its newest commit, with the plan's settings for it.
type openCrawl struct {
	*crawl.Snapshot
	selected  selection
	workspace storage.FS
	store     *crawl.Store
	shared    settings.Shared
}

func (f crawlFlags) open(ctx context.Context) (openCrawl, error) {
	opened, err := f.locate(ctx)
	if err == nil {
		opened.Snapshot, err = opened.store.Existing(ctx)
	}
	return opened, err
}

// locate finds the crawl without reading a commit, so it need not exist.
func (f crawlFlags) locate(ctx context.Context) (openCrawl, error) {
	selected, err := f.resolve()
	if err != nil {
		return openCrawl{}, err
	}
	return selected.locate(ctx)
}

func (s selection) locate(ctx context.Context) (opened openCrawl, err error) {
	opened.selected = s
	if opened.shared, err = explain.Settings(opened.selected.Plan, opened.selected.Crawl); err != nil {
		return opened, err
	}
	if opened.workspace, err = storage.At(ctx, opened.selected.Workspace); err != nil {
		return opened, err
	}
	opened.store, err = crawl.Open(ctx, opened.workspace, opened.selected.Crawl)
	return opened, err
}

// read opens the crawl for a command that only reads, and keeps gc from deleting the commit meanwhile.
func (f crawlFlags) read(ctx context.Context, read func(context.Context, openCrawl) error) error {
	opened, err := f.locate(ctx)
	if err != nil {
		return err
	}
	return opened.store.Read(ctx, func(snapshot *crawl.Snapshot) error {
		if snapshot.Number == 0 {
			return opened.store.NoCrawl()
		}
		opened.Snapshot = snapshot
		return read(ctx, opened)
	})
}
