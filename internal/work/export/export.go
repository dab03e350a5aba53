// Package export writes each URL's newest version out of a crawl, for other programs to read.
package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
)

// The formats.
const (
	JSONLines = "jsonl"
	CSV       = "csv"
	Parquet   = "parquet"
	WARC      = "warc"
	WACZ      = "wacz"
	Markdown  = "markdown"
	Chunks    = "chunks"
)

// Options says what to write, and where.
type Options struct {
	Format      string
	To          string // a folder or a bucket's URL; or a file, if NamesFile says so
	Where       *record.Where
	SkipNoIndex bool
	// Keys narrows Visit to some URLs. It is not for use with Changes.
	Keys urlkey.Range
	// Columns chooses and orders those of JSON lines, CSV and Parquet. Empty gives the defaults.
	Columns []string
	// ChunkSize is the most characters in a chunk.
	ChunkSize int
	// Fields are those of all page rules.
	Fields settings.Fields
	// Rules are today's URL rules. Pages that their filters reject are left out.
	Rules urlrules.Rules
	// NewWhere says that Where is not as it was in the last export.
	NewWhere bool
	// Guard, if set, may refuse the deletions before anything is written. held is what the last export had.
	Guard func(held int, deletions crawl.Deletions) error
	// Changes narrows the export to what differs from Last, and lists that in changes.jsonl.
	Changes bool
	// Last is the Result.Delivered of the export before this one.
	Last table.Table
	// Replay is nil for an archive of the pages alone, and for any other format.
	Replay *Replay
	// Counter starts a stage of the work, and gives a function to call for each page. It may be nil.
	Counter func(doing string, total int64) func()
}

// Result is what an export did.
type Result struct {
	Pages, Deleted int64
	// Chunks counts those written. Pages then counts the pages that they are of.
	Chunks int64
	// Assets counts those in an archive.
	Assets int64
	// Bodiless counts the pages that a WARC leaves out, because the crawl does not hold their bodies.
	Bodiless int64
	// Unparsed counts the pages that have no text yet. With Changes they wait for a later export.
	Unparsed int64
	// Delivered is what the destination has been given so far.
	Delivered       table.Table
	DeliveredAssets table.Run
	Moved           bool // either differs from what the options had
}

// File gives the place of the one file that holds all pages, or "" if there is no such file.
func (o Options) File() string {
	if o.Changes || o.Format == Markdown {
		return ""
	}
	return o.Targets()[0]
}

// NamesFile tells whether To is the file itself, as in out/docs.csv.
func (o Options) NamesFile() bool {
	named := FormatNamed(o.To)
	return named == o.Format || named == JSONLines && o.Format == Chunks
}

// FormatNamed gives the format of which a path has the extension, or "".
func FormatNamed(path string) string {
	path = strings.ToLower(path)
	if strings.HasSuffix(path, ".warc.gz") {
		return WARC
	}
	for _, format := range []string{JSONLines, CSV, Parquet, WARC, WACZ} {
		if strings.HasSuffix(path, "."+format) {
			return format
		}
	}
	return ""
}

// Targets names the files that the export replaces.
func (o Options) Targets() []string {
	folder, file := o.folderAndFile()
	targets := []string{filepath.Join(folder, file)}
	if o.Changes {
		targets = append(targets, filepath.Join(folder, changesFile))
	}
	return targets
}

// folderAndFile gives the folder, and the name of the file in it that holds the pages.
func (o Options) folderAndFile() (folder, file string) {
	switch {
	case o.NamesFile():
		return filepath.Split(o.To)
	case o.Format == Markdown:
		return o.To, "*.md"
	case o.Format == Chunks:
		return o.To, "chunks.jsonl"
	case o.Format == WARC:
		return o.To, "pages.warc.gz"
	}
	return o.To, "pages." + o.Format
}

type exporter struct {
	ctx context.Context
	Options
	crawl   *crawl.Snapshot
	out     destination // nil for a stream
	file    string
	total   int64
	started time.Time
	columns []column
	timed   map[string]bool // the fields of type date that have a time on some page
}

// Write exports one commit, whose extracts must be up to date.
// Each file appears whole or not at all, and changes.jsonl comes last.
func Write(ctx context.Context, snapshot *crawl.Snapshot, options Options) (Result, error) {
	folder, file := options.folderAndFile()
	out, err := openDestination(ctx, folder)
	if err != nil {
		return Result{}, fmt.Errorf("export to %s: %w", options.To, err)
	}
	defer out.Close()
	plan, err := makePlan(ctx, snapshot, options, out, file)
	if err != nil {
		return Result{}, err
	}
	defer plan.close()
	if err := plan.writePages(plan.pages.Sorted()); err != nil {
		return Result{}, err
	}
	if err := plan.applyChanges(plan.changes.Sorted()); err != nil {
		return Result{}, err
	}
	return plan.Result, nil
}

func (p *plan) writePages(pages *table.Cursor[item]) error {
	switch p.Format {
	case JSONLines:
		return p.writeRows(pages, p.newJSONWriter)
	case CSV:
		return p.writeRows(pages, p.newCSVWriter)
	case Parquet:
		return p.writeRows(pages, p.newParquetWriter)
	case WARC:
		return p.writeWARC(pages)
	case WACZ:
		return p.writeWACZ(pages)
	case Markdown:
		return p.writeMarkdown(pages)
	case Chunks:
		return p.writeChunks(pages)
	}
	return fmt.Errorf("%q is not a format", p.Format)
}

// each visits the pages, and reports the progress.
func (e *exporter) each(pages *table.Cursor[item], visit func(*item) error) error {
	count := func() {}
	if e.Counter != nil {
		count = e.Counter("exporting", e.total)
	}
	return pages.Each(func(page *item) error {
		count()
		if err := e.ctx.Err(); err != nil {
			return err
		}
		return visit(page)
	})
}

// WritePage writes one page as an export of JSON lines or of Markdown has it. The entry may be nil.
func WritePage(w io.Writer, format string, page *record.FullPage, entry *record.Entry, reading extract.Reading, fields settings.Fields) error {
	entry = cmp.Or(entry, &record.Entry{Status: record.Fetched, Discovery: page.Discovery, Score: page.Score})
	row := reading.Row(page.Key)
	one := loaded{item: newItem(&page.Page, entry, &row),
		TextValue: page.PlainText, LinksValue: page.EncodedLinks, ContentValue: reading.Content, MarkdownValue: reading.Markdown}
	options := Options{Format: format, Fields: fields}
	if format == Markdown {
		one.readDescription()
		return options.writeDocument(w, &one.item, withLineBreak([]byte(reading.Markdown)))
	}
	return options.newJSONWriter(w).Write(one.row())
}
