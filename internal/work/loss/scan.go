package loss

import (
	"cmp"
	"context"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// references is how many of a site's stored pages are read to learn its boilerplate.
const references = 5

// siteAnswers sums up one site's answers in a fetch list.
type siteAnswers struct {
	urlkey.Key
	Due, Probed evidence
	Probes      int64
	Code        string // how one of the pages was lost
	Recovered   int64  // held pages that gave a good answer
	StillLost   int64  // held pages that were lost again
	Replaced    int64
	Compared    int64 // answers that need their texts read, or their redirects followed

	New, StillMissing int64 // URLs with no page: those whose answer is news, and those that answer as before
	// Of those that were never fetched, how many gave no page, or one much like the last.
	FirstTime, Suspect int64
}

func (s *siteAnswers) count(a *answer) {
	counted := &s.Due
	if a.Probe {
		counted = &s.Probed
	}
	lost := a.Loss != ""
	if lost {
		counted.Lost++
	} else {
		counted.Good++
	}
	switch {
	case a.WasHeld && lost:
		s.StillLost++
	case a.WasHeld:
		s.Recovered++
	}
}

// countNew looks at no text, since most lists of a growing crawl hold nothing but new URLs.
func (s *siteAnswers) countNew(row, previous *record.Page, entry *record.Entry) {
	switch row.Outcome {
	case outcomes.Retry:
		return
	case entry.Status:
		s.StillMissing++
		return
	}
	s.New++
	if entry.Status != record.Unfetched {
		return
	}
	s.FirstTime++
	const noise = 200 // bytes of stamps, ids and echoed URLs
	alike := row.Title == previous.Title && max(row.Markup().Length-previous.Markup().Length, previous.Markup().Length-row.Markup().Length) < noise
	if !row.IsStored() || previous.IsStored() && alike {
		s.Suspect++
	}
}

// newPagesLookWrong tells whether several new URLs mostly gave no page, or one and the same.
func (s *siteAnswers) newPagesLookWrong() bool { return s.FirstTime >= 3 && 2*s.Suspect > s.FirstTime }

// scan goes through the answers of the wanted sites. It counts those that are plainly good, hands the doubtful ones
// to a comparison, and gives a sum for each site.
func (r *Review) scan(ctx context.Context, wanted func(site string) bool, doubtful *comparison, sums *table.Sorter[siteAnswers]) error {
	stored, peers := openStoredPages(ctx, r.Snapshot, r.Recrawl), r.Snapshot.Pages(ctx, table.Query{})
	defer stored.Close()
	defer peers.Close()
	listed := table.Read[record.Page](ctx, r.Snapshot.FS, r.List, table.Query{Columns: table.KeysOnly()})
	defer listed.Close()
	rows := r.Rows(ctx)
	defer rows.Close()

	for row := rows.Row(); row != nil; row = rows.Row() {
		site := siteAnswers{Key: row.Site()}
		site.URL = strings.Clone(site.URL)
		skipped := !wanted(site.URL) || !r.Owns(site.URL)
		var previous record.Page
		for first := true; row != nil && (first || row.Site().URL == site.URL); row, first = rows.Next(), false {
			if skipped {
				continue
			}
			entry, page := stored.find(row.Key)
			probe := entry.HasPage() && row.Chain == "" && listed.Find(row.Key) == nil
			if probe {
				site.Probes++
			}
			if page == nil {
				site.countNew(row, &previous, entry)
				previous = *row
				continue
			}
			a := newAnswer(row, page)
			a.WasHeld, a.Probe = entry.Last.Outcome == outcomes.Held, probe
			if err := r.take(a, &site, doubtful); err != nil {
				return err
			}
		}
		if skipped {
			continue
		}
		if err := cmp.Or(addReferences(&site, peers, doubtful), sums.Add(&site)); err != nil {
			return err
		}
	}
	return cmp.Or(rows.Err(), stored.Err(), peers.Err(), listed.Err())
}

func (r *Review) take(a *answer, site *siteAnswers, doubtful *comparison) error {
	switch {
	case a.Outcome == outcomes.Retry:
		return nil
	case a.Outcome == outcomes.NotModified || a.Now.IsStored() && saysTheSame(&a.Now, &a.Stored):
		site.count(a)
		return r.markIfStillLost(a)
	}
	site.Compared++
	return doubtful.add(a)
}

func saysTheSame(now, stored *record.Page) bool {
	// A header may ask for noindex over the same body, which only parsing finds.
	if now.NoIndex != stored.NoIndex || !now.Parsed && strings.Contains(strings.ToLower(now.Headers), "x-robots-tag:") {
		return false
	}
	sameText := now.Parsed && stored.Parsed && now.TextSum == stored.TextSum && now.Title == stored.Title
	return now.Signature == stored.Signature || sameText && now.Body.Length > 0
}

// addReferences adds the first few stored pages of a site that differ from each other.
func addReferences(site *siteAnswers, pages *table.Cursor[record.Page], doubtful *comparison) error {
	if site.Compared == 0 {
		return nil
	}
	seen := map[string]bool{}
	for page := pages.Seek(site.Key); page != nil && page.Site().URL == site.URL && len(seen) < references; page = pages.Next() {
		if !page.IsStored() || seen[page.Signature] || page.Parsed && page.Text.Length == 0 {
			continue
		}
		seen[page.Signature] = true
		reference := newAnswer(&record.Page{Key: page.Key}, page)
		reference.Reference, reference.Hash = true, firstHash
		if err := doubtful.add(reference); err != nil {
			return err
		}
	}
	return nil
}
