package repair

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// repairAssets keeps the assets that still read. The next fetch finds that the rest are missing, and asks for them.
func (r *repairer) repairAssets(ctx context.Context) (err error) {
	if !slices.ContainsFunc(r.Assets.Files(), r.isDamaged) {
		return nil
	}
	r.Assets.Rules = ""
	if r.hasDamage(r.Assets.Lists) {
		r.Assets.Lists = nil
		r.report(Restored, "the lists of the pages' assets, which the next fetch reads from their bodies")
	}
	before := r.Assets.Rows.Rows()
	if r.Assets.Rows, err = salvage[record.Asset](ctx, r, crawl.AssetFiles, r.Assets.Rows); err != nil {
		return err
	}
	lost := before - r.Assets.Rows.Rows()

	bodies := pack.NewReader(ctx, r.FS).Expecting(r.Pack).Salvaging()
	defer bodies.Close()
	rescue := func(row *record.Asset) ([]byte, error) {
		body, err := bodies.Read(row.Body)
		if !datafile.IsDamage(err) {
			return body, err
		}
		lost++
		*row = record.Asset{Key: row.Key, Kind: row.Kind, Via: row.Via, Due: true}
		return nil, nil
	}
	damaged := map[string]func(*record.Asset) ([]byte, error){}
	for _, file := range r.Assets.Packs {
		if r.isDamaged(file.File) {
			damaged[file.Name] = rescue
		}
	}
	if err := r.RepackAssets(ctx, damaged); err != nil {
		return err
	}
	if lost > 0 {
		r.report(Lost, "%s, which the next fetch with assets.store asks for again", text.Plural(lost, "asset"))
	}
	return nil
}
