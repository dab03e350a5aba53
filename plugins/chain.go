package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

// Stages picks parts of a chain.
type Stages uint8

// The stages, in the order in which they run.
const (
	Normalize Stages = 1 << iota
	Filter
)

// Verdict is the chain's answer for one URL.
type Verdict struct {
	URL      string // after the normalizers
	Accepted bool
	// By is the plugin, rule and place that rejected the URL, or else the last filter that accepted it.
	// It is the same for all URLs that the rule decides, and empty if there is no filter.
	By     string
	Reason string // of a rejection
}

// Chain is a plan's normalizers and filters. It is safe for concurrent use.
type Chain struct {
	plugins []*chainPlugin
	calls   map[Stages][]*batchCall
	cache   *cache

	keepsRoutes bool
}

func newChain(plugins []*chainPlugin) *Chain {
	chain := &Chain{plugins: plugins, calls: map[Stages][]*batchCall{}, cache: newCache()}
	for _, stages := range []Stages{Normalize, Filter, Normalize | Filter} {
		chain.calls[stages] = batchCallsOf(plugins, stages)
	}
	return chain
}

// Decide gives a verdict for each URL, in order. An error means that a plugin could not answer.
func (c *Chain) Decide(ctx context.Context, urls []string, stages Stages) ([]Verdict, error) {
	verdicts := make([]Verdict, len(urls))
	open := make([]int, 0, len(urls))
	cached := c.cache.worthUsing(len(urls))
	for i, url := range urls {
		var found bool
		if cached {
			verdicts[i], found = c.cache.verdicts.Get(cacheKey{url, stages})
		}
		if !found {
			verdicts[i] = Verdict{URL: url, Accepted: true}
			open = append(open, i)
		}
	}
	start := time.Now()
	if err := c.runKeepingRoutes(ctx, stages, verdicts, open, nil); err != nil {
		return nil, err
	}
	c.cache.observe(len(open), time.Since(start))
	if cached {
		for _, i := range open {
			c.cache.add(urls[i], stages, verdicts[i])
		}
	}
	return verdicts, nil
}

// run takes the verdicts at the indexes in open through each plugin in turn, until they are rejected.
func (c *Chain) run(ctx context.Context, stages Stages, verdicts []Verdict, open []int, onRewrite func(int, Rewrite)) error {
	urls := make([]string, 0, len(open))
	for n, call := range c.calls[stages] {
		urls = urls[:0]
		if n > 0 {
			open = slices.DeleteFunc(slices.Clone(open), func(i int) bool { return !verdicts[i].Accepted })
		}
		for _, i := range open {
			urls = append(urls, verdicts[i].URL)
		}
		err := call.ask(ctx, urls, func(i int, a *answer) {
			switch verdict := &verdicts[open[i]]; {
			case a.action == pb.Action_ACTION_REJECT:
				verdict.Accepted, verdict.By, verdict.Reason = false, a.by(), a.reason
			case a.action == pb.Action_ACTION_REWRITE && a.url != verdict.URL:
				verdict.URL = a.url
				if onRewrite != nil {
					onRewrite(open[i], Rewrite{URL: a.url, By: a.by()})
				}
			case a.plugin.kind == pb.Kind_KIND_FILTER:
				verdict.By = a.by()
			}
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Rewrite is a change that one normalizer made.
type Rewrite struct {
	URL string `json:"url"` // the result
	By  string `json:"by"`
}

// Explanation is a verdict with the way that led to it.
type Explanation struct {
	Verdict
	Rewrites []Rewrite
}

// Explain puts one URL through both stages.
func (c *Chain) Explain(ctx context.Context, url string) (Explanation, error) {
	explanations, err := c.ExplainAll(ctx, []string{url})
	if err != nil {
		return Explanation{}, err
	}
	return explanations[0], nil
}

// ExplainAll is Explain for any number of URLs.
func (c *Chain) ExplainAll(ctx context.Context, urls []string) ([]Explanation, error) {
	explanations, verdicts, open := make([]Explanation, len(urls)), make([]Verdict, len(urls)), make([]int, len(urls))
	for i, url := range urls {
		verdicts[i], open[i] = Verdict{URL: url, Accepted: true}, i
	}
	note := func(i int, rewrite Rewrite) { explanations[i].Rewrites = append(explanations[i].Rewrites, rewrite) }
	if err := c.runKeepingRoutes(ctx, Normalize|Filter, verdicts, open, note); err != nil {
		return nil, err
	}
	for i, verdict := range verdicts {
		explanations[i].Verdict = verdict
	}
	return explanations, nil
}

// Digest changes when an answer might: with the settings, the content of their files, or a plugin's program.
// It does not depend on where any of those lie.
func (c *Chain) Digest() string {
	hash := sha256.New()
	for _, plugin := range c.plugins {
		hash.Write(plugin.digest[:])
	}
	if c.keepsRoutes {
		hash.Write([]byte("routes"))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
