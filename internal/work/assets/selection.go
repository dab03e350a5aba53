package assets

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Selection finds the assets of some of a crawl's pages, under today's rules.
type Selection struct {
	snapshot *crawl.Snapshot
	rules    urlrules.Assets
	pages    *lister
	needs    *needSet
}

// NewSelection starts a selection. Defer its Close.
func NewSelection(ctx context.Context, snapshot *crawl.Snapshot, rules urlrules.Assets) *Selection {
	needs := newNeedSet(ctx, rules)
	return &Selection{snapshot: snapshot, rules: rules, pages: newLister(ctx, snapshot, needs.addList), needs: needs}
}

// Close removes the temporary files.
func (s *Selection) Close() {
	s.pages.close()
	s.needs.close()
}

// Add takes the pages in key order. Each tells which assets a marked page loads.
func (s *Selection) Add(page *record.Page, marked bool) error {
	if marked {
		return s.pages.add(page, fresh)
	}
	return s.pages.add(page, wanted)
}

// Each ends the adding, and calls visit with each stored asset and redirect that the pages lead to, in key order.
func (s *Selection) Each(ctx context.Context, visit func(asset *record.Asset, ofMarkedPage bool) error) error {
	if err := s.pages.finish(func() {}); err != nil {
		return err
	}
	roots, err := s.needs.sorted()
	if err != nil {
		return err
	}
	stored := &update{Update: Update{Snapshot: s.snapshot}, stored: table.Table{s.snapshot.Assets.Rows}}
	w := walker{snapshot: s.snapshot, rules: s.rules, open: stored.open}
	return w.walk(ctx, roots, func(n *need, found resolved) error {
		if !leadsSomewhere(&found.row) {
			return nil
		}
		return visit(&found.row, n.Urgency == fresh)
	})
}
