// Package urlrules decides whether a URL belongs to a crawl, by the plan's chain, urls.follow and the purged domains.
package urlrules

import (
	"context"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
)

// BatchSize is the number of URLs worth one trip through the plugins.
const BatchSize = 4096

// MaxRedirects is the most redirects that are followed from one URL. It is the number that browsers follow.
const MaxRedirects = 20

// BothStages normalizes and then filters.
const BothStages = plugins.Normalize | plugins.Filter

// Rules is all that decides whether a URL belongs to a crawl.
type Rules struct {
	Chain  *plugins.Chain
	Follow string   // the plan's urls.follow
	Purged []string // the crawl's purged domains
	Hosts  settings.HostTable
}

// New gives the rules of a plan's sections, whose urls the chain was made of.
func New(chain *plugins.Chain, shared settings.Shared, purged []string) Rules {
	return Rules{Chain: chain, Follow: shared.URLs.Follow, Purged: purged, Hosts: shared.HTTP.HostTable()}
}

// ObeysNoFollow tells whether nofollow holds for the links on a page.
func (r Rules) ObeysNoFollow(page string) bool { return !r.Hosts.For(page).IgnoresRobots() }

// Digest changes whenever the rules might treat a link differently.
func (r Rules) Digest() string {
	return strings.Join(append([]string{r.Chain.Digest(), r.Follow}, r.Hosts.RobotsIgnored()...), " ")
}

// Decide puts URLs through the chain. With the normalizers it also drops a URL's login, and with the filters it
// rejects what no plan can fetch.
func (r Rules) Decide(ctx context.Context, urls []string, stages plugins.Stages) ([]plugins.Verdict, error) {
	verdicts, err := r.Chain.Decide(ctx, urls, stages)
	if stages&plugins.Normalize != 0 {
		for i := range verdicts {
			verdicts[i].URL = credential.Strip(verdicts[i].URL)
		}
	}
	if err != nil || stages&plugins.Filter == 0 {
		return verdicts, err
	}
	for i := range verdicts {
		if verdict := &verdicts[i]; verdict.Accepted {
			if by, reason := r.builtInRejection(verdict.URL); by != "" {
				verdict.Accepted, verdict.By, verdict.Reason = false, by, reason
			}
		}
	}
	return verdicts, nil
}

func (r Rules) builtInRejection(url string) (by, reason string) {
	switch {
	case !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") || urlkey.Host(url) == "":
		return "the rule that a URL is http or https, with a host", "it cannot be fetched"
	case len(url) > document.MaxURL:
		return fmt.Sprintf("the limit of %d bytes on a URL", document.MaxURL), "it is too long"
	}
	if domain := r.PurgedDomain(url); domain != "" {
		return "the purge of " + domain, "a purged domain is kept out"
	}
	return "", ""
}

// PurgedDomain gives the purged domain that a URL belongs to, or "".
func (r Rules) PurgedDomain(url string) string {
	for _, domain := range r.Purged {
		if urlkey.InDomain(urlkey.Of(url), domain) {
			return domain
		}
	}
	return ""
}

// WhyNotFollowed says why a link or redirect from a page in scope (see urlkey.Scope) is not followed, or gives "" if it is.
func (r Rules) WhyNotFollowed(scope string, target plugins.Verdict) string {
	switch {
	case !target.Accepted:
		return "rejected by " + target.By
	case urlkey.Scope(r.Follow, target.URL) != scope:
		return "outside urls.follow: " + r.Follow
	}
	return ""
}

// Accepts tells for each URL whether the filters accept it.
func (r Rules) Accepts(ctx context.Context, urls []string) ([]bool, error) {
	verdicts, err := r.Decide(ctx, urls, plugins.Filter)
	accepted := make([]bool, len(verdicts))
	for i, verdict := range verdicts {
		accepted[i] = verdict.Accepted
	}
	return accepted, err
}
