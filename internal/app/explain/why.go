package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/seeds"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/plugins"
)

const inlinksShown = 10

// The states that a URL can be in, beside the db's statuses other than unfetched.
const (
	Failed      = "failed"
	Waiting     = "waiting"
	Rejected    = "rejected"
	OutOfScope  = "out_of_scope"
	NoFollow    = "nofollow"
	NeverLinked = "never_linked"
)

// Fate is what became of one URL.
type Fate struct {
	URL     string `json:"url"` // normalized
	State   string `json:"state"`
	Summary string `json:"summary"`
}

// Report is the whole answer for a URL. Its strings may come from crawled pages.
type Report struct {
	Input string `json:"input"`
	Fate
	Rewrites  []plugins.Rewrite `json:"rewrites,omitempty"`
	Accepted  bool              `json:"accepted"`
	By        string            `json:"by"` // the rule that decided, with its file and line
	Entry     *record.View      `json:"entry"`
	Title     string            `json:"title"`
	Reading   *Reading          `json:"reading,omitempty"` // of a stored page
	Results   []Result          `json:"results,omitempty"` // one for each index and export
	Notes     []string          `json:"notes,omitempty"`
	Redirects []Fate            `json:"redirects,omitempty"` // where it leads, hop by hop
	Linked    int               `json:"linked"`              // pages and redirects that lead to it
	Inlinks   []Link            `json:"inlinks,omitempty"`   // the first few
	Next      string            `json:"next"`
}

// facts is what the chain and the tables say about a URL.
type facts struct {
	plugins.Explanation
	entry      *record.Entry // with any fetch that updatedb has yet to apply
	page       *record.Page
	segment    *crawl.Segment      // the unapplied one that holds it
	saved      *record.Page        // its answer in a fetch that is unfinished
	unfinished bool                // there is such a fetch
	held       *record.Site        // its site, if that is held
	seed       *seeds.Seed         // its line in the plan, if the db lacks it
	readings   map[string]*Reading // by step
	links      linkFacts
}

type linkFacts struct {
	count    int
	first    []Link
	followed string // a source that is in scope and does not say nofollow
	inScope  bool
}

func (l *linkFacts) add(link Link, rules urlrules.Rules) {
	l.count++
	if len(l.first) < inlinksShown {
		l.first = append(l.first, link)
	}
	if urlkey.Scope(rules.Follow, link.Source) == urlkey.Scope(rules.Follow, link.URL) {
		l.inScope = true
		if !link.NoFollow || !rules.ObeysNoFollow(link.Source) {
			l.followed = cmp.Or(l.followed, link.Source)
		}
	}
}

// Why explains any URL, whether the crawl knows it or not.
func (c *Crawl) Why(ctx context.Context, url string) (*Report, error) {
	url = credential.Strip(url)
	complete, err := c.complete(ctx, url)
	if err != nil {
		return nil, err
	}
	f, err := c.lookUp(ctx, complete)
	if err == nil && f.entry == nil {
		f.seed, err = c.findSeed(ctx, f.URL, func(seed string) bool { return seed == f.URL })
	}
	if err != nil {
		return nil, err
	}
	asset, err := c.findAsset(ctx, complete, f.URL)
	if err != nil {
		return nil, err
	}
	if asset != nil && f.entry == nil && f.seed == nil {
		return assetReport(url, asset), nil
	}
	err = c.linksTo(ctx, f.URL, func(row *record.Inlink) error {
		f.links.add(linkOf(row), c.rules)
		return nil
	})
	if err != nil {
		return nil, err
	}
	report := &Report{
		Input: url, Fate: c.fate(f), Rewrites: f.Rewrites, Accepted: f.Accepted, By: f.By,
		Notes: notes(f), Linked: f.links.count, Inlinks: f.links.first,
	}
	if f.unfinished {
		report.Notes = append(report.Notes, "a fetch is unfinished, and the links on the pages that it has saved do not count yet")
	}
	if c.snapshot.Number == 0 {
		report.Notes = append(report.Notes, "no run has written to this crawl yet")
	}
	if f.entry != nil {
		report.Entry = new(f.entry.View(c.recrawl))
	}
	if f.hasPage() {
		report.Title = f.page.Title
		if err := c.addReading(ctx, report, f); err != nil {
			return nil, err
		}
	}
	loads, err := c.assetNotes(ctx, f.URL)
	if err != nil {
		return nil, err
	}
	report.Notes = append(report.Notes, loads...)
	if asset != nil {
		report.Notes = append(report.Notes, "it is also an asset of "+asset.Via+", and as that "+assetStatus(asset))
	}
	if err := c.addResults(ctx, report, f); err != nil {
		return nil, err
	}
	if report.Next, err = c.next(f, report.State); err != nil {
		return nil, err
	}
	report.Redirects, err = c.redirects(ctx, f)
	return report, err
}

func (f *facts) hasPage() bool {
	return f.entry != nil && f.entry.HasPage() && f.page != nil && f.page.IsStored()
}

func (c *Crawl) lookUp(ctx context.Context, url string) (f *facts, err error) {
	f = &facts{}
	if f.Explanation, err = c.rules.Chain.Explain(ctx, url); err != nil {
		return nil, err
	}
	verdicts, err := c.rules.Decide(ctx, []string{url}, urlrules.BothStages)
	if err != nil {
		return nil, err
	}
	f.Verdict = verdicts[0]
	if f.entry, err = c.snapshot.Entry(ctx, f.URL); err != nil {
		return nil, err
	}
	if f.held, err = c.snapshot.HeldSite(ctx, f.URL); err != nil {
		return nil, err
	}
	if f.page, err = c.snapshot.Page(ctx, f.URL); err != nil {
		return nil, err
	}
	for _, segment := range c.snapshot.SegmentsWhere(func(s crawl.Segment) bool { return !s.Applied }) {
		err := c.snapshot.MergedRows(ctx, segment.Rows, table.Query{Range: urlkey.Only(f.URL)}).Each(func(row *record.Page) error {
			f.segment = &segment
			if f.entry == nil {
				f.entry = &record.Entry{Key: row.Key, Status: record.Unfetched, Discovery: row.Discovery, Score: row.Score}
			}
			f.entry.Apply(&row.Attempt, c.recrawl)
			return nil
		})
		if err == nil && segment.IsList() {
			err = c.lookUpSaved(ctx, f, segment.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// lookUpSaved adds what an unfinished fetch has saved. A stored page stands until that answer has been judged.
func (c *Crawl) lookUpSaved(ctx context.Context, f *facts, list string) error {
	saved, err := c.snapshot.Progress(ctx, list)
	if err != nil {
		return err
	}
	f.unfinished = f.unfinished || len(saved.Rows) > 0
	return c.snapshot.MergedRows(ctx, saved.Rows, table.Query{Range: urlkey.Only(f.URL)}).Each(func(row *record.Page) error {
		f.saved = new(*row)
		if f.entry == nil {
			f.entry = &record.Entry{Key: row.Key, Status: record.Unfetched, Discovery: row.Discovery, Score: row.Score}
		}
		if !f.entry.HasPage() {
			f.page = f.saved
			f.entry.ApplyRow(row, c.recrawl)
		}
		return nil
	})
}

// redirects follows a URL's redirects until they end or come round again.
func (c *Crawl) redirects(ctx context.Context, from *facts) (fates []Fate, err error) {
	for start := from.URL; from.entry != nil && from.entry.Redirect != "" && len(fates) <= urlrules.MaxRedirects; {
		to, err := c.lookUp(ctx, from.entry.Redirect)
		if err != nil {
			return nil, err
		}
		if to.URL == start || slices.ContainsFunc(fates, func(f Fate) bool { return f.URL == to.URL }) {
			return append(fates, Fate{to.URL, Failed, "the redirects form a loop"}), nil
		}
		to.links.add(Link{URL: to.URL, Source: from.URL, Redirect: true}, c.rules)
		fates, from = append(fates, c.fate(to)), to
	}
	return fates, nil
}
