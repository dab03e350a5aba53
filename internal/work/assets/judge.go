package assets

import (
	"cmp"
	"context"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// judge rewrites the answers that must not cost a stored asset. The losses of a site that seems to have lost most of
// its assets are held, and a redirect that leads to no asset is a failure.
func (u *update) judge(ctx context.Context) (err error) {
	redirects := table.NewSorter[hop](ctx, nil)
	defer redirects.Close()
	heldSites, err := u.census(ctx, redirects)
	if err != nil || len(heldSites) == 0 && redirects.Len() == 0 {
		return err
	}
	arrived := table.NewSorter[urlkey.Key](ctx, nil)
	defer arrived.Close()
	if err := u.followHops(ctx, redirects, urlrules.MaxRedirects, arrived); err != nil {
		return err
	}
	rows, sound := u.open(ctx), arrived.Sorted()
	u.answers, err = table.Write(ctx, u.Snapshot.FS, crawl.WorkFiles, table.Filter(rows.answers, func(answer *record.Asset) bool {
		switch stored := rows.stored.Find(answer.Key); {
		case stored == nil:
		case heldSites[answer.Site().URL] && isLoss(stored, answer):
			answer.Reason = cmp.Or(answer.Reason, "the answer is empty, or of another type")
			answer.Outcome = outcomes.Held
		case isNewRedirect(stored, answer) && sound.Find(answer.Key) == nil:
			answer.Outcome, answer.Code, answer.Reason = outcomes.Retry, outcomes.CodeDeadEnd, "it now redirects to something that is not stored"
			answer.Redirect = ""
		}
		return true
	}, rows.stored, sound))
	return err
}

func isNewRedirect(stored, answer *record.Asset) bool {
	return leadsSomewhere(stored) && answer.IsRedirect() && answer.Redirect != stored.Redirect
}

// hop is a redirect that is being followed, keyed by the URL that it has come to.
type hop struct {
	urlkey.Key
	Start string
}

// census finds the sites whose losses are held, and adds each new redirect of a stored asset to redirects.
func (u *update) census(ctx context.Context, redirects *table.Sorter[hop]) (held map[string]bool, err error) {
	rows := u.open(ctx)
	defer rows.close()
	held = map[string]bool{}
	var site string
	var balance int // the site's lost assets, less its sound ones
	endSite := func() {
		if balance > 0 && u.Recrawl.Confirm > 0 && !u.Snapshot.Accepted.Covers(u.Run, site) {
			held[strings.Clone(site)] = true
		}
	}
	err = rows.answers.Each(func(answer *record.Asset) error {
		if next := answer.Site().URL; next != site {
			endSite()
			site, balance = next, 0
		}
		switch stored := rows.stored.Find(answer.Key); {
		case stored == nil || !leadsSomewhere(stored) || answer.Outcome == outcomes.Retry:
		case isLoss(stored, answer):
			balance++
		case isNewRedirect(stored, answer):
			return redirects.Add(&hop{urlkey.Of(answer.Redirect), answer.URL})
		default:
			balance--
		}
		return nil
	})
	endSite()
	return held, cmp.Or(err, rows.err())
}

// followHops adds to arrived the start of each redirect that ends at a body.
func (u *update) followHops(ctx context.Context, hops *table.Sorter[hop], limit int, arrived *table.Sorter[urlkey.Key]) error {
	if hops.Len() == 0 || limit == 0 {
		return nil
	}
	rows, next := u.open(ctx), table.NewSorter[hop](ctx, nil)
	defer next.Close()
	err := hops.Sorted().Each(func(h *hop) error {
		target := rows.answers.Find(h.Key)
		if target == nil || target.Outcome == outcomes.NotModified {
			target = rows.stored.Find(h.Key)
		}
		switch {
		case target != nil && target.IsStored():
			return arrived.Add(new(urlkey.Of(h.Start)))
		case target != nil && target.IsRedirect():
			return next.Add(&hop{urlkey.Of(target.Redirect), h.Start})
		}
		return nil
	})
	err = cmp.Or(err, rows.err())
	rows.close()
	if err != nil {
		return err
	}
	return u.followHops(ctx, next, limit-1, arrived)
}
