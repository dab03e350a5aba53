package plans

import (
	"slices"

	"github.com/crawlplan/crawlplan/schema"
)

// Writes tells whether some step may write a part of a crawl in a run.
func (p *Plan) Writes(crawl schema.Crawl, part schema.Part) bool {
	writes := func(access schema.Access) bool { return access.Crawl == crawl && slices.Contains(access.Writes, part) }
	return slices.ContainsFunc(p.Root.Steps(), func(step *Node) bool { return !step.disabled && slices.ContainsFunc(step.access(), writes) })
}
