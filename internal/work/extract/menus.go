package extract

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// linesOutside gives the lines of a page's text that its content does not have, each once.
func linesOutside(content, text string) string {
	if content == text {
		return ""
	}
	seen := make(map[uint64]struct{}, strings.Count(content, "\n"))
	for line := range strings.Lines(content) {
		seen[xxh3.HashString(strings.TrimSpace(line))] = struct{}{}
	}
	var outside strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		sum := xxh3.HashString(line)
		if _, known := seen[sum]; !known && line != "" {
			seen[sum] = struct{}{}
			outside.WriteString(line)
			outside.WriteByte('\n')
		}
	}
	return outside.String()
}

// layoutSum tells the index of a change to the headings or the menus.
func (r Reading) layoutSum() int64 {
	return int64(xxh3.HashSeed(r.Outline.Encode(), xxh3.HashString(r.Menus)))
}
