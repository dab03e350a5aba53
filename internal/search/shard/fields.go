package shard

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
)

// The fields of a segment. The first search.Fields are ranked by BM25F. They and menuField hold stems with positions.
const (
	titleField segfile.Field = iota
	textField
	urlField
	anchorField
	headingField
	menuField
	spellingField // the ranked fields' words as spelled, less case and accents
	accentField   // those of them that had accents, each followed by a separator and its true spelling
	nameField     // see names.go
	hostField     // the host, and each domain above it
	keywordField  // see filters.go
	valueField    // see filters.go
	idField       // the URL
)

// separator stands between the two parts of a term. No word holds it.
const separator = "\x00"

var pageEnding = regexp.MustCompile(`(?i)(/index)?\.(s?html?|php|aspx?|jsp)$`)

// wordsOfURL leaves out what says nothing about a page: scheme, "www", top-level domain, port and "index.html".
func wordsOfURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	host := strings.TrimPrefix(parsed.Hostname(), "www.")
	if isAddress(host) {
		host = ""
	}
	query, _ := url.QueryUnescape(parsed.RawQuery)
	return host[:strings.LastIndexByte(host, '.')+1] + pageEnding.ReplaceAllString(parsed.Path, "") + " " + query
}

// domainsOf gives a URL's host, and each domain above it.
func domainsOf(url string) []string {
	host := urlkey.Host(url)
	domains := []string{host}
	for _, above, found := strings.Cut(host, "."); found && !isAddress(host); _, above, found = strings.Cut(above, ".") {
		domains = append(domains, above)
	}
	return domains
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
