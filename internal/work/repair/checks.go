package repair

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
)

// repairChecks drops a damaged check table.
func (r *repairer) repairChecks(context.Context) error {
	if r.hasDamage(r.Audit.Checks) {
		r.Audit = crawl.Audit{}
		r.report(Restored, "the answers to the last audit, which the next one asks for again")
	}
	return nil
}
