package parse

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// scanResult is what a scan found out about a page's structure.
type scanResult struct {
	needsTree      bool  // a tree builder might find other links or another title
	nodes          int64 // about how many elements it would make, at most
	leaves         int64 // texts and comments
	attributeCount int64
}

// treeBytes estimates the memory of the page's tree, without its strings.
func (r scanResult) treeBytes() int64 {
	const nodeBytes, attributeBytes = 112, 48
	return nodeBytes*(r.nodes+r.leaves) + attributeBytes*r.attributeCount
}

func (r scanResult) fitsTree() bool { return r.nodes <= maxTreeNodes && r.treeBytes() <= maxTreeBytes }

// scanner tokenizes HTML in place, without allocating and without a tree. On nearly every page the tags alone decide the
// links and the title. Where they might not, it sets needsTree.
type scanner struct {
	scanResult
	markup          []byte
	at              int
	out             *collector
	tag             *element
	role            role
	rawName         []byte
	attributes      int // how many the tag has. They are kept only if the collector reads them.
	selfClosing     bool
	keepsAttributes bool // of every tag
	bases           int
	unclosed        []openElement // formatting elements, which a tree builder copies into each block that follows
	closable        int           // how many of the last of those were opened in the present scope
	outside         int           // what closable was before the present scope
	foreign         [][]byte      // the open elements of an <svg> or <math>
}

type openElement struct {
	name atom.Atom
	cost int64 // of copying this element and those before it, in nodes
}

func (s *scanner) copyCost() int64 {
	if len(s.unclosed) == 0 {
		return 0
	}
	return s.unclosed[len(s.unclosed)-1].cost
}

func scan(markup []byte, out *collector) scanResult {
	s := scanner{markup: markup, out: out, tag: &out.scratch}
	s.tag.escaped = true
	s.needsTree = bytes.IndexByte(markup, 0) >= 0
	for s.at < len(markup) {
		switch rest := markup[s.at:]; {
		case rest[0] == '<':
			s.readMarkup()
		case len(rest) > 1 && rest[0] == '\n' && rest[1] == '<' && len(s.foreign) == 0: // the commonest text by far
			out.text.endWord()
			s.at++
		default:
			s.readText()
		}
	}
	return s.scanResult
}

// readText reads up to the next "<".
func (s *scanner) readText() {
	s.leaves++
	if s.inHiddenForeign() {
		s.at = s.index(s.at, '<')
		return
	}
	for {
		s.at += s.out.text.addUntilMarkup(s.markup[s.at:])
		switch rest := s.markup[s.at:]; {
		case len(rest) == 0 || rest[0] == '<':
			return
		case rest[0] == '&':
			decoded, after := cutReference(rest)
			s.out.text.add([]byte(decoded))
			s.at += len(rest) - len(after)
		default:
			s.out.text.add(rest[:1])
			s.at++
		}
	}
}

// readMarkup reads whatever starts with "<".
func (s *scanner) readMarkup() {
	switch rest := s.markup[s.at+1:]; {
	case len(rest) > 0 && isLetter(rest[0]):
		s.startTag()
	case len(rest) > 1 && rest[0] == '/' && isLetter(rest[1]):
		s.endTag()
	case bytes.HasPrefix(rest, []byte("!--")):
		s.leaves++
		s.skipComment()
	case len(rest) > 0 && (rest[0] == '!' || rest[0] == '?') || len(rest) > 1 && rest[0] == '/':
		s.needsTree = s.needsTree || len(s.foreign) > 0 // it may be CDATA
		s.leaves++
		s.at = min(s.index(s.at, '>')+1, len(s.markup))
	default: // a "<" that starts nothing is text
		if !s.inHiddenForeign() {
			s.out.text.add([]byte("<"))
		}
		s.at++
	}
}

// index returns the index of the first c from i on, or the end.
func (s *scanner) index(i int, c byte) int {
	if found := bytes.IndexByte(s.markup[i:], c); found >= 0 {
		return i + found
	}
	return len(s.markup)
}

func (s *scanner) skipComment() {
	start := s.at
	for s.at += len("<!--"); s.at < len(s.markup); {
		s.at = min(s.index(s.at, '>')+1, len(s.markup))
		// "<!-->" is a whole comment, but "<!--!>" is not.
		if comment := s.markup[start:s.at]; bytes.HasSuffix(comment, []byte("-->")) ||
			bytes.HasSuffix(comment[len("<!--"):], []byte("--!>")) {
			return
		}
	}
}

// readTag reads the tag whose name starts at i. It reports false if the page ends first, which voids the tag.
func (s *scanner) readTag(i int) bool {
	markup := s.markup
	nameEnd := endsTagName.find(markup, i)
	s.rawName = markup[i:nameEnd]
	s.tag.name, s.role = s.out.names.lookup(markup[i:], nameEnd-i)
	s.tag.attributes, s.attributes = s.tag.attributes[:0], 0
	s.selfClosing = false
	for i = nameEnd; i < len(markup); {
		switch c := markup[i]; {
		case c == '>':
			s.at = i + 1
			return true
		case classes[c]&endsTagName != 0:
			s.selfClosing = c == '/'
			i++
		default:
			s.selfClosing = false
			i = s.readAttribute(i)
		}
	}
	s.at = len(markup)
	return false
}

// maxAttributes bounds the memory that one tag takes. Those past it are skipped, and no tree is built.
const maxAttributes = 1024

func (s *scanner) readAttribute(i int) (end int) {
	markup := s.markup
	end = endsAttrName.find(markup, i+1) // a name may start with "="
	found := attribute{name: markup[i:end]}
	i = space.skip(markup, end)
	if i < len(markup) && markup[i] == '=' {
		i = space.skip(markup, i+1)
		if i < len(markup) && (markup[i] == '"' || markup[i] == '\'') {
			end = s.index(i+1, markup[i])
			found.value = markup[i+1 : end]
			end++
		} else {
			end = endsValue.find(markup, i)
			found.value = markup[i:end]
		}
	}
	s.attributes++
	if s.attributes > maxAttributes {
		s.nodes += maxTreeNodes
	} else if s.role&collected != 0 || s.keepsAttributes {
		s.tag.attributes = append(s.tag.attributes, found)
	}
	return end
}

func (s *scanner) startTag() {
	complete := s.readTag(s.at + len("<"))
	if !complete {
		return
	}
	s.nodes += 1 + s.copyCost()
	s.attributeCount += int64(s.attributes)
	if len(s.foreign) > 0 {
		handled := s.startForeign()
		if handled {
			return
		}
	}
	role := s.role
	if role&formatting != 0 && s.nodes <= maxTreeNodes {
		s.unclosed = append(s.unclosed, openElement{s.tag.name, s.copyCost() + 1 + int64(s.attributes/2)})
		s.closable++
	}
	if role&scope != 0 {
		s.outside, s.closable = s.closable, 0
	}
	if role&special != 0 {
		s.startSpecial()
	}
	s.out.start(s.tag, role)
	if role&rawText != 0 {
		s.readRawText()
	}
}

func (s *scanner) startSpecial() {
	switch s.tag.name {
	case atom.Svg, atom.Math:
		s.openForeign()
	case atom.Base: // a table can move the second before the first
		s.bases++
		s.needsTree = s.needsTree || s.bases > 1
	default:
		s.needsTree = true
	}
}

func (s *scanner) endTag() {
	complete := s.readTag(s.at + len("</"))
	if !complete {
		return
	}
	if len(s.foreign) > 0 {
		handled := s.endForeign()
		if handled {
			return
		}
	}
	if last := len(s.unclosed) - 1; s.closable > 0 && s.unclosed[last].name == s.tag.name {
		s.unclosed = s.unclosed[:last]
		s.closable--
	}
	s.nodes += s.copyCost()
	s.out.end(s.tag.name, s.role)
}

// readRawText reads the content of an element that only its own end tag ends.
func (s *scanner) readRawText() {
	name, content := s.tag.name, s.markup[s.at:]
	if name != atom.Plaintext {
		content = content[:indexTag(content, "</", name.String())]
	}
	s.at += len(content)
	switch name {
	case atom.Title:
		s.needsTree = s.needsTree || s.out.hasTitle // as with <base>
		s.out.setTitle([]byte(html.UnescapeString(string(content))))
	case atom.Script:
		s.needsTree = s.needsTree || mayHideItsEnd(content)
	case atom.Xmp, atom.Plaintext:
		s.out.text.add(content)
	}
}

// mayHideItsEnd tells a script with "<script" in a comment, which makes the next "</script" part of it.
func mayHideItsEnd(script []byte) bool {
	_, comment, found := bytes.Cut(script, []byte("<!--"))
	return found && indexTag(comment, "<", "script") < len(comment)
}

// indexTag returns the index of the first tag with that opening and name, or the end.
func indexTag(text []byte, opening, name string) int {
	for i := 0; ; {
		found := bytes.Index(text[i:], []byte(opening))
		if found < 0 {
			return len(text)
		}
		i += found + len(opening)
		if end := i + len(name); end < len(text) && classes[text[end]]&endsTagName != 0 && equalFold(text[i:end], name) {
			return i - len(opening)
		}
	}
}
