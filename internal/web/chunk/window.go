package chunk

import (
	"iter"
	"strings"
)

// windowLines bounds the blocks that are in memory at once, each of which takes some hundred bytes.
const windowLines = 50_000

// windows yields Markdown in stretches, each with its offset. Past windowLines, one ends before the next block that
// follows a blank line. Past twice as many, it ends before any line that is neither indented nor fenced.
func windows(markdown string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, end, lines, fence, afterBlank := 0, 0, 0, "", false
		for line := range strings.Lines(markdown) {
			isDue := lines >= windowLines && afterBlank || lines >= 2*windowLines
			if isDue && fence == "" && line[0] > ' ' {
				if !yield(start, markdown[start:end]) {
					return
				}
				start, lines = end, 0
			}
			fence, afterBlank = fenceAfter(line, fence), strings.TrimSpace(line) == ""
			end += len(line)
			lines++
		}
		yield(start, markdown[start:])
	}
}

// fenceAfter gives the fence that is open after a line, outside any list or quote.
func fenceAfter(line, open string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return open
	}
	rest := strings.TrimLeft(line, line[:1])
	switch {
	case open == "" && !strings.Contains(rest, "`"):
		return line[:len(line)-len(rest)]
	case strings.HasPrefix(line, open) && strings.TrimSpace(rest) == "":
		return ""
	}
	return open
}
