package frontier

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Referrer is a page or redirect whose links count.
type Referrer struct {
	URL      string
	Depth    int32
	Score    float64
	Links    pack.Ref
	Redirect string
}

// ReferrerOf gives an entry as the source of links: those of its page, or its redirect.
func ReferrerOf(entry *record.Entry, page *record.Page) *Referrer {
	referrer := &Referrer{URL: entry.URL, Depth: entry.Depth, Score: entry.Score, Redirect: entry.Redirect}
	if entry.HasPage() {
		referrer.Links = page.Links
	}
	return referrer
}

// Lead is the best way in which a URL was found.
type Lead struct {
	urlkey.Key
	record.Discovery
	Score float64 `parquet:"score"` // its share of the referrer's
}

// Prefer keeps the better of two leads to one URL: the least deep, then the one with the greater share.
func (l *Lead) Prefer(other *Lead) {
	if cmp.Or(cmp.Compare(other.Depth, l.Depth), cmp.Compare(l.Score, other.Score), strings.Compare(other.Via, l.Via), strings.Compare(other.Spelling, l.Spelling)) < 0 {
		l.Discovery, l.Score = other.Discovery, other.Score
	}
}

// ScoreAtDepth is a starting score that does not depend on which of a URL's referrers was fetched first.
func ScoreAtDepth(depth int32) float64 { return 1 / float64(depth+1) }

// Discoverer turns referrers into leads. A site's pages repeat the same links, so it asks the rules about each
// distinct target once, as far as memory allows.
type Discoverer struct {
	Refused reasons.Counts
	// ScoreByDepth gives a lead the ScoreAtDepth, in place of a share of its referrer's score.
	ScoreByDepth bool

	ctx       context.Context
	snapshot  *crawl.Snapshot
	rules     urlrules.Rules
	referrers *table.Sorter[Referrer]
	distinct  map[scopedLink]*Lead
	held      int // bytes in distinct
	leads     *table.Sorter[Lead]
}

type scopedLink struct{ scope, target string }

// NewDiscoverer reads links from a crawl's packs. Defer its Close.
func NewDiscoverer(ctx context.Context, snapshot *crawl.Snapshot, rules urlrules.Rules) *Discoverer {
	return &Discoverer{
		ctx: ctx, snapshot: snapshot, rules: rules, distinct: map[scopedLink]*Lead{},
		referrers: table.NewSorterBy(ctx, func(a, b *Referrer) int { return a.Links.Compare(b.Links) }),
		leads:     table.NewSorter[Lead](ctx, nil),
	}
}

// Add takes a referrer.
func (d *Discoverer) Add(referrer *Referrer) error {
	if referrer.Links.Pack == "" && referrer.Redirect == "" {
		return nil
	}
	return d.referrers.Add(referrer)
}

// AddAll takes every URL of the db in a range that has a row among these segment files.
func (d *Discoverer) AddAll(rows table.Run, keys urlkey.Range) error {
	entries := d.snapshot.Entries(d.ctx, table.Query{Range: keys, Columns: []string{"status", "depth", "score", "redirect"}})
	defer entries.Close()
	err := d.snapshot.MergedRows(d.ctx, rows, table.Query{Range: keys, Columns: []string{"links"}}).Each(func(page *record.Page) error {
		if entry := entries.Find(page.Key); entry != nil {
			return d.Add(ReferrerOf(entry, page))
		}
		return nil
	})
	return cmp.Or(err, entries.Err())
}

// reserveLinks waits for the memory to read a page's links, and to put them through the rules.
func reserveLinks(ctx context.Context, links pack.Ref) (release func(), err error) {
	const copies = 4
	return memory.Pages.Reserve(ctx, copies*int64(links.Length))
}

// Leads gives a lead to each URL that the referrers lead to and the rules admit.
func (d *Discoverer) Leads() (*table.Cursor[Lead], error) {
	packs := d.snapshot.Packs(d.ctx).InOrder()
	defer packs.Close()
	err := d.referrers.Sorted().Each(func(from *Referrer) error {
		scope, via := strings.Clone(urlkey.Scope(d.rules.Follow, from.URL)), strings.Clone(from.URL)
		if from.Redirect != "" {
			d.note(scopedLink{scope, from.Redirect}, &Lead{Discovery: record.Discovery{Depth: from.Depth, Via: via}, Score: from.Score})
		}
		release, err := reserveLinks(d.ctx, from.Links)
		if err != nil {
			return err
		}
		defer release()
		links, err := packs.Read(from.Links)
		if err != nil {
			return err
		}
		lead := &Lead{Discovery: record.Discovery{Depth: from.Depth + 1, Via: via}, Score: from.Score / float64(bytes.Count(links, []byte{'\n'}))}
		obeys := d.rules.ObeysNoFollow(from.URL)
		for link := range record.Links(links) {
			if !link.NoFollow || !obeys {
				d.note(scopedLink{scope, link.URL}, lead)
			}
		}
		if d.held < table.BufferSize(d.ctx)/2 {
			return nil
		}
		return d.decide()
	})
	if err == nil {
		err = d.decide()
	}
	if err != nil {
		return nil, err
	}
	return table.Reduce(d.leads.Sorted(), (*Lead).Prefer), nil
}

func (d *Discoverer) note(link scopedLink, lead *Lead) {
	if d.ScoreByDepth {
		lead.Score = ScoreAtDepth(lead.Depth)
	}
	if known := d.distinct[link]; known != nil {
		known.Prefer(lead)
		return
	}
	link.target = strings.Clone(link.target)
	d.distinct[link] = new(*lead)
	d.held += len(link.target) + 200
}

func (d *Discoverer) decide() error {
	links := slices.SortedFunc(maps.Keys(d.distinct), func(a, b scopedLink) int { return strings.Compare(a.target, b.target) })
	targets := make([]string, len(links))
	for i, link := range links {
		targets[i] = link.target
	}
	verdicts, err := d.rules.Decide(d.ctx, targets, urlrules.BothStages)
	var key urlkey.Key
	for i := 0; err == nil && i < len(links); i++ {
		if refusal := d.rules.WhyNotFollowed(links[i].scope, verdicts[i]); refusal != "" {
			d.Refused.Add(refusal, targets[i])
			continue
		}
		lead := d.distinct[links[i]]
		key = key.Next(verdicts[i].URL)
		lead.Key, lead.Spelling = key, urlkey.Spelling(targets[i], key.URL)
		err = d.leads.Add(lead)
	}
	clear(d.distinct)
	d.held = 0
	return err
}

// Close frees the temporary files.
func (d *Discoverer) Close() {
	d.referrers.Close()
	d.leads.Close()
}
