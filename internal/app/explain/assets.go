package explain

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/work/assets"
)

// Asset is the state of a URL that a page loads, and that is not in the crawl db.
const Asset = "asset"

const missingAssetsShown = 5

// findAsset looks for a URL as it was typed too, since the URLs of assets are not normalized.
func (c *Crawl) findAsset(ctx context.Context, typed, normalized string) (*record.Asset, error) {
	resolved, _ := parse.Resolve("", typed) // what is no URL is no asset
	resolved, _, _ = strings.Cut(resolved, "#")
	asset, err := c.snapshot.Asset(ctx, resolved)
	if asset != nil || err != nil {
		return asset, err
	}
	return c.snapshot.Asset(ctx, normalized)
}

func assetReport(input string, asset *record.Asset) *Report {
	report := &Report{
		Input: input, Fate: Fate{asset.URL, Asset, "It is an asset, and " + assetStatus(asset) + "."},
		Notes: []string{fmt.Sprintf("%s loads it, as its %s", asset.Via, asset.Kind), "an asset is not indexed, and is exported only in a WARC or WACZ"},
		Next:  "it is requested again when a page that loads it is",
	}
	switch last := asset.Last; last.Outcome {
	case outcomes.NotModified:
		report.Notes = append(report.Notes, "it was found unchanged at "+formatTime(last.Time))
	case outcomes.Retry:
		report.Notes = append(report.Notes, fmt.Sprintf("it has failed since %s, and the last good answer is kept: %s", formatTime(asset.FailingSince), last.Reason))
	case outcomes.Held:
		report.Notes = append(report.Notes, fmt.Sprintf("it has seemed lost since %s, as most of its site's assets do, and is kept until recrawl.confirm has passed: %s",
			formatTime(asset.FailingSince), last.Reason))
	}
	if asset.Refusal != "" {
		report.Next = "it is requested once the plan's assets section allows it"
	} else if asset.Due {
		report.Next = "the next fetch with assets.store requests it"
	}
	return report
}

func assetStatus(asset *record.Asset) string {
	switch {
	case asset.IsStored():
		return "was stored at " + formatTime(asset.Time)
	case asset.IsRedirect():
		return "redirects to " + asset.Redirect
	case asset.Refusal != "":
		return "is not requested: " + asset.Refusal
	case asset.Outcome == "":
		return "has not been requested yet"
	}
	return "is not stored: " + asset.Reason
}

// assetNotes says what has become of the assets that a page names.
func (c *Crawl) assetNotes(ctx context.Context, url string) ([]string, error) {
	list, err := c.snapshot.AssetList(ctx, url)
	if list == nil || list.Loads == "" {
		return nil, err
	}
	keys := table.NewSorter[urlkey.Key](ctx, nil)
	defer keys.Close()
	for load := range record.Loads(list.Loads) {
		err = cmp.Or(err, keys.Add(new(urlkey.Of(load.URL))))
	}
	rows := c.snapshot.AssetRows(ctx, table.Query{})
	defer rows.Close()
	var missing []string
	scanErr := keys.Sorted().Each(func(key *urlkey.Key) error {
		if asset := cmp.Or(rows.Find(*key), &record.Asset{}); !asset.IsStored() && !asset.IsRedirect() {
			missing = append(missing, fmt.Sprintf("its asset %s %s", key.URL, assetStatus(asset)))
		}
		return nil
	})
	notes := []string{fmt.Sprintf("it loads %s, of which the crawl holds %s", text.Plural(keys.Len(), "asset"), text.Number(int(keys.Len())-len(missing)))}
	if list.Omitted > 0 {
		notes = append(notes, fmt.Sprintf("it names %s more, past the limit of %s for a page", text.Number(int(list.Omitted)), text.Number(assets.MaxPerPage)))
	}
	return append(notes, missing[:min(len(missing), missingAssetsShown)]...), cmp.Or(err, scanErr, rows.Err())
}
