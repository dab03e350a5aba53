package journal

import (
	"fmt"
	"strings"
)

// assetLines has one line if the run's fetches did anything with assets, and otherwise none.
func assetLines(fetched map[string]int64) []string {
	parts := []string{fmt.Sprint(fetched["assets"], " stored")}
	for _, output := range []struct{ name, words string }{
		{"assets_notmodified", "not modified"}, {"assets_gone", "missing"}, {"assets_failed", "failed"}, {"assets_held", "held"}, {"assets_dropped", "dropped"},
	} {
		if count := fetched[output.name]; count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", output.words))
		}
	}
	if len(parts) == 1 && fetched["assets"] == 0 {
		return nil
	}
	return []string{strings.Join(parts, ", ")}
}
