package extract

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/content"
	"github.com/crawlplan/crawlplan/plugins"
)

const (
	rowFiles = "extracts/*.parquet"
	// Each refresh adds packs. Past maxSmallPacks of them below smallPack, those are joined.
	maxSmallPacks = 32
	smallPack     = 16 << 20
	// maxWaitingBytes is how much of the pages that the rules have read is gathered for the plugins.
	maxWaitingBytes = 2 << 20
)

// Part is the extracts of one range of keys.
type Part struct {
	Rules string // their digest
	Rows  table.Run
	Packs []pack.File // the new ones
	Use   crawl.PackUse
	Read  int // pages
}

// IsCurrent tells whether a commit's extracts are those of its pages under these rules.
func (r *Rules) IsCurrent(s *crawl.Snapshot) bool {
	old := s.ExtractsFor(r.Digest())
	return old.Rules == r.Digest() && old.PagesVersion == s.PagesVersion
}

// Join makes the commit's new extracts of the parts for all keys, and counts the pages that were read.
func (r *Rules) Join(s *crawl.Snapshot, parts []Part) (_ crawl.Extracts, read int) {
	all := crawl.Extracts{Rules: r.Digest(), PagesVersion: s.PagesVersion, Packs: slices.Clone(s.ExtractsFor(r.Digest()).Packs), Use: crawl.PackUse{}}
	for _, part := range parts {
		all.Rows, all.Packs, read = append(all.Rows, part.Rows...), append(all.Packs, part.Packs...), read+part.Read
		for name, bytes := range part.Use {
			all.Use[name] += bytes
		}
	}
	all.Packs = slices.DeleteFunc(all.Packs, func(file pack.File) bool { return all.Use[file.Name] == 0 })
	return all, read
}

// RefreshAll brings a snapshot's extracts up to date in one task, and counts the pages that it has read.
func RefreshAll(ctx context.Context, s *crawl.Snapshot, host *plugins.Host, pages settings.Pages) (int, error) {
	rules, err := Compile(ctx, host, pages)
	if err != nil {
		return 0, err
	}
	all, err := rules.Refresh(ctx, s, urlkey.Range{}, func() {})
	if err != nil {
		return 0, err
	}
	extracts, read := rules.Join(s, []Part{all})
	s.SetExtracts(extracts)
	return read, nil
}

// packsToEmpty picks those that are mostly outdated values, and the small ones once they are many.
func packsToEmpty(old crawl.Extracts) map[string]bool {
	sparse, small := map[string]bool{}, map[string]bool{}
	for _, file := range old.Packs {
		if 2*old.Use[file.Name] < file.Content {
			sparse[file.Name] = true
		} else if file.Content < smallPack {
			small[file.Name] = true
		}
	}
	if len(small) > maxSmallPacks {
		maps.Copy(sparse, small)
	}
	return sparse
}

// stale is a page to read, or else an extract whose values only move to new packs.
type stale struct {
	record.Page
	Extract record.Extract
	Moves   bool
}

func (s *stale) firstValue() pack.Ref {
	if s.Moves {
		return cmp.Or(s.Extract.Content, s.Extract.Markdown)
	}
	return crawl.FirstValue(&s.Page)
}

type refresher struct {
	*Rules
	Part
	ctx                 context.Context
	packs               *pack.Reader
	contents, markdowns *pack.Writer
	rows                *table.Sorter[record.Extract]

	waiting      []*draft
	waitingRows  []record.Extract // their keys and digests
	waitingBytes int
}

// Refresh reads those pages in a range that have changed, or whose rules have. It calls count after each.
func (r *Rules) Refresh(ctx context.Context, s *crawl.Snapshot, keys urlkey.Range, count func()) (Part, error) {
	release, err := table.ReserveTask(ctx)
	if err != nil {
		return Part{}, err
	}
	defer release()
	f := refresher{Rules: r, Part: Part{Rules: r.Digest(), Use: crawl.PackUse{}}, ctx: ctx, packs: s.Packs(ctx), rows: table.NewSorter[record.Extract](ctx, nil),
		contents: pack.NewWriter(ctx, s.FS, "packs/*.contents.zst"), markdowns: pack.NewWriter(ctx, s.FS, "packs/*.markdown.zst")}
	defer f.close()
	work := table.NewSorterBy(ctx, func(a, b *stale) int { return a.firstValue().Compare(b.firstValue()) })
	defer work.Close()
	if err := f.compare(s, keys, work); err != nil {
		return Part{}, err
	}
	err = work.Sorted().Each(func(next *stale) error {
		if next.Moves {
			return f.move(&next.Extract)
		}
		defer count()
		return f.read(&next.Page, next.Extract.Digest)
	})
	if err == nil {
		err = f.flush()
	}
	if err != nil {
		return Part{}, err
	}
	contents, contentsErr := f.contents.Finish()
	markdowns, markdownsErr := f.markdowns.Finish()
	f.Packs = slices.Concat(contents, markdowns)
	f.Rows, err = table.Write(ctx, s.FS, rowFiles, f.rows.Sorted())
	return f.Part, errors.Join(contentsErr, markdownsErr, err)
}

func (f *refresher) close() {
	f.packs.Close()
	f.rows.Close()
	f.contents.Discard()
	f.markdowns.Discard()
}

// compare keeps the extracts that still hold, and adds the rest to work.
func (f *refresher) compare(s *crawl.Snapshot, keys urlkey.Range, work *table.Sorter[stale]) error {
	old := s.ExtractsFor(f.Digest())
	emptied, known := packsToEmpty(old), table.Read[record.Extract](f.ctx, s.FS, old.Rows, table.Query{Range: keys})
	defer known.Close()
	columns := slices.Concat(record.VersionColumns(), record.MarkupColumns(), []string{"fetched_as", "title", "language", "text", "text_sum"})
	err := table.Filter(s.Pages(f.ctx, table.Query{Range: keys, Columns: columns}), (*record.Page).IsStored).Each(func(page *record.Page) error {
		digest, err := f.DigestFor(page)
		switch last := known.Find(page.Key); {
		case err != nil:
			return err
		case last == nil || last.Digest != digest:
			return work.Add(&stale{Page: *page, Extract: record.Extract{Digest: digest}})
		case emptied[last.Content.Pack] || emptied[last.Outline.Pack] || emptied[last.Menus.Pack] || emptied[last.Markdown.Pack]:
			return work.Add(&stale{Extract: *last, Moves: true})
		default:
			return f.add(last)
		}
	})
	return cmp.Or(err, known.Err())
}

func (f *refresher) add(row *record.Extract) error {
	for _, ref := range []pack.Ref{row.Content, row.Outline, row.Menus, row.Markdown} {
		if ref.Length > 0 {
			f.Use[ref.Pack] += int64(ref.Length)
		}
	}
	return f.rows.Add(row)
}

func (f *refresher) move(row *record.Extract) error {
	writers := []*pack.Writer{f.contents, f.contents, f.contents, f.markdowns}
	for i, ref := range []*pack.Ref{&row.Content, &row.Outline, &row.Menus, &row.Markdown} {
		err := memory.Pages.Do(f.ctx, 2*ref.ReadCost(), func() error {
			value, err := f.packs.Read(*ref)
			if err == nil {
				*ref, err = pack.Add(writers[i], value)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return f.add(row)
}

// read flushes within the page's reservation, so that what waits outside the memory budget stays small.
func (f *refresher) read(page *record.Page, digest int64) error {
	return withStored(f.ctx, f.packs, page, func(body []byte, text string) error {
		d, err := f.draft(f.ctx, page, body, text)
		if err != nil {
			return err
		}
		f.waiting, f.waitingRows = append(f.waiting, d), append(f.waitingRows, record.Extract{Key: page.Key, Digest: digest})
		f.waitingBytes += d.size()
		if len(f.plugins) > 0 && f.waitingBytes < maxWaitingBytes {
			return nil
		}
		return f.flush()
	})
}

// flush has the plugins read the pages that wait, and stores them.
func (f *refresher) flush() error {
	if err := f.runPlugins(f.ctx, f.waiting); err != nil {
		return err
	}
	for i, d := range f.waiting {
		if err := f.store(&d.Reading, f.waitingRows[i].Key, f.waitingRows[i].Digest); err != nil {
			return err
		}
	}
	clear(f.waiting)
	f.waiting, f.waitingRows, f.waitingBytes = f.waiting[:0], f.waitingRows[:0], 0
	return nil
}

func (f *refresher) store(reading *Reading, key urlkey.Key, digest int64) (err error) {
	f.Part.Read++
	row := reading.Row(key)
	row.Digest = digest
	if row.Content, err = pack.Add(f.contents, reading.Content); err != nil {
		return err
	}
	if row.Outline, err = pack.Add(f.contents, reading.Outline.Encode()); err != nil {
		return err
	}
	if row.Menus, err = pack.Add(f.contents, reading.Menus); err != nil {
		return err
	}
	if row.Markdown, err = pack.Add(f.markdowns, reading.Markdown); err != nil {
		return err
	}
	return f.add(&row)
}

// ReadStored is Read for a page whose body and text lie in packs.
func (r *Rules) ReadStored(ctx context.Context, packs *pack.Reader, page *record.Page) (reading Reading, err error) {
	err = withStored(ctx, packs, page, func(body []byte, text string) (err error) {
		reading, err = r.Read(ctx, page, body, text)
		return err
	})
	return reading, err
}

// withStored reserves the memory to read a page, and calls use with its body and text.
func withStored(ctx context.Context, packs *pack.Reader, page *record.Page, use func(body []byte, text string) error) error {
	return memory.Pages.Do(ctx, content.Memory(int64(max(page.Markup().Length, page.Text.Length))), func() error {
		stored, err := packs.Read(page.Text)
		if err != nil {
			return err
		}
		parsed := string(stored)
		body, err := packs.Read(page.Markup())
		if err != nil {
			return err
		}
		return use(body, parsed)
	})
}

// Row gives a reading as it is stored, but for its digest and its values in packs.
func (r Reading) Row(key urlkey.Key) record.Extract {
	row := record.Extract{Key: key, Skip: r.Skip, ContentSum: int64(xxh3.HashString(r.Content)), MarkdownSum: int64(xxh3.HashString(r.Markdown))}
	row.MediaType, row.LayoutSum = r.MediaType, r.layoutSum()
	row.SkipReason, row.Title, row.HasTitle = r.SkipReason, r.TitleOr(""), r.Title != nil
	if len(r.Fields) > 0 {
		row.Fields = text.JSON(r.Fields)
	}
	if len(r.Problems) > 0 {
		row.Problems = text.JSON(r.Problems)
	}
	return row
}
