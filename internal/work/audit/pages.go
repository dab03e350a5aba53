package audit

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// titledPage is a page under the key of its site.
type titledPage struct {
	urlkey.Key
	Title, Page string
	Version     string
	Checked     Time
}

func compareTitles(a, b *titledPage) int {
	return cmp.Or(strings.Compare(a.Title, b.Title), strings.Compare(a.Page, b.Page))
}

// listedPage is a page that is no seed and lies at depth 0, under the key of what led to it.
type listedPage struct {
	urlkey.Key
	Page, Via string
	Checked   Time
}

func pageFinding(kind, page, reason string, checked Time) Finding {
	return Finding{Kind: kind, Source: page, URL: page, Reason: reason, Checked: checked}
}

// notePage looks at a page itself. Titles matter only on pages that a search engine would list.
func (a *auditor) notePage(page *crawledURL, known *knownURL) error {
	checked := Time(known.Time)
	if page.Depth == 0 && page.Via != "" {
		if err := a.listed.Add(&listedPage{urlkey.Of(page.Via), page.URL, page.Via, checked}); err != nil {
			return err
		}
	}
	isCopy := page.Canonical != "" && page.Canonical != page.URL && page.Canonical != known.Request
	switch {
	case known.Type != record.TypePage || known.Refreshes || page.NoIndex:
		return nil
	case known.Title == "":
		return a.report(pageFinding(MissingTitle, page.URL, "the page has no title", checked))
	case isCopy:
		return nil
	}
	return a.titles.Add(&titledPage{page.Site(), known.Title, page.URL, page.Signature, checked})
}

var indexFile = regexp.MustCompile(`/(?:index|default)\.[a-z]+$`)

// findDuplicateTitles reports each page that shares its title with another of its site.
func (a *auditor) findDuplicateTitles() error {
	report := func(page, other *titledPage) error {
		return a.report(pageFinding(DuplicateTitle, page.Page, `its title, "`+page.Title+`", is also that of `+other.Page, page.Checked))
	}
	var first titledPage
	var firstReported bool
	return a.titles.Sorted().Each(func(page *titledPage) error {
		switch {
		case page.Key != first.Key || page.Title != first.Title:
			first, firstReported = *page, false
			return nil
		case page.Version == first.Version && indexFile.ReplaceAllString(page.Page, "/") == indexFile.ReplaceAllString(first.Page, "/"):
			return nil // a folder and its index file are one page
		case firstReported:
			return report(page, &first)
		}
		firstReported = true
		return cmp.Or(report(&first, page), report(page, &first))
	})
}

// findOrphans reports the pages that a sitemap has led to, and that no other page links to.
func (a *auditor) findOrphans() error {
	fromSitemaps := newSorter[listedPage](a.ctx, nil)
	defer fromSitemaps.Close()
	known := a.known.Rows(a.ctx)
	defer known.Close()
	err := a.listed.Sorted().Each(func(page *listedPage) error {
		if via := known.Find(page.Key); via != nil && via.IsRedirect() { // as from a seed
			return nil
		}
		return fromSitemaps.Add(&listedPage{urlkey.Of(page.Page), page.Page, page.Via, page.Checked})
	})
	if err = cmp.Or(err, known.Err()); err != nil {
		return err
	}
	linked := a.linked.Sorted()
	defer linked.Close()
	err = fromSitemaps.Sorted().Each(func(page *listedPage) error {
		if linked.Find(page.Key) != nil {
			return nil
		}
		return a.report(pageFinding(Orphan, page.Page, "no page links to it, and only "+page.Via+" lists it", page.Checked))
	})
	return cmp.Or(err, linked.Err())
}
