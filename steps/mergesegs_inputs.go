package steps

import (
	"context"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/runner"
)

// segmentInput is some segments of one crawl, all at one stage.
type segmentInput struct {
	mergeInput
	Stage    crawl.Stage
	Segments []string
}

// chooseInputs sets the inputs, and the stage of the output.
func (m *mergesegs) chooseInputs(ctx context.Context) error {
	crawls, err := m.findInputs(ctx, m.with.From)
	if err != nil {
		return err
	}
	if len(crawls) == 0 {
		crawls = []mergeInput{m.ownInput()}
	}
	missing := slices.Clone(m.with.Segments)
	for _, input := range crawls {
		from, err := m.openInput(ctx, input)
		if err != nil {
			return err
		}
		for _, segment := range from.SegmentsWhere(m.takes) {
			m.addInput(input, segment)
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == segment.Name })
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("no input has a segment %q; readseg --list shows a crawl's segments", missing[0])
	}
	return m.settleStage()
}

func (m *mergesegs) takes(segment crawl.Segment) bool {
	if len(m.with.Segments) > 0 {
		return slices.Contains(m.with.Segments, segment.Name)
	}
	return len(m.with.From) > 0 || segment.Applied
}

func (m *mergesegs) addInput(from mergeInput, segment crawl.Segment) {
	i := slices.IndexFunc(m.Inputs, func(input segmentInput) bool { return input.mergeInput == from && input.Stage == segment.Stage })
	if i < 0 {
		i, m.Inputs = len(m.Inputs), append(m.Inputs, segmentInput{mergeInput: from, Stage: segment.Stage})
	}
	m.Inputs[i].Segments = append(m.Inputs[i].Segments, segment.Name)
}

func (m *mergesegs) settleStage() error {
	for _, input := range m.Inputs {
		if m.Stage == "" || m.Stage.Before(input.Stage) {
			m.Stage = input.Stage
		}
	}
	highest := m.Stage
	for _, input := range m.Inputs {
		if input.Stage == highest {
			continue
		}
		fault := fmt.Sprintf("segment %s of %s is only %s, where others are %s", input.Segments[0], input.Location, input.Stage, highest)
		switch m.with.Mixed {
		case "refuse":
			return fmt.Errorf("%s; set mixed to lowest or skip to merge anyway", fault)
		case "skip":
			m.note(runner.Note{Text: fault + ", so it is left out", Warning: true})
		default:
			m.note(runner.Note{Text: fault + ", so the merge keeps only the parts that it has", Warning: true})
			if input.Stage.Before(m.Stage) {
				m.Stage = input.Stage
			}
		}
	}
	m.Inputs = slices.DeleteFunc(m.Inputs, func(input segmentInput) bool { return input.Stage.Before(m.Stage) })
	return nil
}

func (m *mergesegs) eachInput(ctx context.Context, visit func(segmentInput, *crawl.Snapshot, []crawl.Segment)) error {
	for _, input := range m.Inputs {
		from, err := m.openInput(ctx, input.mergeInput)
		if err != nil {
			return err
		}
		visit(input, from, from.SegmentsWhere(func(s crawl.Segment) bool { return slices.Contains(input.Segments, s.Name) }))
	}
	return nil
}

// readInputs gives every row of the inputs in a range, less the parts that the output will not have.
func (m *mergesegs) readInputs(ctx context.Context, keys urlkey.Range) (*table.Cursor[record.Page], error) {
	var cursors []*table.Cursor[record.Page]
	err := m.eachInput(ctx, func(input segmentInput, from *crawl.Snapshot, segments []crawl.Segment) {
		rows := table.Read[record.Page](ctx, from.FS, crawl.Gather(segments).Rows, table.Query{Range: keys})
		switch {
		case m.Stage == crawl.Generated && (input.Stage != crawl.Generated || !m.isOwn(input.mergeInput)):
			rows = m.asFetchList(ctx, rows, keys)
		case m.Stage == crawl.Fetched:
			rows = table.Filter(rows, func(row *record.Page) bool {
				row.Parse = record.Parse{}
				return true
			})
		}
		cursors = append(cursors, rows)
	})
	return table.Merge(cursors...), err
}

// asFetchList makes rows pending, and drops those that this crawl has fetched.
func (m *mergesegs) asFetchList(ctx context.Context, rows *table.Cursor[record.Page], keys urlkey.Range) *table.Cursor[record.Page] {
	pages := m.snapshot.Pages(ctx, table.Query{Range: keys, Columns: table.KeysOnly()})
	entries := m.snapshot.Entries(ctx, table.Query{Range: keys, Columns: []string{"status"}})
	return table.Filter(rows, func(row *record.Page) bool {
		if entry := entries.Find(row.Key); entry != nil && entry.Status != record.Unfetched || pages.Find(row.Key) != nil {
			return false
		}
		*row = *(&frontier.Pick{Key: row.Key, Discovery: row.Discovery, Score: row.Score}).Pending()
		return true
	}, pages, entries)
}
