package urlrules

import (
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
	scope, refusals := urlkey.Scope(a.rules.Follow, page), make([]string, len(urls))
	for i, verdict := range verdicts {
		switch {
		case !verdict.Accepted:
			refusals[i] = "rejected by " + verdict.By
		case urlkey.Scope(a.rules.Follow, urls[i]) != scope:
			refusals[i] = "outside assets.from: " + a.rules.Follow
		}
	}
	return refusals, nil
}
