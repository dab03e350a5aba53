// Package yamltree reads YAML into a tree whose every value knows its place, with aliases and merge keys resolved.
package yamltree

import (
	"strings"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crawlplan/crawlplan/schema"
)

// Kind is the shape of a node.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
	Invalid // its mistake has been reported
)

// Node is a YAML value. One that is reached through several aliases is shared.
type Node struct {
	Kind    Kind
	At      schema.Position
	Text    string // a scalar's text
	Value   any    // a scalar as a bool, int, float64 or string
	Items   []*Node
	Entries []Entry
	// Cut is set on an unquoted scalar that YAML may have ended early: at a comment, or at a comma inside { } or [ ].
	Cut bool
	// Spelled is set on the Null of a key that has null or ~ after it, and not just nothing.
	Spelled bool
	// Literal is set on a computed scalar that stands among written ones. Its text holds no expression.
	Literal bool

	lines [][]rune // the file
	block bool     // a scalar that starts on the line after its | or >
	size  int      // the nodes in it, once aliases are expanded
	depth int
}

// Entry is a key of a map, and its value.
type Entry struct {
	Key, Value *Node
}

// Get gives the value of a key, or nil. A nil node has no keys.
func (n *Node) Get(key string) *Node { return n.entry(key).Value }

// Key gives the node of the key itself, or nil.
func (n *Node) Key(key string) *Node { return n.entry(key).Key }

func (n *Node) entry(key string) Entry {
	if n != nil {
		for _, entry := range n.Entries {
			if entry.Key.Text == key {
				return entry
			}
		}
	}
	return Entry{}
}

// Within gives the place of some characters of a scalar's text. Quotes, escapes and folded lines make the source
// longer than the text, so the two are walked side by side.
func (n *Node) Within(offset, length int) schema.Position {
	if n.lines == nil { // it was computed, or given as a flag
		return n.At
	}
	text := []rune(n.Text)
	offset = min(offset, len(text)-1)
	line, column := n.At.Line-1, n.At.Column-1
	if n.block {
		line, column = line+1, 0
	}
	// An escape such as \u00e9 has no match, and must not send the walk through the rest of the file.
	for i, steps := 0, 0; i < len(text) && line < len(n.lines) && steps < 16*len(text)+1024; steps++ {
		switch {
		case unicode.IsSpace(text[i]):
			i++
		case column >= len(n.lines[line]):
			line, column = line+1, 0
		case n.lines[line][column] != text[i]:
			column++
		case i >= offset:
			length = max(1, min(length, len(n.lines[line])-column))
			return schema.Position{File: n.At.File, Line: line + 1, Column: column + 1, Length: length}
		default:
			i, column = i+1, column+1
		}
	}
	return n.At
}

// Text decodes a file as its byte order mark says, and as UTF-8 if it has none.
func Text(content []byte) string {
	text, _, _ := transform.Bytes(encodings.BOMOverride(transform.Nop), content) // Parse reports bad bytes, with their place
	return string(text)
}

// Lines breaks text where YAML does.
func Lines(text string) []string {
	return strings.Split(lineBreaks.Replace(text), "\n")
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
