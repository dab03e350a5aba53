package steps

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

func (i *injectJob) effect(_ context.Context, outputs schema.Values) (Effect, error) {
	urls, added, rejected := outputs["urls"].(int), outputs["added"].(int), outputs["rejected"].(int)
	return Effect{
		Summary: fmt.Sprintf("accepts %s, of which %s %s new, and rejects %s",
			text.Plural(urls, "seed"), text.Number(added), english.PluralWord(added, "is", "are"), text.Number(rejected)),
		Counts: map[string]int{"urls": urls, "added": added, "rejected": rejected}, Reasons: i.rejected.Lines(),
	}, nil
}

func (g *generateJob) effect(_ context.Context, outputs schema.Values) (Effect, error) {
	urls, reasons := outputs["urls"].(int), g.skipped.Excluded.Lines()
	for _, line := range g.skipped.NotDue.Lines() {
		if line.Reason == frontier.NotDue {
			line.Reason += "; the first is due at " + record.TimeOf(g.skipped.NextDue).Format(time.RFC3339)
		}
		reasons = append(reasons, line)
	}
	return Effect{Summary: "picks " + text.Plural(urls, "URL"), Counts: map[string]int{"urls": urls}, Reasons: reasons}, nil
}

// pretend stands in for fetchShare in a dry run. Each URL gets an answer that brings nothing new.
func (f *fetchJob) pretend(ctx context.Context, share fetch.Share) (fetch.Result, error) {
	result := fetch.Result{Segments: map[string]crawl.Stored{}, Totals: fetch.Totals{Outcomes: map[string]int{}}}
	budget, err := f.budget(ctx, share)
	if err != nil {
		return result, err
	}
	mayRequest := func(url string) bool {
		allowed := budget.Take(url)
		if !allowed {
			result.Totals.Left++
		}
		return allowed
	}
	for _, list := range f.lists() {
		rows, err := f.pretendList(ctx, list, mayRequest)
		if err != nil {
			return result, err
		}
		result.Segments[list.Name] = crawl.Stored{Rows: rows}
		result.Totals.Outcomes[outcomes.Success] += int(rows.Rows())
	}
	return result, nil
}

func (f *fetchJob) pretendList(ctx context.Context, list crawl.Segment, mayRequest func(url string) bool) (table.Run, error) {
	rules, err := f.rules(ctx)
	if err != nil {
		return nil, err
	}
	http := f.shared().HTTP
	known := f.snapshot.Entries(ctx, table.Query{Columns: []string{"status"}})
	defer known.Close()
	rows := table.Read[record.Page](ctx, f.snapshot.FS, list.Rows, table.Query{})
	return table.WriteEach(ctx, f.snapshot.FS, crawl.SegmentFiles, func(add func(*record.Page) error) error {
		err := frontier.EachVerdict(ctx, rules, plugins.Filter, rows, pageURL, func(row *record.Page, verdict plugins.Verdict) error {
			if !verdict.Accepted || !mayRequest(row.URL) {
				return nil
			}
			f.engine.options.DryRun.Request(row.URL, &http)
			row.Segment, row.Time, row.Outcome = list.Name, time.Now().UnixMilli(), pretendedOutcome(known.Find(row.Key))
			return add(row)
		})
		return cmp.Or(err, known.Err())
	})
}

func pretendedOutcome(entry *record.Entry) string {
	switch {
	case entry == nil || entry.Status == record.Unfetched:
		return outcomes.Success // a page with no links
	case entry.HasPage():
		return outcomes.NotModified
	}
	return outcomes.Retry // which keeps a redirect or a loss as it is stored
}

func (f *fetchJob) commitPretended(ctx context.Context, results []fetch.Result) error {
	f.with.Parse = true // a dry run has no parse step to do it later
	return f.commit(ctx, results)
}

func (f *fetchJob) effect(_ context.Context, outputs schema.Values) (Effect, error) {
	urls := outputs["pages"].(int)
	summary := "requests " + text.Plural(urls, "URL")
	if f.with.TimeLimit > 0 && urls > 0 {
		summary += ", or as many as its time_limit allows"
	}
	effect := Effect{Summary: summary, Counts: map[string]int{"urls": urls}}
	return f.withRendering(f.withAssets(effect, outputs["assets"].(int))), nil
}

func (u *updatedbJob) effect(_ context.Context, outputs schema.Values) (Effect, error) {
	added := outputs["added"].(int)
	effect := Effect{Counts: map[string]int{"added": added}}
	switch {
	case u.AllLinks && len(u.withApplied(nil)) > 0:
		effect.Summary = "goes over the stored links again, which these URL rules have not seen, and adds " + text.Plural(added, "URL")
	case added > 0:
		effect.Summary = fmt.Sprintf("adds %s from pages that are stored already", text.Plural(added, "URL"))
	}
	return effect, nil
}

func (m *mergedbJob) effect(ctx context.Context, outputs schema.Values) (Effect, error) {
	inputs, err := m.openInputs(ctx, isDB)
	urls, rows, dbs := outputs["urls"].(int), 0, 0
	for _, input := range inputs {
		from := input.from
		if m.isOwn(input.mergeInput) { // the last phase has replaced the snapshot's db
			if from, err = m.store.At(ctx, input.Commit); err != nil {
				return Effect{}, err
			}
		}
		rows += int(from.URLs)
		dbs += min(len(from.DB), 1)
	}
	if len(inputs) == 0 { // there was nothing to change
		rows, dbs = urls, min(urls, 1)
	}
	return m.mergeEffect(urls, rows, text.Plural(dbs, "db"), m.Dropped), err
}

func (m *mergesegsJob) effect(ctx context.Context, outputs schema.Values) (Effect, error) {
	inputs, err := m.openInputs(ctx, isSegments)
	urls, rows, segments := outputs["urls"].(int), 0, 0
	for _, input := range inputs {
		rows += int(input.rows().Rows())
		segments += len(input.Segments)
	}
	if len(inputs) == 0 { // there was nothing to change
		rows, segments = urls, outputs["segments"].(int)
	}
	if segments == 0 {
		return Effect{Summary: "has no segment to merge", Counts: map[string]int{"urls": 0}}, err
	}
	return m.mergeEffect(urls, rows, text.Plural(segments, "segment"), m.Dropped), err
}

func (j *job) mergeEffect(urls, rows int, inputs string, dropped reasons.Counts) Effect {
	rejected := dropped.Total()
	superseded := rows - rejected - urls
	effect := Effect{
		Summary: fmt.Sprintf("keeps %s of %s in %s; drops %s older or repeated and %s rejected",
			text.Plural(urls, "URL"), text.Plural(rows, "row"), inputs, text.Number(superseded), text.Number(rejected)),
		Counts: map[string]int{"rows": rows, "urls": urls, "superseded": superseded, "rejected": rejected},
	}
	for _, line := range dropped.Lines() {
		line.Reason = "rejected by " + line.Reason
		effect.Reasons = append(effect.Reasons, line)
	}
	for _, note := range j.state.Notes {
		if note.Warning {
			effect.Summary += "; " + note.Text
		}
	}
	return effect
}
