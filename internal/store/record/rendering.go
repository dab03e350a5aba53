package record

import (
	"strings"

	"github.com/crawlplan/crawlplan/internal/store/pack"
)

// The values of Rendering.Render. It is empty for a page that was fetched with rendering off.
const (
	RenderDone      = "rendered"
	RenderSpared    = "spared"     // render.when did not choose it
	RenderNoBrowser = "no_browser" // it needs a browser, and none was found
)

// domType is the Content-Type of a stored DOM, whatever the response's was.
const domType = "text/html; charset=utf-8"

// Rendering is what a browser adds to a page. The Signature of a rendered page is that of its DOM.
type Rendering struct {
	Render string   `parquet:"render,dict"`
	DOM    pack.Ref `parquet:"dom"`
	// Loaded is what the browser was given for the page, as EncodeLoads writes it.
	Loaded string `parquet:"loaded"`
	// NotLoaded has a line for each script or data request that failed or was refused: its URL, a space and the reason.
	NotLoaded string `parquet:"not_loaded" redact:"text"`
}

// IsRendered tells whether the page is read from its DOM.
func (r *Rendering) IsRendered() bool { return r.Render == RenderDone }

// Markup gives the value that the page's text, links and content are read from: its DOM if it was rendered, and
// otherwise its body.
func (p *Page) Markup() pack.Ref {
	if p.IsRendered() {
		return p.DOM
	}
	return p.Body
}

// MarkupType gives the Content-Type of Markup.
func (p *Page) MarkupType() string {
	if p.IsRendered() {
		return domType
	}
	return p.ContentType
}

// MarkupColumns are the columns that Markup and MarkupType need.
func MarkupColumns() []string { return []string{"content_type", "body", "render", "dom"} }

// MarkupBytes gives the value that Markup points to.
func (p *FullPage) MarkupBytes() []byte {
	if p.IsRendered() {
		return []byte(p.DOMBytes)
	}
	return []byte(p.BodyBytes)
}

// RenderNotes says for people that a page was rendered, and what it lacked.
func (r *Rendering) RenderNotes() (notes []string) {
	if r.IsRendered() {
		notes = []string{"it was rendered in a browser, and is read from its DOM"}
	}
	for line := range strings.Lines(r.NotLoaded) {
		url, reason, _ := strings.Cut(strings.TrimSpace(line), " ")
		notes = append(notes, "rendering did not load "+url+": "+reason)
	}
	return notes
}
