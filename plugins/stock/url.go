package stock

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins/sdk"
)

// parts is a URL cut at its delimiters with nothing decoded, as java.net.URL does it. Joined, they are the URL again.
type parts struct {
	scheme   string // without the colon
	slashes  string // "//", if there is an authority
	user     string // with its "@"
	host     string // an IPv6 address keeps its brackets
	port     string // with its ":"
	path     string
	query    string // with its "?"
	fragment string // with its "#"
}

func split(url string) (p parts, ok bool) {
	p.scheme, url, ok = strings.Cut(url, ":")
	if !ok || !isScheme(p.scheme) {
		return p, false
	}
	url, p.fragment = cutBefore(url, '#')
	p.path, p.query = cutBefore(url, '?')
	if rest, ok := strings.CutPrefix(p.path, "//"); ok {
		p.slashes = "//"
		p.host, p.path = cutBefore(rest, '/')
		at := strings.LastIndexByte(p.host, '@') + 1
		p.user, p.host = p.host[:at], p.host[at:]
		if colon := strings.LastIndexByte(p.host, ':'); colon > strings.LastIndexByte(p.host, ']') {
			p.host, p.port = p.host[:colon], p.host[colon:]
		}
	}
	return p, true
}

func (p parts) String() string {
	return p.scheme + ":" + p.slashes + p.user + p.host + p.port + p.path + p.query + p.fragment
}

func cutBefore(text string, delimiter byte) (before, from string) {
	if i := strings.IndexByte(text, delimiter); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func isScheme(text string) bool {
	for i := range len(text) {
		if c := text[i]; !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.') {
			return false
		}
	}
	return text != ""
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

var errNoScheme = errors.New("it does not start with a scheme such as https://")

func malformed(err error) sdk.Answer {
	return sdk.Reject(err.Error()).By(sdk.Rule{Text: "malformed URL"})
}

// hostKey is the spelling in which rules and URLs compare hosts: lower case, xn-- and no final dot.
func hostKey(host string) string {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if !isASCII(host) && len(host) <= maxHost {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			return ascii
		}
	}
	return host
}

func hostOf(url string) string { return hostKey(urlkey.Host(url)) }

// ruleHost reads a host or domain name in a rule.
func ruleHost(name string) (string, error) {
	if address, ok := strings.CutPrefix(name, "["); ok && strings.HasSuffix(address, "]") {
		return hostKey(strings.TrimSuffix(address, "]")), nil
	}
	if name == "" || strings.ContainsAny(name, notInHost+"*,") || name[0] == '.' {
		return "", ruleError{what: fmt.Sprintf("%q is not a host or domain name", name), fix: "write a name alone, such as example.org"}
	}
	return hostKey(name), nil
}

// parents yields a host, then each domain above it.
func parents(host string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for name, more := host, true; more && yield(name); {
			_, name, more = strings.Cut(name, ".")
		}
	}
}
