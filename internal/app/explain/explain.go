// Package explain answers questions about a crawl with no network: what became of a URL, and who links to what.
package explain

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// Crawl is one commit of a crawl, seen through a plan.
type Crawl struct {
	snapshot  *crawl.Snapshot
	rules     urlrules.Rules
	recrawl   settings.Recrawl
	limits    []picker
	plan      *plans.Plan // nil if there is none
	name      schema.Crawl
	host      *plugins.Host
	run       *run // nil until it is needed
	pageRules func(context.Context) ([]pageRules, error)

	allowStaleLinks bool // use the link table even if it is stale
}

// picker is a step that picks URLs.
type picker struct {
	uses string
	limits
}

// limits is the settings of such a step that can keep a due URL out for good.
type limits struct {
	MaxDepth *int          `key:"max_depth"`
	Where    schema.Filter `key:"where"`
}

// Open starts the URL chain that a plan has for the named crawl. With a nil plan, the defaults hold.
func Open(ctx context.Context, snapshot *crawl.Snapshot, host *plugins.Host, plan *plans.Plan, name schema.Crawl) (*Crawl, error) {
	shared, err := Settings(plan, name)
	if err != nil {
		return nil, err
	}
	chain, err := host.Chain(ctx, shared.URLs)
	if err != nil {
		return nil, err
	}
	c := &Crawl{snapshot: snapshot, plan: plan, name: name, host: host, recrawl: shared.Recrawl, rules: urlrules.New(chain, shared, snapshot.Purged)}
	c.pageRules = func(ctx context.Context) ([]pageRules, error) {
		return pageRulesOf(ctx, host, plan, name, shared.Pages)
	}
	if plan != nil {
		c.limits = pickers(plan, name)
	}
	return c, nil
}

// pickers returns the steps that pick URLs. A step whose settings depend on the run counts as unlimited.
func pickers(plan *plans.Plan, name schema.Crawl) (all []picker) {
	plan.Root.Walk(func(node *plans.Node) {
		if node.Kind != plans.Step || !node.Spec().Role.Has(schema.PicksURLs) || node.Crawl != name {
			return
		}
		var own limits
		if step, err := plan.Resolve(node, plans.Scope{}); err == nil {
			own, _ = schema.Decode[limits](schema.Values{"max_depth": step.With["max_depth"], "where": step.With["where"]})
		}
		all = append(all, picker{node.Uses, own})
	})
	return all
}

// KeysOf returns the key range of one URL, or of all URLs for "". A URL that the crawl lacks is normalized first.
func KeysOf(ctx context.Context, snapshot *crawl.Snapshot, urls settings.URLs, url string) (urlkey.Range, error) {
	if url == "" {
		return urlkey.Range{}, nil
	}
	if entry, err := snapshot.Entry(ctx, url); entry != nil || err != nil {
		return urlkey.Only(url), err
	}
	if row, err := snapshot.Page(ctx, url); row != nil || err != nil {
		return urlkey.Only(url), err
	}
	host := plugins.NewHost(nil)
	defer host.Close()
	chain, err := host.Chain(ctx, settings.URLs{Normalizers: urls.Normalizers})
	if err != nil {
		return urlkey.Range{}, err
	}
	verdicts, err := chain.Decide(ctx, []string{url}, plugins.Normalize)
	if err != nil {
		return urlkey.Range{}, err
	}
	return urlkey.Only(cmp.Or(verdicts[0].URL, url)), nil
}

// Settings returns a plan's http, urls and recrawl sections for a crawl, or the defaults for a nil plan.
func Settings(plan *plans.Plan, name schema.Crawl) (settings.Shared, error) {
	if plan == nil {
		return settings.Defaults(), nil
	}
	return plan.Shared(name)
}
