package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
)

const noFollowRefusal = "held back by nofollow"

// link is a link's target, with the scope of its source under the old and the new urls.follow.
type link struct {
	oldScope, newScope, target string
	oldNoFollow, newNoFollow   bool // it says nofollow, and that side obeys it
}

// target is a normalized URL that links lead to under at least one side's rules.
type target struct {
	urlkey.Key
	Before, After bool   // whether that side follows a link to it
	Why           string // why the other side does not
	Becomes       string // its spelling under the new rules, if that is why
	Respelled     bool   // the links are the same ones, which the old rules spelled otherwise
}

// join adds another link's row for the same URL.
func (t *target) join(other *target) {
	before, after := t.Before || other.Before, t.After || other.After
	if other.Respelled || other.Becomes != "" && t.Becomes == "" {
		*t = *other
	}
	t.Before, t.After = before, after
}

// compareLinks judges each distinct link once, as far as memory allows, and then each target by all of its links.
func (c *comparison) compareLinks(ctx context.Context) error {
	targets := table.NewSorter[target](ctx, nil)
	defer targets.Close()
	distinct, held := map[link]bool{}, 0
	flush := func() error {
		links := slices.SortedFunc(maps.Keys(distinct), func(a, b link) int { return strings.Compare(a.target, b.target) })
		clear(distinct)
		held = 0
		for batch := range slices.Chunk(links, urlrules.BatchSize) {
			if err := c.judgeLinks(ctx, batch, targets); err != nil {
				return err
			}
		}
		return nil
	}
	err := c.eachLink(ctx, func(found link) error {
		if !distinct[found] {
			found.target = strings.Clone(found.target)
			distinct[found] = true
			held += len(found.target) + 200 // with the overhead of a map entry
		}
		if held < table.BufferSize(ctx)/2 {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return err
	}
	return c.countTargets(ctx, table.Reduce(targets.Sorted(), (*target).join))
}

// eachLink visits the links and redirects that an updatedb would go over again.
func (c *comparison) eachLink(ctx context.Context, visit func(link) error) error {
	referrers := table.NewSorterBy(ctx, func(a, b *frontier.Referrer) int { return a.Links.Compare(b.Links) })
	defer referrers.Close()
	entries := c.snapshot.Entries(ctx, table.Query{Columns: []string{"status", "redirect"}})
	defer entries.Close()
	applied := crawl.Gather(c.snapshot.SegmentsWhere(func(s crawl.Segment) bool { return s.Applied }))
	err := c.snapshot.MergedRows(ctx, applied.Rows, table.Query{Columns: []string{"links"}}).Each(func(page *record.Page) error {
		if entry := entries.Find(page.Key); entry != nil {
			return referrers.Add(frontier.ReferrerOf(entry, page))
		}
		return nil
	})
	if err = cmp.Or(err, entries.Err()); err != nil {
		return err
	}
	packs := c.snapshot.Packs(ctx).InOrder()
	defer packs.Close()
	return referrers.Sorted().Each(func(from *frontier.Referrer) error {
		oldScope, newScope := strings.Clone(urlkey.Scope(c.before.Follow, from.URL)), strings.Clone(urlkey.Scope(c.after.Follow, from.URL))
		links, err := packs.Read(from.Links)
		if err == nil && from.Redirect != "" {
			err = visit(link{oldScope: oldScope, newScope: newScope, target: from.Redirect})
		}
		oldObeys, newObeys := c.before.ObeysNoFollow(from.URL), c.after.ObeysNoFollow(from.URL)
		for found := range record.Links(links) {
			if err == nil && (!found.NoFollow || !oldObeys || !newObeys) {
				err = visit(link{oldScope, newScope, found.URL, found.NoFollow && oldObeys, found.NoFollow && newObeys})
			}
		}
		return err
	})
}

func (c *comparison) judgeLinks(ctx context.Context, links []link, targets *table.Sorter[target]) error {
	urls := make([]string, len(links))
	for i, link := range links {
		urls[i] = link.target
	}
	answers, err := c.decideBoth(ctx, urls)
	var key urlkey.Key
	add := func(url string, row target) {
		key = key.Next(url)
		row.Key = key
		err = cmp.Or(err, targets.Add(&row))
	}
	for i, answer := range answers {
		oldRefusal, newRefusal := c.before.WhyNotFollowed(links[i].oldScope, answer.was), c.after.WhyNotFollowed(links[i].newScope, answer.is)
		if links[i].oldNoFollow {
			oldRefusal = cmp.Or(oldRefusal, noFollowRefusal)
		}
		if links[i].newNoFollow {
			newRefusal = cmp.Or(newRefusal, noFollowRefusal)
		}
		switch {
		case oldRefusal != "" && newRefusal != "":
		case oldRefusal != "":
			add(answer.is.URL, target{After: true, Why: "no longer " + oldRefusal})
		case newRefusal != "":
			add(answer.was.URL, target{Before: true, Why: newRefusal})
		case answer.rewriter != "":
			add(answer.was.URL, target{Before: true, Why: answer.rewriter, Becomes: answer.is.URL})
			add(answer.is.URL, target{After: true, Respelled: true})
		default:
			add(answer.is.URL, target{Before: true, After: true})
		}
	}
	return err
}

func (c *comparison) countTargets(ctx context.Context, targets *table.Cursor[target]) error {
	entries := c.snapshot.Entries(ctx, table.Query{Columns: []string{"status"}})
	defer entries.Close()
	err := targets.Each(func(t *target) error {
		entry := entries.Find(t.Key)
		if t.After && entry == nil {
			c.NewURLs++
		}
		switch fetched := entry != nil && entry.HasPage(); {
		case t.Before == t.After || t.Respelled:
		case t.After:
			c.Links.Admitted.add(t.URL, "", t.Why, fetched)
		case t.Becomes != "":
			c.Links.Rewritten.add(t.URL, t.Becomes, t.Why, fetched)
		default:
			c.Links.Dropped.add(t.URL, "", t.Why, fetched)
		}
		return nil
	})
	return cmp.Or(err, entries.Err())
}
