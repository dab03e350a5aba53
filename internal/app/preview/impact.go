package preview

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// Side is one of two plans, with the host of its plugins.
type Side struct {
	Plan *plans.Plan
	Host *plugins.Host
	// Original maps a location in the plan to the real one, since the plan may be a copy out of git.
	Original func(location string) string
}

// Impact is what a change of URL rules and page rules does to one crawl.
type Impact struct {
	Crawl     schema.Crawl `json:"crawl"`
	Exists    bool         `json:"exists"`
	SameRules bool         `json:"same_rules"` // for URLs
	URLs      int64        `json:"urls"`
	Known     URLChanges   `json:"known_urls"`
	Links     URLChanges   `json:"stored_links"` // counted by distinct targets
	// NewURLs counts the targets that the new rules follow and the db lacks: what the next updatedb adds.
	NewURLs int          `json:"new_urls"`
	Pages   *PageChanges `json:"pages"`
}

// Impacts compares two plans' rules over each crawl that the second writes, or whose pages it reads.
func Impacts(ctx context.Context, workspace storage.FS, before, after Side) ([]Impact, error) {
	impacts := []Impact{}
	names := after.Plan.Written()
	for _, step := range after.Plan.ContentReaders() {
		if !slices.Contains(names, step.Crawl) {
			names = append(names, step.Crawl)
		}
	}
	for _, name := range names {
		name = schema.Crawl(after.Original(string(name)))
		store, err := crawl.Open(ctx, workspace, name)
		if err != nil {
			return nil, err
		}
		c := comparison{Impact: Impact{Crawl: name}}
		if c.snapshot, err = store.Latest(ctx); err != nil {
			return nil, err
		}
		if err := c.run(ctx, before, after); err != nil {
			return nil, err
		}
		if err := c.comparePages(ctx, before, after); err != nil {
			return nil, err
		}
		impacts = append(impacts, c.Impact)
	}
	return impacts, nil
}

// sections returns the settings of the crawl's first step with that role or, if it has none, those of the crawl.
func (s Side) sections(name schema.Crawl, role schema.Role) (settings.Shared, error) {
	for _, step := range s.Plan.Root.Steps() {
		if step.Spec().Role.Has(role) && s.Original(string(step.Crawl)) == string(name) {
			return s.Plan.Sections(step)
		}
	}
	return s.Plan.Shared(name)
}

type comparison struct {
	Impact
	snapshot      *crawl.Snapshot
	before, after urlrules.Rules
}

// useRules takes each side's rules as a step with a role sees them.
func (c *comparison) useRules(ctx context.Context, before, after Side, role schema.Role) error {
	for rules, side := range map[*urlrules.Rules]Side{&c.before: before, &c.after: after} {
		shared, err := side.sections(c.Crawl, role)
		if err != nil {
			return err
		}
		if *rules, err = c.urlRules(ctx, side, shared); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) urlRules(ctx context.Context, side Side, shared settings.Shared) (urlrules.Rules, error) {
	chain, err := side.Host.Chain(ctx, shared.URLs)
	return urlrules.New(chain, shared, c.snapshot.Purged), err
}

// run judges known URLs by the rules of generate, which picks among them, and links by those of updatedb.
func (c *comparison) run(ctx context.Context, before, after Side) error {
	c.Exists, c.URLs, c.SameRules = c.snapshot.Number > 0, c.snapshot.URLs, true
	defer c.Known.finish()
	defer c.Links.finish()
	if err := c.useRules(ctx, before, after, schema.PicksURLs); err != nil {
		return err
	}
	if c.before.Chain.Digest() != c.after.Chain.Digest() {
		c.SameRules = false
		compare := func(entries []record.Entry) error { return c.compareEntries(ctx, entries) }
		if err := c.snapshot.Entries(ctx, table.Query{Columns: []string{"status"}}).Batches(urlrules.BatchSize, compare); err != nil {
			return err
		}
	}
	if err := c.useRules(ctx, before, after, schema.FollowsLinks); err != nil || c.before.Digest() == c.after.Digest() {
		return err
	}
	c.SameRules = false
	return c.compareLinks(ctx)
}

func (c *comparison) compareEntries(ctx context.Context, entries []record.Entry) error {
	urls := make([]string, len(entries))
	for i := range entries {
		urls[i] = entries[i].URL
	}
	answers, err := c.decideBoth(ctx, urls)
	for i, answer := range answers {
		switch was, is, fetched := answer.was, answer.is, entries[i].HasPage(); {
		case was.Accepted && !is.Accepted:
			c.Known.Dropped.add(urls[i], "", "rejected by "+is.By, fetched)
		case is.Accepted && !was.Accepted:
			c.Known.Admitted.add(urls[i], "", "no longer rejected by "+was.By, fetched)
		case answer.rewriter != "":
			c.Known.Rewritten.add(urls[i], is.URL, answer.rewriter, fetched)
		}
	}
	return err
}

// verdictPair holds the old and the new rules' verdicts on a URL.
type verdictPair struct {
	was, is  plugins.Verdict
	rewriter string // if both accept it, in different spellings: the rule that makes the difference
}

func (c *comparison) decideBoth(ctx context.Context, urls []string) ([]verdictPair, error) {
	was, err := c.before.Decide(ctx, urls, urlrules.BothStages)
	if err != nil {
		return nil, err
	}
	is, err := c.after.Decide(ctx, urls, urlrules.BothStages)
	if err != nil {
		return nil, err
	}
	answers := make([]verdictPair, len(urls))
	var respelled []string
	var places []int
	for i := range answers {
		answers[i] = verdictPair{was: was[i], is: is[i]}
		if was[i].Accepted && is[i].Accepted && was[i].URL != is[i].URL {
			respelled, places = append(respelled, urls[i]), append(places, i)
		}
	}
	oldWays, err := c.before.Chain.ExplainAll(ctx, respelled)
	if err != nil {
		return nil, err
	}
	newWays, err := c.after.Chain.ExplainAll(ctx, respelled)
	for i := range newWays {
		answers[places[i]].rewriter = rewriter(oldWays[i].Rewrites, newWays[i].Rewrites)
	}
	return answers, err
}

// rewriter names the first rule at which two normalizations of a URL differ.
func rewriter(was, is []plugins.Rewrite) string {
	same := 0
	for same < len(was) && same < len(is) && was[same].URL == is[same].URL {
		same++
	}
	switch {
	case len(was) > len(is):
		return "no longer rewritten by " + was[same].By
	case same < len(is):
		return "rewritten by " + is[same].By
	}
	return "rewritten by a plugin whose answers vary"
}
