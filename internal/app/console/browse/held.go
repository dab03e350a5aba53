package browse

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/loss"
)

const heldShown = 15

// HeldSite is a site that seems to have lost its pages, and whose answers are held until that is confirmed.
type HeldSite struct {
	Host    string `json:"host"`
	Cause   string `json:"cause"`
	Outlook string `json:"outlook"`

	state record.Site
}

func heldSitesOf(ctx context.Context, snapshot *crawl.Snapshot) ([]HeldSite, error) {
	held := []HeldSite{}
	err := snapshot.SiteStates(ctx, table.Query{Columns: []string{"held_since", "code", "runs", "confirmed"}}).Each(func(site *record.Site) error {
		if site.IsHeld() && len(held) < heldShown {
			held = append(held, HeldSite{Host: urlkey.Host(site.URL), Cause: loss.Cause(site), state: *site})
		}
		return nil
	})
	return held, err
}

// withOutlooks adds what depends on the plan and the time, and so cannot be kept with a commit's summary.
func (c *Crawl) withOutlooks(sites []HeldSite) ([]HeldSite, error) {
	shared, err := c.settings()
	sites = slices.Clone(sites)
	for i := range sites {
		sites[i].Outlook = loss.Outlook(&sites[i].state, shared.Recrawl)
	}
	return sites, err
}
