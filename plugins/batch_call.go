package plugins

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

const (
	maxBatchURLs  = 4096
	maxBatchBytes = 1 << 20
	// Batches start small and are then sized to take about batchTime, so that a slow plugin meets its deadline.
	firstBatchURLs = 256
	batchTime      = time.Second
)

// batchCall is a run of neighbouring plugins of one program, which decide a batch in a single RPC.
type batchCall struct {
	plugins   []*chainPlugin
	requests  []*pb.ConfigureRequest
	batchSize atomic.Int64
}

func batchCallsOf(plugins []*chainPlugin, stages Stages) (calls []*batchCall) {
	var previous *chainPlugin
	for _, p := range plugins {
		if isFilter := p.kind == pb.Kind_KIND_FILTER; isFilter && stages&Filter == 0 || !isFilter && stages&Normalize == 0 {
			continue
		}
		if previous == nil || previous.service != p.service || !p.takesThen {
			calls = append(calls, &batchCall{})
		}
		last := calls[len(calls)-1]
		last.plugins, last.requests, previous = append(last.plugins, p), append(last.requests, p.request), p
		last.batchSize.Store(firstBatchURLs)
	}
	return calls
}

// answer is what one plugin said of one or more URLs.
type answer struct {
	plugin      *chainPlugin
	action      pb.Action
	url, reason string
	rule        *pb.Rule
	cachedBy    string
}

func (a *answer) by() string {
	if a.cachedBy == "" {
		a.cachedBy = a.plugin.describeRule(a.rule)
	}
	return a.cachedBy
}

// ask calls each with every answer that a URL gets, in the order of the plugins. It rewrites urls as they do.
func (c *batchCall) ask(ctx context.Context, urls []string, each func(i int, a *answer)) error {
	for done := 0; done < len(urls); {
		limit := int(c.batchSize.Load())
		batch := nextBatch(urls[done:], limit, func(url string) int { return len(url) })
		start := time.Now()
		if err := c.askBatch(ctx, batch, func(i int, a *answer) { each(done+i, a) }); err != nil {
			return err
		}
		if took := time.Since(start); len(batch) == limit || took > batchTime {
			fitting := int64(len(batch)) * int64(batchTime) / int64(took+1)
			c.batchSize.Store(min(max(fitting, 1), maxBatchURLs))
		}
		done += len(batch)
	}
	return nil
}

// nextBatch takes as many items as limit and maxBatchBytes allow, and at least one.
func nextBatch[T any](items []T, limit int, bytes func(T) int) []T {
	items = items[:min(len(items), limit)]
	size := 0
	for i, item := range items {
		size += bytes(item)
		if size > maxBatchBytes && i > 0 {
			return items[:i]
		}
	}
	return items
}

func (c *batchCall) askBatch(ctx context.Context, urls []string, each func(i int, a *answer)) error {
	return c.plugins[0].service.decide(ctx, c.requests, urls, func(first, count int, response *pb.DecideResponse) (err error) {
		open := make([]int, count)
		for i := range open {
			open[i] = first + i
		}
		responses := append([]*pb.DecideResponse{response}, response.Then...)
		responses = append(responses, make([]*pb.DecideResponse, len(c.plugins))...) // a missing one has the wrong count
		for i, plugin := range c.plugins {
			if open, err = plugin.read(responses[i], urls, open, each); err != nil {
				return err
			}
		}
		return nil
	})
}

// read checks a plugin's response for the URLs at the indexes in open, and gives the indexes of those that passed.
func (p *chainPlugin) read(response *pb.DecideResponse, urls []string, open []int, each func(int, *answer)) ([]int, error) {
	if len(response.GetPicks()) != len(open) {
		return nil, fmt.Errorf("plugin %s answered with the wrong count: %d answers for %d URLs", p.name, len(response.GetPicks()), len(open))
	}
	answers := append(make([]answer, 0, 1+len(response.GetAnswers())), answer{plugin: p, action: pb.Action_ACTION_ACCEPT})
	for _, a := range response.GetAnswers() {
		answers = append(answers, answer{plugin: p, action: a.Action, url: string(a.Url), reason: a.Reason, rule: a.Rule})
	}
	passed := open[:0]
	for n, pick := range response.GetPicks() {
		if uint64(pick) >= uint64(len(answers)) {
			return nil, fmt.Errorf("plugin %s picked answer %d of %d", p.name, pick, len(answers)-1)
		}
		i, a := open[n], &answers[pick]
		if fault := a.fault(); fault != "" {
			return nil, fmt.Errorf("plugin %s failed on the URL %s: %s", a.by(), quoteURL(urls[i]), text.Escape(fault))
		}
		each(i, a)
		if a.action == pb.Action_ACTION_REWRITE {
			urls[i] = a.url
		}
		if a.action != pb.Action_ACTION_REJECT {
			passed = append(passed, i)
		}
	}
	return passed, nil
}

// fault says why the answer is neither an acceptance, a rejection nor a rewrite.
func (a *answer) fault() string {
	switch a.action {
	case pb.Action_ACTION_ACCEPT:
	case pb.Action_ACTION_REJECT:
		if a.reason == "" {
			return "it rejected the URL with no reason"
		}
	case pb.Action_ACTION_REWRITE:
		if a.plugin.kind == pb.Kind_KIND_FILTER {
			return "it rewrote the URL, which only a normalizer may do"
		}
	case pb.Action_ACTION_FAIL:
		return cmp.Or(a.reason, "it gave no reason")
	default:
		return "it gave no answer"
	}
	return ""
}

func quoteURL(url string) string {
	if shown := text.Prefix(url, 500); shown != url {
		return strconv.Quote(shown) + "..."
	}
	return strconv.Quote(url)
}
