package content

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/base/document"
)

// maxHeadings bounds an outline. Later headings are still part of the content.
const maxHeadings = 20_000

// Written is the content in each of its forms.
type Written struct {
	Text, Markdown string
	Outline        document.Outline
}

// Write returns the content as plain text and as GitHub Flavored Markdown. It fails, but still gives the text, for a
// page whose Markdown would swell beyond reason.
func (c Content) Write() (Written, error) {
	plain, marked := writer{Content: c, plain: true}, writer{Content: c}
	written := Written{Text: plain.write()}
	markdown := marked.write()
	if marked.markup > maxMarkup {
		return written, errTooIntricate
	}
	written.Markdown = markdown
	// A heading of only an image has no plain text, and one in a table may have no Markdown of its own.
	lines := make(map[*html.Node]int, len(marked.headings))
	for _, h := range marked.headings {
		lines[h.node] = h.start
	}
	for _, h := range plain.headings {
		if line, found := lines[h.node]; found {
			written.Outline = append(written.Outline, document.Heading{
				Level: headingLevel(h.node), Fragment: fragmentOf(h.node), Start: h.start, End: h.end, Markdown: line,
			})
		}
	}
	return written, nil
}

// writtenHeading is where a heading lies in a writer's output.
type writtenHeading struct {
	node       *html.Node
	start, end int
}

func (w *writer) writeHeading(node *html.Node) {
	start, outer, nested := len(w.out), w.heading, w.inHeading
	w.inHeading = true
	if !w.plain {
		w.heading = headingLevel(node)
	}
	if start > 0 && !w.tight && !w.plain {
		start += len(strings.TrimRight(w.indent[:w.settled], " ")) + len("\n") // the blank line before it
	}
	w.nodes(node)
	w.endBlock()
	w.heading, w.inHeading = outer, nested
	if end := len(w.out) - len("\n"); end > start && !nested && len(w.headings) < maxHeadings {
		w.headings = append(w.headings, writtenHeading{node, start, end})
	}
}

// fragmentOf finds the id that leads to a heading: on it or within it, on an empty element just before it, or on the
// nearest element that it opens.
func fragmentOf(heading *html.Node) string {
	if id := idWithin(heading); id != "" {
		return id
	}
	// The id of a section is better than that of an empty element in it, which is often a former name.
	before := ""
	for node, steps := heading, 0; steps < reach && node.Parent != nil && node.DataAtom != atom.Body; steps++ {
		if node.PrevSibling == nil {
			node = node.Parent
			if id := idOf(node); id != "" && (before == "" || node.DataAtom == atom.Section) {
				return id
			}
			continue
		}
		node = node.PrevSibling
		if node.Type == html.TextNode && strings.TrimSpace(node.Data) != "" || strings.TrimSpace(textStart(node, 256)) != "" {
			break
		}
		if before == "" {
			before = idWithin(node)
		}
	}
	return before
}

// reach is how many nodes are looked at, in each direction.
const reach = 16

// idWithin gives the first id on a node or below it.
func idWithin(top *html.Node) string {
	id, visits := idOf(top), 0
	for node := range top.Descendants() {
		if id != "" || visits == reach {
			break
		}
		id = idOf(node)
		visits++
	}
	return id
}

func idOf(node *html.Node) string {
	if id := attribute(node, "id"); id != "" || node.DataAtom != atom.A {
		return id
	}
	return attribute(node, "name")
}
