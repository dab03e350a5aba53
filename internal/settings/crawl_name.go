package settings

import "regexp"

var crawlName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,127}$`)

// IsCrawlName tells whether text is spelled as the name of a crawl in a workspace must be.
func IsCrawlName(text string) bool { return crawlName.MatchString(text) }
