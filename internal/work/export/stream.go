package export

import (
	"context"
	"io"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Stream exports JSON lines or chunks to a program, each with its op. The pages that went come first.
//
// It calls deliver once the guard has passed, and deliver calls write with the program's input. The caller stores
// Result.Delivered only if the program has succeeded. Options.To is not used, nor is Options.Last without Changes.
func Stream(ctx context.Context, snapshot *crawl.Snapshot, options Options, deliver func(write func(io.Writer) error) error) (Result, error) {
	plan, err := makePlan(ctx, snapshot, options, nil, "")
	if err != nil {
		return Result{}, err
	}
	defer plan.close()
	if err := deliver(func(w io.Writer) error { return buffered(w, plan.stream) }); err != nil {
		return Result{}, err
	}
	return plan.Result, nil
}

func (p *plan) stream(w io.Writer) error {
	writeDeletion := func(c *change) error {
		return text.WriteJSON(w, struct {
			Op  string `json:"op"`
			ID  string `json:"id,omitempty"`
			URL string `json:"url"`
		}{c.Op, c.ID, credential.Strip(c.URL)})
	}
	if err := p.eachDeletion(writeDeletion); err != nil {
		return err
	}
	if p.Format == Chunks {
		return p.eachChangedChunk(p.pages.Sorted(), func(c *change, row *chunkRow) error {
			if row == nil {
				return writeDeletion(c)
			}
			return text.WriteJSON(w, struct {
				Op string `json:"op"`
				*chunkRow
			}{c.Op, row})
		})
	}
	rows := p.jsonWriter(w)
	return p.eachLoaded(p.pages.Sorted(), p.chosenColumns(), func(page *loaded) error {
		return rows.writeAfter([]string{`"op":"` + page.Op + `"`}, page.row())
	})
}

func (p *plan) eachDeletion(visit func(*change) error) error {
	return table.Filter(p.changes.Sorted(), func(c *change) bool { return c.Op == OpDelete }).Each(visit)
}
