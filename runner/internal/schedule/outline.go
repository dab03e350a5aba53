package schedule

import (
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// longestItem bounds the text by which the item of a foreach is named.
const longestItem = 200

var kindNames = map[plans.Kind]string{plans.Step: "step", plans.Group: "group", plans.Repeat: "repeat", plans.Foreach: "foreach"}

func outline(plan *plans.Plan, nodes []*plans.Node) []journal.Node {
	var drawn []journal.Node
	for _, n := range nodes {
		node := journal.Node{
			Key: n.Key, ID: n.ID, Kind: kindNames[n.Kind], Uses: n.Uses, Needs: n.Needs, Max: n.Max,
			Item: text.Cut(plan.Redact(n.ItemText()), longestItem), Children: outline(plan, n.Children),
		}
		if n.Kind == plans.Step {
			node.Fetches, node.Crawl = n.Spec().Role.Has(schema.FetchesLists), n.Crawl
		}
		drawn = append(drawn, node)
	}
	return drawn
}
