package api

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// The errors of reading a crawl wrap these.
var (
	ErrNoCrawl = crawl.ErrNoCrawl    // no run has written it yet
	ErrNoPage  = browse.ErrNoPage    // the message says what became of the URL
	ErrNoIndex = indexing.ErrNoIndex // no index step has run
)

// Crawl reads a crawl under its plan's rules. It is safe for concurrent use, and while a run writes the crawl.
// Each call sees the newest commit.
type Crawl struct {
	plan  *Plan
	rules *browse.Rules
	crawl *browse.Crawl
}

// Open opens a crawl in the plan's workspace. Its name is "main", unless the plan's steps name others.
// The context is only for opening it. It must be closed.
func (p *Plan) Open(ctx context.Context, name string) (*Crawl, error) {
	workspace, err := storage.At(ctx, p.plan.Workspace)
	if err != nil {
		return nil, err
	}
	store, err := crawl.Open(ctx, workspace, schema.Crawl(name))
	if err != nil {
		return nil, err
	}
	rules := browse.NewRules(p.plan, func() (*plans.Plan, error) { return p.plan, nil })
	return &Crawl{p, rules, browse.Open(context.WithoutCancel(ctx), schema.Crawl(name), store, rules)}, nil
}

// Close stops the crawl's plugins and closes its index. No other call may be under way.
func (c *Crawl) Close() {
	c.crawl.Close()
	c.rules.Close()
}

// Page is a stored page, as an export has it.
type Page struct {
	URL string
	// Deleted marks a page that a change feed no longer has. Nothing but URL is then set.
	Deleted bool

	Status      string // fetched or duplicate, as a rule
	Depth       int
	Score       float64
	Fetched     time.Time
	ContentType string
	Language    string
	NoIndex     bool

	Title    string
	Content  string // the main text, without menus and footers
	Markdown string // the same as Markdown
	Text     string // all of the text
	// Fields are those of the page rules and plugins, with the types that encoding/json gives. A missing one is nil.
	Fields map[string]any
	Meta   map[string]string // its <meta> tags
	Links  []Link
}

// Link is a link on a page.
type Link struct {
	URL, Anchor string
	NoFollow    bool
}

func pageOf(p *export.Page) Page {
	page := Page{
		URL: p.URL, Deleted: p.Op == export.OpDelete, Status: p.Status, Depth: int(p.Depth), Score: p.Score, Fetched: p.Fetched,
		ContentType: p.ContentType, Language: p.Language, NoIndex: p.NoIndex,
		Title: p.Title, Content: p.Content, Markdown: p.Markdown, Text: p.Text, Fields: p.Fields, Meta: p.Meta,
	}
	for _, link := range p.Links {
		page.Links = append(page.Links, Link(link))
	}
	return page
}

// Pages yields the pages that an export would have, in the order of their URLs. An error ends the sequence.
func (c *Crawl) Pages(ctx context.Context) iter.Seq2[Page, error] {
	return sequence(func(visit func(*export.Page) error) error {
		return run.Redact(c.plan.plan, c.crawl.EachPage(c.plan.withMemory(ctx), visit))
	})
}

var errStopped = errors.New("the loop has stopped")

func sequence(each func(visit func(*export.Page) error) error) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		stopped := false
		err := each(func(page *export.Page) error {
			stopped = !yield(pageOf(page), nil)
			if stopped {
				return errStopped
			}
			return nil
		})
		if err != nil && !stopped {
			yield(Page{}, err)
		}
	}
}

// Page gives the page for a URL. It applies the plan's normalizers, and follows the redirects that are stored.
func (c *Crawl) Page(ctx context.Context, url string) (Page, error) {
	page, err := c.crawl.ReadPage(c.plan.withMemory(ctx), url)
	if err != nil {
		return Page{}, run.Redact(c.plan.plan, err)
	}
	return pageOf(page), nil
}

// Query is a search.
type Query struct {
	Text   string // as crawlplan search takes it
	Offset int    // the hits to skip
	Limit  int    // the most hits; by default 10
}

// Found is the answer to a Query.
type Found struct {
	Total      int // the pages that match
	Hits       []Hit
	Suggestion string // the query with its likely misspellings put right, or empty
}

// Hit is a page that matches. Its title and snippet are plain text.
type Hit struct {
	URL            string
	Link           string // the URL, with the fragment of the snippet's section if that has one
	Title, Snippet string
	Score          float64
}

// Search searches the crawl's built-in index.
func (c *Crawl) Search(ctx context.Context, query Query) (Found, error) {
	request := search.Request{Query: query.Text, Offset: query.Offset, Limit: cmp.Or(query.Limit, 10)}
	result, err := crawl.Rereading(func() (search.Result, error) { return c.crawl.Search(ctx, request) })
	found := Found{Total: result.Total, Suggestion: result.Suggestion}
	for _, hit := range result.Hits {
		found.Hits = append(found.Hits, Hit{hit.URL, hit.Link, hit.Title, hit.Snippet, hit.Score})
	}
	return found, err
}
