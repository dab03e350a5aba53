package crawl

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// CheckFiles is the pattern of the names of the check table's files.
const CheckFiles = "checks/*.parquet"

// Audit is what the last audit has learnt by asking. Without it, the next audit loses nothing.
type Audit struct {
	Checks table.Run `json:"checks"` // of record.Check
	ID     string    `json:"id"`
	Run    string    `json:"run"`
	// After is the last segment whose answers it took for out of date, although its own run had fetched them.
	After string `json:"after,omitempty"`
	// EndedBy is the path of the step that has finished it, if one has.
	EndedBy string `json:"ended_by,omitempty"`
}

// Rows reads the check table.
func (a Audit) Rows(ctx context.Context, fs storage.FS) *table.Cursor[record.Check] {
	return table.Read[record.Check](ctx, fs, a.Checks, table.Query{})
}
