// Package display keeps crawled text from acting on a terminal.
package display

import (
	"strconv"
	"strings"
	"unicode"
)

// Text spells out control characters, line breaks and direction overrides, so that s prints as one inert line.
func Text(s string) string {
	var out strings.Builder
	for _, r := range s { // a stray byte becomes U+FFFD
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
