package steps

import (
	"cmp"
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/pack"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/tally"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func mergesegsStep() step {
	return define[mergesegs, mergesegsOutputs](schema.Step{
		Name:    "mergesegs",
		Summary: "Merge segments, keeping the newest version of each URL.",
		Doc: "A version is kept with all of its parts, and a later attempt that was not conclusive is kept beside it as `last_attempt`. " +
			"With no `from` or `segments` it takes the crawl's applied segments. Inputs in this crawl are retired, unless parts of them were left out; " +
			"inputs in other crawls are never touched. It does not find one content under two URLs: `dedup` does.",
		Example: "- uses: mergesegs\n  with:\n    filter: true\n",
		Access:  mergesegsAccess,
	},
		pass((*mergesegs).splitInputs, (*mergesegs).mergeRange, (*mergesegs).gather),
		pass(oneTask[*mergesegs], (*mergesegs).repackAndSlice, (*mergesegs).commitSlices))
}

type mergesegsSettings struct {
	From     []schema.Crawl `key:"from" help:"Merge the segments of these crawls."`
	Segments []string       `key:"segments" help:"Merge only the segments with these names."`
	rewriting
	Slice int    `key:"slice" min:"1" help:"Make segments of exactly this many URLs, but for the last."`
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

type mergesegs struct {
	configured[mergesegsSettings]
	Inputs      []segmentInput
	Stage       crawl.Stage
	LastSegment string
	Merged      table.Run
	Use         crawl.PackUse
	Tainted     map[string]bool // packs that hold something of a dropped URL
}

type mergedRows struct {
	Rows    table.Run
	Use     crawl.PackUse
	Tainted map[string]bool
	Dropped tally.Tally
}

func (m *mergesegs) splitInputs(ctx context.Context) ([]urlkey.Range, error) {
	if err := m.chooseInputs(ctx); err != nil {
		return nil, err
	}
	if len(m.Inputs) == 0 {
		return nil, m.finish(mergesegsOutputs{})
	}
	var guide largest
	err := m.eachInput(ctx, func(input segmentInput, from *crawl.Snapshot, segments []crawl.Segment) {
		guide.consider(from.FS, crawl.Gather(segments).Rows)
		m.LastSegment = max(m.LastSegment, from.LastSegment)
	})
	if err != nil {
		return nil, err
	}
	if only := m.Inputs[0]; len(m.Inputs) == 1 && len(only.Segments) == 1 && m.isOwn(only.mergeInput) && m.with.stages() == 0 && m.with.Slice == 0 {
		return nil, m.finish(mergesegsOutputs{1, int(guide.files.Rows())})
	}
	return guide.ranges(ctx, m.job)
}

func (m *mergesegs) mergeRange(ctx context.Context, keys urlkey.Range) (mergedRows, error) {
	result := mergedRows{Use: crawl.PackUse{}, Tainted: map[string]bool{}}
	rules, err := m.mergeRules(ctx, m.with.rewriting)
	if err != nil {
		return result, err
	}
	rows, err := m.readInputs(ctx, keys)
	if err != nil {
		return result, err
	}
	if m.with.stages() != 0 {
		kept := table.NewSorter[record.Page](ctx, nil)
		defer kept.Close()
		err := frontier.Sift(ctx, rules, m.with.stages(), rows, pageURL, func(row *record.Page, verdict plugins.Verdict) error {
			if verdict.Accepted {
				row.Key = row.Next(verdict.URL)
				return kept.Add(row)
			}
			result.Dropped.Add(verdict.By, row.URL)
			for _, ref := range row.Refs() {
				result.Tainted[ref.Pack] = true
			}
			return nil
		})
		if err != nil {
			return result, err
		}
		rows = kept.Sorted()
	}
	count := m.counter("merging", 0)
	result.Rows, err = table.Write(ctx, m.snapshot.FS, crawl.SegmentFiles, table.Filter(table.Reduce(rows, (*record.Page).Merge), func(row *record.Page) bool {
		if count(); m.snapshot.IsPurged(row.Key) {
			return false
		}
		result.Use.Count(row)
		return true
	}))
	return result, err
}

func (m *mergesegs) gather(ctx context.Context, results []mergedRows) error {
	var dropped tally.Tally
	m.Use, m.Tainted = crawl.PackUse{}, map[string]bool{}
	for _, result := range results {
		m.Merged = append(m.Merged, result.Rows...)
		dropped.Merge(result.Dropped)
		for name, bytes := range result.Use {
			m.Use[name] += bytes
		}
		for name := range result.Tainted {
			m.Tainted[name] = true
		}
	}
	m.noteEach(dropped, runner.Note{Text: "rows dropped by "})
	packs, copied, err := m.sortPacks(ctx)
	if err != nil || len(copied) > 0 || m.with.Slice > 0 || m.with.Normalize && len(m.Merged) > 1 {
		return err
	}
	return m.commitSlices(ctx, [][]crawl.Stored{{{Rows: m.Merged, Packs: packs}}})
}

// sortPacks gives the packs in use, and those of them whose values must be copied and not pointed to.
func (m *mergesegs) sortPacks(ctx context.Context) (used []pack.File, copied map[string]*crawl.Snapshot, err error) {
	own := m.Use.Among(crawl.Gather(m.snapshot.Segments).Packs)
	copied = crawl.SmallPacks(own, m.snapshot)
	for _, file := range own {
		if m.Tainted[file.Name] || 2*m.Use[file.Name] < file.Content {
			copied[file.Name] = m.snapshot
		}
	}
	err = m.eachInput(ctx, func(_ segmentInput, from *crawl.Snapshot, segments []crawl.Segment) {
		for _, file := range m.Use.Among(crawl.Gather(segments).Packs) {
			if !slices.Contains(own, file) {
				copied[file.Name] = from
			}
		}
	})
	return own, copied, err
}

func (m *mergesegs) repackAndSlice(ctx context.Context, _ whole) (made []crawl.Stored, err error) {
	packs, copied, err := m.sortPacks(ctx)
	if err != nil {
		return nil, err
	}
	m.counter("copying pages", 0)
	rows := m.snapshot.MergedRows(ctx, m.Merged, table.Query{})
	defer rows.Close()
	if len(copied) > 0 {
		repointed, copies, err := crawl.Repack(ctx, m.snapshot.FS, rows, copied)
		if err != nil {
			return nil, err
		}
		defer repointed.Close()
		rows, packs = repointed.Sorted(), append(packs, copies...)
	}
	for err == nil && rows.Row() != nil {
		var slice crawl.Stored
		slice, err = crawl.WriteRows(ctx, m.snapshot.FS, rows, packs, int64(m.with.Slice))
		made = append(made, slice)
	}
	return made, cmp.Or(err, rows.Err())
}

func (m *mergesegs) commitSlices(ctx context.Context, results [][]crawl.Stored) error {
	made := slices.DeleteFunc(results[0], func(slice crawl.Stored) bool { return len(slice.Rows) == 0 })
	outputs := mergesegsOutputs{Segments: len(made)}
	for _, slice := range made {
		outputs.URLs += int(slice.Rows.Rows())
	}
	applied, foreign := m.Stage != crawl.Generated, false
	var retired []string
	err := m.eachInput(ctx, func(input segmentInput, _ *crawl.Snapshot, segments []crawl.Segment) {
		own := m.isOwn(input.mergeInput)
		foreign = foreign || !own
		for _, segment := range segments {
			if applied = applied && own && segment.Applied; own && segment.Stage == m.Stage {
				retired = append(retired, segment.Name)
			}
		}
	})
	if err != nil {
		return err
	}
	return m.publish(ctx, outputs, func(next *crawl.Manifest) {
		next.Retire(retired...)
		next.LastSegment = max(next.LastSegment, m.LastSegment)
		for _, slice := range made {
			next.AddSegment(crawl.Segment{Stage: m.Stage, Applied: applied, Stored: slice})
		}
		if m.Stage != crawl.Generated && (foreign || m.with.stages() != 0) {
			next.PagesChanged()
		}
		if m.Stage != crawl.Generated && foreign {
			next.AdmittedBy = ""
		}
	})
}
