// Package purge removes a domain from every kept commit of a crawl, and keeps it out.
package purge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/assets"
)

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$|^[0-9a-f]*:[0-9a-f.]*:[0-9a-f:.]*$`)

// ParseDomain gives a domain as keys spell it.
func ParseDomain(text string) (string, error) {
	domain, err := idna.Punycode.ToASCII(strings.ToLower(strings.Trim(text, ".[] ")))
	if err != nil || !hostName.MatchString(domain) {
		return "", fmt.Errorf("%q is not a domain: give a name such as example.org, with no scheme, port or path", text)
	}
	return domain, nil
}

// Extent is what one commit holds of a domain.
type Extent struct {
	URLs   int64 `json:"urls"`
	Pages  int64 `json:"pages"`
	Assets int64 `json:"assets"`
}

// Measure counts a domain's URLs, stored pages and stored assets.
func Measure(ctx context.Context, commit *crawl.Snapshot, domain string) (extent Extent, err error) {
	query := table.Query{Range: urlkey.OfDomain(domain), Columns: []string{"outcome"}}
	entriesErr := commit.Entries(ctx, query).Each(func(*record.Entry) error {
		extent.URLs++
		return nil
	})
	pagesErr := commit.Pages(ctx, query).Each(func(page *record.Page) error {
		if page.IsStored() {
			extent.Pages++
		}
		return nil
	})
	assetsErr := table.Filter(commit.AssetRows(ctx, query), (*record.Asset).IsStored).Each(func(*record.Asset) error {
		extent.Assets++
		return nil
	})
	return extent, cmp.Or(entriesErr, pagesErr, assetsErr)
}

// Domain rewrites the history without a domain and the hosts below it, and deletes the files that held them.
// It calls done after each commit. The caller holds the lock.
func Domain(ctx context.Context, store *crawl.Store, domain string, done func()) error {
	p := &purger{domain: domain, keys: urlkey.OfDomain(domain), files: map[string]table.Run{}, segments: map[string]crawl.Stored{},
		assets: map[string]crawl.Assets{}, indexes: map[string]*crawl.Index{}}
	err := store.RewriteHistory(ctx, "purge", func(commit *crawl.Snapshot) error {
		defer done()
		return p.rewrite(ctx, commit)
	})
	if err == nil {
		_, err = store.Collect(ctx, crawl.Retention{Everything: true})
	}
	return err
}

// purger remembers what each file became, so that commits which shared a file still do.
type purger struct {
	domain   string
	keys     urlkey.Range
	files    map[string]table.Run
	segments map[string]crawl.Stored // by the name of the first file of rows
	assets   map[string]crawl.Assets // by the name of their first file
	indexes  map[string]*crawl.Index // by their state
}

func (p *purger) holds(url string) bool { return url != "" && p.keys.Contains(urlkey.Of(url)) }

func (p *purger) rewrite(ctx context.Context, commit *crawl.Snapshot) error {
	extent, err := Measure(ctx, commit, p.domain)
	if err != nil {
		return err
	}
	if !slices.Contains(commit.Purged, p.domain) {
		commit.Purged = append(commit.Purged, p.domain)
	}
	if err := p.rewriteTables(ctx, commit); err != nil {
		return err
	}
	if err := commit.ChangeDB(ctx, -extent.URLs); err != nil {
		return err
	}
	for i := range commit.Segments {
		if commit.Segments[i].Stored, err = p.rewriteSegment(ctx, commit, commit.Segments[i].Stored); err != nil {
			return err
		}
	}
	commit.Segments = commit.SegmentsWhere(func(s crawl.Segment) bool { return len(s.Rows) > 0 })
	commit.Rank, commit.Extracts, commit.Audit = nil, nil, crawl.Audit{}
	maps.DeleteFunc(commit.Accepted, func(site, _ string) bool { return p.holds(site) })
	commit.PagesChanged()
	if err := p.rewriteAssets(ctx, commit); err != nil {
		return err
	}
	return p.rewriteIndex(ctx, commit)
}

// rewriteAssets drops the domain's assets, and those elsewhere that only its pages loaded.
func (p *purger) rewriteAssets(ctx context.Context, commit *crawl.Snapshot) (err error) {
	if commit.Assets.IsEmpty() {
		return nil
	}
	name := commit.Assets.Files()[0].Name
	if _, done := p.assets[name]; !done {
		p.assets[name], _, err = assets.Prune(ctx, commit)
	}
	commit.Assets = p.assets[name]
	return err
}

func (p *purger) rewriteIndex(ctx context.Context, commit *crawl.Snapshot) (err error) {
	if commit.Index == nil {
		return nil
	}
	state := string(commit.Index.State)
	if p.indexes[state] == nil {
		p.indexes[state], err = indexing.WithoutDomain(ctx, commit.FS, commit.Index, p.domain)
	}
	commit.Index = p.indexes[state]
	return err
}

func (p *purger) rewriteTables(ctx context.Context, commit *crawl.Snapshot) (err error) {
	commit.DB, err = rewriteTable(ctx, p, commit, crawl.DBFiles, commit.DB, func(entry *record.Entry) bool {
		if p.holds(entry.Via) {
			entry.Via = ""
		}
		return !p.keys.Contains(entry.Key)
	})
	if err != nil {
		return err
	}
	commit.Sites, err = rewriteTable(ctx, p, commit, crawl.SiteFiles, commit.Sites, func(site *record.Site) bool { return !p.keys.Contains(site.Key) })
	if err != nil {
		return err
	}
	commit.Scores, err = rewriteTable(ctx, p, commit, crawl.ScoreFiles, commit.Scores, func(score *record.Score) bool { return !p.keys.Contains(score.Key) })
	if err != nil {
		return err
	}
	links, err := rewriteTable(ctx, p, commit, crawl.LinkFiles, table.Table{commit.Links.Rows}, func(link *record.Inlink) bool {
		return !p.keys.Contains(link.Key) && !p.holds(link.Source)
	})
	commit.Links.Rows = links.Files()
	return err
}

func rewriteTable[T any](ctx context.Context, p *purger, commit *crawl.Snapshot, pattern string, old table.Table, keep func(*T) bool) (rewritten table.Table, err error) {
	for _, run := range old {
		var files table.Run
		for _, file := range run {
			if _, done := p.files[file.Name]; !done {
				rows := table.Filter(table.Read[T](ctx, commit.FS, table.Run{file}, table.Query{}), keep)
				if p.files[file.Name], err = table.Write(ctx, commit.FS, pattern, rows); err != nil {
					return nil, err
				}
			}
			files = append(files, p.files[file.Name]...)
		}
		if len(files) > 0 {
			rewritten = append(rewritten, files)
		}
	}
	return rewritten, nil
}

// rewriteSegment copies every pack that holds any byte which no remaining row points to: a version of the domain's
// pages that a merge has dropped may still lie there.
func (p *purger) rewriteSegment(ctx context.Context, commit *crawl.Snapshot, old crawl.Stored) (crawl.Stored, error) {
	name := old.Rows[0].Name
	if rewritten, done := p.segments[name]; done {
		return rewritten, nil
	}
	remaining := func() *table.Cursor[record.Page] {
		return table.Filter(commit.MergedRows(ctx, old.Rows, table.Query{}), func(row *record.Page) bool {
			if p.holds(row.Via) {
				row.Via = ""
			}
			row.Chain = ""
			return !p.keys.Contains(row.Key)
		})
	}
	use := crawl.PackUse{}
	err := remaining().Each(func(row *record.Page) error {
		use.Count(row)
		return nil
	})
	if err != nil {
		return old, err
	}
	copied := map[string]*crawl.Snapshot{}
	for _, file := range old.Packs {
		if use[file.Name] < file.Content {
			copied[file.Name] = commit
		}
	}
	p.segments[name], err = crawl.Rewrite(ctx, commit.FS, remaining(), old.Packs, copied)
	return p.segments[name], err
}
