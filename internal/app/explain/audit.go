package explain

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/work/audit"
)

// Audit checks the crawl's links by what the crawl and its last audit have been answered. Close the result.
func (c *Crawl) Audit(ctx context.Context) (*audit.Result, error) {
	shared, err := Settings(c.plan, c.name)
	if err != nil {
		return nil, err
	}
	return audit.Offline(ctx, audit.Crawl{Snapshot: c.snapshot, Rules: c.rules, Shared: shared})
}
