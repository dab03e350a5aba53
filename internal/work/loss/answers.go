package loss

import (
	"cmp"
	"context"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// answer is what a URL gave in this fetch, beside what the crawl has stored for it.
type answer struct {
	Now    record.Page // for a redirect, the page at its end; its key is that of the hop that is being followed
	Stored record.Page // zero for a URL with no page

	URL     string
	Site    urlkey.Key
	Hash    int64  // of the URL: the order of a site's answers, so that the first are a random sample
	Outcome string // of the URL itself
	Way     string // the URLs that it redirects through and to, each followed by a space
	Probe   bool
	WasHeld bool
	// Reference marks a stored page that is read only to learn the site's boilerplate.
	Reference bool

	Loss                string // one of the codes of outcomes, if the page is lost
	NowText, StoredText fingerprint
	NowBlank            bool
	StoredBlank         bool
	Replaced            bool
	OwnWords            int32 // of the stored version, beyond the site's boilerplate
}

func newAnswer(row, stored *record.Page) *answer {
	a := &answer{Now: *row, URL: row.URL, Site: row.Site(), Hash: int64(xxh3.HashString(row.URL)), Outcome: row.Outcome}
	if stored != nil {
		a.Stored = *stored
	}
	return a
}

func (a *answer) hasStored() bool { return a.Stored.URL != "" }

// hasPage tells whether the URL led to a body.
func (a *answer) hasPage() bool { return a.Loss == "" && a.Now.IsStored() }

func (a *answer) compareText(boilerplate fingerprint) {
	a.Replaced = a.hasPage() && a.NowText.replaces(a.StoredText, boilerplate)
	a.OwnWords = int32(a.StoredText.Words.len() - a.StoredText.Words.shared(boilerplate.Words))
}

func bySiteAndHash(a, b *answer) int {
	return cmp.Or(a.Site.Compare(b.Site), cmp.Compare(a.Hash, b.Hash), strings.Compare(a.URL, b.URL))
}

// comparison takes answers in any order, follows their redirects, and reads their texts.
type comparison struct {
	*Review
	redirects *table.Sorter[answer]
	ended     *table.Sorter[answer]
}

func (r *Review) newComparison(ctx context.Context) *comparison {
	return &comparison{r, table.NewSorter[answer](ctx, nil), table.NewSorterBy(ctx, inOrderOf(storedVersion))}
}

func (c *comparison) close() {
	c.redirects.Close()
	c.ended.Close()
}

func (c *comparison) add(a *answer) error {
	switch {
	case a.Now.IsRedirect():
		return c.redirects.Add(a)
	case a.Now.IsStored() || a.Reference:
	case a.Way != "":
		return c.addDeadEnd(a)
	case a.Now.IsLoss():
		a.Loss = a.Now.Code
	}
	return c.ended.Add(a)
}

// addDeadEnd takes a redirect that leads to no page. A temporary one says nothing: the stored page stays anyway.
func (c *comparison) addDeadEnd(a *answer) error {
	a.Now = record.Page{}
	if a.Outcome == outcomes.RedirPerm {
		a.Loss = outcomes.CodeDeadEnd
	}
	return c.ended.Add(a)
}

// finish gives the answers by site, with their texts compared. The caller closes the sorter.
func (c *comparison) finish(ctx context.Context) (*table.Sorter[answer], error) {
	for hop := 0; c.redirects.Len() > 0; hop++ {
		if err := c.followRedirects(ctx, hop); err != nil {
			return nil, err
		}
	}
	halfRead, read := table.NewSorterBy(ctx, inOrderOf(newVersion)), table.NewSorterBy(ctx, bySiteAndHash)
	defer halfRead.Close()
	packs := c.Snapshot.Packs(ctx)
	defer packs.Close()
	err := c.ended.Sorted().Each(func(a *answer) (err error) {
		if a.hasStored() && (a.hasPage() || a.Reference) {
			a.StoredText, a.StoredBlank, err = c.read(ctx, packs, &a.Stored)
		}
		return cmp.Or(err, halfRead.Add(a))
	})
	if err == nil {
		err = halfRead.Sorted().Each(func(a *answer) (err error) {
			if a.hasPage() {
				a.NowText, a.NowBlank, err = c.read(ctx, packs, &a.Now)
				a.Loss = pageLoss(a)
			}
			return cmp.Or(err, read.Add(a))
		})
	}
	if err != nil {
		read.Close()
		return nil, err
	}
	return read, nil
}

// followRedirects takes each redirect one hop on: to this fetch's answer for the target, or else the crawl's.
func (c *comparison) followRedirects(ctx context.Context, hop int) error {
	sources, targets := c.redirects, table.NewSorter[answer](ctx, nil)
	defer sources.Close()
	defer targets.Close()
	c.redirects = table.NewSorter[answer](ctx, nil)
	location := func(a *answer) string { return a.Now.Redirect }
	err := frontier.EachVerdict(ctx, c.Rules, urlrules.BothStages, sources.Sorted(), location, func(a *answer, target plugins.Verdict) error {
		if hop > urlrules.MaxRedirects || c.Rules.WhyNotFollowed(urlkey.Scope(c.Rules.Follow, a.Now.URL), target) != "" {
			return c.addDeadEnd(a)
		}
		a.Now, a.Way = record.Page{Key: urlkey.Of(target.URL)}, a.Way+target.URL+" "
		return targets.Add(a)
	})
	if err != nil {
		return err
	}
	fetched, known := c.Rows(ctx), c.Snapshot.Pages(ctx, table.Query{})
	defer fetched.Close()
	defer known.Close()
	err = targets.Sorted().Each(func(a *answer) error {
		row := fetched.Find(a.Now.Key)
		if row == nil || row.Outcome == outcomes.NotModified {
			row = known.Find(a.Now.Key)
		}
		if row != nil {
			a.Now = *row
		}
		return c.add(a)
	})
	return cmp.Or(err, fetched.Err(), known.Err())
}

func storedVersion(a *answer) *record.Page { return &a.Stored }
func newVersion(a *answer) *record.Page    { return &a.Now }

// inOrderOf orders answers as their texts lie in the packs, so that each block is decompressed once.
func inOrderOf(version func(*answer) *record.Page) func(a, b *answer) int {
	return func(a, b *answer) int { return textSource(version(a)).Compare(textSource(version(b))) }
}

func textSource(page *record.Page) pack.Ref {
	if page.Parsed {
		return page.Text
	}
	return page.Markup()
}

// read gives a page's fingerprint, and whether it has no text. It sets the title and noindex of one that was not parsed.
func (c *comparison) read(ctx context.Context, packs *pack.Reader, page *record.Page) (_ fingerprint, blank bool, err error) {
	release, err := memory.Pages.Reserve(ctx, 2*textSource(page).ReadCost())
	if err != nil {
		return fingerprint{}, false, err
	}
	defer release()
	value, err := packs.Read(textSource(page))
	if err != nil {
		return fingerprint{}, false, err
	}
	text := string(value)
	if !page.Parsed {
		document := c.Parse(ctx, page, value)
		text, page.Title, page.NoIndex = document.Text, document.Title, document.NoIndex
	}
	return fingerprintOf(page.Title, text), strings.TrimSpace(text) == "", ctx.Err()
}

// pageLoss gives the code of a body that is lost whatever other pages say, or "".
func pageLoss(a *answer) string {
	switch {
	case isEmptied(a):
		return outcomes.CodeEmpty
	case a.Now.NoIndex && !a.Stored.NoIndex:
		return outcomes.CodeNoIndex
	}
	return ""
}

func isEmptied(a *answer) bool {
	switch {
	case a.Now.Body.Length == 0:
		return !a.hasStored() || a.Stored.Body.Length > 0
	case !a.NowBlank:
		return false
	case !a.hasStored(): // an image has no text either
		return strings.Contains(a.Now.ContentType, "html")
	case a.Now.Title == "":
		return !a.StoredBlank || a.Stored.Title != ""
	}
	return !a.StoredBlank && a.Now.Title == a.Stored.Title // a new title says something
}

// storedPages finds the pages that the crawl held before this fetch. It is asked in key order.
type storedPages struct {
	entries *table.Cursor[record.Entry]
	pages   *table.Cursor[record.Page]
}

func openStoredPages(ctx context.Context, snapshot *crawl.Snapshot, recrawl settings.Recrawl) storedPages {
	query := table.Query{Columns: []string{"status", "last_attempt.outcome"}}
	return storedPages{snapshot.UpdatedEntries(ctx, query, recrawl), snapshot.Pages(ctx, table.Query{})}
}

// find gives a URL's entry, which is blank if it has none, and its page, which may be nil.
func (s storedPages) find(key urlkey.Key) (*record.Entry, *record.Page) {
	entry := s.entries.Find(key)
	if entry == nil {
		return &record.Entry{Key: key}, nil
	}
	if !entry.HasPage() {
		return entry, nil
	}
	if page := s.pages.Find(key); page != nil && page.IsStored() {
		return entry, page
	}
	return entry, nil
}

func (s storedPages) Err() error { return cmp.Or(s.entries.Err(), s.pages.Err()) }

func (s storedPages) Close() {
	s.entries.Close()
	s.pages.Close()
}
