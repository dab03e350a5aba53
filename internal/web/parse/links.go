package parse

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

// linkSet resolves a page's references, and merges those that lead to one target.
type linkSet struct {
	links         []document.Link
	indexes       map[string]int // of each URL in links
	target        []byte
	bytesResolved int // of maxLinkBytes
	canonical     string
	limit         string
	recent        [256]recentLink // by a hash of the spelling
}

type recentLink struct {
	base     *resolver
	spelling []byte
	index    int
}

// mapReuseLimit keeps one page with very many links from making the map slow to clear for all that follow.
const mapReuseLimit = 2048

func (c *collector) resolveLinks(source Source) []document.Link {
	set := &c.resolved
	if len(set.indexes) > mapReuseLimit || set.indexes == nil {
		set.indexes = map[string]int{}
	}
	clear(set.indexes)
	clear(set.links)
	*set = linkSet{links: set.links[:0], indexes: set.indexes, target: set.target}

	address, base := newResolver(source.URL), c.baseOf(source.URL)
	c.dropDocsifyHeadings(source.Body)
	for i := range c.references {
		found := &c.references[i]
		set.add(&base, found, c.text[found.from:found.to])
	}
	for _, found := range headerReferences(source) {
		set.add(&address, &found, nil)
	}
	clear(set.recent[:]) // or the pool would hold on to the body
	if len(set.links) == 0 {
		return nil
	}
	if c.robots.noFollow {
		for i := range set.links {
			set.links[i].NoFollow = true
		}
	}
	return slices.Clone(set.links)
}

// dropDocsifyHeadings cuts the links of a page that docsify has drawn. It names a heading as #/page?id=heading, which
// would make a page of each.
func (c *collector) dropDocsifyHeadings(body []byte) {
	isChecked := false
	for i := range c.references {
		target := &c.references[i].target
		heading := bytes.Index(*target, []byte("?id="))
		if heading < 0 || len(schemeOf(*target)) > 0 {
			continue
		}
		if !isChecked && !bytes.Contains(body, []byte(`class="markdown-section"`)) {
			return
		}
		isChecked, *target = true, (*target)[:heading]
	}
}

// linkMemory estimates what the links take once they are resolved, encoded and in a pack. It is 0 for the few of an
// ordinary page, which so never waits behind a large one.
func (c *collector) linkMemory(source Source) int64 {
	const copies, negligible = 4, 256 << 10
	bytes := min(int64(len(c.references))*int64(len(source.URL)+len(c.base)), maxLinkBytes)
	if bytes < negligible {
		return 0
	}
	return copies * bytes
}

// baseOf returns the resolver for the references in the body.
func (c *collector) baseOf(address string) resolver {
	base := newResolver(address)
	if c.hasBase {
		base = base.rebased(c.base)
	}
	base.queryEncoding = c.queryEncoding
	return base
}

func (s *linkSet) add(base *resolver, found *reference, text []byte) {
	// Most links repeat one shortly before them, but for the fragment.
	spelling := found.target
	if hash := bytes.IndexByte(spelling, '#'); hash >= 0 && !urlkey.IsRoute(spelling[hash:]) {
		spelling = spelling[:hash+1]
	}
	recent := &s.recent[uint8(xxh3.Hash(spelling))]
	if recent.base != base || !bytes.Equal(recent.spelling, spelling) {
		index, ok := s.indexOf(base, spelling)
		if !ok {
			return
		}
		*recent = recentLink{base, spelling, index}
	}
	link := &s.links[recent.index]
	link.NoFollow = link.NoFollow && found.noFollow
	if link.Anchor == "" {
		link.Anchor = oneLine(text, maxAnchor)
	}
	if link.Anchor == "" {
		link.Anchor = oneLine(found.altText, maxAnchor)
	}
	if found.canonical && s.canonical == "" {
		s.canonical = link.URL
	}
}

// indexOf finds or adds the link that a reference resolves to.
func (s *linkSet) indexOf(base *resolver, ref []byte) (index int, ok bool) {
	ok = s.resolve(base, ref)
	if !ok {
		return 0, false
	}
	if index, known := s.indexes[string(s.target)]; known {
		return index, true
	}
	index = len(s.links)
	if index == maxLinks {
		s.limit = cmp.Or(s.limit, limitLinks)
		return 0, false
	}
	s.links = append(s.links, document.Link{URL: string(s.target), NoFollow: true})
	s.indexes[s.links[index].URL] = index
	return index, true
}

// resolve sets s.target, and reports whether it is a link to keep.
func (s *linkSet) resolve(base *resolver, ref []byte) (ok bool) {
	if len(ref) > maxReference {
		if !hasOtherScheme(ref) {
			s.limit = cmp.Or(s.limit, limitURL)
		}
		return false
	}
	s.bytesResolved += len(base.address) + len(ref)
	if s.bytesResolved > maxLinkBytes {
		s.limit = cmp.Or(s.limit, limitLinkBytes)
		return false
	}
	s.target, ok = base.appendLink(s.target[:0], ref)
	if ok && len(s.target) > document.MaxURL {
		s.limit = cmp.Or(s.limit, limitURL)
		return false
	}
	return ok
}

// relations is what a rel attribute says. It is a set of words, in any letter case.
type relations struct{ noFollow, canonical, page, stylesheet bool }

func relationsOf(rel []byte) (r relations) {
	if len(rel) == 0 {
		return r
	}
	for word := range bytes.FieldsFuncSeq(bytes.ToLower(rel), isListSeparator) {
		switch string(word) {
		case "nofollow":
			r.noFollow = true
		case "canonical":
			r.canonical, r.page = true, true
		case "stylesheet":
			r.stylesheet = true
		case "alternate", "amphtml", "appendix", "author", "chapter", "contents", "copyright", "first", "glossary",
			"help", "home", "index", "last", "license", "next", "prev", "previous", "privacy-policy", "section",
			"start", "subsection", "terms-of-service", "toc", "up":
			r.page = true
		}
	}
	return r
}

func (r relations) leadToPage() bool { return r.page && !r.stylesheet }

// isListSeparator also takes the commas that people put where spaces belong, and the reverse.
func isListSeparator(r rune) bool { return r <= ' ' || r == ',' || r == ';' }
