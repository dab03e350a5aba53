package steps

import (
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/schema"
)

// allSteps lists the steps in the order of the reference.
func allSteps() []step {
	return []step{
		injectStep(), sitemapStep(), crawlStep(), generateStep(), fetchStep(), parseStep(), updatedbStep(),
		mergesegsStep(), mergedbStep(), invertlinksStep(), datStep(), extractStep(), dedupStep(), exportStep(), execStep(),
		indexStep(), deployStep(), auditStep(), notifyStep(), assertStep(),
	}
}

// Catalog describes every step, for checking plans.
func Catalog() schema.Catalog {
	catalog := schema.Catalog{Record: schema.Describe[record.View]()}
	for _, step := range allSteps() {
		catalog.Steps = append(catalog.Steps, step.Step)
	}
	return catalog
}
