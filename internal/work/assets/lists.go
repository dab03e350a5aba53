// Package assets keeps the styles, scripts, images and data that a crawl's pages load.
//
// An update starts from what each stored page loads, and follows redirects and style sheets from there. It requests
// what is due, in waves, and then writes a table of all that it has reached. Whatever it has not reached is dropped.
package assets

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const (
	// MaxPerPage bounds the assets that a page names, and apart from those the ones that its style sheets add.
	MaxPerPage   = 1000
	maxListBytes = 1 << 20

	// listVersion is raised when some page's list would now come out differently, so that all are read again.
	listVersion = 1
)

// kindsByNeed is the order in which a page's assets are taken if it has too many.
var kindsByNeed = []parse.AssetKind{parse.AssetStyle, parse.AssetScript, parse.AssetData, parse.AssetFont, parse.AssetIcon, parse.AssetImage, parse.AssetMedia}

// bounded keeps each URL once, and as many as the limits allow.
func bounded(loads []record.Load, limit int) (taken []record.Load, omitted int) {
	rank := func(load record.Load) int { return slices.Index(kindsByNeed, parse.AssetKind(load.Kind)) }
	slices.SortStableFunc(loads, func(a, b record.Load) int { return cmp.Compare(rank(a), rank(b)) })
	seen, bytes := map[string]bool{}, 0
	for _, load := range loads {
		if seen[load.URL] {
			continue
		}
		seen[load.URL], bytes = true, bytes+len(load.URL)
		if len(taken) < limit && bytes <= maxListBytes {
			taken = append(taken, load)
		}
	}
	return taken, len(seen) - len(taken)
}

// loadsOf leaves out audio and video, which a page plays and does not need in order to be shown.
func loadsOf(found []parse.Asset) (loads []record.Load) {
	for _, asset := range found {
		if asset.Kind != parse.AssetMedia {
			loads = append(loads, record.Load{Kind: string(asset.Kind), URL: asset.URL})
		}
	}
	return loads
}

// listColumns are those of a page that a lister reads.
func listColumns() []string {
	return slices.Concat(record.VersionColumns(), record.MarkupColumns(), []string{"fetched_as", "unread_type", "loaded"})
}

// lister finds what pages load: in the crawl's lists, or else in their bodies.
type lister struct {
	ctx      context.Context
	snapshot *crawl.Snapshot
	known    *table.Cursor[record.AssetList]
	unread   *table.Sorter[unreadPage]
	visit    func(*record.AssetList, Urgency) error
}

type unreadPage struct {
	record.Page
	List    record.AssetList
	Urgency Urgency
}

func newLister(ctx context.Context, snapshot *crawl.Snapshot, visit func(*record.AssetList, Urgency) error) *lister {
	return &lister{
		ctx: ctx, snapshot: snapshot, visit: visit,
		known:  table.Read[record.AssetList](ctx, snapshot.FS, snapshot.Assets.Lists, table.Query{}),
		unread: table.NewSorterBy(ctx, func(a, b *unreadPage) int { return a.Body.Compare(b.Body) }),
	}
}

func (l *lister) close() {
	l.known.Close()
	l.unread.Close()
}

// answeredAt is when the site last gave or confirmed the page.
func answeredAt(page *record.Page) int64 { return max(page.Time, page.Revalidation().Time) }

// isFresh tells whether a page has been answered since its assets were last made due.
func (l *lister) isFresh(page *record.Page) bool {
	known := l.known.Find(page.Key)
	return known == nil || known.Seen != answeredAt(page)
}

// add takes the pages in key order. Those whose bodies must be read are visited by finish.
func (l *lister) add(page *record.Page, urgency Urgency) error {
	list := *cmp.Or(l.known.Find(page.Key), &record.AssetList{Key: page.Key})
	if urgency == fresh {
		list.Seen = answeredAt(page)
	}
	version := int64(xxh3.HashString(fmt.Sprint(listVersion, page.Stamp, page.Body.Length)))
	if list.Version == version {
		return l.visit(&list, urgency)
	}
	list.Version, list.Loads = version, ""
	return l.unread.Add(&unreadPage{*page, list, urgency})
}

func (l *lister) finish(count func()) error {
	packs := l.snapshot.Packs(l.ctx)
	defer packs.Close()
	err := l.unread.Sorted().Each(func(page *unreadPage) error {
		count()
		loads, err := readLoads(l.ctx, packs, &page.Page)
		if err != nil {
			return err
		}
		taken, omitted := bounded(loads, MaxPerPage)
		page.List.Loads, page.List.Omitted = record.EncodeLoads(taken), int32(omitted)
		return l.visit(&page.List, page.Urgency)
	})
	return cmp.Or(err, l.known.Err())
}

// readLoads reads both the response and the DOM of a rendered page, since a replay starts from the one and comes to the other.
func readLoads(ctx context.Context, packs *pack.Reader, page *record.Page) (loads []record.Load, err error) {
	if page.UnreadType != "" {
		return nil, nil
	}
	read := func(markup pack.Ref, contentType string) error {
		return memory.Pages.Do(ctx, 2*markup.ReadCost(), func() error {
			body, err := packs.Read(markup)
			loads = append(loads, loadsOf(parse.PageAssets(parse.Source{URL: cmp.Or(page.FetchedAs, page.URL), ContentType: contentType, Body: body}))...)
			return err
		})
	}
	loads = slices.Collect(record.Loads(page.Loaded))
	if err = read(page.Body, page.ContentType); err == nil && page.IsRendered() {
		err = read(page.Markup(), page.MarkupType())
	}
	return loads, err
}
