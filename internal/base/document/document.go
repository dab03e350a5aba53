// Package document holds the types of a parsed page, which the parser makes and the store keeps.
package document

// MaxURL is the length in bytes of the longest URL that is kept.
const MaxURL = 8 << 10

// Document is a parsed page. All of its strings are valid UTF-8.
type Document struct {
	Title     string
	Text      string
	Links     []Link            // one for each distinct http or https target, in order of first appearance
	Canonical string            // resolved, and also among the links
	Language  string            // a lower-case BCP 47 tag, as declared or else as detected
	Meta      map[string]string // <meta> contents by lower-case name or property
	NoIndex   bool
	Scripts   bool   // it has scripts
	Limit     string // the limit that cut the links or text short, if one did
}

// Link is a link, resolved but neither normalized nor filtered. It has no fragment, unless that is a route: "#/" or "#!".
type Link struct {
	URL      string `json:"url"`
	Anchor   string `json:"anchor"`             // the first that is not empty
	NoFollow bool   `json:"nofollow,omitempty"` // every link to this target says so, or the page does
}
