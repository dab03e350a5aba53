package fetcher

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/crawlplan/crawlplan/internal/base/credential"
)

// secret finds one password or token in an answer, however the site has escaped it.
type secret struct {
	value   string
	core    []byte         // its longest part that no escaping changes, for a quick search
	pattern *regexp.Regexp // what its group matches stays; nil if the value is all core
}

// afterLabel matches what says that a credential follows, as in `"password": "` or `Password</th><td>`.
const afterLabel = `((?i:pass(?:word|wd|phrase)?|pwd?|pin|secret|token|key|bearer)(?:</?\w+>|&\w+;|\W){1,10}(?:(?i:is|was|value)\W{1,4})?)`

func newSecret(value string) secret {
	s := secret{value: value}
	if parts := strings.FieldsFunc(value, mayBeEscaped); len(parts) > 0 {
		s.core = []byte(slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) }))
	}
	if len(s.core) < len(value) {
		s.pattern = regexp.MustCompile(spellings(value))
	}
	return s
}

// newLabelledSecret is for a value that might also be an ordinary word or number, and so is hidden only after a label.
func newLabelledSecret(value string) secret {
	s, end := newSecret(value), ""
	if !mayBeEscaped(rune(value[len(value)-1])) {
		end = `\b`
	}
	s.pattern = regexp.MustCompile(afterLabel + spellings(value) + end)
	return s
}

func mayBeEscaped(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// spellings gives a pattern for a value as it is, and as URLs, HTML, JSON and JavaScript escape it.
func spellings(value string) string {
	var pattern strings.Builder
	for _, r := range value {
		if !mayBeEscaped(r) {
			pattern.WriteRune(r)
			continue
		}
		var inURL, inJSON string
		for _, b := range []byte(string(r)) {
			inURL += fmt.Sprintf(`%%(?:25)?%02x`, b) // also in a URL that is a parameter of another
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			inJSON += fmt.Sprintf(`\\u%04x`, unit)
		}
		if r == ' ' {
			inURL += `|\+`
		}
		fmt.Fprintf(&pattern, `(?:(?i:%s|%s|\\x%02[3]x|&#x0*%[3]x;|&#0*%[3]d;|&[a-z]+;)|\\?\x{%[3]x})`, inURL, inJSON, r)
	}
	return pattern.String()
}

// mask gives text itself if the secret is not in it, and otherwise a copy.
func (s secret) mask(text []byte) []byte {
	switch {
	case !bytes.Contains(text, s.core):
		return text
	case string(text) == s.value:
		return []byte(credential.Mask)
	case s.pattern == nil:
		return bytes.ReplaceAll(text, s.core, []byte(credential.Mask))
	}
	return s.pattern.ReplaceAll(text, []byte("${1}"+credential.Mask))
}
