package audit

import (
	"cmp"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// loadChecks takes in an earlier audit's checks, and the answers for the assets that the crawl stores.
func (a *auditor) loadChecks(last crawl.Audit) error {
	if err := a.checks.Add(a.ctx, last.Rows(a.ctx, a.Snapshot.FS)); err != nil {
		return err
	}
	checks, packs := newSorter[record.Check](a.ctx, nil), a.Snapshot.Packs(a.ctx)
	defer checks.Close()
	defer packs.Close()
	err := a.Snapshot.AssetRows(a.ctx, table.Query{}).Each(func(asset *record.Asset) error {
		check := record.Check{Key: asset.Key, Attempt: asset.Newest()}
		if check.Outcome == "" || check.Code == outcomes.CodeRobotsUnreachable || asset.Request.Method != "" {
			return nil
		}
		if a.online != nil {
			if asset.Run != last.Run || last.After != "" {
				return nil
			}
			check.Audit = last.ID
		}
		return cmp.Or(a.readAsset(packs, asset, &check), checks.Add(&check))
	})
	return cmp.Or(err, a.checks.Add(a.ctx, checks.Sorted()))
}

func (a *auditor) readAsset(packs *pack.Reader, asset *record.Asset, check *record.Check) error {
	if bodyType := typeOf(asset.ContentType); !asset.IsStored() || bodyType != record.TypeStyle && bodyType != record.TypeScript {
		return nil
	}
	return memory.Pages.Do(a.ctx, 2*asset.Body.ReadCost(), func() error {
		body, err := packs.Read(asset.Body)
		if err != nil {
			return err
		}
		contents, references, err := readContents(a.ctx, parse.Source{URL: asset.URL, ContentType: asset.ContentType, Body: body})
		check.Contents = contents
		check.Links = encodeReferences(references)
		return err
	})
}

// newestChecks reads the check that stands for each URL. An answer that tells nothing new leaves the one before it.
func (a *auditor) newestChecks() *table.Cursor[record.Check] {
	return table.Reduce(a.checks.Rows(a.ctx), func(kept, later *record.Check) {
		switch {
		case isChangedPage(kept) && later.OfPage && !isSuccess(&later.Attempt), kept.Outcome == outcomes.Gone && saysNothing(later):
			kept.Audit = later.Audit
		case later.Time >= kept.Time || a.isCurrent(later):
			*kept = *later
		}
	})
}

// isCurrent tells whether this audit has made a check.
func (a *auditor) isCurrent(check *record.Check) bool {
	return a.online != nil && check.Audit == a.online.Audit.ID
}

// isFresh tells whether the crawl has got an answer in this audit's run, so that asking again would be asking twice.
func (a *auditor) isFresh(attempt *record.Attempt) bool {
	if a.online == nil || attempt.Code == outcomes.CodeRobotsUnreachable { // the crawl does not keep the cause
		return false
	}
	tried := a.Snapshot.TriedIn(a.online.Audit.Run)
	return len(tried) > 0 && attempt.Segment >= slices.Min(tried) && attempt.Segment > a.online.Audit.After
}
