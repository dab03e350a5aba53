package assets

import (
	"context"
	"maps"
	"math"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Prune gives a crawl's assets without those that none of its pages leads to, and leaves no byte of them in the packs.
// It first takes in the assets of other crawls, where theirs are newer. It sends no request.
func Prune(ctx context.Context, snapshot *crawl.Snapshot, others ...*crawl.Snapshot) (made crawl.Assets, dropped int, err error) {
	u := &update{Update: Update{Snapshot: snapshot, Recrawl: settings.Recrawl{GiveUp: math.MaxInt64}}, stored: table.Table{snapshot.Assets.Rows}, packs: snapshot.Assets.Packs}
	foreign := map[string]*crawl.Snapshot{}
	if len(others) > 0 {
		if foreign, err = u.adopt(ctx, others); err != nil {
			return made, 0, err
		}
	}
	survey, err := u.survey(ctx, urlkey.Range{}, 0, func() {})
	if err != nil {
		return made, 0, err
	}
	made, use, totals, err := u.write(ctx, survey)
	if err != nil {
		return made, 0, err
	}
	made.Generation = snapshot.Assets.Generation
	copied := snapshot.CrowdedPacks(made.Packs)
	for _, file := range made.Packs {
		if use[file.Name] < file.Content {
			copied[file.Name] = snapshot
		}
	}
	maps.DeleteFunc(foreign, func(name string, _ *crawl.Snapshot) bool { return use[name] == 0 })
	maps.Copy(copied, foreign)
	made, err = repack(ctx, snapshot, made, copied)
	return made, totals.Dropped, err
}

// adopt merges other crawls' rows into the stored ones, and gives the packs that only those crawls have.
func (u *update) adopt(ctx context.Context, others []*crawl.Snapshot) (map[string]*crawl.Snapshot, error) {
	foreign, rows := map[string]*crawl.Snapshot{}, []*table.Cursor[record.Asset]{u.Snapshot.AssetRows(ctx, table.Query{})}
	for _, other := range others {
		rows = append(rows, other.AssetRows(ctx, table.Query{}))
		for _, file := range other.Assets.Packs {
			if _, own := u.Snapshot.Pack(file.Name); !own {
				foreign[file.Name] = other
			}
		}
	}
	merged, err := table.Write(ctx, u.Snapshot.FS, crawl.WorkFiles, table.Reduce(table.Merge(rows...), keepBetter))
	u.stored = table.Table{merged}
	return foreign, err
}
