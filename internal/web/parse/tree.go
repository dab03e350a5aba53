package parse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/web/charset"
	"github.com/crawlplan/crawlplan/internal/web/office"
)

// The limits on a tree. Even a small page can ask for far more, by leaving formatting open.
const (
	maxTreeNodes = 1_000_000
	maxTreeBytes = 224 << 20 // enough for as many elements, each with a text
	// maxTreeLinkBytes bounds the absolute URLs in a tree, each of which repeats the page's own.
	maxTreeLinkBytes = 32 << 20
)

// maxTreeTime is many times what the largest tree takes, and ends the library's quadratic cases.
const maxTreeTime = 20 * time.Second

// Tree returns the tree of a page or an office document, in which each href and src is an absolute http or https URL, or empty.
// It fails for other types, and for a page whose tree would be too large or too deep.
// The tree is valid until release is called, and the caller may parse no other page before that.
func Tree(ctx context.Context, source Source) (root *html.Node, release func(), err error) {
	return EditedTree(ctx, source, func(*html.Node) {})
}

// EditedTree is Tree with a call of edit, which sees the links as the page spells them.
func EditedTree(ctx context.Context, source Source, edit func(root *html.Node)) (root *html.Node, release func(), err error) {
	c := acquireCollector(source.Agent)
	defer c.release()
	markup, err := c.asHTML(ctx, source)
	if err != nil {
		return nil, nil, err
	}
	if root, release, err = c.treeOf(ctx, markup); err != nil {
		return nil, nil, err
	}
	edit(root)
	base := c.baseOf(source.URL)
	if base.resolveBelow(root, maxTreeLinkBytes) < 0 {
		release()
		return nil, nil, errors.New("the page's links are too large")
	}
	return root, release, nil
}

// treeOf tries the builder, and then the library.
func (c *collector) treeOf(ctx context.Context, markup []byte) (root *html.Node, release func(), err error) {
	if budget := builderBudget(markup); budget.fitsTree() {
		unreserve, err := memory.Parsed.Reserve(ctx, budget.treeBytes())
		if err != nil {
			return nil, nil, err
		}
		from := freeSlabs.Get().(*slabs)
		release = sync.OnceFunc(func() {
			from.recycle()
			unreserve()
		})
		if root = build(markup, budget, c, from); root != nil {
			return root, release, nil
		}
		release()
		c.restart()
	}
	scanned := scan(markup, c)
	if !scanned.fitsTree() {
		return nil, nil, errors.New("the page has too many elements")
	}
	if release, err = memory.Parsed.Reserve(ctx, scanned.treeBytes()); err != nil {
		return nil, nil, err
	}
	if root, err = parseTree(ctx, markup); err != nil {
		release()
		return nil, nil, err
	}
	return root, release, nil
}

// resolveBelow makes each href and src absolute, and gives what is left of a budget of bytes. It stops below zero.
func (r *resolver) resolveBelow(parent *html.Node, budget int) int {
	for node := parent.FirstChild; node != nil && budget >= 0; node = node.NextSibling {
		for i := range node.Attr {
			if a := &node.Attr[i]; a.Key == "href" || a.Key == "src" {
				a.Val = r.absolute(a.Val)
				budget -= len(a.Val)
			}
		}
		budget = r.resolveBelow(node, budget)
	}
	return budget
}

// selfClosed matches an element that closes itself, as XML lets any do.
var selfClosed = regexp.MustCompile(`<([A-Za-z][\w:-]*)((?:\s[^<>]*)?)/>`)

func (c *collector) asHTML(ctx context.Context, source Source) (markup []byte, err error) {
	switch mediaType := source.MediaType(); {
	case mediaType == typeHTML:
		return c.decode(source, charset.HTML), nil
	case mediaType == typeXHTML:
		// HTML ignores the end tag of a void element, but for that of br.
		closed := selfClosed.ReplaceAll(c.decode(source, charset.XML), []byte("<$1$2></$1>"))
		return bytes.ReplaceAll(closed, []byte("></br>"), []byte(">")), nil
	case office.Reads(mediaType):
		err = memory.Parsed.Do(ctx, office.MaxMemory, func() (err error) {
			markup, err = office.HTML(ctx, source.Body)
			return err
		})
		return markup, err
	default:
		return nil, fmt.Errorf("%s: %w", mediaType, ErrUnsupported)
	}
}

// parseTree builds the tree of a browser that runs no scripts, in which <noscript> holds markup.
func parseTree(ctx context.Context, markup []byte) (*html.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTreeTime)
	defer cancel()
	return html.ParseWithOptions(contextReader{ctx, bytes.NewReader(markup)}, html.ParseOptionEnableScripting(false))
}

// contextReader ends a library's work, at its next read, when the context does.
type contextReader struct {
	ctx    context.Context
	source io.Reader
}

func (r contextReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(buffer[:min(len(buffer), 1024)])
}

// walk hands the collector all that is below a node.
func walk(parent *html.Node, c *collector) {
	for node := range parent.ChildNodes() {
		switch {
		case node.Type == html.TextNode:
			c.text.add([]byte(node.Data))
		case node.Type != html.ElementNode:
		case node.Namespace == "" || node.Namespace == "svg" && node.DataAtom == atom.A:
			walkElement(node, c)
		default:
			walkForeign(node, c)
		}
	}
}

func walkElement(node *html.Node, c *collector) {
	tag, role := element{name: node.DataAtom}, roleOf(node.DataAtom)
	if role&(collected|hidden) != 0 {
		for _, a := range node.Attr {
			tag.attributes = append(tag.attributes, attribute{[]byte(a.Key), []byte(a.Val)})
		}
	}
	c.start(&tag, role)
	_, shadowRoot := tag.lookup("shadowrootmode") // the one kind of template that is shown
	switch {
	case tag.name == atom.Title:
		c.setTitle(childText(node))
	case role&hidden == 0 || tag.name == atom.Template && shadowRoot:
		walk(node, c)
	}
	c.end(tag.name, role)
}

func walkForeign(node *html.Node, c *collector) {
	c.text.endWord()
	if hiddenInForeign(node.DataAtom) {
		before, ruby := len(c.text), c.ruby
		c.ruby = rubyState{} // its places in the text must outlast what is dropped here
		walk(node, c)
		c.dropTextFrom(before)
		c.ruby = ruby
	} else {
		walk(node, c)
	}
	c.text.endWord()
}

func childText(node *html.Node) (text []byte) {
	for child := range node.ChildNodes() {
		if child.Type == html.TextNode {
			text = append(text, child.Data...)
		}
	}
	return text
}
