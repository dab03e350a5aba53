package export

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// item is a page to export, with what the db says of it.
type item struct {
	record.Page
	Status, Metadata, DuplicateOf string
	Extract                       record.Extract
	Op                            string // how it differs from its last delivery
	Description                   string // only for Markdown
	Written                       int64  // as in cursorRow
	LastChunks                    string // as in cursorRow
	SharesResponse                bool   // with a page before it in the archive, as the routes of one document do
}

func newItem(page *record.Page, entry *record.Entry, extract *record.Extract) item {
	joined := item{Page: *page, Status: entry.Status, Metadata: entry.Metadata, DuplicateOf: entry.DuplicateOf, Extract: *extract}
	joined.Score, joined.Depth, joined.Title = entry.Score, entry.Depth, extract.TitleOr(page.Title)
	return joined
}

// hasBody is false for a page that was imported without its content.
func (i *item) hasBody() bool { return i.Body.Length > 0 || i.Signature == record.Signature(nil) }

func (i *item) readDescription() { i.Description = record.DecodeMap(i.Meta)["description"] }

func (i *item) isMarkup() bool {
	return strings.Contains(strings.ToLower(i.ContentType), "html")
}

// cursorRow is a row of a cursor: a page as it was last exported.
type cursorRow struct {
	urlkey.Key
	Version string `parquet:"version"` // empty in a cursor that a repair has made
	// Written is the time of modification that its Markdown file was given, in Unix milliseconds. While the file has
	// that time, nothing else has changed it.
	Written int64  `parquet:"written"`
	Chunks  string `parquet:"chunks"` // a line for each: its id, a space, and a digest of the rest of its row
}

// plan is what an export has to do.
type plan struct {
	*exporter
	Result
	pages     *table.Sorter[item] // in the order of the packs
	changes   *table.Sorter[change]
	last      *table.Cursor[cursorRow]
	delivered *table.Writer[cursorRow]
	deletions *crawl.DeletionCounter
	markdowns *pack.Reader
	replay    *replayPlan // nil without Options.Replay
}

// makePlan compares the crawl with the last export, and asks the guard. It writes nothing to out.
func makePlan(ctx context.Context, snapshot *crawl.Snapshot, options Options, out destination, file string) (*plan, error) {
	if out == nil && !options.Changes {
		options.Last = nil
	}
	e := &exporter{ctx: ctx, Options: options, crawl: snapshot, out: out, file: file, started: time.Now(),
		columns: flatColumns(options.chosenColumns(), options.Fields), timed: map[string]bool{}}
	p := e.newPlan()
	err := p.make()
	if err == nil {
		err = p.chooseForReplay()
	}
	if err == nil && options.Guard != nil {
		err = options.Guard(int(options.Last.Files().Rows()), p.deletions.Deletions)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	e.total = p.pages.Len()
	return p, nil
}

func (e *exporter) newPlan() *plan {
	mainValue := func(i *item) pack.Ref {
		switch e.Format {
		case WARC, WACZ:
			return i.Body
		case Markdown, Chunks:
			return i.Extract.Markdown
		}
		return cmp.Or(i.Text, i.Links)
	}
	return &plan{
		exporter:  e,
		pages:     table.NewSorterBy(e.ctx, func(a, b *item) int { return mainValue(a).Compare(mainValue(b)) }),
		changes:   table.NewSorter[change](e.ctx, nil),
		last:      table.ReadTable[cursorRow](e.ctx, e.crawl.FS, e.Last, table.Query{}),
		delivered: table.NewWriter[cursorRow](e.ctx, e.crawl.FS, crawl.CursorFiles),
		markdowns: e.crawl.Packs(e.ctx),
		replay:    e.newReplayPlan(),
		deletions: e.crawl.NewDeletionCounter(e.ctx),
	}
}

func (p *plan) close() {
	p.pages.Close()
	p.changes.Close()
	p.last.Close()
	p.delivered.Discard()
	p.deletions.Close()
	p.markdowns.Close()
	p.replay.close()
}

func (p *plan) make() error {
	if err := p.eachSelected(p.add); err != nil {
		return err
	}
	if err := p.last.Each(p.delete); err != nil {
		return err
	}
	if p.changes.Len() == 0 && !p.Moved {
		p.Delivered = p.Last
		return nil
	}
	run, err := p.delivered.Finish()
	p.Delivered, p.Moved = table.Table{run}, true
	return err
}

// eachSelected visits, in key order, the stored pages that still stand and that the options ask for.
func (p *plan) eachSelected(visit func(*item) error) error {
	entries := p.crawl.Entries(p.ctx, table.Query{Range: p.Keys})
	defer entries.Close()
	notApplied := crawl.Gather(p.crawl.SegmentsWhere(func(s crawl.Segment) bool { return s.IsFetched() && !s.Applied }))
	recent := table.Read[record.Page](p.ctx, p.crawl.FS, notApplied.Rows, table.Query{Range: p.Keys, Columns: table.KeysOnly()})
	defer recent.Close()
	extracts := p.crawl.Extracted(p.ctx, table.Query{Range: p.Keys})
	defer extracts.Close()
	stored := table.Filter(p.crawl.Pages(p.ctx, table.Query{Range: p.Keys}), (*record.Page).IsStored)
	url := func(page *record.Page) string { return page.URL }
	err := frontier.EachVerdict(p.ctx, p.Rules, plugins.Filter, stored, url, func(page *record.Page, verdict plugins.Verdict) error {
		if !verdict.Accepted {
			return nil
		}
		entry := record.Entry{Key: page.Key, Discovery: page.Discovery, Score: page.Score}
		if known := entries.Find(page.Key); known != nil {
			entry = *known
		}
		if recent.Find(page.Key) != nil { // as updatedb will leave it
			entry.Apply(&page.Attempt, settings.Recrawl{})
		}
		extract := cmp.Or(extracts.Find(page.Key), &record.Extract{})
		if !entry.HasPage() || extract.Skip {
			return nil
		}
		wanted, err := p.Where.HoldsForPage(&entry, page, extract, p.Fields)
		if err != nil {
			return err
		}
		if !wanted {
			return p.leaveOut(page.Key)
		}
		if page.NoIndex && p.SkipNoIndex {
			return nil
		}
		selected := newItem(page, &entry, extract)
		return visit(&selected)
	})
	return cmp.Or(err, entries.Err(), recent.Err(), extracts.Err())
}

func (p *plan) add(page *item) error {
	if IsArchive(p.Format) && !page.hasBody() {
		p.Bodiless++
		return nil
	}
	if p.Format == Markdown && page.Text.Length == 0 && page.Extract.Markdown.Length == 0 && !page.isMarkup() {
		return nil
	}
	if !page.Parsed && !IsArchive(p.Format) && p.Format != Markdown {
		p.Unparsed++
		if p.Changes {
			return p.keepAsDelivered(page)
		}
	}
	if p.Format == Markdown {
		page.readDescription()
	}
	if p.Format == Parquet {
		p.noteTimes(page)
	}
	changed, err := p.compare(page)
	if err != nil {
		return err
	}
	isWritten := changed || !p.Changes
	if err := p.replay.addPage(page, isWritten); err != nil || !isWritten {
		return err
	}
	p.Pages++
	if !changed && p.Format == Markdown && p.out.IsUntouched(markdownPath(page.URL), time.UnixMilli(page.Written)) {
		return nil
	}
	return p.pages.Add(page)
}

// advanceTo advances the last export's cursor to a key. The pages that it skips are no longer exported, so it deletes them.
func (p *plan) advanceTo(key urlkey.Key) (last *cursorRow, err error) {
	for last = p.last.Row(); err == nil && last != nil && last.Compare(key) < 0; last = p.last.Next() {
		err = p.delete(last)
	}
	return last, err
}

// keepAsDelivered leaves the receiver's copy of a page alone.
func (p *plan) keepAsDelivered(page *item) error {
	last, err := p.advanceTo(page.Key)
	if err != nil || last == nil || last.URL != page.URL {
		return err
	}
	defer p.last.Next()
	return p.delivered.Add(last)
}

// compare notes how a page differs from its last delivery.
func (p *plan) compare(page *item) (changed bool, err error) {
	page.Op, changed = OpAdd, true
	if p.out == nil && !p.Changes { // it keeps no cursor, and so writes nothing to the crawl
		return true, nil
	}
	last, err := p.advanceTo(page.Key)
	if err != nil {
		return false, err
	}
	now := cursorRow{Key: page.Key, Version: p.versionOf(page)}
	if last != nil && last.URL == page.URL {
		page.Op, changed = OpUpdate, !p.isDelivered(last.Version, now.Version, page)
		now.Chunks, page.LastChunks = last.Chunks, last.deliveredChunks()
		now.Written = last.Written
		p.Moved = p.Moved || last.Version != now.Version // even if only its spelling differs
		p.last.Next()
	}
	if p.Format == Markdown && (changed || now.Written == 0) {
		now.Written, p.Moved = p.started.UnixMilli(), true
	}
	page.Written = now.Written
	if changed && p.feedsChunks() { // its changes, and its row of the cursor, are known once it has been split
		p.Moved = true
		return true, nil
	}
	if err := p.delivered.Add(&now); err != nil || !changed {
		return false, err
	}
	return true, p.changes.Add(&change{Key: page.Key, Op: page.Op})
}

// leaveOut handles a page that where rejects. If where is unchanged, its deletion does not count for max_delete.
func (p *plan) leaveOut(key urlkey.Key) error {
	last, err := p.advanceTo(key)
	if err != nil || last == nil || last.URL != key.URL || p.NewWhere {
		return err
	}
	defer p.last.Next()
	return p.listDeletion(last)
}

func (p *plan) delete(last *cursorRow) error {
	return cmp.Or(p.deletions.Count(last.Key), p.listDeletion(last))
}

func (p *plan) listDeletion(last *cursorRow) error {
	p.Deleted++
	if !p.feedsChunks() {
		return p.changes.Add(&change{Key: last.Key, Op: OpDelete})
	}
	for id := range eachChunk(last.deliveredChunks()) {
		if err := p.changes.Add(&change{last.Key, OpDelete, id}); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) noteTimes(page *item) {
	for name, value := range page.Extract.Values() {
		if date, _ := value.(string); p.Fields[name].Type == settings.TypeDate && len(date) > len(time.DateOnly) {
			p.timed[name] = true
		}
	}
}
