package record

import (
	"cmp"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/pack"
)

// Page is a row of a segment: one version of a URL with all of its parts, or a URL that waits to be fetched.
type Page struct {
	urlkey.Key
	Attempt
	// Last is a later attempt that was not conclusive. Only merged rows have one.
	Last Attempt `parquet:"last_attempt"`
	// Revalidated is the newest 304 that a merge has folded in, which Last forgets at the next failure.
	Revalidated Stamp `parquet:"revalidated"`
	Discovery
	Score float64 `parquet:"score"` // when it was generated; it orders the fetch
	// Chain is the redirects that led here within the segment, first to last, each URL followed by a space.
	Chain string `parquet:"chain"`
	// FetchedAs is what was requested, if the site redirects the URL to a spelling that normalizes back to it.
	FetchedAs string `parquet:"fetched_as" redact:"url"`

	Duration     int32    `parquet:"duration_ms"`
	ContentType  string   `parquet:"content_type,dict"`
	ETag         string   `parquet:"etag"`
	LastModified string   `parquet:"last_modified"`
	Headers      string   `parquet:"headers" redact:"text"` // as on the wire, less cookies and what concerns only the transfer
	Body         pack.Ref `parquet:"body"`

	Rendering
	Parse
}

// Parse is what parsing adds to a page.
type Parse struct {
	Parsed bool `parquet:"parsed"` // the parser has seen it, so it waits for no parse step
	// UnreadType is the media type of a body that no parser reads. Only its headers have been parsed.
	UnreadType string   `parquet:"unread_type,dict"`
	ParseNote  string   `parquet:"parse_note"` // why it could not be parsed, or the limit that cut it short
	Title      string   `parquet:"title"`
	Language   string   `parquet:"language,dict"`
	Canonical  string   `parquet:"canonical" redact:"url"`
	Meta       string   `parquet:"meta" redact:"text"` // a JSON object
	NoIndex    bool     `parquet:"noindex"`
	Scripts    bool     `parquet:"scripts"`
	Text       pack.Ref `parquet:"text"`
	TextSum    int64    `parquet:"text_sum"` // the text's XXH3, which tells a change without reading it
	Links      pack.Ref `parquet:"links"`
}

// Note says what kept the body from being read in full, if anything did.
func (p *Parse) Note() string {
	if p.UnreadType != "" {
		return p.UnreadType + " is a type that cannot be read, so the page is only stored"
	}
	return p.ParseNote
}

// VersionColumns are the columns that Merge decides by.
func VersionColumns() []string {
	return []string{
		"segment", "time", "signature", "outcome", "http_status", "reason", "redirect", "truncated", "oversize", "code", "recheck", "confirmed", "parsed",
		"revalidated", "last_attempt.outcome", "last_attempt.segment", "last_attempt.time", "last_attempt.signature",
	}
}

// Refs gives the page's values in packs: body, text, links and DOM.
func (p *Page) Refs() [4]*pack.Ref { return [4]*pack.Ref{&p.Body, &p.Text, &p.Links, &p.DOM} }

// IsStored tells whether the row is a page with a body, whole or cut off, and no other outcome.
func (p *Page) IsStored() bool { return p.Outcome == outcomes.Success }

// Merge folds another row of the same URL into p. It keeps the newest conclusive version whole, and the newest
// attempt beside it. A 304 makes the body that it confirms as new as itself. As long as a 304 meets that body before
// another version does, the result is the same in any order and grouping. Merging a row twice changes nothing.
func (p *Page) Merge(other *Page) {
	newest := p.Attempt
	for _, attempt := range []*Attempt{&p.Last, &other.Attempt, &other.Last} {
		if attempt.weight() > untried && (newest.weight() == untried || attempt.compare(&newest) > 0) {
			newest = *attempt
		}
	}
	discovery, ours, theirs := p.Shallower(other.Discovery), p.Revalidation(), other.Revalidation()
	if other.compareVersion(p, ours, theirs) > 0 {
		*p = *other
	}
	p.Discovery, p.Last, p.Revalidated = discovery, Attempt{}, newer(ours, theirs)
	if newest.weight() > untried && newest.compare(&p.Attempt) > 0 {
		p.Last = newest
	}
}

func (p *Page) compareVersion(other *Page, revalidations ...Stamp) int {
	age := p.currentAt(revalidations...).Newer(other.currentAt(revalidations...))
	if order := cmp.Or(cmp.Compare(p.weight(), other.weight()), age, p.compare(&other.Attempt)); order != 0 {
		return order
	}
	// Copies of one fetch: prefer the one with more parts.
	return cmp.Or(compareBool(p.Parsed, other.Parsed), compareBool(p.Body.Pack != "", other.Body.Pack != ""), cmp.Compare(p.Score, other.Score))
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
