package export

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/chunk"
)

// Row is a page as JSON lines, CSV and Parquet have it.
type Row struct {
	URL         string            `json:"url" parquet:"url"`
	Host        string            `json:"host" parquet:"host,dict"`
	Status      string            `json:"status" parquet:"status,dict"`
	Score       float64           `json:"score" parquet:"score"`
	Depth       int32             `json:"depth" parquet:"depth"`
	Fetched     time.Time         `json:"fetched" parquet:"fetched,timestamp(millisecond)"`
	HTTPStatus  int32             `json:"http_status" parquet:"http_status"`
	ContentType string            `json:"content_type" parquet:"content_type,dict"`
	Signature   string            `json:"signature" parquet:"signature"`
	Truncated   bool              `json:"truncated" parquet:"truncated"`
	DuplicateOf string            `json:"duplicate_of" parquet:"duplicate_of"`
	Canonical   string            `json:"canonical" parquet:"canonical"`
	NoIndex     bool              `json:"noindex" parquet:"noindex"`
	Language    string            `json:"language" parquet:"language,dict"`
	Title       string            `json:"title" parquet:"title"`
	Text        string            `json:"text" parquet:"text"`
	Meta        map[string]string `json:"meta" parquet:"meta"`
	Metadata    map[string]string `json:"metadata" parquet:"metadata"`
	Links       []Link            `json:"links" parquet:"links,list"`
	Content     string            `json:"content" parquet:"content"`
	Markdown    string            `json:"markdown" parquet:"markdown"`
	Fields      map[string]any    `json:"fields"`
}

// Link is one of a page's links.
type Link struct {
	URL      string `json:"url" parquet:"url"`
	Anchor   string `json:"anchor" parquet:"anchor"`
	NoFollow bool   `json:"nofollow" parquet:"nofollow"`
}

type rowWriter interface {
	Write(*Row) error
	Close() error
}

const (
	// maxSortedValue is the largest text, or list of links, that goes through the sort. A merge holds a row of every
	// run, so a larger one is read from its pack when its turn comes.
	maxSortedValue = 128 << 10
	// rowCopies is about how many times its text and links a page takes in memory while it is encoded.
	rowCopies = 8
)

// loaded is an item with those of its values that have been read from the packs.
type loaded struct {
	item
	TextValue, LinksValue, ContentValue, MarkdownValue, OutlineValue string
}

// packedColumns are those whose values lie in packs, in the order of refs.
var packedColumns = [...]string{"text", "links", "content", "markdown", "outline"}

func (i *item) refs() [len(packedColumns)]pack.Ref {
	return [...]pack.Ref{i.Text, i.Links, i.Extract.Content, i.Extract.Markdown, i.Extract.Outline}
}

func (e *exporter) writeRows(pages *table.Cursor[item], newWriter func(io.Writer) rowWriter) error {
	return e.out.Replace(e.file, func(w io.Writer) error {
		rows := newWriter(w)
		err := e.eachLoaded(pages, e.chosenColumns(), func(page *loaded) error { return rows.Write(page.row()) })
		if err != nil {
			return err
		}
		return rows.Close()
	})
}

// eachLoaded reads some columns' values in the order of the packs, and visits the pages in key order, so that one
// crawl always gives one file.
func (e *exporter) eachLoaded(pages *table.Cursor[item], columns []string, visit func(*loaded) error) error {
	sorted := table.NewSorterBy(e.ctx, func(a, b *loaded) int { return a.Compare(b.Key) })
	defer sorted.Close()
	var packs [len(packedColumns)]*pack.Reader
	for i := range packs {
		packs[i] = e.crawl.Packs(e.ctx)
		defer packs[i].Close()
	}
	load := func(page *loaded, limit int32) (err error) {
		for i, value := range []*string{&page.TextValue, &page.LinksValue, &page.ContentValue, &page.MarkdownValue, &page.OutlineValue} {
			if err == nil && slices.Contains(columns, packedColumns[i]) {
				err = loadValue(value, packs[i], page.refs()[i], limit)
			}
		}
		return err
	}
	err := e.each(pages, func(next *item) error {
		page := loaded{item: *next}
		if err := load(&page, maxSortedValue); err != nil {
			return err
		}
		return sorted.Add(&page)
	})
	if err != nil {
		return err
	}
	return sorted.Sorted().Each(func(next *loaded) error {
		page := *next
		return memory.Pages.Do(e.ctx, e.memoryFor(&page.item), func() error {
			if err := cmp.Or(e.ctx.Err(), load(&page, math.MaxInt32)); err != nil {
				return err
			}
			return visit(&page)
		})
	})
}

func (e *exporter) memoryFor(page *item) (size int64) {
	if e.Format == Chunks {
		return chunk.Memory(int64(page.Extract.Markdown.Length))
	}
	for _, ref := range page.refs() {
		size += rowCopies * int64(ref.Length)
	}
	return size
}

// loadValue reads a value, unless it has been read or is longer than limit.
func loadValue(into *string, packs *pack.Reader, ref pack.Ref, limit int32) error {
	if *into != "" || ref.Length > limit {
		return nil
	}
	value, err := packs.Read(ref)
	*into = string(value)
	return err
}

func (p *loaded) row() *Row {
	r := &Row{
		URL: validText(credential.Strip(p.URL)), Host: validText(urlkey.Host(p.URL)), Status: p.Status, Score: p.Score, Depth: p.Depth,
		Fetched: time.UnixMilli(p.Time).UTC(), HTTPStatus: p.HTTPStatus, ContentType: validText(p.ContentType),
		Signature: p.Signature, Truncated: p.Truncated, DuplicateOf: credential.Strip(p.DuplicateOf), Canonical: p.Canonical,
		NoIndex: p.NoIndex, Language: p.Language, Title: validText(p.Title), Text: validText(p.TextValue),
		Meta: record.DecodeMap(p.Meta), Metadata: record.DecodeMap(p.Metadata), Links: []Link{},
		Content: validText(p.ContentValue), Markdown: validText(p.MarkdownValue), Fields: p.Extract.Values(),
	}
	for found := range record.Links([]byte(p.LinksValue)) {
		r.Links = append(r.Links, Link(found))
	}
	return r
}

// validText is for what did not come from our parser. One bad byte would have readers refuse a whole Parquet file.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
