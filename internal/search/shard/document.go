package shard

import (
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
)

// Document is a page as the index takes it.
type Document struct {
	URL, Title string
	Text       string           // its content
	Outline    document.Outline // of Text
	Menus      string           // the rest of its text
	MediaType  string
	Fields     string // a JSON object, or empty
	Language   string // a BCP 47 tag, or empty
	Anchors    Anchors
	Rank       float64
}

// Anchors is the texts of the links to a page, one a line, each after the linking host and a tab. The host is kept so
// that a purge can find what a domain wrote about other pages.
type Anchors string

// Anchor gives one line. The text must hold no line break.
func Anchor(host, text string) Anchors { return Anchors(host + "\t" + text + "\n") }

// Texts gives the anchors without their hosts.
func (a Anchors) Texts() (texts []string) {
	for line := range strings.Lines(string(a)) {
		_, text, _ := strings.Cut(line, "\t")
		texts = append(texts, strings.TrimSuffix(text, "\n"))
	}
	return texts
}

func (a Anchors) without(unwanted func(host string) bool) Anchors {
	var kept strings.Builder
	for line := range strings.Lines(string(a)) {
		if host, _, _ := strings.Cut(line, "\t"); !unwanted(host) {
			kept.WriteString(line)
		}
	}
	return Anchors(kept.String())
}

// storedValues gives what a segment keeps of a document: enough to show it, and to index it again.
func (d Document) storedValues() []string {
	return []string{d.Title, d.Text, string(d.Outline.Encode()), d.Menus, d.MediaType, d.Fields, d.Language, string(d.Anchors)}
}

// fileCursor reads a segment of the current format.
type fileCursor struct{ *segfile.Cursor }

func (c fileCursor) document(number uint32) (Document, error) {
	url, err := c.URL(number)
	if err != nil {
		return Document{}, err
	}
	v, err := c.Stored(number)
	if err != nil {
		return Document{}, err
	}
	doc := Document{URL: url, Title: v[0], Text: v[1], Menus: v[3], MediaType: v[4], Fields: v[5], Language: v[6], Anchors: Anchors(v[7])}
	doc.Outline, err = document.DecodeOutline([]byte(v[2]))
	return doc, err
}

func (d Document) textOf(heading document.Heading) string { return d.Text[heading.Start:heading.End] }
