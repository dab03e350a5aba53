package assets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// The reasons for which an asset is not reached.
var (
	overPageLimit  = fmt.Sprintf("a page names more than the limit of %s", text.Number(MaxPerPage))
	overStyleLimit = fmt.Sprintf("a page's style sheets name more than the limit of %s", text.Number(MaxPerPage))
	overChainLimit = fmt.Sprintf("more than the limit of %d redirects and imports", urlrules.MaxRedirects)
	redirectLoop   = "the redirects go round in a loop"
)

// walker follows redirects and style sheets from the assets that pages name, a level at a time.
type walker struct {
	snapshot *crawl.Snapshot
	rules    urlrules.Assets
	// open starts a pass over the assets.
	open func(context.Context) *resolver
	cut  reasons.Counts // of pages that were just fetched
}

// branch is an asset that leads to others.
type branch struct {
	Need     need
	Redirect string
	Loads    string
}

// walk calls visit once for each URL that it reaches, in key order, and closes roots.
func (w *walker) walk(ctx context.Context, roots *table.Cursor[need], visit func(*need, resolved) error) error {
	reached := table.NewSorter[need](ctx, nil)
	defer reached.Close()
	next, err := w.descend(ctx, roots, reached)
	for err == nil && next != nil {
		level := next
		var needs *table.Cursor[need]
		if needs, err = level.sorted(); err == nil {
			next, err = w.descend(ctx, needs, reached)
		}
		level.close()
	}
	if err != nil {
		return err
	}
	rows := w.open(ctx)
	defer rows.close()
	err = table.Reduce(reached.Sorted(), (*need).merge).Each(func(n *need) error { return visit(n, rows.resolve(n)) })
	return cmp.Or(err, rows.err())
}

// descend judges the needs of one level, and gives those of the next, or nil if there are none.
func (w *walker) descend(ctx context.Context, needs *table.Cursor[need], reached *table.Sorter[need]) (*needSet, error) {
	rows := w.open(ctx)
	defer rows.close()
	branches := table.NewSorterBy(ctx, func(a, b *branch) int {
		return cmp.Or(strings.Compare(a.Need.Page, b.Need.Page), strings.Compare(a.Need.URL, b.Need.URL))
	})
	defer branches.Close()
	var stages plugins.Stages
	if w.rules.Filters().Chain != nil {
		stages = plugins.Filter
	}
	needs = table.Filter(needs, func(n *need) bool { return !w.snapshot.IsPurged(n.Key) })
	err := frontier.EachVerdict(ctx, w.rules.Filters(), stages, needs, (*need).target, func(n *need, verdict plugins.Verdict) error {
		if n.Urgency != kept {
			n.Refusal = cmp.Or(urlrules.Rejection(verdict), n.Refusal)
		}
		if found := rows.resolve(n); found.leadsOn() {
			if err := branches.Add(&branch{*n, found.row.Redirect, found.row.Loads}); err != nil {
				return err
			}
		}
		return reached.Add(n)
	})
	if err = cmp.Or(err, rows.err()); err != nil || branches.Len() == 0 {
		return nil, err
	}
	next := newNeedSet(ctx, w.rules)
	if err := w.expand(branches.Sorted(), next); err != nil {
		next.close()
		return nil, err
	}
	return next, nil
}

func (n *need) target() string {
	url, _, _ := strings.Cut(n.URL, "#")
	return url
}

// expand takes the branches page by page. A style sheet that pages share counts against the limit of one of them.
func (w *walker) expand(branches *table.Cursor[branch], next *needSet) error {
	defer branches.Close()
	for first := branches.Row(); first != nil; first = branches.Row() {
		page, added := first.Need.Page, int32(0)
		var children []need
		for b := first; b != nil && b.Need.Page == page; b = branches.Next() {
			added = max(added, b.Need.Added)
			children, added = w.appendChildren(children, added, b)
		}
		for _, child := range children {
			child.Added = added
			if err := next.add(child); err != nil {
				return err
			}
		}
	}
	return branches.Err()
}

func (w *walker) appendChildren(children []need, added int32, parent *branch) ([]need, int32) {
	from := parent.Need
	chain := from.Chain + from.URL + " "
	ancestors := strings.Fields(chain)
	loads := slices.Collect(record.Loads(parent.Loads))
	if parent.Redirect != "" {
		loads = []record.Load{{Kind: from.Kind, URL: parent.Redirect}}
	}
	for _, load := range loads {
		switch isLoop := slices.Contains(ancestors, load.URL); {
		case isLoop && parent.Redirect == "": // a browser passes over such an import too
		case isLoop:
			w.noteCut(&from, redirectLoop)
		case len(ancestors) > urlrules.MaxRedirects:
			w.noteCut(&from, overChainLimit)
		case parent.Redirect == "" && added == MaxPerPage:
			w.noteCut(&from, overStyleLimit)
		default:
			children = append(children, need{Key: urlkey.Of(load.URL), Kind: load.Kind, Page: from.Page, Urgency: from.Urgency, Chain: chain})
			if parent.Redirect == "" {
				added++
			}
		}
	}
	return children, added
}

func (w *walker) noteCut(from *need, reason string) {
	if from.Urgency == fresh {
		w.cut.Add(reason, from.URL)
	}
}
