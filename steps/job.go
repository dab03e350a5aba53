package steps

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

// job is what every phase of every step has to work with.
type job struct {
	engine    *Engine
	call      *runner.Call
	step      step
	store     *crawl.Store
	snapshot  *crawl.Snapshot // the one commit that all phases read; each has its own copy
	state     jobState
	pageRules *extract.Rules // with their plugins; nil unless the step reads content
}

// jobState is what goes from one phase to the next.
type jobState struct {
	Commit  int64           `json:"commit"`
	Pass    int             `json:"pass"`
	Own     json.RawMessage `json:"own,omitempty"`   // the exported fields of the step's struct
	Links   *crawl.Links    `json:"links,omitempty"` // the link table, if the step has made it anew
	Notes   []runner.Note   `json:"notes,omitempty"`
	Outcome json.RawMessage `json:"outcome,omitempty"` // set once the step has ended

	Extracts    *crawl.Extracts `json:"extracts,omitempty"` // of the step's page rules, if it reads content
	NewExtracts bool            `json:"new_extracts,omitempty"`
	PagesRead   int             `json:"pages_read,omitempty"`
}

func (j *job) begin(ctx context.Context) (err error) {
	if j.snapshot, err = j.store.Latest(ctx); err != nil {
		return err
	}
	j.state.Commit = j.snapshot.Number
	if !j.call.Resumed {
		return nil
	}
	done, err := j.store.CommitOf(ctx, j.origin(), 0)
	if done != nil {
		j.state.Outcome = done.By.Outcome
	}
	return err
}

func (j *job) restore(ctx context.Context, state json.RawMessage) (err error) {
	if err = json.Unmarshal(state, &j.state); err == nil {
		j.snapshot, err = j.store.At(ctx, j.state.Commit)
	}
	if err == nil && j.state.Links != nil {
		j.snapshot.Links = *j.state.Links
	}
	if err == nil && j.state.Extracts != nil {
		j.snapshot.SetExtracts(*j.state.Extracts)
	}
	return err
}

func (j *job) save(work any) (state json.RawMessage, err error) {
	if j.state.Own, err = json.Marshal(work); err != nil {
		return nil, err
	}
	return json.Marshal(j.state)
}

func (j *job) pass() phases {
	if j.engine.options.DryRun != nil && j.step.dryPasses != nil {
		return j.step.dryPasses[j.state.Pass]
	}
	return j.step.passes[j.state.Pass]
}

func (j *job) origin() crawl.Origin {
	return crawl.Origin{Run: j.engine.options.Run, Step: j.call.Path}
}

// again, called in a commit phase, repeats that pass.
func (j *job) again() { j.state.Pass-- }

// finish ends the step without changing the crawl. A split phase may call it too.
func (j *job) finish(outputs any) (err error) {
	j.state.Outcome, err = json.Marshal(outcome[any]{outputs, j.state.Notes})
	return err
}

// publish ends the step with a commit. The change may be made more than once, each time to the newest manifest.
// It may fill in outputs, if that is a pointer.
func (j *job) publish(ctx context.Context, outputs any, change func(*crawl.Manifest)) error {
	commit, err := j.commitAs(ctx, j.origin(), func(m *crawl.Manifest) (err error) {
		if j.state.Links != nil {
			m.Links = *j.state.Links
		}
		if j.state.NewExtracts {
			m.SetExtracts(*j.state.Extracts)
		}
		change(m)
		m.By.Outcome, err = json.Marshal(outcome[any]{Outputs: outputs})
		return err
	})
	if err != nil {
		return err
	}
	// Notes quote URLs, and a manifest must hold nothing that a purge would have to look for.
	var committed outcome[json.RawMessage]
	if err := json.Unmarshal(commit.By.Outcome, &committed); err != nil {
		return err
	}
	return j.finish(committed.Outputs)
}

// publishDerived ends a step that has changed nothing but, perhaps, the link table or the extracts.
func (j *job) publishDerived(ctx context.Context, outputs any) error {
	if j.state.Links == nil && !j.state.NewExtracts {
		return j.finish(outputs)
	}
	return j.publish(ctx, outputs, func(*crawl.Manifest) {})
}

// commitEarly makes a commit that does not end the step. The stage tells it from the step's other commits.
func (j *job) commitEarly(ctx context.Context, stage string, change func(*crawl.Manifest)) (*crawl.Snapshot, error) {
	origin := j.origin()
	origin.Step += " (" + stage + ")"
	return j.commitAs(ctx, origin, func(m *crawl.Manifest) error {
		change(m)
		return nil
	})
}

func (j *job) commitAs(ctx context.Context, origin crawl.Origin, change func(*crawl.Manifest) error) (*crawl.Snapshot, error) {
	if j.call.Guard != nil {
		if err := j.call.Guard(); err != nil {
			return nil, err
		}
	}
	return j.store.Commit(ctx, j.state.Commit, origin, change)
}

// note adds a line to the run's summary. It works in the split and commit phases.
func (j *job) note(note runner.Note) { j.state.Notes = append(j.state.Notes, note) }

// noteEach adds a note like this one for each reason, which follows its text.
func (j *job) noteEach(reasons reasons.Counts, like runner.Note) {
	for _, line := range reasons.Lines() {
		note := like
		note.Text, note.Count, note.Example = like.Text+line.Reason, line.Count, line.Example
		j.note(note)
	}
}

// ownSegments gives those that the run has fetched; within a crawl step, those that the step has.
func (j *job) ownSegments() []crawl.Segment {
	tried := j.snapshot.TriedIn(j.engine.options.Run)
	if cycle := j.engine.cycle; cycle != nil {
		tried = tried[min(cycle.triedBefore, len(tried)):]
	}
	return j.snapshot.SegmentsWhere(func(s crawl.Segment) bool { return slices.Contains(tried, s.Name) })
}

func (j *job) shared() settings.Shared { return j.call.Step.Shared }

func (j *job) rules(ctx context.Context) (urlrules.Rules, error) {
	chain, err := j.engine.plugins.Chain(ctx, j.shared().URLs)
	return urlrules.New(chain, j.shared(), j.snapshot.Purged), err
}

// minTaskRows keeps a task's work well above the cost of its files.
const minTaskRows = 2000

// taskCount is the number of tasks worth making of so many rows.
func (j *job) taskCount(ctx context.Context, rows int64) int {
	return max(j.call.Width, int(min(int64(table.Parallelism(ctx)), rows/minTaskRows)))
}

// ranges divides the work on some of the crawl's files by key.
func (j *job) ranges(ctx context.Context, files table.Run) ([]urlkey.Range, error) {
	return table.Split(ctx, j.snapshot.FS, files, j.taskCount(ctx, files.Rows()))
}

// counter gives a function to call for each unit of a task's work, which reports progress now and then.
func (j *job) counter(doing string, total int64) func() {
	progress := runner.Progress{Doing: doing, Total: total}
	j.call.Report(progress)
	return func() {
		progress.Done++
		if progress.Done%4096 == 0 {
			j.call.Report(progress)
		}
	}
}

// uses is the Access of a step that uses only its own crawl, always in the same way.
func uses(reads, writes []schema.Part) func(schema.Values) []schema.Access {
	return func(schema.Values) []schema.Access { return []schema.Access{{Reads: reads, Writes: writes}} }
}
