package crawl

import (
	"context"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// The patterns of the names of the assets' files.
const (
	AssetFiles     = "assets/*.parquet"
	AssetListFiles = "assets/*.lists.parquet"
	AssetPacks     = "packs/*.assets.zst"
)

// Assets is the files that the stored pages load.
type Assets struct {
	Rows  table.Run   `json:"rows,omitempty"` // of record.Asset
	Packs []pack.File `json:"packs,omitempty"`
	Lists table.Run   `json:"lists,omitempty"` // of record.AssetList

	// Generation counts the fetches that have updated them, and names the checkpoints of the next.
	Generation int64 `json:"generation,omitempty"`
	// PagesVersion and Rules, a digest, are what they were last updated for.
	PagesVersion string `json:"pages_version,omitempty"`
	Rules        string `json:"rules,omitempty"`
	Run          string `json:"run,omitempty"`  // of that update
	Due          int    `json:"due,omitempty"`  // rows that the next run asks for in any case
	Left         int    `json:"left,omitempty"` // those of them that a time limit cut off
}

// Files lists the files of the tables and the packs.
func (a Assets) Files() []datafile.File {
	return Stored{Rows: slices.Concat(a.Rows, a.Lists), Packs: a.Packs}.files()
}

// IsEmpty tells whether the crawl knows of no asset.
func (a Assets) IsEmpty() bool { return len(a.Rows)+len(a.Lists) == 0 }

// Checkpoints stands for a segment's name in SaveCheckpoint and Progress. The rows under it are of record.Asset.
func (a Assets) Checkpoints() string { return fmt.Sprint("assets-", a.Generation) }

// AssetRows reads the asset table.
func (s *Snapshot) AssetRows(ctx context.Context, query table.Query) *table.Cursor[record.Asset] {
	return table.Read[record.Asset](ctx, s.FS, s.Assets.Rows, query)
}

// Asset looks up one URL, and gives nil if no stored page is known to load it.
func (s *Snapshot) Asset(ctx context.Context, url string) (*record.Asset, error) {
	return only(s.AssetRows(ctx, table.Query{Range: urlkey.Only(url)}))
}

// AssetList looks up what a page loads, and gives nil if that is not known.
func (s *Snapshot) AssetList(ctx context.Context, url string) (*record.AssetList, error) {
	return only(table.Read[record.AssetList](ctx, s.FS, s.Assets.Lists, table.Query{Range: urlkey.Only(url)}))
}

// RepackAssets writes the asset table anew. It copies the bodies in the packs that from names, each of which it
// reads with the function given there. That function may change the row.
func (s *Snapshot) RepackAssets(ctx context.Context, from map[string]func(*record.Asset) ([]byte, error)) error {
	if len(from) == 0 {
		return nil
	}
	bodies, repointed, use := pack.NewWriter(ctx, s.FS, AssetPacks), table.NewSorter[record.Asset](ctx, nil), PackUse{}
	defer bodies.Discard()
	defer repointed.Close()
	bodyOf := func(row *record.Asset) pack.Ref { return row.Body }
	err := InPackOrder(ctx, s.AssetRows(ctx, table.Query{}), bodyOf, func(row *record.Asset) error {
		if read := from[row.Body.Pack]; read != nil {
			err := memory.Pages.Do(ctx, 2*row.Body.ReadCost(), func() error { // writing takes as much again
				body, err := read(row)
				if err == nil {
					row.Body, err = pack.Add(bodies, body)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		use[row.Body.Pack] += int64(row.Body.Length)
		return repointed.Add(row)
	})
	if err != nil {
		return err
	}
	copies, err := bodies.Finish()
	if err != nil {
		return err
	}
	s.Assets.Packs = use.Among(slices.Concat(s.Assets.Packs, copies))
	s.Assets.Rows, err = table.Write(ctx, s.FS, AssetFiles, repointed.Sorted())
	return err
}
