package parse

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

// Resolve returns the URL that ref names on the page at base, by the WHATWG URL standard. With no base, ref must be
// absolute. The result keeps its fragment, and may have any scheme.
func Resolve(base, ref string) (string, error) {
	r := newResolver(base)
	if plain, ok := r.plain.appendResolved(nil, []byte(ref)); ok {
		return string(plain), nil
	}
	resolved, err := r.resolveFully(ref)
	if err != nil {
		return "", fmt.Errorf("%q is not a valid URL: %w", text.Prefix(ref, 200), err)
	}
	return resolved, nil
}

// resolver resolves references against one base: plain ones by itself, and the rest with the library.
type resolver struct {
	address       string
	plain         plainURL          // zero unless the address is plain
	parsed        *whatwg.Url       // nil until it is needed
	queryEncoding encoding.Encoding // nil for UTF-8
	buffer        []byte            // absolute reuses it
}

func newResolver(address string) resolver {
	r := resolver{address: address}
	withoutFragment, _, _ := strings.Cut(address, "#")
	r.plain, _ = parsePlain([]byte(withoutFragment))
	return r
}

// rebased returns the resolver for a page with that <base href>. Browsers ignore one that is not a valid place.
func (r *resolver) rebased(href []byte) resolver {
	if len(href) > maxReference {
		return *r
	}
	base, err := r.resolveFully(string(href))
	if err != nil || strings.HasPrefix(base, "data:") || strings.HasPrefix(base, "javascript:") {
		return *r
	}
	return newResolver(base)
}

// appendLink appends the target of a link, if that is an http or https URL. Of fragments only a route is kept,
// and no user or password.
func (r *resolver) appendLink(to, ref []byte) ([]byte, bool) {
	place := ref
	if hash := bytes.IndexByte(ref, '#'); hash >= 0 && !urlkey.IsRoute(ref[hash:]) {
		place = ref[:hash]
	}
	if plain, ok := r.plain.appendResolved(to, place); ok {
		return plain, true
	}
	if hasOtherScheme(ref) {
		return to, false
	}
	resolved, err := r.resolveFully(r.encodeQuery(string(ref)))
	if err != nil || !strings.HasPrefix(resolved, "http://") && !strings.HasPrefix(resolved, "https://") {
		return to, false
	}
	if place, fragment, _ := strings.Cut(resolved, "#"); !strings.HasPrefix(fragment, "!") {
		_, route := urlkey.CutRoute(resolved)
		resolved = place + route
	}
	return append(to, credential.Strip(resolved)...), true
}

var fragmentEscapes = strings.NewReplacer(" ", "%20", `"`, "%22", "<", "%3C", ">", "%3E", "`", "%60", "\t", "", "\n", "", "\r", "")

// absolute returns the target of a link with its fragment, or "" if it has none on the web.
func (r *resolver) absolute(ref string) string {
	if len(ref) > maxReference {
		return ""
	}
	place, fragment, hasFragment := strings.Cut(ref, "#")
	var ok bool
	r.buffer, ok = r.appendLink(r.buffer[:0], []byte(place))
	if ok && hasFragment {
		r.buffer = append(append(r.buffer, '#'), fragmentEscapes.Replace(fragment)...)
	}
	return string(r.buffer)
}

func (r *resolver) resolveFully(ref string) (_ string, err error) {
	if !utf8.ValidString(ref) { // a header's bytes go back to the server as they came
		ref = escapeBytes(ref, isNotASCII)
	}
	var resolved *whatwg.Url
	if r.parsed == nil && r.address != "" {
		if r.parsed, err = newParser().Parse(r.address); err != nil {
			return "", fmt.Errorf("its base: %w", err)
		}
	}
	if r.parsed == nil {
		resolved, err = newParser().Parse(ref)
	} else {
		resolved, err = r.parsed.Parse(ref)
	}
	if err != nil {
		return "", err
	}
	return resolved.Href(false), nil
}

// newParser mends the library's reading of hosts. The standard now takes an ASCII host as it is, where the library
// still checks its Punycode; and the library takes quadratic time over a host far too long to exist.
func newParser() whatwg.Parser {
	var verbatim string
	return whatwg.NewParser(
		whatwg.WithPreParseHostFunc(func(_ *whatwg.Url, host string) string {
			verbatim = ""
			if len(host) > maxHost {
				return "<too long>"
			}
			if lowered := strings.ToLower(host); plainInHost.skip([]byte(lowered), 0) == len(host) {
				verbatim = lowered
				return strings.ReplaceAll(lowered, "xn--", "ascii")
			}
			return host
		}),
		whatwg.WithPostParseHostFunc(func(_ *whatwg.Url, host string) string { return cmp.Or(verbatim, host) }))
}

// encodeQuery escapes the query's non-ASCII characters in the page's own encoding, which is what its server expects.
func (r *resolver) encodeQuery(ref string) string {
	start, end := strings.IndexByte(ref, '?'), strings.IndexByte(ref+"#", '#')
	if r.queryEncoding == nil || start < 0 || start > end {
		return ref
	}
	var query strings.Builder
	encoder := r.queryEncoding.NewEncoder()
	for _, character := range ref[start:end] {
		if _, err := encoder.String(string(character)); err != nil {
			fmt.Fprintf(&query, "%%26%%23%d%%3B", character) // "&#N;", for one that the encoding lacks
		} else {
			query.WriteRune(character)
		}
	}
	encoded, _ := encoder.String(query.String()) // all at once, since ISO-2022-JP has state
	return ref[:start] + escapeBytes(encoded, func(c byte) bool { return isNotASCII(c) || c == '#' }) + ref[end:]
}

func isNotASCII(c byte) bool { return c >= utf8.RuneSelf }

func escapeBytes(text string, needsEscape func(byte) bool) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if needsEscape(c) {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

func hasOtherScheme(ref []byte) bool {
	scheme := schemeOf(ref)
	return len(scheme) > 0 && !equalFold(scheme, "http") && !equalFold(scheme, "https")
}

// schemeOf returns the scheme that ref starts with, if it does.
func schemeOf(ref []byte) []byte {
	for i, c := range ref {
		if c == ':' {
			return ref[:i]
		}
		if !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.') {
			break
		}
	}
	return nil
}
