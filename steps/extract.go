package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func extractStep() step {
	return define[extractJob, extractOutputs](schema.Step{
		Name:    "extract",
		Summary: "Work out each page's content and fields under the page rules and plugins.",
		Doc: "It reads stored bodies, and only those that have changed or whose rules or plugins have. `index`, `dedup` and `export` do this themselves, " +
			"so the step is for its outputs, and for the fill rate of each field in the summary. See [reading pages](pages.md).",
		Example: "- uses: extract\n",
		Role:    schema.ReadsContent,
		Access:  uses([]schema.Part{schema.DB, schema.Pages}, nil),
		Recap:   recapExtract,
	}, refreshExtracts(), pass(oneTask[*extractJob], (*extractJob).survey, (*extractJob).commit))
}

type extractOutputs struct {
	Pages   int `json:"pages" key:"pages" help:"Pages that were read now."`
	Missing int `json:"missing" key:"missing" help:"Pages of the whole crawl that lack a required field, or have a value that is not of its type."`
	Empty   int `json:"empty" key:"empty" help:"Pages of the whole crawl that gave no content. Skipped pages and types that cannot be read do not count."`
}

type extractJob struct{ configured[struct{}] }

func (e *extractJob) survey(ctx context.Context, _ whole) (extract.Survey, error) {
	rules, err := e.rules(ctx)
	if err != nil {
		return extract.Survey{}, err
	}
	return extract.SurveyOf(ctx, e.snapshot, rules)
}

func (e *extractJob) commit(ctx context.Context, surveys []extract.Survey) error {
	survey := surveys[0]
	noteCount := func(counted crawl.Counted, text string, warning bool) {
		if counted.Pages > 0 {
			e.note(runner.Note{Text: text, Count: counted.Pages, Example: counted.Example, Warning: warning, Latest: true})
		}
	}
	noteCount(survey.Missing, "pages that lack a required field, or have a value that is not of its type", true)
	noteCount(survey.Empty, "pages that gave no content", false)
	noteCount(survey.Skipped, "pages that a page rule skips", false)
	e.noteEach(survey.SkippedByPlugins, runner.Note{Text: "skipped by the plugin ", Latest: true})
	for _, name := range e.pageRules.Fields().Names() {
		e.note(fillNote(name, survey.Fields[name]))
	}
	return e.publishDerived(ctx, extractOutputs{e.state.PagesRead, survey.Missing.Pages, survey.Empty.Pages})
}

func fillNote(name string, fill *extract.Fill) runner.Note {
	if fill == nil {
		return runner.Note{Text: name + " is looked for on no page, since its rules match none", Warning: true, Latest: true}
	}
	note := runner.Note{Text: fmt.Sprintf("%s is filled on %d of %d pages (%d%%)", name, fill.Filled, fill.Pages, 100*fill.Filled/fill.Pages), Latest: true}
	if fill.URL != "" {
		note.Text, note.Example, note.Warning = note.Text+"; "+fill.Why, fill.URL, fill.Counts
	}
	return note
}

// refreshExtracts is a pass that any step may start with. Later passes read the extracts of the step's page rules,
// and the step's commit publishes them if they are new.
func refreshExtracts() phases {
	split := func(step extractor, ctx context.Context) ([]urlkey.Range, error) {
		if !step.needsExtracts() {
			return nil, nil
		}
		return step.splitBodies(ctx)
	}
	join := func(step extractor, _ context.Context, parts []extract.Part) error {
		return step.joinExtracts(parts, step.needsExtracts())
	}
	return pass(split, extractor.extractRange, join)
}

type extractor interface {
	needsExtracts() bool
	splitBodies(context.Context) ([]urlkey.Range, error)
	extractRange(context.Context, urlkey.Range) (extract.Part, error)
	joinExtracts(parts []extract.Part, needed bool) error
}

// needsExtracts is overridden by a step that, with some settings and no page rules, reads only bodies.
func (*job) needsExtracts() bool { return true }

// minTaskPages is far below minTaskRows, because reading a page is far more work than merging a row.
const minTaskPages = 50

func (j *job) splitBodies(ctx context.Context) ([]urlkey.Range, error) {
	if j.pageRules.IsCurrent(j.snapshot) {
		return nil, nil
	}
	files := crawl.Gather(j.snapshot.SegmentsWhere(crawl.Segment.IsFetched)).Rows
	pagesPerTask := int64(minTaskPages)
	if len(j.shared().Pages.Plugins) > 0 { // which may take seconds over a page
		pagesPerTask = 1
	}
	return table.Split(ctx, j.snapshot.FS, files, j.taskCount(ctx, files.Rows()*minTaskRows/pagesPerTask))
}

func (j *job) extractRange(ctx context.Context, keys urlkey.Range) (extract.Part, error) {
	return j.pageRules.Refresh(ctx, j.snapshot, keys, j.counter("reading pages", 0))
}

func (j *job) joinExtracts(parts []extract.Part, needed bool) error {
	if !needed {
		j.state.Extracts = &crawl.Extracts{} // and not those of another step's rules
		return nil
	}
	rules := j.pageRules
	if slices.ContainsFunc(parts, func(part extract.Part) bool { return part.Rules != rules.Digest() }) {
		return errors.New("the workers have different versions of a page plugin: give all of them the same files under --allow-plugins")
	}
	extracts := j.snapshot.ExtractsFor(rules.Digest())
	if !rules.IsCurrent(j.snapshot) {
		extracts, j.state.PagesRead = rules.Join(j.snapshot, parts)
		j.state.NewExtracts = len(extracts.Rows) > 0 || len(j.snapshot.Extracts) > 0
	}
	j.state.Extracts = &extracts
	return nil
}
