// Package chunk splits a page's Markdown into chunks for retrieval.
//
// The Markdown is read into blocks (blocks.go). A block that is too long for a chunk is divided into pieces, such as
// sentences (inline.go), lines of code (code.go) or rows (table.go). Each section's pieces are then grouped (cut.go),
// and each group is written as Markdown that stands on its own (write.go).
package chunk

import (
	"strings"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/base/document"
)

// Version goes up with each release that splits some page differently, so that change feeds split all pages again.
const Version = 1

// MinSize leaves room for some text beside the markup that each part of a block repeats.
const MinSize = 100

// Chunk is a section of a page, or a part of one.
type Chunk struct {
	Headings []string // of its section and of those around it, from the outermost, as plain text
	Fragment string   // the id of the innermost of those headings that has one
	Text     string   // Markdown
}

// Split divides Markdown into chunks of at most size characters. The outline gives the fragments, and may be empty.
func Split(markdown string, outline document.Outline, size int) []Chunk {
	s := splitter{size: max(size, MinSize), fragments: make(map[int]string, len(outline))}
	for _, heading := range outline {
		s.fragments[heading.Markdown] = heading.Fragment
	}
	return s.split(markdown)
}

// Memory is about the most bytes that splitting Markdown of some length takes.
func Memory(length int64) int64 { return 32 * length }

type splitter struct {
	size int
	// margin is the indentation that each line will get later, and nesting counts the tables around the Markdown.
	// Both are zero but for the cell of a table.
	margin, nesting int
	inCell          bool           // of a table with pipes, which escapes those in the text
	fragments       map[int]string // by the offset of the heading's line

	source   []byte // a window of the Markdown
	offset   int    // of that window
	pieces   []piece
	sections []section
	tight    bool // the next block opens a list item that no blank line precedes
	unclosed bool // an HTML table has been found to have no end
}

// section is the pieces from start to the next section's.
type section struct {
	start int
	path  []heading
}

type heading struct {
	level          int
	text, fragment string
}

// block is a paragraph, a heading, a table or the like. Each chunk that holds some of it repeats its head and tail.
type block struct {
	head, tail string
	in         *container
	first, end int  // of its pieces
	tight      bool // no blank line comes before it
	isText     bool // and not code, so white space at its ends does not matter
	isHeading  bool
}

// piece is what is never divided: a whole block, or a part of one that is too long for a chunk.
type piece struct {
	*block
	text     string
	strength strength // of the boundary before it
}

// strength says how good a boundary is as the end of a chunk.
type strength int

const (
	afterLeadIn strength = iota // after a heading or a colon
	betweenWords
	betweenLines
	betweenSentences
	betweenBlocks strength = 1 << 20 // less the indentation of the list item or quote that holds both
)

func (s *splitter) split(markdown string) (chunks []Chunk) {
	s.sections = []section{{}}
	for offset, window := range windows(markdown) {
		s.offset, s.pieces, s.sections = offset, nil, []section{{path: s.sections[len(s.sections)-1].path}}
		s.read(window)
		chunks = s.appendChunks(chunks)
	}
	return chunks
}

func (s *splitter) appendChunks(chunks []Chunk) []Chunk {
	for i, section := range s.sections {
		end := len(s.pieces)
		if i+1 < len(s.sections) {
			end = s.sections[i+1].start
		}
		chunk := Chunk{Headings: []string{}}
		for _, heading := range section.path {
			chunk.Headings = append(chunk.Headings, heading.text)
			if heading.fragment != "" {
				chunk.Fragment = heading.fragment
			}
		}
		for _, chunk.Text = range s.cut(section.start, end) {
			if strings.TrimSpace(chunk.Text) != "" {
				chunks = append(chunks, chunk)
			}
		}
	}
	return chunks
}

// measure counts the characters that text takes within a container, apart from the indentation of its first line.
func (s *splitter) measure(text string, in *container) int {
	if s.inCell {
		return utf8.RuneCountInString(text) + strings.Count(text, "|")
	}
	return utf8.RuneCountInString(text) + strings.Count(text, "\n")*(s.margin+in.width())
}

// room is what a chunk that holds nothing else has left for a block's pieces.
func (s *splitter) room(b *block) int {
	return s.size - b.in.width() - s.measure(b.head, b.in) - s.measure(b.tail, b.in)
}

// add appends a piece. The strength of a block's first piece follows from what is before the block.
func (s *splitter) add(b *block, text string, before strength) {
	count := len(s.pieces)
	if count == 0 || s.pieces[count-1].block != b {
		b.first, b.tight, s.tight = count, s.tight, false
		before = betweenBlocks - strength(b.in.openBefore(count).width())
		if count > 0 && s.pieces[count-1].leadsIn() {
			before = afterLeadIn
		}
	}
	s.pieces = append(s.pieces, piece{b, text, before})
	b.end = len(s.pieces)
}

func (p piece) leadsIn() bool { return p.isHeading || p.isText && strings.HasSuffix(p.text, ":") }
