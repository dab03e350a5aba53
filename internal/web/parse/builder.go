package parse

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// builder makes the tree of a page whose tags nest, several times as fast as the library does. Its nodes are reused,
// and its strings are parts of one copy of the page. It knows the end tags that HTML lets authors omit, and gives up
// at anything that a browser would have to rearrange. This file reads the tokens, and builder_nesting.go places them.
type builder struct {
	scanner
	source  string // the markup
	budget  scanResult
	root    *html.Node
	current *html.Node // it and its ancestors are the open elements
	depth   int
	part    part
	quirks  bool
	joins   int // of one text to the one before it

	slabs *slabs
	made  int64 // nodes
}

// Past these, a page is left to the library.
const (
	maxBuiltDepth      = 400
	maxBuiltAttributes = 64
	maxJoins           = 100
)

// builderBudget is the most that the builder makes of a page, known without reading its tags.
func builderBudget(markup []byte) scanResult {
	tags := int64(bytes.Count(markup, []byte("<")))
	return scanResult{nodes: tags + 8, leaves: tags, attributeCount: tags + int64(bytes.Count(markup, []byte("=")))}
}

// build returns nil for a page that needs the library. The collector learns of the page's <base>.
func build(markup []byte, budget scanResult, c *collector, from *slabs) *html.Node {
	if bytes.IndexByte(markup, 0) >= 0 {
		return nil
	}
	if bytes.IndexByte(markup, '\r') >= 0 {
		markup = bytes.ReplaceAll(bytes.ReplaceAll(markup, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	b := builder{scanner: scanner{markup: markup, out: c, tag: &c.scratch}, source: string(markup), budget: budget, quirks: true, slabs: from}
	b.tag.escaped, b.keepsAttributes = true, true
	b.root = &html.Node{Type: html.DocumentNode}
	b.current = b.root
	for b.at < len(markup) && !b.needsTree {
		b.readToken()
	}
	b.advanceTo(inBody)
	if b.needsTree {
		return nil
	}
	return b.root
}

func (b *builder) giveUp() { b.needsTree = true }

func (b *builder) giveUpIf(isIrregular bool) { b.needsTree = b.needsTree || isIrregular }

func (b *builder) readToken() {
	switch rest := b.source[b.at:]; {
	case !startsMarkup(rest):
		end := b.index(b.at+1, '<')
		for end < len(b.source) && !startsMarkup(b.source[end:]) {
			end = b.index(end+1, '<')
		}
		b.placeText(html.UnescapeString(b.source[b.at:end]))
		b.at = end
	case isLetter(rest[1]):
		b.readStartTag()
	case rest[1] == '/' && len(rest) > 2 && isLetter(rest[2]):
		if b.readTag(b.at + len("</")) {
			b.placeEndTag(b.tag.name, b.tagName())
		}
	case strings.HasPrefix(rest, "<!--"):
		start := b.at + len("<!--")
		b.skipComment()
		b.addComment(b.source[start:b.at], "-->")
	default:
		b.readDeclaration()
	}
}

func startsMarkup(text string) bool {
	return len(text) > 1 && text[0] == '<' && (isLetter(text[1]) || text[1] == '/' || text[1] == '!' || text[1] == '?')
}

// readDeclaration reads a doctype, or what HTML takes for a comment.
func (b *builder) readDeclaration() {
	start := b.at
	b.at = min(b.index(start, '>')+1, len(b.source))
	switch declaration := b.source[start:b.at]; {
	case declaration[1] == '?':
		b.addComment(declaration[len("<"):], ">")
	case declaration[1] == '/':
		b.giveUp()
	case len(declaration) < len("<!doctype>") || !strings.EqualFold(declaration[:len("<!doctype")], "<!doctype"):
		b.addComment(declaration[len("<!"):], ">")
	case b.part == beforeDoctype:
		b.addDoctype(declaration)
	default:
		b.giveUp()
	}
}

// addDoctype has the library read a doctype, and show whether it lets a table stand in a paragraph.
func (b *builder) addDoctype(declaration string) {
	probe, err := html.Parse(strings.NewReader(declaration + "<p><table>"))
	if err != nil || !strings.HasSuffix(declaration, ">") {
		b.giveUp()
		return
	}
	doctype, body := probe.FirstChild, probe.LastChild.LastChild
	probe.RemoveChild(doctype)
	b.root.AppendChild(doctype)
	b.part, b.quirks = beforeHTML, body.FirstChild == body.LastChild
}

func (b *builder) addComment(text, ending string) {
	text, isWhole := strings.CutSuffix(text, ending)
	if !isWhole {
		b.giveUp()
		return
	}
	parent := b.current
	switch b.part {
	case afterBody:
		parent = b.rootElement()
	case afterHTML:
		parent = b.root
	}
	b.addNode(parent, html.CommentNode, html.UnescapeString(text))
}

func (b *builder) addText(text string) {
	switch last := b.current.LastChild; {
	case text == "":
	case last == nil || last.Type != html.TextNode:
		b.addNode(b.current, html.TextNode, text)
	case b.joins == maxJoins:
		b.giveUp()
	default:
		b.joins++
		last.Data += text
	}
}

func (b *builder) addNode(parent *html.Node, kind html.NodeType, data string) *html.Node {
	b.made++
	b.giveUpIf(b.made > b.budget.nodes+b.budget.leaves)
	node := &b.slabs.nodes.take(1)[0]
	node.Type, node.Data = kind, data
	parent.AppendChild(node)
	return node
}

func (b *builder) readStartTag() {
	start := b.at
	if !b.readTag(start + len("<")) {
		return
	}
	b.attributeCount += int64(b.attributes)
	if b.attributes > maxBuiltAttributes || b.attributeCount > b.budget.attributeCount {
		b.giveUp()
		return
	}
	if !b.makeRoom() {
		return
	}
	switch name := b.tag.name; {
	case name == atom.Svg || name == atom.Math:
		b.addForeign(start)
	case isVoid(name):
		b.addElement()
		if name == atom.Base {
			b.out.start(b.tag, b.role)
		}
	case b.role&rawText != 0:
		b.addRawText(b.addElement())
	default:
		b.enter(b.addElement())
	}
}

// addElement adds the element of the present start tag.
func (b *builder) addElement() *html.Node {
	node := b.addNode(b.current, html.ElementNode, b.tagName())
	node.DataAtom = b.tag.name
	if count := len(b.tag.attributes); count > 0 {
		node.Attr = b.slabs.attributes.take(count)[:0]
		b.addAttributes(node)
	}
	return node
}

// addAttributes gives a node those of the present tag's attributes that it lacks.
func (b *builder) addAttributes(node *html.Node) {
next:
	for _, a := range b.tag.attributes {
		name, value := lowered(b.stringOf(a.name)), b.stringOf(a.value)
		for i := range node.Attr {
			if node.Attr[i].Key == name {
				continue next
			}
		}
		if strings.IndexByte(value, '&') >= 0 {
			value = string(unescapeAttribute(a.value))
		}
		node.Attr = append(node.Attr, html.Attribute{Key: name, Val: value})
	}
}

func (b *builder) tagName() string {
	if b.tag.name != 0 {
		return b.tag.name.String()
	}
	return lowered(b.stringOf(b.rawName))
}

// stringOf gives a part of the markup as a string, with no copy. The part's capacity tells where it starts.
func (b *builder) stringOf(part []byte) string {
	if len(part) == 0 {
		return ""
	}
	start := cap(b.markup) - cap(part)
	return b.source[start : start+len(part)]
}

// lowered changes ASCII letters alone.
func lowered(name string) string {
	for i := range len(name) {
		if name[i] != lower(name[i]) {
			changed := []byte(name)
			for ; i < len(changed); i++ {
				changed[i] = lower(changed[i])
			}
			return string(changed)
		}
	}
	return name
}

// addRawText reads the content of an element that only its own end tag ends, and that tag.
func (b *builder) addRawText(element *html.Node) {
	content := b.markup[b.at:]
	content = content[:indexTag(content, "</", element.Data)]
	b.at += len(content)
	if b.at == len(b.markup) || element.DataAtom == atom.Script && mayHideItsEnd(content) || !b.readTag(b.at+len("</")) {
		b.giveUp()
		return
	}
	text := b.stringOf(content)
	switch element.DataAtom {
	case atom.Title:
		text = html.UnescapeString(text)
	case atom.Textarea:
		text = withoutFirstNewline(html.UnescapeString(text))
	}
	if text != "" {
		b.addNode(element, html.TextNode, text)
	}
}

func withoutFirstNewline(text string) string {
	return strings.TrimPrefix(strings.TrimPrefix(text, "\r"), "\n")
}

// addForeign has the scanner find the end of an <svg> or <math>, and the library spell its names.
func (b *builder) addForeign(start int) {
	b.openForeign()
	for len(b.foreign) > 0 && b.at < len(b.markup) {
		if b.at = b.index(b.at, '<'); b.at < len(b.markup) {
			b.readMarkup()
		}
	}
	if b.needsTree || len(b.foreign) > 0 || !b.fitsTree() || b.attributeCount > b.budget.attributeCount {
		b.giveUp()
		return
	}
	nodes, err := html.ParseFragment(strings.NewReader(b.source[start:b.at]), &html.Node{Type: html.ElementNode, DataAtom: atom.Div, Data: "div"})
	if err != nil || len(nodes) != 1 {
		b.giveUp()
		return
	}
	b.current.AppendChild(nodes[0])
}
