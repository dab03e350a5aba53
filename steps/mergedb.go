package steps

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/record"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/tally"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func mergedbStep() step {
	return define[mergedb, mergedbOutputs](schema.Step{
		Name:    "mergedb",
		Summary: "Merge other crawls' dbs into this one, or filter and normalize its own.",
		Doc: "For each URL the newest fetch wins, and a URL that was never fetched loses to one that was. Metadata is the union, with the winner's values first. " +
			"The order of the inputs changes nothing, and they are never written to. `mergesegs` brings the pages along.",
		Example: "- uses: mergedb\n  with:\n    from: [../other-team/.crawlplan/crawls/main]\n    filter: true\n",
		Access: func(with schema.Values) []schema.Access {
			return append(readsFrom(with, schema.DB, schema.Scores), schema.Access{Writes: []schema.Part{schema.DB, schema.Scores}})
		},
		Check: func(with schema.Values) []schema.Problem {
			if from, _ := with["from"].([]any); with["replace"] == true && len(from) == 0 {
				return []schema.Problem{{Field: []string{"replace"}, Code: "missing-key", What: "replace with no from would leave an empty db", Fix: "name the crawls to take it from"}}
			}
			return nil
		},
	},
		pass((*mergedb).splitInputs, (*mergedb).mergeRange, (*mergedb).gather),
		pass((*mergedb).splitNormalized, (*mergedb).mergeNormalized, (*mergedb).commit))
}

type mergedbSettings struct {
	From []schema.Crawl `key:"from" help:"The crawls whose dbs are merged in."`
	rewriting
	Replace bool `key:"replace" help:"Leave this crawl's own db out of the merge."`
}

type mergedbOutputs struct {
	URLs int `json:"urls" key:"urls" help:"URLs in the db afterwards."`
}

type mergedb struct {
	configured[mergedbSettings]
	Inputs        []mergeInput
	LastSegment   string
	HasDuplicates bool
	Normalized    table.Run // each sorted anew, so their keys overlap
}

type mergedEntries struct {
	Rows    table.Run
	Dropped tally.Tally
}

func (m *mergedb) splitInputs(ctx context.Context) (ranges []urlkey.Range, err error) {
	if m.Inputs, err = m.findInputs(ctx, m.with.From); err != nil {
		return nil, err
	}
	if !m.with.Replace && !slices.ContainsFunc(m.Inputs, m.isOwn) {
		m.Inputs = append(m.Inputs, m.ownInput())
	}
	if len(m.Inputs) == 1 && m.isOwn(m.Inputs[0]) && (m.with.stages() == 0 || m.snapshot.URLs == 0) {
		return nil, m.finish(mergedbOutputs{int(m.snapshot.URLs)})
	}
	var guide largest
	for _, input := range m.Inputs {
		snapshot, err := m.openInput(ctx, input)
		if err != nil {
			return nil, err
		}
		guide.consider(snapshot.FS, snapshot.DB.Files())
		m.LastSegment, m.HasDuplicates = max(m.LastSegment, snapshot.LastSegment), m.HasDuplicates || snapshot.HasDuplicates
	}
	return guide.ranges(ctx, m.job)
}

func (m *mergedb) mergeRange(ctx context.Context, keys urlkey.Range) (result mergedEntries, err error) {
	rules, err := m.mergeRules(ctx, m.with.rewriting)
	if err != nil {
		return result, err
	}
	var inputs []*table.Cursor[record.Entry]
	for _, input := range m.Inputs {
		snapshot, err := m.openInput(ctx, input)
		if err != nil {
			return result, err
		}
		inputs = append(inputs, snapshot.Entries(ctx, table.Query{Range: keys}))
	}
	count := m.counter("merging", 0)
	sift := func(keep func(*record.Entry) error) error {
		url := func(entry *record.Entry) string { return entry.URL }
		return frontier.Sift(ctx, rules, m.with.stages(), table.Merge(inputs...), url, func(entry *record.Entry, verdict plugins.Verdict) error {
			if count(); !verdict.Accepted {
				result.Dropped.Add(verdict.By, entry.URL)
				return nil
			}
			if verdict.URL != entry.URL {
				entry.Key = urlkey.Of(verdict.URL)
			}
			if m.snapshot.IsPurged(entry.Key) {
				return nil
			}
			return keep(entry)
		})
	}
	if !m.with.Normalize {
		result.Rows, err = m.writeMerged(ctx, sift)
		return result, err
	}
	sorter := table.NewSorter[record.Entry](ctx, nil)
	defer sorter.Close()
	if err = sift(sorter.Add); err == nil {
		result.Rows, err = table.Write(ctx, m.snapshot.FS, crawl.WorkFiles, sorter.Sorted())
	}
	return result, err
}

// writeMerged writes one entry for each URL of those that each gives in key order.
func (m *mergedb) writeMerged(ctx context.Context, each func(func(*record.Entry) error) error) (table.Run, error) {
	db := table.NewWriter[record.Entry](ctx, m.snapshot.FS, crawl.DBFiles)
	defer db.Discard()
	var alike []record.Entry
	flush := func() error {
		if len(alike) > 1 {
			alike[0] = record.MergeEntries(alike)
		}
		defer func() { alike = alike[:0] }()
		return db.Add(&alike[0])
	}
	err := each(func(entry *record.Entry) (err error) {
		if len(alike) > 0 && alike[0].URL != entry.URL {
			err = flush()
		}
		alike = append(alike, *entry)
		return err
	})
	if err == nil && len(alike) > 0 {
		err = flush()
	}
	if err != nil {
		return nil, err
	}
	return db.Finish()
}

func (m *mergedb) gather(ctx context.Context, results []mergedEntries) error {
	var rows []table.Run
	var dropped tally.Tally
	for _, result := range results {
		rows = append(rows, result.Rows)
		dropped.Merge(result.Dropped)
	}
	m.noteEach(dropped, runner.Note{Text: "entries dropped by "})
	if !m.with.Normalize {
		return m.commit(ctx, rows)
	}
	m.Normalized = slices.Concat(rows...)
	return nil
}

func (m *mergedb) splitNormalized(ctx context.Context) ([]urlkey.Range, error) {
	return m.ranges(ctx, m.Normalized)
}

func (m *mergedb) mergeNormalized(ctx context.Context, keys urlkey.Range) (table.Run, error) {
	return m.writeMerged(ctx, table.Read[record.Entry](ctx, m.snapshot.FS, m.Normalized, table.Query{Range: keys}).Each)
}

func (m *mergedb) commit(ctx context.Context, parts []table.Run) error {
	db := slices.Concat(parts...)
	m.snapshot.DB, m.snapshot.URLs, m.snapshot.HasDuplicates = nil, 0, m.HasDuplicates
	if err := m.snapshot.ChangeDB(ctx, db.Rows(), db); err != nil {
		return err
	}
	return m.publish(ctx, mergedbOutputs{int(db.Rows())}, func(next *crawl.Manifest) {
		next.SetDB(m.snapshot)
		next.Scores, next.Rank = nil, nil // the entries now hold their scores
		next.LastSegment = max(next.LastSegment, m.LastSegment)
	})
}
