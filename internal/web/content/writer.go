package content

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxMarkup bounds the bytes that Markdown adds for indentation, links and empty cells, of which a small page can ask
// for gigabytes.
const maxMarkup = 16 << 20

var errTooIntricate = errors.New("the page is too intricate to write as Markdown")

// Text returns the content as plain text, with a line for each block and a tab between the cells of a row.
func (c Content) Text() string {
	w := writer{Content: c, plain: true}
	return w.write()
}

// writer gathers runs of inline text, and writes them as a paragraph at the edge of each block.
type writer struct {
	Content
	plain  bool
	out    []byte
	markup int // bytes that count towards maxMarkup

	runs    []run
	scratch []byte // takeRuns reuses it
	format  format
	heading int  // the level of the Markdown heading that is open
	inCell  bool // blocks become lines of one paragraph

	inHeading bool
	headings  []writtenHeading

	indent    string // of the lines within the open quotes and list items
	lead      string // the next line's indentation, with the markers of the items that start there
	settled   int    // how much of the indentation has been on a line already
	tight     bool   // no blank line comes before the next block
	afterText bool   // the last block was a paragraph
}

const bufferSize = 512 << 10

// buffers spares each page the growing of its own.
var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (w *writer) write() string {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	w.out, w.runs = buffer[:0], make([]run, 0, 32)
	w.nodes(w.root)
	w.endBlock()
	for line := range strings.Lines(w.standIn) {
		w.addText(line)
		w.endBlock()
	}
	return strings.TrimSuffix(string(w.out), "\n")
}

func (w *writer) nodes(parent *html.Node) {
	for node := range w.children(parent) {
		w.node(node)
	}
}

func (w *writer) node(node *html.Node) {
	switch {
	case w.markup > maxMarkup:
	case node.Type == html.TextNode:
		w.addText(node.Data)
	case isBlock(node):
		w.endBlock()
		w.block(node)
		w.endBlock()
	default:
		w.inline(node)
	}
}

func (w *writer) block(node *html.Node) {
	switch tag := node.DataAtom; {
	case tag == atom.Pre || tag == atom.Xmp:
		w.codeBlock(w.codeText(node), languageOf(node))
	case tag == atom.Table && !w.inCell:
		w.table(node)
	case tag == atom.Ul || tag == atom.Ol || tag == atom.Menu || tag == atom.Dir:
		w.list(node)
	case headingLevel(node) > 0 && !w.inCell:
		w.writeHeading(node)
	case w.plain || w.inCell:
		w.nodes(node)
	case tag == atom.Hr:
		if len(w.out) > 0 {
			w.lines("***")
		}
	case tag == atom.Blockquote:
		w.nested("> ", "> ", node)
	default:
		w.nodes(node)
	}
}

func (w *writer) list(list *html.Node) {
	number, err := strconv.Atoi(attribute(list, "start"))
	if err != nil || number < 0 || number > 1e8 {
		number = 1
	}
	started := false
	for item := range w.children(list) {
		if item.DataAtom != atom.Li || w.plain {
			before := len(w.out)
			w.node(item)
			started = started && len(w.out) == before && len(w.runs) == 0
			continue
		}
		marker := "- "
		if list.DataAtom == atom.Ol {
			marker = strconv.Itoa(number) + ". "
			number++
		}
		w.endBlock()
		if w.inCell {
			w.addText(marker)
			w.nodes(item)
			continue
		}
		before := len(w.out)
		// A list within an item follows its text at once, but only one that starts at 1 may.
		interrupts := strings.HasSuffix(w.indent, "  ") && w.afterText && (marker == "- " || marker == "1. ")
		wasTight := w.tight
		if w.settled == len(w.indent) {
			w.tight = started || interrupts
		}
		w.nested(marker, strings.Repeat(" ", len(marker)), item)
		started = started || len(w.out) > before
		w.tight = wasTight && len(w.out) == before
	}
}

// nested writes a node's children with a marker before their first line, and an indent before the others.
func (w *writer) nested(marker, indent string, node *html.Node) {
	outer := len(w.indent)
	w.indent, w.lead = w.indent+indent, w.lead+marker
	w.nodes(node)
	w.endBlock()
	w.indent, w.lead, w.settled = w.indent[:outer], w.lead[:outer], min(w.settled, outer)
}

// lines writes a block.
func (w *writer) lines(text string) {
	if len(w.out) > 0 && !w.tight && !w.plain {
		w.out = append(append(w.out, strings.TrimRight(w.indent[:w.settled], " ")...), '\n')
	}
	for line := range strings.SplitSeq(text, "\n") {
		w.markup += len(w.lead) + len(w.indent)
		if w.markup > maxMarkup {
			return
		}
		if line == "" {
			w.lead = strings.TrimRight(w.lead, " ")
		}
		w.out = append(append(append(w.out, w.lead...), line...), '\n')
		w.lead = w.indent
	}
	w.settled, w.tight, w.afterText = len(w.indent), false, false
}

// endBlock writes the text that has been gathered.
func (w *writer) endBlock() {
	if w.inCell {
		if last := len(w.runs) - 1; last < 0 || !isMarker(w.runs[last].text) {
			w.addBreak()
		}
		return
	}
	if len(w.runs) == 0 {
		return
	}
	if w.heading > 0 {
		if text := w.takeRuns(" "); text != "" {
			if strings.HasSuffix(text, "#") && !strings.HasSuffix(text, `\#`) {
				text = text[:len(text)-1] + `\#`
			}
			w.lines(strings.Repeat("#", w.heading) + " " + text)
		}
		return
	}
	for paragraph := range strings.SplitSeq(w.takeRuns("\n"), "\n\n") {
		switch {
		case paragraph == "":
		case w.plain:
			w.lines(paragraph)
		default:
			w.lines(strings.ReplaceAll(escapeLineStarts(paragraph), "\n", "  \n"))
			w.afterText = true
		}
	}
}

// isMarker says whether text is the bullet or number of an item in a cell.
func isMarker(text string) bool {
	return text == "- " || len(text) > 2 && strings.TrimLeft(text, "0123456789") == ". "
}
