package parse

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// part is how far into a document the builder has come.
type part int

const (
	beforeDoctype part = iota
	beforeHTML
	beforeHead
	inHead
	afterHead
	inBody
	afterBody
	afterHTML
)

// advanceTo adds the html, head and body elements that a page has left out before some part.
func (b *builder) advanceTo(goal part) {
	for ; b.part < goal; b.part++ {
		switch b.part {
		case beforeHTML:
			b.enterImplied(atom.Html)
		case beforeHead:
			b.enterImplied(atom.Head)
		case inHead:
			b.current, b.depth = b.rootElement(), 1
		case afterHead:
			b.enterImplied(atom.Body)
		}
	}
	b.part = min(b.part, max(goal, inBody)) // content after </body> goes back into it
}

func (b *builder) rootElement() *html.Node {
	return b.closest(func(node *html.Node) bool { return node.DataAtom == atom.Html })
}

func (b *builder) enter(node *html.Node) {
	b.current = node
	b.depth++
	b.giveUpIf(b.depth > maxBuiltDepth)
}

func (b *builder) enterImplied(name atom.Atom) {
	node := b.addNode(b.current, html.ElementNode, name.String())
	node.DataAtom = name
	b.enter(node)
}

func (b *builder) leave() {
	b.current = b.current.Parent
	b.depth--
}

// closest gives the innermost open element that matches, or nil.
func (b *builder) closest(matches func(*html.Node) bool) *html.Node {
	node := b.current
	for node != nil && !matches(node) {
		node = node.Parent
	}
	return node
}

func (b *builder) isOpen(name atom.Atom) bool {
	return b.closest(func(node *html.Node) bool { return node.DataAtom == name }) != nil
}

// close ends an open element and those within it. A browser would open formatting again after it, would go on
// filling a form, and would not let an end tag out of a table.
func (b *builder) close(node *html.Node) {
	for ; b.current != node; b.leave() {
		if name := b.current.DataAtom; roleOf(name)&(formatting|scope) != 0 || name == atom.Form {
			b.giveUp()
		}
	}
	b.leave()
}

func (b *builder) placeText(text string) {
	if b.part == inBody && !isTableFrame(b.current.DataAtom) {
		if b.current.DataAtom == atom.Pre && b.current.FirstChild == nil {
			text = withoutFirstNewline(text)
		}
		b.addText(text)
		return
	}
	words := strings.TrimLeft(text, whitespace)
	if b.part >= inHead {
		b.addText(text[:len(text)-len(words)])
	}
	switch name := b.current.DataAtom; {
	case name == atom.Pre, words != "" && (isTableFrame(name) || name == atom.Noscript):
		b.giveUp()
	case words != "":
		b.advanceTo(inBody)
		b.addText(words)
	}
}

// makeRoom closes and opens what the present start tag implies. It is false if the tag adds no element.
func (b *builder) makeRoom() bool {
	name := b.tag.name
	switch {
	case name == atom.Html && b.part <= beforeHTML:
		b.part = beforeHead
	case name == atom.Head && b.part <= beforeHead:
		b.advanceTo(beforeHead)
		b.part = inHead
	case name == atom.Body && b.part <= afterHead:
		b.advanceTo(afterHead)
		b.part = inBody
	case b.part <= inHead && (isMetadata(name) || name == atom.Noscript):
		b.advanceTo(inHead)
		b.giveUpIf(b.current.DataAtom == atom.Noscript && name != atom.Link && name != atom.Meta && name != atom.Style)
	case b.part == afterHead && isMetadata(name), isLeftToLibrary(name):
		b.giveUp()
	default:
		b.advanceTo(inBody)
		return b.makeRoomInBody(name) && !b.needsTree
	}
	return !b.needsTree
}

func (b *builder) makeRoomInBody(name atom.Atom) bool {
	switch parent := b.current.DataAtom; {
	case tableLevel(name) > 0 && name != atom.Table:
		b.makeRoomInTable(name)
	case isTableFrame(parent):
		b.giveUpIf(parent == atom.Colgroup || name != atom.Script && name != atom.Style)
	case name == atom.Option || name == atom.Optgroup || isSelectPart(parent):
		b.makeRoomInSelect(name)
	case name == atom.Body: // a second one lends its attributes to the first
		body := b.closest(func(node *html.Node) bool { return node.DataAtom == atom.Body })
		b.addAttributes(body)
		b.giveUpIf(len(body.Attr) > maxBuiltAttributes)
		return false
	case (name == atom.A || name == atom.Button || name == atom.Form) && b.isOpen(name):
		b.giveUp()
	case name == atom.Rb || name == atom.Rp || name == atom.Rt || name == atom.Rtc:
		b.giveUpIf(parent != atom.Ruby)
	case name == atom.Table && b.quirks:
	case isBlockTag(name):
		b.closeSibling(name)
		b.closeParagraph()
		b.giveUpIf(isHeading(name) && isHeading(b.current.DataAtom))
	}
	return true
}

// closeSibling ends the list item, term or description that a new one follows.
func (b *builder) closeSibling(name atom.Atom) {
	if name != atom.Li && name != atom.Dd && name != atom.Dt {
		return
	}
	outer := b.closest(func(node *html.Node) bool {
		switch name := node.DataAtom; name {
		case atom.Address, atom.Div, atom.P, atom.Dialog, atom.Search:
			return false
		case atom.Body, atom.Button, atom.Noscript:
			return true
		default:
			return isBlockTag(name) || tableLevel(name) > 0
		}
	})
	if outer.DataAtom == name || name != atom.Li && (outer.DataAtom == atom.Dd || outer.DataAtom == atom.Dt) {
		b.close(outer)
	}
}

// closeParagraph is false if none is open.
func (b *builder) closeParagraph() bool {
	for node := b.current; node != nil; node = node.Parent {
		switch node.DataAtom {
		case atom.P:
			b.close(node)
			return true
		case atom.Button, atom.Td, atom.Th, atom.Caption, atom.Div: // a div has closed any paragraph around it
			return false
		}
	}
	return false
}

func (b *builder) makeRoomInSelect(name atom.Atom) {
	if b.current.DataAtom == atom.Option {
		b.leave()
	}
	parent := b.current.DataAtom
	b.giveUpIf(name != atom.Option && name != atom.Optgroup ||
		parent != atom.Select && parent != atom.Datalist && (parent != atom.Optgroup || name == atom.Optgroup))
}

// tableLevel is how deep an element lies in a table, counted from 1. It is 0 for one that is no part of a table.
func tableLevel(name atom.Atom) int {
	switch name {
	case atom.Table:
		return 1
	case atom.Caption, atom.Colgroup, atom.Thead, atom.Tbody, atom.Tfoot:
		return 2
	case atom.Col, atom.Tr:
		return 3
	case atom.Td, atom.Th:
		return 4
	}
	return 0
}

func (b *builder) makeRoomInTable(name atom.Atom) {
	parent := b.closest(func(node *html.Node) bool {
		level := tableLevel(node.DataAtom)
		return level > 0 && level < tableLevel(name) && node.DataAtom != atom.Caption &&
			(level == 1 || (node.DataAtom == atom.Colgroup) == (name == atom.Col))
	})
	if parent == nil {
		b.giveUp()
		return
	}
	b.leaveCells(parent)
	if b.current.DataAtom == atom.Table && name == atom.Col {
		b.enterImplied(atom.Colgroup)
	} else if b.current.DataAtom == atom.Table && tableLevel(name) > 2 {
		b.enterImplied(atom.Tbody)
	}
	if b.current.DataAtom != atom.Tr && tableLevel(name) == 4 {
		b.enterImplied(atom.Tr)
	}
}

// leaveCells ends all that is open within a part of a table. Formatting ends with its cell.
func (b *builder) leaveCells(within *html.Node) {
	for ; b.current != within; b.leave() {
		if name := b.current.DataAtom; name == atom.Form || name == atom.Table || name == atom.Caption {
			b.giveUp()
		}
	}
}

func (b *builder) placeEndTag(name atom.Atom, spelling string) {
	isNamed := func(node *html.Node) bool { return node.Data == spelling }
	switch {
	case b.part == inHead && name == atom.Head && isNamed(b.current):
		b.advanceTo(afterHead)
	case b.part == inHead && name == atom.Noscript && isNamed(b.current):
		b.leave()
	case b.part < inBody, name == atom.Br, name == atom.Template, name == atom.ForeignObject:
		b.giveUp()
	case name == atom.Body || name == atom.Html:
		b.giveUpIf(b.isOpen(atom.Table) || b.isOpen(atom.Select))
		b.part = afterBody
		if name == atom.Html {
			b.part = afterHTML
		}
	case isNamed(b.current):
		b.part = inBody
		b.leave()
	default:
		b.part = inBody
		b.closeOuter(name, b.closest(isNamed))
	}
}

// closeOuter handles an end tag that is not the current element's. The node is nil if none of its name is open.
func (b *builder) closeOuter(name atom.Atom, node *html.Node) {
	switch parent := b.current.DataAtom; {
	case tableLevel(name) > 0 && node != nil:
		b.leaveCells(node)
		b.leave()
	case isTableFrame(parent), isSelectPart(parent) && name != atom.Select, isHeading(name) && node == nil:
		b.giveUp()
	case name == atom.P:
		if !b.closeParagraph() {
			b.enterImplied(atom.P)
			b.leave()
		}
	case node == nil:
	case name == atom.Li && node != b.current.Parent, name == atom.Li && (parent == atom.Ul || parent == atom.Ol):
		b.giveUp()
	case name == atom.Select, isBlockTag(name) && name != atom.Form && !isHeading(name):
		b.close(node)
	default:
		b.giveUp()
	}
}

// isBlockTag tells the elements that end a paragraph.
func isBlockTag(name atom.Atom) bool {
	switch name {
	case atom.Br, atom.Caption, atom.Legend, atom.Optgroup, atom.Option, atom.Tr:
		return false
	}
	return roleOf(name)&block != 0
}

func isHeading(name atom.Atom) bool {
	return name == atom.H1 || name == atom.H2 || name == atom.H3 || name == atom.H4 || name == atom.H5 || name == atom.H6
}

// isTableFrame tells the parts of a table that hold no text of their own.
func isTableFrame(name atom.Atom) bool {
	level := tableLevel(name)
	return level > 0 && level < 4 && name != atom.Caption
}

func isSelectPart(name atom.Atom) bool {
	return name == atom.Select || name == atom.Optgroup || name == atom.Option
}

func isMetadata(name atom.Atom) bool {
	return name == atom.Base || name == atom.Link || name == atom.Meta || name == atom.Script || name == atom.Style || name == atom.Title
}

func isVoid(name atom.Atom) bool {
	switch name {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta,
		atom.Param, atom.Source, atom.Track, atom.Wbr:
		return true
	}
	return false
}

// isLeftToLibrary tells the elements that are rare and have rules of their own, and those that are out of place.
func isLeftToLibrary(name atom.Atom) bool {
	switch name {
	case atom.Applet, atom.Basefont, atom.Bgsound, atom.ForeignObject, atom.Frame, atom.Frameset, atom.Head, atom.Html, atom.Image, atom.Keygen,
		atom.Listing, atom.Marquee, atom.Nobr, atom.Noframes, atom.Object, atom.Plaintext, atom.Template, atom.Xmp:
		return true
	}
	return false
}
