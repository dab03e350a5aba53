// Package text prepares text for people: it escapes it for terminals, cuts it, words counts and suggests spellings.
package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Escape spells out control characters, line breaks and direction overrides, so that s prints as one inert line.
func Escape(s string) string {
	var out strings.Builder
	for _, r := range s { // a stray byte becomes U+FFFD
		if isControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// EscapeLines is Escape for a message of several lines.
func EscapeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i := range lines {
		lines[i] = Escape(strings.ReplaceAll(lines[i], "\t", "    "))
	}
	return strings.Join(lines, "\n")
}
