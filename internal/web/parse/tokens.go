package parse

import (
	"bytes"
	"iter"

	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/web/charset"
)

// TokenKind is what a Token is.
type TokenKind int

// The kinds of token. Comments and declarations are left out.
const (
	TextToken TokenKind = iota
	StartTag
	EndTag
)

// Token is a piece of markup. It is valid until the next, but its bytes last as long as the body.
type Token struct {
	Kind        TokenKind
	Atom        atom.Atom // zero if HTML does not define the tag
	Name        []byte    // of a tag, as it is written
	SelfClosing bool
	// Text is that of a TextToken, or the content of an element that holds no tags, such as a script. Its character
	// references are not decoded.
	Text []byte

	tag *element
}

// Attribute gives the value of a start tag's attribute, or nil.
func (t *Token) Attribute(name string) []byte { return t.tag.get(name) }

// Attributes gives a start tag's names and values as they are written.
func (t *Token) Attributes(yield func(name, value []byte) bool) {
	for _, a := range t.tag.attributes {
		if !yield(a.name, a.value) {
			return
		}
	}
}

// Tokens goes through a page's tags and texts, with no tree and several times as fast as html.Tokenizer.
func Tokens(source Source) iter.Seq[*Token] {
	return func(yield func(*Token) bool) {
		c := acquireCollector("")
		defer c.release()
		s := scanner{markup: c.decode(source, charset.HTML), out: c, tag: &c.scratch, keepsAttributes: true}
		s.tag.escaped = true
		var token Token
		for s.at < len(s.markup) {
			if isToken := s.readToken(&token); isToken && !yield(&token) {
				return
			}
		}
	}
}

func (s *scanner) readToken(token *Token) (isToken bool) {
	start, rest := s.at, s.markup[s.at:]
	*token = Token{tag: s.tag}
	switch {
	case rest[0] != '<' || len(rest) < len("<a>"):
	case isLetter(rest[1]):
		token.Kind = StartTag
	case rest[1] == '/' && isLetter(rest[2]):
		token.Kind = EndTag
	case bytes.HasPrefix(rest, []byte("<!--")):
		s.skipComment()
		return false
	case rest[1] == '!' || rest[1] == '?':
		s.at = min(s.index(s.at, '>')+1, len(s.markup))
		return false
	}
	if token.Kind == TextToken {
		s.at = s.index(start+1, '<')
		token.Text = s.markup[start:s.at]
		return true
	}
	nameStart := start + len("<")
	if token.Kind == EndTag {
		nameStart++
	}
	isToken = s.readTag(nameStart)
	token.Atom, token.Name, token.SelfClosing = s.tag.name, s.rawName, s.selfClosing
	if token.Kind == StartTag && s.role&rawText != 0 {
		content := s.markup[s.at:]
		token.Text = content[:indexTag(content, "</", token.Atom.String())]
		s.at += len(token.Text)
	}
	return isToken
}
