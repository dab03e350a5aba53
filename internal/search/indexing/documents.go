package indexing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/schema"
)

const (
	filterBatch = 1000
	maxAnchors  = 256 // of one page
)

// Filter tells which of some URLs the plan's filters accept today.
type Filter func(ctx context.Context, urls []string) ([]bool, error)

// document is a page that belongs in an index.
type document struct {
	urlkey.Key
	record.Stamp
	Parsed      bool     `parquet:"parsed"`
	Title       string   `parquet:"title"`
	Language    string   `parquet:"language,dict"`
	ContentType string   `parquet:"content_type,dict"`
	Text        pack.Ref `parquet:"text"` // the page's content
	TextSum     int64    `parquet:"text_sum"`
	Outline     pack.Ref `parquet:"outline"`
	Menus       pack.Ref `parquet:"menus"`
	LayoutSum   int64    `parquet:"layout_sum"`
	MediaType   string   `parquet:"media_type,dict"`
	Fields      string   `parquet:"fields"`
	Anchors     string   `parquet:"anchors"` // as shard.Anchors
	Rank        float64  `parquet:"rank"`
}

// eachDocument visits, in key order, the pages in a range that belong in an index.
func eachDocument(ctx context.Context, s *crawl.Snapshot, keys urlkey.Range, accepts Filter, visit func(*document) error) error {
	columns := append(record.VersionColumns(), "title", "language", "content_type", "noindex")
	entries := s.Entries(ctx, table.Query{Range: keys})
	pages := table.Filter(s.Pages(ctx, table.Query{Range: keys, Columns: columns}), func(page *record.Page) bool {
		return isIndexable(s, page, entries.Find(page.Key))
	}, entries)
	extracts := s.Extracted(ctx, table.Query{Range: keys, Columns: []string{
		"skip", "has_title", "title", "content", "content_sum", "outline", "menus", "layout_sum", "media_type", "fields",
	}})
	defer extracts.Close()
	inlinks := s.Inlinks(ctx, table.Query{Range: keys, Columns: []string{"source", "anchor", "nofollow"}})
	defer inlinks.Close()
	err := pages.Batches(filterBatch, func(batch []record.Page) error {
		urls := make([]string, len(batch))
		for i := range batch {
			urls[i] = batch[i].URL
		}
		accepted, err := accepts(ctx, urls)
		for i := 0; err == nil && i < len(batch); i++ {
			p := &batch[i]
			e := cmp.Or(extracts.Find(p.Key), &record.Extract{})
			p.Title = e.TitleOr(p.Title)
			isBlank := p.Parsed && p.Title == "" && e.Content.Length == 0 && e.Fields == ""
			if accepted[i] && !e.Skip && !isBlank {
				err = visit(&document{
					Key: p.Key, Stamp: p.Stamp, Parsed: p.Parsed, Title: p.Title, Language: p.Language, ContentType: p.ContentType,
					Text: e.Content, TextSum: e.ContentSum, Outline: e.Outline, Menus: e.Menus, LayoutSum: e.LayoutSum, MediaType: e.MediaType,
					Fields: e.Fields, Anchors: anchorsOf(inlinks, p.Key), Rank: p.Score,
				})
			}
		}
		return err
	})
	return cmp.Or(err, inlinks.Err(), extracts.Err())
}

// isIndexable tells whether a page should be in an index, and sets its score to the db's.
func isIndexable(s *crawl.Snapshot, page *record.Page, entry *record.Entry) bool {
	if !page.IsStored() || page.NoIndex || s.IsPurged(page.Key) {
		return false
	}
	if entry == nil { // a crawl may be only segments, as mergesegs makes one
		page.Score = 1
		return s.URLs == 0
	}
	entry.Apply(&page.Attempt, settings.Recrawl{GiveUp: schema.Never}) // in case updatedb has not
	page.Score = entry.Score
	return entry.Status == record.Fetched
}

// anchorsOf takes each text once from each host, so that a site's menu counts as one link.
func anchorsOf(inlinks *table.Cursor[record.Inlink], target urlkey.Key) string {
	var anchors strings.Builder
	var texts []string
	var source urlkey.Key
	hostStart := 0
	for link := inlinks.Seek(target); link != nil && link.URL == target.URL && len(texts) < maxAnchors; link = inlinks.Next() {
		previous := source
		source = source.Next(link.Source)
		if source.Reversed != previous.Reversed {
			hostStart = len(texts)
		}
		if link.Anchor != "" && !link.NoFollow && link.Source != target.URL && !slices.Contains(texts[hostStart:], link.Anchor) {
			texts = append(texts, link.Anchor)
			anchors.WriteString(string(shard.Anchor(urlkey.Host(link.Source), link.Anchor)))
		}
	}
	return anchors.String()
}
