package frontier

import (
	"context"
	"strings"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/pack"
	"github.com/crawlplan/crawlplan/internal/page"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
)

// sourcedLink is an inlink with its source's place in key order, which is cheaper to sort by than the source.
type sourcedLink struct {
	record.Inlink
	Place int64
}

type linkSource struct {
	URL      string
	Place    int64
	Links    pack.Ref
	Redirect string
}

// Invert calls visit with the links of the newest pages in a range, by normalized target and then by source.
func Invert(ctx context.Context, snapshot *crawl.Snapshot, rules Rules, sources urlkey.Range, visit func(*record.Inlink) error) error {
	return invert(ctx, snapshot, rules, sources, urlkey.Range{}, visit)
}

// LinksTo is Invert for all pages, and a range of targets. Ordinals count only the links to that range.
func LinksTo(ctx context.Context, snapshot *crawl.Snapshot, rules Rules, targets urlkey.Range, visit func(*record.Inlink) error) error {
	return invert(ctx, snapshot, rules, urlkey.Range{}, targets, visit)
}

func invert(ctx context.Context, snapshot *crawl.Snapshot, rules Rules, keys, targets urlkey.Range, visit func(*record.Inlink) error) error {
	sources := table.NewSorterBy(ctx, func(a, b *linkSource) int { return a.Links.Compare(b.Links) })
	defer sources.Close()
	err := snapshot.Pages(ctx, table.Query{Range: keys, Columns: []string{"links", "redirect"}}).Each(func(row *record.Page) error {
		return sources.Add(&linkSource{row.URL, sources.Len(), row.Links, row.Redirect})
	})
	if err != nil {
		return err
	}
	inverter := &inverter{
		ctx: ctx, rules: rules, targets: map[string]*target{}, byURL: map[string]*target{},
		wanted: func(key urlkey.Key) bool { return targets.Contains(key) && !snapshot.IsPurged(key) },
		links:  table.NewSorter(ctx, func(a, b *sourcedLink) int { return int(a.Place - b.Place) }),
	}
	defer inverter.links.Close()
	packs := snapshot.Packs(ctx)
	defer packs.Close()
	err = sources.Sorted().Each(func(source *linkSource) error {
		links, err := packs.Read(source.Links)
		if err != nil {
			return err
		}
		return inverter.add(source, links)
	})
	if err == nil {
		err = inverter.flush()
	}
	if err != nil {
		return err
	}
	return inverter.links.Sorted().Each(func(link *sourcedLink) error { return visit(&link.Inlink) })
}

// inverter gathers pages until enough of their targets are new to be worth a trip through the normalizers.
type inverter struct {
	ctx     context.Context
	rules   Rules
	wanted  func(urlkey.Key) bool
	targets map[string]*target // by a link's spelling
	byURL   map[string]*target
	unknown []string
	pages   []sourcePage
	waiting int // links in pages
	links   *table.Sorter[sourcedLink]
}

type sourcePage struct {
	linkSource
	links []page.Link
}

type target struct {
	urlkey.Key
	// The last page that linked here, and the row that it did so in: spellings that normalize alike make one row.
	source *sourcePage
	row    int
}

func (v *inverter) add(source *linkSource, encoded []byte) error {
	from := sourcePage{linkSource: *source}
	if source.Redirect != "" {
		from.links = []page.Link{{URL: source.Redirect}}
	}
	for link := range record.Links(encoded) {
		from.links = append(from.links, link)
	}
	for _, link := range from.links {
		if _, seen := v.targets[link.URL]; !seen {
			url := strings.Clone(link.URL)
			v.targets[url], v.unknown = nil, append(v.unknown, url)
		}
	}
	v.pages = append(v.pages, from)
	if v.waiting += len(from.links) + 1; v.waiting < 4*BatchSize {
		return nil
	}
	return v.flush()
}

func (v *inverter) flush() error {
	verdicts, err := v.rules.Decide(v.ctx, v.unknown, plugins.Normalize)
	if err != nil {
		return err
	}
	for i, verdict := range verdicts {
		if key := urlkey.Of(verdict.URL); verdict.Accepted && v.wanted(key) {
			if v.byURL[key.URL] == nil {
				v.byURL[key.URL] = &target{Key: key}
			}
			v.targets[v.unknown[i]] = v.byURL[key.URL]
		}
	}
	var rows []sourcedLink
	for i := range v.pages {
		rows = v.distinctLinks(&v.pages[i], rows[:0])
		for j := range rows {
			if err := v.links.Add(&rows[j]); err != nil {
				return err
			}
		}
		v.pages[i].links = nil
	}
	v.pages, v.unknown, v.waiting = nil, nil, 0
	if len(v.targets) > table.BufferSize(v.ctx)/512 {
		clear(v.targets)
		clear(v.byURL)
	}
	return nil
}

func (v *inverter) distinctLinks(from *sourcePage, rows []sourcedLink) []sourcedLink {
	for _, link := range from.links {
		switch to := v.targets[link.URL]; {
		case to == nil:
		case to.source != from:
			to.source, to.row = from, len(rows)
			rows = append(rows, sourcedLink{record.Inlink{
				Key: to.Key, Source: from.URL, Anchor: link.Anchor, Ordinal: int32(len(rows)), NoFollow: link.NoFollow, Redirect: from.Redirect != "",
			}, from.Place})
		default:
			first := &rows[to.row]
			first.NoFollow = first.NoFollow && link.NoFollow
			if first.Anchor == "" {
				first.Anchor = link.Anchor
			}
		}
	}
	return rows
}
