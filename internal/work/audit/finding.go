package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// The kinds of finding.
const (
	BrokenLink     = "broken_link"
	BrokenAnchor   = "broken_anchor"
	BrokenAsset    = "broken_asset"
	RedirectChain  = "redirect_chain"
	DuplicateTitle = "duplicate_title"
	MissingTitle   = "missing_title"
	Orphan         = "orphan"
	// Unchecked is a link of which the audit cannot say whether it is broken. It is no fault.
	Unchecked = "unchecked"
)

// Faults lists the kinds of finding other than Unchecked, the gravest first.
func Faults() []string {
	return []string{BrokenLink, BrokenAnchor, BrokenAsset, RedirectChain, DuplicateTitle, MissingTitle, Orphan}
}

// Broken lists the kinds in which a link does not lead where it should.
func Broken() []string { return []string{BrokenLink, BrokenAnchor, BrokenAsset} }

// IsBroken tells whether a kind is one of Broken.
func IsBroken(kind string) bool { return slices.Contains(Broken(), kind) }

// Finding is one link or page. Its strings come from crawled pages.
type Finding struct {
	Kind     string `json:"kind"`
	Source   string `json:"source"` // the page or style sheet to mend
	URL      string `json:"url"`    // where the link leads; the source itself for a finding about a page
	Href     string `json:"href"`   // as the source spells it
	Anchor   string `json:"anchor"` // the link's text
	Reason   string `json:"reason"`
	NoFollow bool   `json:"nofollow"`
	// FailedURL is where the link's redirects end, or else URL.
	FailedURL  string `json:"failed_url"`
	HTTPStatus int32  `json:"http_status"`
	Checked    Time   `json:"checked,omitzero"` // when that answer came
}

// IsRedirected tells whether the link gets to FailedURL by redirects.
func (f Finding) IsRedirected() bool { return f.URL != f.FailedURL }

// Clone gives a copy that may be kept, as it shares no memory with its neighbours in a Result.
func (f Finding) Clone() Finding {
	for _, field := range []*string{&f.Kind, &f.Source, &f.URL, &f.Href, &f.Anchor, &f.Reason, &f.FailedURL} {
		*field = strings.Clone(*field)
	}
	return f
}

// Time is milliseconds since 1970, which JSON shows as a date.
type Time int64

// Time gives the time in UTC.
func (t Time) Time() time.Time { return time.UnixMilli(int64(t)).UTC() }

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return t.Time().MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	var at time.Time
	err := at.UnmarshalText(text)
	*t = Time(at.UnixMilli())
	return err
}

// findingRow is a finding under the key of its FailedURL.
type findingRow struct {
	urlkey.Key
	Finding Finding
}

// Summary counts what an audit has found.
type Summary struct {
	Pages   int            // that were audited
	Checked int            // links that were found to be sound or broken
	Counts  map[string]int // by kind
	// Unchecked counts the reasons for which links were not checked.
	Unchecked reasons.Counts
	// Futile says why the audit could check nothing, if that is so.
	Futile string
}

// Result is a finished audit. It is safe for concurrent use.
type Result struct {
	Summary
	rows table.Scratch[findingRow]
}

// Each visits the findings of some kinds, by FailedURL and then by kind and source.
func (r *Result) Each(ctx context.Context, kinds []string, visit func(*Finding) error) error {
	if !slices.ContainsFunc(kinds, func(kind string) bool { return r.Counts[kind] > 0 }) {
		return nil
	}
	return r.rows.Rows(ctx).Each(func(row *findingRow) error {
		if !slices.Contains(kinds, row.Finding.Kind) {
			return nil
		}
		return visit(&row.Finding)
	})
}

// EachOf is Each for one FailedURL.
func (r *Result) EachOf(ctx context.Context, kinds []string, failedURL string, visit func(*Finding)) error {
	rows := r.rows.Rows(ctx)
	defer rows.Close()
	for row := rows.Find(urlkey.Of(failedURL)); row != nil && row.URL == failedURL; row = rows.Next() {
		if slices.Contains(kinds, row.Finding.Kind) {
			visit(&row.Finding)
		}
	}
	return rows.Err()
}

// Close removes the temporary file.
func (r *Result) Close() { r.rows.Close() }

// findings gathers what one reading of the crawl finds.
type findings struct {
	Summary
	found *table.Sorter[findingRow]

	noPages      reasons.Counts // what the crawl's URLs gave in place of a page
	ownChecked   int            // links within the audited sites
	ownUnchecked reasons.Counts

	doubtful *table.Sorter[urlkey.Key] // pages that a finding rests on
	linked   *table.Sorter[urlkey.Key] // pages that another links to
	listed   *table.Sorter[listedPage]
	titles   *table.Sorter[titledPage]
	missing  *table.Sorter[missingAnchor]
	scripts  *table.Sorter[link] // of the pages in missing
}

func (a *auditor) newFindings() *findings {
	order := func(a, b *findingRow) int {
		x, y := &a.Finding, &b.Finding
		return cmp.Or(strings.Compare(x.Kind, y.Kind), strings.Compare(x.Source, y.Source), strings.Compare(x.Href, y.Href))
	}
	return &findings{
		Summary: Summary{Counts: map[string]int{}}, found: newSorter(a.ctx, order),
		doubtful: newSorter[urlkey.Key](a.ctx, nil), linked: newSorter[urlkey.Key](a.ctx, nil),
		listed: newSorter[listedPage](a.ctx, nil), titles: newSorter(a.ctx, compareTitles),
		missing: newSorter[missingAnchor](a.ctx, nil), scripts: newSorter[link](a.ctx, nil),
	}
}

func (f *findings) close() {
	for _, sorter := range []interface{ Close() }{f.found, f.doubtful, f.linked, f.listed, f.titles, f.missing, f.scripts} {
		sorter.Close()
	}
}

func (a *auditor) report(finding Finding) error {
	finding.FailedURL = cmp.Or(finding.FailedURL, finding.URL)
	a.Counts[finding.Kind]++
	if finding.Kind == Unchecked {
		a.Unchecked.Add(finding.Reason, finding.URL)
	}
	if IsBroken(finding.Kind) || a.online != nil && slices.Contains(a.online.Recheck, finding.Kind) {
		if err := a.doubt(finding.Source); err != nil {
			return err
		}
	}
	return a.found.Add(&findingRow{urlkey.Of(finding.FailedURL), finding})
}

// doubt has a page asked for again, unless the crawl has just done so.
func (a *auditor) doubt(page string) error {
	if a.online == nil {
		return nil
	}
	return a.doubtful.Add(new(urlkey.Of(page)))
}

func (a *auditor) result() (*Result, error) {
	result := &Result{Summary: a.Summary}
	switch {
	case a.Pages == 0 && len(a.noPages) == 0:
		result.Futile = "the crawl has no pages"
	case a.Pages == 0:
		result.Futile = "the crawl has no page to audit: " + commonest(a.noPages)
	case a.ownChecked == 0 && len(a.ownUnchecked) > 0:
		result.Futile = commonest(a.ownUnchecked)
	}
	if err := result.rows.Add(a.ctx, a.found.Sorted()); err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

func commonest(counts reasons.Counts) string {
	line := counts.Lines()[0]
	return fmt.Sprintf("%s (%s)", line.Reason, line.Example)
}
