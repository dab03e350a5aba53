package explain

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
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

func linkOf(row *record.Inlink) Link {
	return Link{credential.Strip(row.URL), credential.Strip(row.Source), row.Anchor, row.NoFollow, row.Redirect}
}

// Inlinks visits the links and redirects that lead to a URL in any of its spellings.
func (c *Crawl) Inlinks(ctx context.Context, url string, visit func(Link) error) error {
	url, err := c.normalize(ctx, url)
	if err != nil {
		return err
	}
	return c.linksTo(ctx, url, func(row *record.Inlink) error { return visit(linkOf(row)) })
}

func (c *Crawl) normalize(ctx context.Context, url string) (string, error) {
	url, err := c.complete(ctx, url)
	if err != nil {
		return "", err
	}
	verdicts, err := c.rules.Decide(ctx, []string{url}, plugins.Normalize)
	if err != nil {
		return "", err
	}
	return verdicts[0].URL, nil
}

// pagesSinceInvert returns the pages that were fetched since the link table was built. If all is true, the whole table is stale.
func (c *Crawl) pagesSinceInvert() (rows table.Run, all bool) {
	links, chain := c.snapshot.Links, c.rules.Chain.Digest()
	if c.allowStaleLinks || c.snapshot.HasCurrentLinks(chain) {
		return nil, false
	}
	all = links.StaleFrom == "" || links.Chain != chain
	return crawl.Gather(c.snapshot.SegmentsWhere(func(s crawl.Segment) bool {
		return s.IsFetched() && (all || s.Name >= links.StaleFrom)
	})).Rows, all
}

// LimitPages makes later queries use the link table as it is, if catching up would take reading more than maxPages.
// It reports whether they will.
func (c *Crawl) LimitPages(maxPages int64) bool {
	rows, _ := c.pagesSinceInvert()
	c.allowStaleLinks = c.allowStaleLinks || rows.Rows() > maxPages
	return c.allowStaleLinks
}

// sourcedLink is a link under the key of its source.
type sourcedLink struct {
	urlkey.Key
	Link record.Inlink
}

// linksTo visits the links to one URL in the order of their sources. It reads the pages that are newer than the link
// table, and takes the rest from that.
func (c *Crawl) linksTo(ctx context.Context, url string, visit func(*record.Inlink) error) error {
	links := table.NewSorter[sourcedLink](ctx, nil)
	defer links.Close()
	add := func(link *record.Inlink) error { return links.Add(&sourcedLink{urlkey.Of(link.Source), *link}) }
	rows, all := c.pagesSinceInvert()
	if err := frontier.Invert(ctx, c.snapshot, c.rules, c.newestOf(ctx, rows), urlkey.Only(url), add); err != nil {
		return err
	}
	if !all {
		newer := table.Read[record.Page](ctx, c.snapshot.FS, rows, table.Query{Columns: table.KeysOnly()})
		listed := c.snapshot.Inlinks(ctx, table.Query{Range: urlkey.Only(url)})
		stands := func(link *record.Inlink) bool { return newer.Find(urlkey.Of(link.Source)) == nil }
		if err := table.Filter(listed, stands, newer).Each(add); err != nil {
			return err
		}
	}
	return links.Sorted().Each(func(link *sourcedLink) error { return visit(&link.Link) })
}

// newestOf returns the newest version of each URL that some of the crawl's rows have.
func (c *Crawl) newestOf(ctx context.Context, rows table.Run) *table.Cursor[record.Page] {
	pages := c.snapshot.Pages(ctx, table.Query{Columns: frontier.SourceColumns()})
	return table.Filter(c.snapshot.MergedRows(ctx, rows, table.Query{Columns: table.KeysOnly()}), func(row *record.Page) bool {
		*row = *cmp.Or(pages.Find(row.Key), row)
		return true
	}, pages)
}
