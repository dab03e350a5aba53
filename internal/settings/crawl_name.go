package settings

import (
	"regexp"
	"unicode/utf8"
)

var crawlName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// IsCrawlName tells whether text is spelled as the name of a crawl in a workspace must be.
func IsCrawlName(text string) bool {
	return utf8.RuneCountInString(text) <= 128 && crawlName.MatchString(text)
}
