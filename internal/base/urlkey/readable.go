package urlkey

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

var (
	punycodeLabel   = regexp.MustCompile(`\bxn--[a-z0-9-]+`)
	nonASCIIEscapes = regexp.MustCompile(`(%[89A-Fa-f][0-9A-Fa-f])+`)
)

// Readable spells a URL, or a host, as a browser's address bar does: with its letters of any script decoded.
// What is not UTF-8, or could not be seen, stays escaped.
func Readable(address string) string {
	origin, target := cutOrigin(address)
	origin = punycodeLabel.ReplaceAllStringFunc(origin, func(label string) string {
		if decoded, err := idna.Display.ToUnicode(label); err == nil {
			return decoded
		}
		return label
	})
	return nonASCIIEscapes.ReplaceAllStringFunc(origin+target, decodeVisible)
}

func decodeVisible(escapes string) string {
	decoded, _ := url.PathUnescape(escapes) // they are well formed
	if !utf8.ValidString(decoded) {
		return escapes
	}
	var readable strings.Builder
	for _, r := range decoded {
		if unicode.IsPrint(r) || unicode.Is(unicode.Join_Control, r) { // Persian spelling needs the joiners
			readable.WriteRune(r)
		} else {
			readable.WriteString(url.PathEscape(string(r)))
		}
	}
	return readable.String()
}
