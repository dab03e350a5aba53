package parse

import (
	"bytes"
	"context"

	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/base/document"
)

// Hypertext is what a link checker needs of a page. It shares no memory with the body.
type Hypertext struct {
	Title     string
	Links     []Hyperlink // one for each distinct spelling, in the page's order
	IDs       []string    // what a fragment can name: each id, and the name of each <a>
	Scripts   []string    // the text of the programs that the page itself holds
	Refreshes bool        // it sends its visitors on to another page
}

// Hyperlink is a link to the web, or one that is meant to be.
type Hyperlink struct {
	URL      string // resolved, with no fragment, user or password; empty if Href is no valid URL
	Href     string // as the page spells it, with its character references decoded
	Text     string
	NoFollow bool
}

// IsHTML tells whether the source is read as HTML or XHTML.
func (s Source) IsHTML() bool {
	mediaType := s.MediaType()
	return mediaType == typeHTML || mediaType == typeXHTML
}

// ReadHypertext reads a source that IsHTML. It finds the links that Parse does, and builds a tree as rarely.
func ReadHypertext(ctx context.Context, source Source) (Hypertext, error) {
	c := acquireCollector(source.Agent)
	defer c.release()
	markup, err := c.asHTML(ctx, source)
	if err != nil {
		return Hypertext{}, err
	}
	_, refreshes := refreshTarget(source.Refresh)
	page := Hypertext{Refreshes: refreshes}
	if scanned := page.scan(markup, c); scanned.needsTree {
		c.restart()
		if err := c.readHTML(ctx, markup); err != nil {
			return Hypertext{}, err
		}
	}
	c.endAnchor()
	c.robots.readHeader(source.RobotsTag, source.Agent)
	page.Title = c.title
	links := spelledLinks{indexes: map[string]int{}, noFollow: c.robots.noFollow}
	base, address := c.baseOf(source.URL), newResolver(source.URL)
	for _, found := range c.references {
		links.add(&base, found, c.text[found.from:found.to])
	}
	for _, found := range headerReferences(source) {
		links.add(&address, found, nil)
	}
	page.Links = links.all
	return page, nil
}

// scan is the package's scan, with a look at every start tag.
func (h *Hypertext) scan(markup []byte, out *collector) scanResult {
	s := scanner{markup: markup, out: out, tag: &out.scratch, keepsAttributes: true}
	s.tag.escaped = true
	s.needsTree = bytes.IndexByte(markup, 0) >= 0
	for s.at < len(markup) {
		start := s.at
		if markup[start] != '<' {
			s.readText()
			continue
		}
		s.readMarkup()
		if start+1 < len(markup) && isLetter(markup[start+1]) {
			h.readTag(s.tag, markup[start:s.at])
		}
	}
	return s.scanResult
}

// readTag gets the tag's markup with any raw text that follows it.
func (h *Hypertext) readTag(tag *element, markup []byte) {
	h.addID(tag.get("id"))
	switch tag.name {
	case atom.A:
		h.addID(tag.get("name"))
	case atom.Meta:
		if equalFold(bytes.Trim(tag.get("http-equiv"), whitespace), "refresh") {
			_, refreshes := refreshTarget(string(tag.get("content")))
			h.Refreshes = h.Refreshes || refreshes
		}
	case atom.Script:
		if _, program, _ := bytes.Cut(markup, []byte(">")); len(skipBlank(program)) > 0 && isProgram(tag.get("type")) {
			h.Scripts = append(h.Scripts, string(program))
		}
	}
}

func (h *Hypertext) addID(id []byte) {
	if len(id) > 0 && len(id) <= maxReference {
		h.IDs = append(h.IDs, string(id))
	}
}

// spelledLinks keeps the limits that linkSet does.
type spelledLinks struct {
	all      []Hyperlink
	indexes  map[string]int // by spelling
	target   []byte
	bytes    int
	noFollow bool // the page says so
}

func (s *spelledLinks) add(base *resolver, found reference, text []byte) {
	href := bytes.Trim(found.target, whitespace)
	index, known := s.indexes[string(href)]
	if !known {
		link, ok := s.resolve(base, href)
		if !ok {
			return
		}
		index, s.all = len(s.all), append(s.all, link)
		s.indexes[link.Href] = index
	}
	link := &s.all[index]
	link.NoFollow = link.NoFollow && (found.noFollow || s.noFollow)
	if link.Text == "" {
		link.Text = oneLine(text, maxAnchor)
	}
	if link.Text == "" {
		link.Text = oneLine(found.altText, maxAnchor)
	}
}

func (s *spelledLinks) resolve(base *resolver, href []byte) (link Hyperlink, keep bool) {
	if len(href) > maxReference || hasOtherScheme(href) || len(s.all) == maxLinks || s.bytes > maxLinkBytes {
		return link, false
	}
	s.bytes += len(base.address) + len(href)
	link = Hyperlink{Href: string(href), NoFollow: true}
	place, _, _ := bytes.Cut(href, []byte("#"))
	var onWeb bool
	if s.target, onWeb = base.appendLink(s.target[:0], place); onWeb {
		link.URL = string(s.target)
		return link, len(link.URL) <= document.MaxURL
	}
	_, invalid := base.resolveFully(link.Href)
	return link, invalid != nil
}
