package chunk

import (
	"regexp"
	"strings"
)

const quoteMarker = "> "

// closingHashes would be dropped from the end of a heading.
var closingHashes = regexp.MustCompile(`(\A| )(#+)\z`)

// container is a list item or a quote. The nil container is the page.
type container struct {
	parent *container
	marker string
	indent int // of the lines within it
	first  int // the index of its first piece
}

func (c *container) width() int {
	if c == nil {
		return 0
	}
	return c.indent
}

// openBefore gives the innermost container, from c outwards, that starts before a piece.
func (c *container) openBefore(piece int) *container {
	for c != nil && c.first >= piece {
		c = c.parent
	}
	return c
}

// itemOpenBefore is openBefore for list items alone.
func (c *container) itemOpenBefore(piece int) *container {
	c = c.openBefore(piece)
	for c != nil && c.marker == quoteMarker {
		c = c.parent
	}
	return c
}

// prefix gives what stands before a line, in a chunk that begins at the piece start. The line opens the containers
// whose first piece is opens. Items that an earlier chunk has opened add no indentation, which would read as code.
func (c *container) prefix(start, opens int) string {
	switch {
	case c == nil:
		return ""
	case c.marker == quoteMarker || c.first == opens:
		return c.parent.prefix(start, opens) + c.marker
	case c.first >= start:
		return c.parent.prefix(start, opens) + strings.Repeat(" ", len(c.marker))
	}
	return c.parent.prefix(start, opens)
}

// write gives the Markdown of the pieces from start up to end.
func (s *splitter) write(start, end int) string {
	const none = -1
	var out strings.Builder
	length := 0
	for _, p := range s.pieces[start:end] {
		length += len(p.text) + p.in.width() + len("\n\n")
	}
	out.Grow(length)
	for at := start; at < end; {
		b := s.pieces[at].block
		if at > start {
			out.WriteByte('\n')
			if !b.tight || b.in.itemOpenBefore(start) != s.pieces[at-1].in.itemOpenBefore(start) {
				out.WriteString(strings.TrimRight(b.in.openBefore(at).prefix(start, none), " ") + "\n")
			}
		}
		text, next := s.writeBlock(at, end)
		lead, indent := b.in.prefix(start, at), b.in.prefix(start, none)
		for line := range strings.Lines(text) {
			if line == "\n" {
				lead = strings.TrimRight(lead, " ")
			}
			out.WriteString(lead)
			out.WriteString(line)
			lead = indent
		}
		at = next
	}
	return out.String()
}

// writeBlock writes those pieces, from start up to end, that are of the same block as the first.
func (s *splitter) writeBlock(start, end int) (text string, next int) {
	b := s.pieces[start].block
	next = min(end, b.end)
	texts := make([]string, 0, 1)
	for _, p := range s.pieces[start:next] {
		texts = append(texts, p.text)
	}
	text = strings.TrimSuffix(strings.Join(texts, ""), "\n")
	if b.isText {
		text = strings.TrimSuffix(strings.TrimSpace(text), cellBreak)
	}
	switch isWhole := start == b.first && next == b.end; {
	case isWhole || !b.isText || s.inCell:
	case b.isHeading:
		text = closingHashes.ReplaceAllString(text, `$1\$2`)
	default:
		text = escapeBlockStart(text)
	}
	return b.head + text + b.tail, next
}
