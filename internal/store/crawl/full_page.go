package crawl

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// EachFullPage calls visit with each row, in key order, and the values that it points to: its body and DOM too, if withBody.
// It reads them in pack order, and closes rows.
func (s *Snapshot) EachFullPage(ctx context.Context, rows *table.Cursor[record.Page], withBody bool, visit func(*record.FullPage) error) error {
	packs, sorter := s.Packs(ctx), table.NewSorter[record.FullPage](ctx, nil)
	defer packs.Close()
	defer sorter.Close()
	err := InPackOrder(ctx, rows, FirstValue, func(row *record.Page) error {
		full := record.FullPage{Page: *row}
		for kind, content := range []*string{&full.BodyBytes, &full.PlainText, &full.EncodedLinks, &full.DOMBytes} {
			if withBody || content == &full.PlainText || content == &full.EncodedLinks {
				value, err := packs.Read(*row.Refs()[kind])
				if err != nil {
					return err
				}
				*content = string(value)
			}
		}
		return sorter.Add(&full)
	})
	if err != nil {
		return err
	}
	return sorter.Sorted().Each(visit)
}

// FirstValue serves to order a page by: its body, text and links were written together.
func FirstValue(row *record.Page) pack.Ref { return cmp.Or(row.Body, row.Text, row.Links) }
