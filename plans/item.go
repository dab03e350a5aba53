package plans

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
)

// ItemText words the element that a child of a Foreach runs for. It is empty for any other node.
func (n *Node) ItemText() string { return itemText(n.item) }

func itemText(item any) string {
	var parts []string
	switch item := item.(type) {
	case nil:
	case string, bool, int, int64, float64:
		return fmt.Sprint(item)
	case []any:
		for _, element := range item {
			parts = append(parts, itemText(element))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(item)) {
			if !credential.IsName(key) {
				parts = append(parts, key+": "+itemText(item[key]))
			}
		}
	default: // it depends on a secret
		return credential.Mask
	}
	return strings.Join(parts, ", ")
}
