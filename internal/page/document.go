// Package page reads a fetched body as a browser would: its title, text, links and directives.
package page

// Source is a fetched body, with the headers that bear on its meaning.
type Source struct {
	URL         string // where the body was served from
	ContentType string // the header, with its parameters
	Language    string // the Content-Language header
	RobotsTag   string // the X-Robots-Tag headers, one a line
	Link        string // the Link headers, one a line
	Refresh     string // the Refresh header
	Agent       string // the crawler's name, which directives may be addressed to
	Body        []byte
}

// Document is what a body says. All of its strings are valid UTF-8.
type Document struct {
	Title     string
	Text      string
	Links     []Link            // one for each distinct http or https target, in order of first appearance
	Canonical string            // resolved, and also among the links
	Language  string            // a lower-case BCP 47 tag, as declared
	Meta      map[string]string // <meta> contents by lower-case name or property
	NoIndex   bool
	Scripts   bool   // it has scripts, which are not run
	Limit     string // the limit that cut the links or text short, if one did
}

// Link is a link, resolved but neither normalized nor filtered. It has no fragment, unless that starts with "#!".
type Link struct {
	URL      string `json:"url"`
	Anchor   string `json:"anchor"`             // the first that is not empty
	NoFollow bool   `json:"nofollow,omitempty"` // every link to this target says so, or the page does
}
