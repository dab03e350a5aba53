package repair

import (
	"context"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
)

// salvageRows keeps what still reads of each segment's rows.
func (r *repairer) salvageRows(ctx context.Context) error {
	for i := range r.Segments {
		segment := &r.Segments[i]
		kept, err := salvage[record.Page](ctx, r, crawl.SegmentFiles, segment.Rows)
		if err != nil {
			return err
		}
		lost := segment.Rows.Rows() - kept.Rows()
		segment.Rows = kept
		if lost > 0 && !segment.Applied {
			r.report(Lost, "%s of segment %s, which updatedb had not applied; their URLs are still due", text.Plural(lost, "row"), segment.Name)
		}
		r.rowsLost = r.rowsLost || lost > 0 && segment.IsFetched()
	}
	r.dropEmptySegments()
	return nil
}

func (r *repairer) dropEmptySegments() {
	r.Segments = r.SegmentsWhere(func(s crawl.Segment) bool { return len(s.Rows) > 0 })
}

func (r *repairer) addPacks(files []pack.File) {
	for _, file := range files {
		r.packs[file.Name] = file
	}
}

func (r *repairer) writtenPack(name string) (pack.File, bool) {
	file, known := r.packs[name]
	return file, known
}

// isIntact tells whether a pack is known to match its checksum.
func (r *repairer) isIntact(name string) bool {
	_, known := r.packs[name]
	return known && r.damaged[name] == nil
}

// rewriteSegments copies what segments still need out of damaged or unverified packs, and tells whether any did.
func (r *repairer) rewriteSegments(ctx context.Context) (rewritten bool, err error) {
	for i := range r.Segments {
		segment := &r.Segments[i]
		if !slices.ContainsFunc(segment.Packs, func(file pack.File) bool { return file.SHA256 == "" || !r.isIntact(file.Name) }) {
			continue
		}
		rewritten = true
		rows, err := r.rescue(ctx, r.MergedRows(ctx, segment.Rows, table.Query{}))
		if err != nil {
			return false, err
		}
		segment.Stored, err = r.writeRows(ctx, rows.Sorted())
		rows.Close()
		if err != nil {
			return false, err
		}
	}
	r.dropEmptySegments()
	return rewritten, nil
}

func (r *repairer) writeRows(ctx context.Context, rows *table.Cursor[record.Page]) (crawl.Stored, error) {
	defer rows.Close()
	return crawl.WriteRows(ctx, r.FS, rows, slices.Collect(maps.Values(r.packs)), 0)
}

// rescue copies the values that rows have in damaged packs to new ones, and parses a body again for a text or links
// that cannot be read. It drops a page that is left with neither body nor text. The caller closes the sorter.
func (r *repairer) rescue(ctx context.Context, rows *table.Cursor[record.Page]) (*table.Sorter[record.Page], error) {
	rescuer := rescuer{repairer: r, from: pack.NewReader(ctx, r.FS).Expecting(r.writtenPack).Salvaging(), to: crawl.NewContentWriter(ctx, r.FS)}
	defer rescuer.from.Close()
	defer rescuer.to.Discard()
	rescued := table.NewSorter[record.Page](ctx, nil)
	err := crawl.InPackOrder(ctx, rows, crawl.FirstValue, func(row *record.Page) error {
		release, err := memory.Pages.Reserve(ctx, fetcher.BodyCopies*int64(max(row.Markup().Length, row.Text.Length)))
		if err != nil {
			return err
		}
		defer release()
		usable, err := rescuer.rescueRow(ctx, row)
		if err != nil || !usable {
			return err
		}
		return rescued.Add(row)
	})
	var packs []pack.File
	if err == nil {
		packs, err = rescuer.to.Finish()
	}
	if err != nil {
		rescued.Close()
		return nil, err
	}
	r.addPacks(packs)
	if rescuer.parsed > 0 {
		r.report(Restored, "the text or links of %s, from the stored bodies", text.Plural(rescuer.parsed, "page"))
	}
	return rescued, nil
}

type rescuer struct {
	*repairer
	from   *pack.Reader
	to     *crawl.ContentWriter
	parsed int
}

func (r *rescuer) rescueRow(ctx context.Context, row *record.Page) (usable bool, err error) {
	was := *row
	for kind, ref := range row.Refs() {
		if ref.Pack == "" || r.isIntact(ref.Pack) {
			continue
		}
		value, err := r.from.Read(*ref)
		if err != nil && !datafile.IsDamage(err) {
			return false, err
		}
		if err := r.to.SetValue(row, kind, value); err != nil { // with no value, the row points nowhere
			return false, err
		}
	}
	if isLost(was.DOM, row.DOM) { // the response alone is not the page
		row.Body = pack.Ref{}
	}
	bodyLost, textLost, linksLost := isLost(was.Body, row.Body), isLost(was.Text, row.Text), isLost(was.Links, row.Links)
	switch {
	case !row.IsStored():
		return true, nil
	case row.Body.Pack == "":
		return !textLost && (row.Parsed || !bodyLost), nil
	case !textLost && !linksLost:
		return true, nil
	}
	body, err := r.from.Read(was.Markup())
	if err != nil {
		return false, err
	}
	again := *row
	if err := fetch.ParseStored(ctx, r.to, &again, body, r.options.Shared.Agent.Name); err != nil {
		return false, err
	}
	r.parsed++
	if textLost {
		row.Text, row.TextSum = again.Text, again.TextSum
	}
	if linksLost {
		row.Links = again.Links
	}
	return true, nil
}

func isLost(before, after pack.Ref) bool { return before.Pack != "" && after.Pack == "" }
