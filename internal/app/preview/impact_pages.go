package preview

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// pagesPerBatch is how many neighbours in a pack one core reads in a row.
const pagesPerBatch = 32

// rulePair is the old and the new page rules of the steps that have the same.
type rulePair struct {
	steps   []string // empty if it is for all steps
	was, is *extract.Rules
	filters urlrules.Rules // the new side's
}

// readers lists the steps that read a crawl's pages.
func (s Side) readers(name schema.Crawl) []*plans.Node {
	return slices.DeleteFunc(s.Plan.ContentReaders(), func(step *plans.Node) bool { return s.Original(string(step.Crawl)) != string(name) })
}

// pageRules gives the sections of a step, or for nil those of the crawl, with the page rules compiled.
func (s Side) pageRules(ctx context.Context, name schema.Crawl, step *plans.Node) (shared settings.Shared, _ *extract.Rules, err error) {
	if step == nil {
		shared, err = s.Plan.Shared(name)
	} else {
		shared, err = s.Plan.Sections(step)
	}
	if err != nil {
		return shared, nil, err
	}
	rules, err := extract.Compile(ctx, s.Host, shared.Pages)
	return shared, rules, err
}

// counterparts finds for each new step the old one with its id or, failing that, one of its kind that is left over.
func counterparts(was, is []*plans.Node) map[*plans.Node]*plans.Node {
	found := map[*plans.Node]*plans.Node{}
	for _, byID := range []bool{true, false} {
		for _, step := range is {
			i := slices.IndexFunc(was, func(old *plans.Node) bool { return old.Uses == step.Uses && (!byID || old.ID == step.ID) })
			if i >= 0 && found[step] == nil {
				found[step] = was[i]
				was = slices.Delete(was, i, i+1)
			}
		}
	}
	return found
}

// rulePairs lists the changes of page rules among the steps that read the crawl. A new step is compared with the old
// plan's own rules, and with no such step the two plans' own rules are compared.
func (c *comparison) rulePairs(ctx context.Context, before, after Side) (pairs []rulePair, err error) {
	steps := after.readers(c.Crawl)
	oldSteps := counterparts(before.readers(c.Crawl), steps)
	if len(steps) == 0 {
		steps = []*plans.Node{nil}
	}
	for _, step := range steps {
		var pair rulePair
		var shared settings.Shared
		if _, pair.was, err = before.pageRules(ctx, c.Crawl, oldSteps[step]); err != nil {
			return nil, err
		}
		if shared, pair.is, err = after.pageRules(ctx, c.Crawl, step); err != nil {
			return nil, err
		}
		if pair.was.Digest() == pair.is.Digest() {
			continue
		}
		if pair.filters, err = c.urlRules(ctx, after, shared); err != nil {
			return nil, err
		}
		i := slices.IndexFunc(pairs, pair.equals)
		if i < 0 {
			i, pairs = len(pairs), append(pairs, pair)
		}
		if step != nil {
			pairs[i].steps = append(pairs[i].steps, step.ID)
		}
	}
	if len(pairs) == 1 && len(pairs[0].steps) == len(steps) {
		pairs[0].steps = nil
	}
	return pairs, nil
}

func (p rulePair) equals(other rulePair) bool {
	return p.was.Digest() == other.was.Digest() && p.is.Digest() == other.is.Digest() && p.filters.Digest() == other.filters.Digest()
}

// candidate is a page that may read differently under one pair of rules or more.
type candidate struct {
	record.Page
	Pairs string // a byte for each pair: 1 to try it
}

// comparePages reads the stored pages whose rules change under both sides' rules.
func (c *comparison) comparePages(ctx context.Context, before, after Side) error {
	c.Pages = newPageChanges()
	pairs, err := c.rulePairs(ctx, before, after)
	if err != nil || len(pairs) == 0 {
		return err
	}
	c.Pages.SameRules = false
	candidates := table.NewSorterBy(ctx, func(a, b *candidate) int { return crawl.FirstValue(&a.Page).Compare(crawl.FirstValue(&b.Page)) })
	defer candidates.Close()
	entries := c.snapshot.Entries(ctx, table.Query{Columns: []string{"status", "retries"}})
	held := table.Filter(c.snapshot.Pages(ctx, table.Query{}), func(page *record.Page) bool {
		entry := entries.Find(page.Key)
		return page.IsStored() && !entry.IsGivenUp()
	}, entries)
	err = held.Batches(urlrules.BatchSize, func(pages []record.Page) error { return c.pickCandidates(ctx, pairs, pages, candidates) })
	if err == nil {
		err = c.readCandidates(ctx, pairs, candidates.Sorted())
	}
	maps.DeleteFunc(c.Pages.Fields, func(_ string, field *FieldChanges) bool { return len(field.Examples) == 0 })
	return err
}

// pickCandidates also counts the pages, and for each field those on which it is looked for.
func (c *comparison) pickCandidates(ctx context.Context, pairs []rulePair, pages []record.Page, into *table.Sorter[candidate]) (err error) {
	urls := make([]string, len(pages))
	for i := range pages {
		urls[i] = pages[i].URL
	}
	verdicts := make([][]plugins.Verdict, len(pairs))
	for n, pair := range pairs {
		if verdicts[n], err = pair.filters.Decide(ctx, urls, plugins.Filter); err != nil {
			return err
		}
	}
	for i := range pages {
		toTry, isAccepted := make([]byte, len(pairs)), false
		var names []string
		for n, pair := range pairs {
			if !verdicts[n][i].Accepted {
				continue
			}
			differs, own, err := pair.survey(&pages[i])
			if err != nil {
				return err
			}
			isAccepted, names = true, append(names, own...)
			if differs {
				toTry[n] = 1
			}
		}
		if isAccepted {
			c.Pages.Pages++
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			c.Pages.field(name).Pages++
		}
		if slices.Contains(toTry, 1) {
			if err := into.Add(&candidate{pages[i], string(toTry)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey tells, without reading a page, whether its rules differ, and which fields either side looks for.
func (p rulePair) survey(page *record.Page) (differs bool, fields []string, err error) {
	var digests [2]int64
	for i, rules := range []*extract.Rules{p.was, p.is} {
		if digests[i], err = rules.DigestFor(page); err != nil {
			return false, nil, err
		}
		names, err := rules.FieldNames(page)
		if err != nil {
			return false, nil, err
		}
		fields = append(fields, names...)
	}
	return digests[0] != digests[1], fields, nil
}

func (c *comparison) readCandidates(ctx context.Context, pairs []rulePair, candidates *table.Cursor[candidate]) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []candidate)
	var mutex sync.Mutex
	for range table.Parallelism(ctx) {
		group.Go(func() error {
			packs := c.snapshot.Packs(ctx)
			defer packs.Close()
			for batch := range batches {
				for i := range batch {
					found, err := batch[i].try(ctx, pairs, packs)
					if err != nil {
						return err
					}
					mutex.Lock()
					c.Pages.addPage(found)
					mutex.Unlock()
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(batches)
		return candidates.Batches(pagesPerBatch, func(batch []candidate) error {
			select {
			case batches <- slices.Clone(batch):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}

func (c *candidate) try(ctx context.Context, pairs []rulePair, packs *pack.Reader) (found []PageExample, err error) {
	for n, pair := range pairs {
		if c.Pairs[n] == 0 {
			continue
		}
		was, err := pair.was.ReadStored(ctx, packs, &c.Page)
		if err != nil {
			return nil, err
		}
		is, err := pair.is.ReadStored(ctx, packs, &c.Page)
		if err != nil {
			return nil, err
		}
		for _, example := range differences(was, is, c.Title) {
			example.URL, example.Step = strings.Clone(c.View().URL), strings.Join(pair.steps, ", ")
			found = append(found, example)
		}
	}
	return found, nil
}
