package preview

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/seeds"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/tally"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/schema"
)

// cycleSettings is the settings of inject, generate, fetch and updatedb that decide which URLs are fetched.
type cycleSettings struct {
	URLs      []string      `key:"urls"`
	File      schema.File   `key:"file"`
	Mode      string        `key:"mode"`
	Top       int           `key:"top"`
	PerHost   int           `key:"per_host"`
	MaxDepth  *int          `key:"max_depth"`
	Where     schema.Filter `key:"where"`
	AddDays   float64       `key:"add_days"`
	TimeLimit time.Duration `key:"time_limit"`
	Segments  []string      `key:"segments"`
	Additions bool          `key:"additions" default:"true"`
}

func (c call) cycle() cycleSettings {
	with, _ := schema.Decode[cycleSettings](c.With) // the plan's checks have seen to the types
	return with
}

func (f *forecaster) inject(ctx context.Context, c call) (StepEffect, error) {
	if c.later {
		return StepEffect{}, nil
	}
	with, sorter := c.cycle(), table.NewSorter[frontier.Seed](ctx, nil)
	defer sorter.Close()
	var reasons tally.Tally
	counts := map[string]int{"urls": 0, "added": 0, "rejected": 0}
	err := c.rules.AdmitSeeds(ctx, seeds.List{URLs: with.URLs, Places: c.Places, Path: string(with.File)}, func(batch []seeds.Seed) (err error) {
		for _, seed := range batch {
			if seed.Problem != "" {
				reasons.Add(seed.Problem, fmt.Sprintf("%s (%s)", seed.URL, seed.At))
				counts["rejected"]++
				continue
			}
			err = cmp.Or(err, sorter.Add(new(frontier.SeedOf(urlkey.Of(seed.URL), &seed))))
		}
		return err
	})
	if err != nil {
		return StepEffect{}, err
	}
	known := c.crawl.Entries(ctx, table.Query{})
	defer known.Close()
	err = c.crawl.addEntries(ctx, func(add func(*record.Entry) error) error {
		return table.Reduce(sorter.Sorted(), (*frontier.Seed).Overlay).Each(func(seed *frontier.Seed) error {
			old := known.Find(seed.Key)
			if counts["urls"]++; old == nil {
				counts["added"]++
			}
			return add(new(seed.Onto(old, with.Mode)))
		})
	})
	summary := fmt.Sprintf("accepts %s, of which %s new, and rejects %s", plural(counts["urls"], "seed"), amount(counts["added"]), number(counts["rejected"]))
	if counts["urls"] == 0 && counts["rejected"] > 0 {
		summary = fmt.Sprintf("would fail here: it accepts none of %s", plural(counts["rejected"], "seed"))
	}
	return StepEffect{Summary: summary, Counts: counts, Reasons: reasons.Lines()}, cmp.Or(err, known.Err())
}

func (f *forecaster) generate(ctx context.Context, c call) (StepEffect, error) {
	with := c.cycle()
	times := func(limit int) int { return min(limit, 1<<40) * c.rounds }
	selection := frontier.Selection{
		Rules: c.rules, Recrawl: c.Shared.Recrawl, Run: "preview", MaxDepth: with.MaxDepth, Where: with.Where,
		Now:  time.Now().Add(time.Duration(with.AddDays * float64(24*time.Hour))),
		Caps: frontier.Caps{Top: times(with.Top), PerHost: times(with.PerHost)},
	}
	var passed frontier.Passed
	list, err := writeRun(ctx, c.crawl.FS, func(add func(*record.Page) error) (err error) {
		passed, err = selection.Pick(ctx, c.crawl.Snapshot, urlkey.Range{}, func(pick *frontier.Pick) error { return add(pick.Pending()) })
		return err
	})
	if len(list) > 0 {
		c.crawl.AddSegment(crawl.Segment{Stage: crawl.Generated, Stored: crawl.Stored{Rows: list}})
	}
	picked := int(list.Rows())
	effect := StepEffect{Summary: "picks " + plural(picked, "URL"), Counts: map[string]int{"urls": picked}, Reasons: passed.Barred.Lines()}
	if c.later {
		effect.Summary, effect.Reasons = fmt.Sprintf("picks %s more of the URLs that are known now", number(picked)), nil
		return effect, err
	}
	for _, line := range passed.Held.Lines() {
		if line.Reason == frontier.NotDue {
			line.Reason += "; the first is due at " + record.TimeOf(passed.NextDue).Format(time.RFC3339)
		}
		effect.Reasons = append(effect.Reasons, line)
	}
	return effect, err
}

// fetch leaves its segments as fetch lists, so that their URLs are not picked again.
func (f *forecaster) fetch(ctx context.Context, c call) (StepEffect, error) {
	with := c.cycle()
	lists, err := c.crawl.Select(with.Segments, func(s crawl.Segment) bool { return !s.IsFetched() && !c.crawl.fetched[s.Name] })
	if err != nil {
		return StepEffect{Summary: "would fail here: " + err.Error()}, nil
	}
	count := 0
	err = table.Read[record.Page](ctx, c.crawl.FS, crawl.Gather(lists).Rows, table.Query{Columns: table.KeysOnly()}).Each(func(row *record.Page) error {
		count++
		f.due.add(row.URL, &c.Shared.HTTP)
		return nil
	})
	for _, list := range lists {
		c.crawl.fetched[list.Name] = true
	}
	summary := "requests " + plural(count, "URL")
	if with.TimeLimit > 0 && count > 0 {
		summary += ", or as many as its time_limit allows"
	}
	if count > 0 {
		f.doubt("what the sites answer: their robots.txt and its Crawl-delay, errors, redirects, and the links on the pages")
	}
	return StepEffect{Summary: summary, Counts: map[string]int{"urls": count}}, err
}

func (f *forecaster) updatedb(ctx context.Context, c call) (StepEffect, error) {
	with := c.cycle()
	pending, err := c.crawl.Select(with.Segments, func(s crawl.Segment) bool { return s.IsFetched() && !s.Applied })
	if err != nil {
		return StepEffect{Summary: "would fail here: " + err.Error()}, nil
	}
	if len(pending) > 0 {
		f.doubt("the URLs that %s adds from %s fetched before this run", c.node.Path(), plural(len(pending), "segment"))
	}
	applied := c.crawl.SegmentsWhere(func(s crawl.Segment) bool { return s.Applied })
	if !with.Additions || len(applied) == 0 || c.crawl.AdmittedBy == c.rules.Digest() {
		return StepEffect{}, nil
	}
	c.crawl.AdmittedBy = c.rules.Digest()
	added, err := c.crawl.addLinks(ctx, c.rules, crawl.Gather(applied).Rows)
	summary := fmt.Sprintf("goes over the stored links again, which these URL rules have not seen, and adds %s", plural(added, "URL"))
	return StepEffect{Summary: summary, Counts: map[string]int{"added": added}}, err
}

// addLinks puts the links of some pages in the db, and counts the new URLs.
func (d *draft) addLinks(ctx context.Context, rules frontier.Rules, pages table.Run) (added int, err error) {
	discoverer := frontier.NewDiscoverer(ctx, d.Snapshot, rules)
	defer discoverer.Close()
	if err := discoverer.AddAll(pages, urlkey.Range{}); err != nil {
		return 0, err
	}
	leads, err := discoverer.Leads()
	if err != nil {
		return 0, err
	}
	known := d.Entries(ctx, table.Query{})
	defer known.Close()
	err = d.addEntries(ctx, func(add func(*record.Entry) error) error {
		return leads.Each(func(lead *frontier.Lead) error {
			switch entry := known.Find(lead.Key); {
			case entry == nil:
				added++
				return add(&record.Entry{Key: lead.Key, Status: record.Unfetched, Discovery: lead.Discovery, Score: lead.Score})
			case lead.Depth < entry.Depth:
				entry.Discovery = lead.Discovery
				return add(entry)
			}
			return nil
		})
	})
	return added, cmp.Or(err, known.Err())
}
