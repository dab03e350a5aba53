// Package content finds a page's main content, and writes it as plain text or as Markdown.
//
// The tree is cut into boxes (layout.go), of which each is kept or omitted: by the page's markup alone if that is
// plain (plain.go), and otherwise by a model (features.go, model.go, choose.go). The tree is never changed.
package content

import (
	"iter"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Version goes up with each release that reads some page differently, so that what an older one read is read again.
const Version = 2

// Memory is about the most bytes that reading a page of some size takes, without its tree.
func Memory(size int64) int64 {
	const copies, bytesPerBox = 16, 320
	return copies*size + bytesPerBox*min(size/int64(len("<p>x")), maxBoxes)
}

// Content is a part of a page's tree. It is valid for as long as the tree is.
type Content struct {
	root *html.Node
	// omitted maps each node that is left out to those below it that are kept all the same.
	omitted map[*html.Node][]*html.Node
	// standIn is text from the metadata, which follows that of a page that has next to none.
	standIn string
}

// Main returns what a reader came to a page for, without its menus, banners and footers. The tree is parse.Tree's.
func Main(root *html.Node) Content {
	p := layOut(root)
	if p.isPlain() || !p.keepByModel(trainedModel()) {
		p.keepByMarkup()
	}
	return p.content()
}

// content gathers the boxes that are kept.
func (p *layout) content() Content {
	content := Content{root: p.boxes[0].node, omitted: map[*html.Node][]*html.Node{}}
	if p.isShell() {
		content.standIn = p.standIn
	}
	// The nearest omitted box at or above each box, whose own parent is kept.
	cut := make([]*html.Node, len(p.boxes))
	for i := 1; i < len(p.boxes); i++ {
		b := &p.boxes[i]
		switch above := cut[b.parent]; {
		case b.kept && above != nil:
			content.omitted[above] = append(content.omitted[above], b.node)
		case above != nil:
			cut[i] = above
		case !b.kept:
			cut[i], content.omitted[b.node] = b.node, nil
		}
	}
	return content
}

// gap stands in for an omitted block, so that the words on its two sides stay apart.
var gap = &html.Node{Type: html.ElementNode, DataAtom: atom.Div, Data: "div"}

// children yields what is shown of a node's children.
func (c Content) children(parent *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		for node := parent.FirstChild; node != nil; node = node.NextSibling {
			var rescued []*html.Node
			omitted := false
			if node.Type == html.ElementNode {
				rescued, omitted = c.omitted[node]
			}
			if !omitted {
				if isShown(node) && !yield(node) {
					return
				}
				continue
			}
			if isBlock(node) && !yield(gap) {
				return
			}
			for _, kept := range rescued {
				if !yield(kept) {
					return
				}
			}
		}
	}
}
