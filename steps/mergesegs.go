package steps

import (
	"context"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func mergesegsStep() step {
	return define[mergesegsJob, mergesegsOutputs](schema.Step{
		Name:    "mergesegs",
		Role:    schema.MergesSegments,
		Summary: "Merge segments, keeping the newest version of each URL.",
		Doc: "A version is kept with all of its parts, and a later attempt that was not conclusive is kept beside it as `last_attempt`. " +
			"With no `from` or `segments` it takes the crawl's applied segments. Inputs in this crawl are retired, unless parts of them were left out; " +
			"inputs in other crawls are never touched, and their pages bring their assets along. It does not find one content under two URLs: `dedup` does.",
		Example: "- uses: mergesegs\n  with:\n    filter: true\n",
		Access:  mergesegsAccess,
	},
		prepareInputs(),
		pass((*mergesegsJob).splitRows, (*mergesegsJob).mergeRange, (*mergesegsJob).gather),
		pass(oneTask[*mergesegsJob], (*mergesegsJob).repackAndSlice, (*mergesegsJob).commitSlices),
		pass(oneTask[*mergesegsJob], (*mergesegsJob).mergeAssets, (*mergesegsJob).commitAssets))
}

type mergesegsSettings struct {
	From     []schema.Crawl `key:"from" help:"Merge the segments of these crawls. Each may also be a crawl folder, a folder of segments or a segment of Nutch's."`
	Segments []string       `key:"segments" help:"Merge only the segments with these names."`
	rewriteSettings
	Slice int    `key:"slice" min:"1" help:"Make segments of exactly this many URLs, but for the last. Fetch lists are cut only between hosts."`
	Mixed string `key:"mixed" enum:"lowest,skip,refuse" default:"lowest" help:"For inputs at different stages: keep the parts that all have, leave out those with fewer parts, or fail."`
}

type mergesegsOutputs struct {
	Segments int `json:"segments" key:"segments" help:"Segments that the inputs became."`
	URLs     int `json:"urls" key:"urls" help:"URLs in them."`
}

func mergesegsAccess(with schema.Values) []schema.Access {
	own := schema.Access{Reads: []schema.Part{schema.Pages}, Writes: []schema.Part{schema.Layout}}
	if with["from"] != nil || with["segments"] != nil || with["filter"] == true || with["normalize"] == true {
		own = schema.Access{Reads: []schema.Part{schema.DB}, Writes: []schema.Part{schema.Pages, schema.Layout}}
	}
	return append(readsFrom(with, schema.Pages, schema.Layout), own)
}

type mergesegsJob struct {
	mergeJob[mergesegsSettings]
	Stage  crawl.Stage
	Source string // a digest of from and segments, if from names another crawl
	mergedRows
	Made []crawl.Stored
}

type mergedRows struct {
	Rows    table.Run // after normalizing, the files' keys overlap
	Use     crawl.PackUse
	Tainted map[string]bool // packs that hold something of a dropped URL
	Dropped reasons.Counts  `json:",omitempty"`
}

func (r *mergedRows) taint(row *record.Page) {
	for _, ref := range row.Refs() {
		r.Tainted[ref.Pack] = true
	}
}

func (m *mergesegsJob) splitRows(ctx context.Context) ([]urlkey.Range, error) {
	return m.mergeRanges(ctx, isSegments)
}

func (m *mergesegsJob) mergeRange(ctx context.Context, keys urlkey.Range) (mergedRows, error) {
	result := mergedRows{Use: crawl.PackUse{}, Tainted: map[string]bool{}}
	inputs, err := m.openInputs(ctx, isSegments)
	if err != nil {
		return result, err
	}
	rows := m.readInputs(ctx, inputs, keys)
	defer rows.Close()
	if m.with.stages() != 0 {
		kept := table.NewSorter[record.Page](ctx, nil)
		defer kept.Close()
		if err := m.rewrite(ctx, rows, &result, kept.Add); err != nil {
			return result, err
		}
		rows = kept.Sorted()
	}
	rows = table.Reduce(table.Filter(rows, func(row *record.Page) bool {
		purged := m.snapshot.IsPurged(row.Key)
		if purged {
			result.taint(row)
		}
		return !purged
	}), (*record.Page).Merge)
	if m.Stage == crawl.Generated {
		rows = m.stillToFetch(ctx, inputs, rows)
	}
	count := m.counter("merging", 0)
	result.Rows, err = table.Write(ctx, m.snapshot.FS, crawl.SegmentFiles, table.Filter(rows, func(row *record.Page) bool {
		count()
		result.Use.Count(row)
		return true
	}))
	return result, err
}

// rewrite passes on the rows that the URL chain accepts, under their new URLs.
func (m *mergesegsJob) rewrite(ctx context.Context, rows *table.Cursor[record.Page], result *mergedRows, keep func(*record.Page) error) error {
	rules, err := m.rules(ctx)
	if err != nil {
		return err
	}
	return frontier.EachVerdict(ctx, rules, m.with.stages(), rows, pageURL, func(row *record.Page, verdict plugins.Verdict) error {
		if !verdict.Accepted {
			result.Dropped.Add(verdict.By, row.URL)
			result.taint(row)
			return nil
		}
		row.Key = row.Next(verdict.URL)
		return keep(row)
	})
}

func (m *mergesegsJob) gather(ctx context.Context, results []mergedRows) error {
	m.Use, m.Tainted = crawl.PackUse{}, map[string]bool{}
	for _, result := range results {
		m.Rows = append(m.Rows, result.Rows...)
		m.Dropped.Merge(result.Dropped)
		maps.Copy(m.Tainted, result.Tainted)
		for name, bytes := range result.Use {
			m.Use[name] += bytes
		}
	}
	m.noteEach(m.Dropped, runner.Note{Text: "rows dropped by "})
	packs, copied, err := m.classifyPacks(ctx)
	if err != nil || len(copied) > 0 || m.with.Slice > 0 || m.with.Normalize && len(m.Rows) > 1 {
		return err
	}
	m.state.Pass++ // nothing is left to copy or slice
	return m.commitSlices(ctx, [][]crawl.Stored{{{Rows: m.Rows, Packs: packs}}})
}

func (m *mergesegsJob) commitSlices(ctx context.Context, results [][]crawl.Stored) error {
	m.Made = slices.DeleteFunc(results[0], func(slice crawl.Stored) bool { return len(slice.Rows) == 0 })
	inputs, err := m.openInputs(ctx, isSegments)
	if err != nil || m.changesAssets(inputs) {
		return err
	}
	outputs, change := m.replaceSegments(inputs)
	return m.publish(ctx, outputs, change)
}

// replaceSegments gives the change that puts what the merge has made in the place of its inputs.
func (m *mergesegsJob) replaceSegments(inputs []openedInput) (mergesegsOutputs, func(*crawl.Manifest)) {
	outputs := mergesegsOutputs{Segments: len(m.Made)}
	for _, slice := range m.Made {
		outputs.URLs += int(slice.Rows.Rows())
	}
	applied := m.Stage != crawl.Generated
	var retired []string
	for _, input := range inputs {
		own := m.isOwn(input.mergeInput)
		for _, segment := range input.segments() {
			applied = applied && own && segment.Applied
			if own && segment.Stage == m.Stage {
				retired = append(retired, segment.Name)
			}
		}
	}
	return outputs, func(next *crawl.Manifest) {
		next.Retire(retired...)
		next.LastSegment = max(next.LastSegment, lastSegment(inputs))
		for _, slice := range m.Made {
			next.AddSegment(crawl.Segment{Stage: m.Stage, Applied: applied, Source: m.Source, Stored: slice})
		}
		if m.changesPages(inputs) {
			next.PagesChanged()
		}
		if m.Stage != crawl.Generated && m.hasForeign(inputs) {
			next.RevisitLinks()
		}
	}
}
