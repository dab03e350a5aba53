package urlkey

import (
	"net/netip"
	"regexp"
	"strings"
)

// startsWithHost matches example.org/a, localhost:8000 and [::1]/a, but not mailto:a@example.org or http://a.
var startsWithHost = regexp.MustCompile(`^(//)?(\[[0-9a-fA-F:.]+\]|[^/:?#@\s]+)(:\d+)?([/?#]|$)`)

// Typed gives the URLs that a person may mean by some text, the likelier first. Text that starts with a host gives
// one for each scheme, and any other text gives itself.
func Typed(text string) []string {
	text = strings.TrimSpace(text)
	if !startsWithHost.MatchString(text) {
		return []string{text}
	}
	text = strings.TrimPrefix(text, "//")
	plain, secure := "http://"+text, "https://"+text
	host := Host(plain)
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return []string{plain, secure}
	}
	return []string{secure, plain}
}
