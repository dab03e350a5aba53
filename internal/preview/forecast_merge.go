package preview

import (
	"context"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/tally"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// mergeSettings is the settings of mergedb and mergesegs that decide what is kept.
type mergeSettings struct {
	From      []schema.Crawl `key:"from"`
	Segments  []string       `key:"segments"`
	Filter    bool           `key:"filter"`
	Normalize bool           `key:"normalize"`
	Replace   bool           `key:"replace"`
	Mixed     string         `key:"mixed"`
}

func (m mergeSettings) stages() (stages plugins.Stages) {
	if m.Normalize {
		stages |= plugins.Normalize
	}
	if m.Filter {
		stages |= plugins.Filter
	}
	return stages
}

// merge counts what becomes of a merge's rows.
type merge struct {
	mergeSettings
	call
	inputs     []*draft
	rows, kept int
	dropped    tally.Tally
}

// beginMerge opens the crawls in from. It gives nil if the merge cannot be foreseen, and then the effect to report.
func (f *forecaster) beginMerge(ctx context.Context, c call) (*merge, StepEffect, error) {
	with, err := schema.Decode[mergeSettings](c.With)
	if err != nil || c.later {
		return nil, StepEffect{}, err
	}
	m := &merge{mergeSettings: with, call: c}
	for _, name := range with.From {
		input, err := f.open(ctx, name)
		if err != nil {
			return nil, StepEffect{}, err
		}
		if input.Number == 0 && !input.written {
			return nil, StepEffect{Summary: fmt.Sprintf("finds no crawl at %s now; unless that is a Nutch folder, it would fail here", name)}, nil
		}
		m.include(input)
	}
	if slices.ContainsFunc(append(slices.Clone(m.inputs), c.crawl), func(d *draft) bool { return len(d.fetched) > 0 }) {
		f.doubt("what this run's fetches add to %s", c.node.Path())
	}
	return m, StepEffect{}, nil
}

func (m *merge) include(input *draft) {
	if !slices.Contains(m.inputs, input) {
		m.inputs = append(m.inputs, input)
	}
}

// sift sorts the rows that the merge keeps, under their new keys.
func sift[T any](ctx context.Context, m *merge, rows *table.Cursor[T], key func(*T) *urlkey.Key, kept *table.Sorter[T]) error {
	url := func(row *T) string { return key(row).URL }
	return frontier.Sift(ctx, m.rules, m.stages(), rows, url, func(row *T, verdict plugins.Verdict) error {
		m.rows++
		switch *key(row) = key(row).Next(verdict.URL); {
		case !verdict.Accepted:
			m.dropped.Add("rejected by "+verdict.By, verdict.URL)
		case m.crawl.IsPurged(*key(row)):
			m.dropped.Add("in a purged domain", "")
		default:
			return kept.Add(row)
		}
		return nil
	})
}

func (m *merge) effect(inputs string) StepEffect {
	dropped := 0
	for _, line := range m.dropped {
		dropped += line.Count
	}
	superseded := m.rows - dropped - m.kept
	return StepEffect{
		Summary: fmt.Sprintf("keeps %s of %s in %s; drops %s older or repeated and %s rejected",
			plural(m.kept, "URL"), plural(m.rows, "row"), inputs, number(superseded), number(dropped)),
		Counts: map[string]int{"rows": m.rows, "urls": m.kept, "superseded": superseded, "rejected": dropped}, Reasons: m.dropped.Lines(),
	}
}

func (f *forecaster) mergedb(ctx context.Context, c call) (StepEffect, error) {
	m, effect, err := f.beginMerge(ctx, c)
	if m == nil {
		return effect, err
	}
	if !m.Replace && len(c.crawl.DB) > 0 {
		m.include(c.crawl)
	}
	sorter := table.NewSorter[record.Entry](ctx, nil)
	defer sorter.Close()
	for _, input := range m.inputs {
		if err := sift(ctx, m, input.Entries(ctx, table.Query{}), func(e *record.Entry) *urlkey.Key { return &e.Key }, sorter); err != nil {
			return StepEffect{}, err
		}
	}
	merged := table.Reduce(sorter.Sorted(), func(kept, next *record.Entry) { *kept = record.MergeEntries([]record.Entry{*kept, *next}) })
	db, err := table.Write(ctx, c.crawl.FS, crawl.WorkFiles, merged)
	c.crawl.DB, c.crawl.Scores, m.kept = table.Table{db}, nil, int(db.Rows())
	return m.effect(plural(len(m.inputs), "db")), err
}

// segmentOf is an input of mergesegs.
type segmentOf struct {
	crawl.Segment
	in *draft
}

func (f *forecaster) mergesegs(ctx context.Context, c call) (StepEffect, error) {
	m, effect, err := f.beginMerge(ctx, c)
	if m == nil {
		return effect, err
	}
	segments, stage, mixed := m.chooseSegments()
	switch {
	case len(segments) == 0:
		return StepEffect{Summary: "has no stored segment to merge", Counts: map[string]int{"urls": 0}}, nil
	case mixed != "" && m.Mixed == "refuse":
		return StepEffect{Summary: "would fail here: " + mixed}, nil
	}
	sorter := table.NewSorter[record.Page](ctx, nil)
	defer sorter.Close()
	for _, segment := range segments {
		rows := table.Read[record.Page](ctx, segment.in.FS, segment.Rows, table.Query{Columns: table.KeysOnly()})
		if err := sift(ctx, m, rows, func(p *record.Page) *urlkey.Key { return &p.Key }, sorter); err != nil {
			return StepEffect{}, err
		}
	}
	err = m.countRows(ctx, table.Reduce(sorter.Sorted(), func(_, _ *record.Page) {}), stage)
	if effect = m.effect(plural(len(segments), "stored segment")); mixed != "" {
		effect.Summary += "; " + mixed
	}
	return effect, err
}

// countRows counts the distinct rows. A merge into a fetch list leaves out what this crawl has fetched.
func (m *merge) countRows(ctx context.Context, rows *table.Cursor[record.Page], stage crawl.Stage) error {
	if stage == crawl.Generated && len(m.From) > 0 {
		entries := m.crawl.Entries(ctx, table.Query{Columns: []string{"status"}})
		rows = table.Filter(rows, func(row *record.Page) bool {
			entry := entries.Find(row.Key)
			return entry == nil || entry.Status == record.Unfetched
		}, entries)
	}
	return rows.Each(func(*record.Page) error { m.kept++; return nil })
}

// chooseSegments gives the inputs and the stage of the output, and says so if their stages differ.
func (m *merge) chooseSegments() (segments []segmentOf, stage crawl.Stage, mixed string) {
	if len(m.From) == 0 {
		m.include(m.crawl)
	}
	for _, input := range m.inputs {
		for _, segment := range input.Segments {
			taken := slices.Contains(m.Segments, segment.Name) || len(m.Segments) == 0 && (len(m.From) > 0 || segment.Applied)
			if taken && !input.fetched[segment.Name] {
				segments = append(segments, segmentOf{segment, input})
			}
		}
	}
	if len(segments) == 0 {
		return nil, "", ""
	}
	lowest, highest := segments[0], segments[0]
	for _, segment := range segments {
		if segment.Stage.Before(lowest.Stage) {
			lowest = segment
		} else if highest.Stage.Before(segment.Stage) {
			highest = segment
		}
	}
	if lowest.Stage == highest.Stage {
		return segments, lowest.Stage, ""
	}
	mixed = fmt.Sprintf("segment %s is only %s, where others are %s", lowest.Name, lowest.Stage, highest.Stage)
	if m.Mixed == "skip" {
		return slices.DeleteFunc(segments, func(s segmentOf) bool { return s.Stage != highest.Stage }), highest.Stage, mixed + ", and is left out"
	}
	return segments, lowest.Stage, mixed
}
