package content

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// classOf cuts a vast class short, as it is read again for many of the nodes below it.
func classOf(node *html.Node) string {
	class := attribute(node, "class")
	return class[:min(len(class), 512)]
}

func hasClass(node *html.Node, names ...string) bool {
	for class := range strings.FieldsSeq(classOf(node)) {
		if slices.Contains(names, class) {
			return true
		}
	}
	return false
}

func isBlock(node *html.Node) bool {
	switch node.DataAtom {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd,
		atom.Details, atom.Dir, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer,
		atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Legend,
		atom.Li, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Pre, atom.Search, atom.Section, atom.Summary,
		atom.Table, atom.Tbody, atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul, atom.Xmp:
		return true
	}
	return false
}

// headingLevel is 0 for a node that is no heading.
func headingLevel(node *html.Node) int {
	switch node.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(node.Data[1] - '0')
	}
	return 0
}

// isShown says whether a node can be part of any content. Whether a hidden block is depends on the rest of the page.
func isShown(node *html.Node) bool {
	if node.Type != html.ElementNode {
		return node.Type == html.TextNode
	}
	switch node.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Iframe, atom.Noembed, atom.Noframes, atom.Select,
		atom.Datalist, atom.Textarea, atom.Dialog, atom.Audio, atom.Video, atom.Canvas, atom.Rt, atom.Rp, atom.Desc,
		atom.Annotation, atom.AnnotationXml:
		return false
	case atom.Template:
		return attribute(node, "shadowrootmode") != ""
	case atom.Html:
		return true
	}
	if node.Data == "rtc" || node.Namespace == "svg" && (node.Data == "defs" || node.Data == "metadata" || node.Data == "symbol") {
		return false
	}
	if len(node.Attr) == 0 || isBlock(node) {
		return true
	}
	return !isPermalink(node) && (holdsBlock(node) || !isHidden(node) && !isStyledAway(node) && !isDecoration(node))
}

func holdsBlock(node *html.Node) bool {
	for child := node.FirstChild; child != nil; child = child.NextSibling {
		if isBlock(child) {
			return true
		}
	}
	return false
}

// isHidden spares the parts of a page that React streams, which come hidden and are shown as soon as they arrive.
func isHidden(node *html.Node) bool {
	return slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == "hidden" && a.Val != "until-found" }) &&
		!strings.HasPrefix(attribute(node, "id"), "S:")
}

func isDialog(node *html.Node) bool {
	return strings.HasSuffix(attribute(node, "role"), "dialog") || attribute(node, "aria-modal") == "true"
}

func isStyledAway(node *html.Node) bool {
	style := attribute(node, "style")
	return strings.Contains(style, "display:none") || strings.Contains(style, "display: none")
}

// isDecoration tells the labels that only screen readers get, icons, and the drawn twin of a formula.
func isDecoration(node *html.Node) bool {
	return hasClass(node, "sr-only", "screen-reader-text", "visually-hidden", "visuallyhidden", "material-icons",
		"material-symbols-outlined", "katex-html", "mw-editsection")
}

// isPermalink tells the mark beside a heading that links to the heading itself.
func isPermalink(node *html.Node) bool {
	if node.DataAtom != atom.A || !strings.Contains(attribute(node, "href"), "#") {
		return false
	}
	if first := node.FirstChild; first != nil && first.Type == html.TextNode && first.Data != "" && isAlphanumeric(first.Data[0]) {
		return false
	}
	switch strings.Trim(textStart(node, 32), " \t\n\u200b\ufe0e\ufe0f") {
	case "¶", "#", "§", "🔗", "⚓", "∞", "\uf0c1":
		return true
	}
	return false
}

// linksToItself tells a link around a heading's words that leads to that heading, by a fragment or by a route's query.
func linksToItself(link *html.Node) bool {
	id := cmp.Or(idOf(link), idOf(link.Parent))
	_, fragment, _ := strings.Cut(attribute(link, "href"), "#")
	fragment, _ = url.PathUnescape(fragment)
	return id != "" && (fragment == id || strings.HasSuffix(fragment, "="+id))
}

// textStart returns up to limit bytes of the text below a node. It looks at no more nodes than that.
func textStart(node *html.Node, limit int) string {
	var text []byte
	visits := 0
	for below := range node.Descendants() {
		if below.Type == html.TextNode {
			text = append(text, below.Data[:min(len(below.Data), limit-len(text))]...)
		}
		visits++
		if len(text) == limit || visits == limit {
			break
		}
	}
	return string(text)
}
