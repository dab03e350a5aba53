package steps

import (
	"context"
	"io"

	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/schema"
)

// streamSettings choose the rows that a program gets. A step that has them starts with refreshExtracts, and calls
// bindAccepted for deletions in its split phase.
type streamSettings struct {
	Format string `key:"format" enum:"jsonl,chunks" default:"jsonl" help:"A row for each page, or for each chunk."`
	rowSettings
}

func (s streamSettings) check() []schema.Problem { return s.checkFor(s.Format) }

// stream is for a compute phase. See export.Stream for deliver.
func (s streamSettings) stream(ctx context.Context, j *job, deliver func(write func(io.Writer) error) error) (export.Result, error) {
	options := s.optionsFor(s.Format)
	if err := s.complete(ctx, j, &options, s.cursor()); err != nil {
		return export.Result{}, err
	}
	return export.Stream(ctx, j.snapshot, options, deliver)
}

// commit ends the step, once the program has taken all rows.
func (s streamSettings) commit(ctx context.Context, j *job, result export.Result, outputs any) error {
	return s.moveCursor(ctx, j, s.cursor(), result, outputs)
}
