package urlrules

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
)

// Assets decides what a page may load, by assets.from, assets.filters and the purged domains.
type Assets struct{ rules Rules }

// NewAssets starts the filters of a plan's assets.
func NewAssets(ctx context.Context, host *plugins.Host, config settings.Assets, purged []string) (Assets, error) {
	chain, err := host.Chain(ctx, config.Chain())
	return Assets{Rules{Chain: chain, Follow: config.From, Purged: purged}}, err
}

// Refusals says for each URL why a page may not load it, or "" if it may.
func (a Assets) Refusals(ctx context.Context, page string, urls []string) ([]string, error) {
	verdicts, err := a.rules.Decide(ctx, urls, plugins.Filter)
	if err != nil {
		return nil, err
	}
	refusals := make([]string, len(urls))
	for i, verdict := range verdicts {
		refusals[i] = cmp.Or(Rejection(verdict), a.OutsideFrom(page, urls[i]))
	}
	return refusals, nil
}

// OutsideFrom is the part of Refusals that depends on the page.
func (a Assets) OutsideFrom(page, url string) string {
	if urlkey.Scope(a.rules.Follow, url) != urlkey.Scope(a.rules.Follow, page) {
		return "outside assets.from: " + a.rules.Follow
	}
	return ""
}

// Filters gives the rules for the other part, so that a URL which many pages load is judged once.
func (a Assets) Filters() Rules { return a.rules }

// Rejection words the filters' verdict on an asset. It is "" if they accept it.
func Rejection(verdict plugins.Verdict) string {
	if verdict.Accepted {
		return ""
	}
	return "rejected by " + verdict.By
}
