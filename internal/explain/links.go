package explain

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
)

// Link is a link or redirect from Source to URL.
type Link struct {
	URL      string `json:"url"`
	Source   string `json:"source"`
	Anchor   string `json:"anchor"`
	NoFollow bool   `json:"nofollow"`
	Redirect bool   `json:"redirect"`
}

// BrokenLink is a link whose target, or the end of the redirects from there, has failed.
type BrokenLink struct {
	Link
	FailedURL  string `json:"failed_url"`
	HTTPStatus int    `json:"http_status"`
	Reason     string `json:"reason"`
}

// hasLinkTable tells whether the stored link table matches the pages and the chain.
func (c *Crawl) hasLinkTable() bool {
	links := c.snapshot.Links
	return links.PagesVersion == c.snapshot.PagesVersion && links.Chain == c.rules.Chain.Digest()
}

// links visits the links to a range of targets in key order. Without a current link table, it reads every page's.
func (c *Crawl) links(ctx context.Context, targets urlkey.Range, visit func(*record.Inlink) error) error {
	if c.hasLinkTable() {
		return c.snapshot.Inlinks(ctx, table.Query{Range: targets}).Each(visit)
	}
	return frontier.LinksTo(ctx, c.snapshot, c.rules, targets, visit)
}

func linkOf(row *record.Inlink) Link {
	return Link{row.URL, row.Source, row.Anchor, row.NoFollow, row.Redirect}
}

// Inlinks visits the links and redirects that lead to a URL in any of its spellings.
func (c *Crawl) Inlinks(ctx context.Context, url string, visit func(Link) error) error {
	url, err := c.normalize(ctx, url)
	if err != nil {
		return err
	}
	return c.links(ctx, urlkey.Only(url), func(row *record.Inlink) error { return visit(linkOf(row)) })
}

func (c *Crawl) normalize(ctx context.Context, url string) (string, error) {
	verdicts, err := c.rules.Decide(ctx, []string{strings.TrimSpace(url)}, plugins.Normalize)
	if err != nil {
		return "", err
	}
	return verdicts[0].URL, nil
}

// trail is a link that has been followed as far as its key.
type trail struct {
	urlkey.Key
	Link Link
}

// Broken visits each link to a URL that is gone or whose last attempt failed, and then each that is redirected to one.
func (c *Crawl) Broken(ctx context.Context, visit func(BrokenLink) error) error {
	redirected, err := c.followOnce(ctx, visit, func(step func(*trail) error) error {
		return c.links(ctx, urlkey.Range{}, func(row *record.Inlink) error { return step(&trail{row.Key, linkOf(row)}) })
	})
	for hops := 0; err == nil && redirected.Len() > 0 && hops < frontier.MaxRedirects; hops++ {
		last := redirected
		redirected, err = c.followOnce(ctx, visit, func(step func(*trail) error) error { return c.normalized(ctx, last, step) })
		last.Close()
	}
	defer redirected.Close()
	if err != nil {
		return err
	}
	return redirected.Sorted().Each(func(t *trail) error {
		return visit(BrokenLink{Link: t.Link, FailedURL: t.Link.URL, Reason: fmt.Sprintf("its redirects do not end within %d hops", frontier.MaxRedirects)})
	})
}

// followOnce joins trails, in key order, with the db. It visits those that end in a failure, and gives those that
// go on, each at its redirect's target.
func (c *Crawl) followOnce(ctx context.Context, visit func(BrokenLink) error, trails func(func(*trail) error) error) (*table.Sorter[trail], error) {
	entries := c.snapshot.Entries(ctx, table.Query{Columns: []string{"status", "redirect", "last_attempt"}})
	defer entries.Close()
	redirected := table.NewSorter[trail](ctx, nil)
	err := trails(func(t *trail) error {
		switch entry := entries.Find(t.Key); {
		case entry == nil:
		case entry.Status == record.Gone || entry.Last.Outcome == record.Retry:
			return visit(BrokenLink{t.Link, entry.URL, int(entry.Last.HTTPStatus), cmp.Or(entry.Last.Reason, entry.Status)})
		case entry.Redirect != "":
			return redirected.Add(&trail{urlkey.Of(entry.Redirect), t.Link})
		}
		return nil
	})
	return redirected, cmp.Or(err, entries.Err())
}

// normalized visits trails in the order of their keys once those are normalized.
func (c *Crawl) normalized(ctx context.Context, trails *table.Sorter[trail], visit func(*trail) error) error {
	sorter := table.NewSorter[trail](ctx, nil)
	defer sorter.Close()
	err := frontier.Sift(ctx, c.rules, plugins.Normalize, trails.Sorted(), func(t *trail) string { return t.URL },
		func(t *trail, verdict plugins.Verdict) error {
			return sorter.Add(&trail{urlkey.Of(verdict.URL), t.Link})
		})
	if err != nil {
		return err
	}
	return sorter.Sorted().Each(visit)
}
