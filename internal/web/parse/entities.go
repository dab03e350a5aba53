package parse

import (
	"bytes"

	"golang.org/x/net/html"
)

// cutReference decodes the character reference, if it is one, at the "&" that starts text.
func cutReference(text []byte) (decoded string, rest []byte) {
	end := 1
	for end < len(text) && (isLetter(text[end]) || isDigit(text[end]) || text[end] == '#') {
		end++
	}
	if end < len(text) && text[end] == ';' {
		end++
	}
	switch string(text[:end]) {
	case "&amp;":
		return "&", text[end:]
	case "&lt;":
		return "<", text[end:]
	case "&gt;":
		return ">", text[end:]
	case "&quot;":
		return `"`, text[end:]
	case "&nbsp;":
		return "\u00A0", text[end:]
	}
	return html.UnescapeString(string(text[:end])), text[end:]
}

// unescapeAttribute decodes a value's character references. Their rules differ from those in text, where
// "&copy=1" holds one, and the library applies them only while it reads a tag.
func unescapeAttribute(value []byte) []byte {
	if bytes.IndexByte(value, '&') < 0 {
		return value
	}
	if bytes.Count(value, []byte("&amp;")) == bytes.Count(value, []byte("&")) {
		return bytes.ReplaceAll(value, []byte("&amp;"), []byte("&"))
	}
	tag := append([]byte(`<a v="`), bytes.ReplaceAll(value, []byte(`"`), []byte("&#34;"))...)
	tokens := html.NewTokenizer(bytes.NewReader(append(tag, `">`...)))
	tokens.Next()
	_, decoded, _ := tokens.TagAttr()
	return bytes.Clone(decoded) // or each link would hold a tokenizer's buffer
}
