package record

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
)

// FullPage is a row with the values that it points to.
type FullPage struct {
	Page
	BodyBytes, PlainText, EncodedLinks, DOMBytes string
}

// AttemptView is an attempt as readseg prints it.
type AttemptView struct {
	Outcome    string     `json:"outcome"`
	HTTPStatus int        `json:"http_status"`
	Code       string     `json:"code"`
	Reason     string     `json:"reason"`
	Redirect   string     `json:"redirect"`
	Truncated  bool       `json:"truncated"`
	FetchedIn  string     `json:"fetched_in"` // the segment that did the fetch
	FetchTime  *time.Time `json:"fetch_time"`
}

func (a *Attempt) view() AttemptView {
	return AttemptView{a.Outcome, int(a.HTTPStatus), a.Code, a.Reason, a.Redirect, a.Truncated, a.Segment, TimeOf(a.Time)}
}

// PageView is a row as readseg prints it.
type PageView struct {
	Segment string `json:"segment"` // the one that holds the row
	URL     string `json:"url"`
	AttemptView
	LastAttempt *AttemptView      `json:"last_attempt"`
	ContentType string            `json:"content_type"`
	Bytes       int               `json:"bytes"`
	Signature   string            `json:"signature"`
	Render      string            `json:"render,omitempty"`
	Parsed      bool              `json:"parsed"`
	ParseNote   string            `json:"parse_note"`
	Title       string            `json:"title"`
	Language    string            `json:"language"`
	Canonical   string            `json:"canonical"`
	NoIndex     bool              `json:"noindex"`
	Meta        map[string]string `json:"meta"`
	Text        string            `json:"text"`
	Links       []document.Link   `json:"links"`
	Headers     string            `json:"headers,omitempty"`
	Body        string            `json:"body,omitempty"`
	BodyBase64  []byte            `json:"body_base64,omitempty"` // in place of a body that is not UTF-8
	DOM         string            `json:"dom,omitempty"`
}

// View shows the page as a row of a segment, or of the one that fetched it if that is "". The headers come with a body.
func (p *FullPage) View(segment string) PageView {
	view := PageView{
		Segment: cmp.Or(segment, p.Segment), URL: credential.Strip(p.URL), AttemptView: p.view(), ContentType: p.ContentType, Bytes: int(p.Body.Length),
		Signature: p.Signature, Render: p.Render, Parsed: p.Parsed && p.UnreadType == "", ParseNote: p.Note(),
		Title: p.Title, Language: p.Language, Canonical: p.Canonical,
		NoIndex: p.NoIndex, Meta: DecodeMap(p.Meta), Text: p.PlainText, Links: slices.AppendSeq([]document.Link{}, Links([]byte(p.EncodedLinks))),
	}
	if p.Last.Outcome != "" {
		view.LastAttempt = new(p.Last.view())
	}
	if p.BodyBytes == "" {
		return view
	}
	view.Headers, view.DOM = p.Headers, p.DOMBytes
	if utf8.ValidString(p.BodyBytes) {
		view.Body = p.BodyBytes
	} else {
		view.BodyBase64 = []byte(p.BodyBytes)
	}
	return view
}
