package temporal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawlplan/crawlplan/internal/base/panics"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/runner/internal/schedule"
)

// phaseRecord is what a phase or task leaves in the workspace. The first attempt to finish writes it, and it then stands
// for all attempts. The notes and progress of a split or commit include all that came before it.
type phaseRecord struct {
	State  json.RawMessage   `json:"state,omitempty"` // a split's state, a task's result, or a commit's next state
	Tasks  []json.RawMessage `json:"tasks,omitempty"`
	Pinned bool              `json:"pinned,omitempty"` // as in phaseEnd
	journal.Result
}

// scratch is the folder of all that is needed only while the workflow runs.
func (t runRef) scratch() string { return journal.Folder(t.Run) + "/scratch/" + path.Base(t.Workflow) }

func (t runRef) recordName(slot schedule.Slot) string {
	return fmt.Sprintf("%s/records/%d-%d-%d.json", t.scratch(), slot.Attempt, slot.Stage, slot.Task)
}

func (p phase) slot() schedule.Slot { return p.earlier(0, p.Task) }

func (p phase) earlier(stages, task int) schedule.Slot {
	return schedule.Slot{Attempt: p.Start.Number, Stage: p.Stage - stages, Task: task}
}

func (r *openRun) readRecord(ctx context.Context, slot schedule.Slot) (phaseRecord, error) {
	var read phaseRecord
	err := storage.ReadJSON(ctx, r.workspace, r.recordName(slot), &read)
	return read, err
}

func (r *openRun) readSplit(ctx context.Context, slot schedule.Slot) (phaseRecord, error) {
	if split, ok := r.splits.Get(r.recordName(slot)); ok {
		return split, nil
	}
	split, err := r.readRecord(ctx, slot)
	if err == nil {
		r.splits.Add(r.recordName(slot), split)
	}
	return split, err
}

// once does a phase or task, unless an earlier attempt has finished it. before is the records that it sums up.
func (t *task) once(ctx context.Context, p phase, before []phaseRecord, do func(*runner.Call) (phaseRecord, error)) (phaseRecord, error) {
	if t.retried {
		if done, err := t.readRecord(ctx, p.slot()); !errors.Is(err, fs.ErrNotExist) {
			return done, err
		}
	}
	call, pinned, err := t.call(ctx, p)
	if err != nil {
		return phaseRecord{}, err
	}
	done, err := do(call)
	if err != nil {
		t.reporter.flush(context.WithoutCancel(ctx))
		return phaseRecord{}, err
	}
	t.reporter.flushLog(ctx)
	done.Pinned = pinned
	if own, reported := t.reporter.board.Report(p.slot()); reported {
		done.Progress = &own.Progress
	}
	done.Result = sum(append(before, done)).Redacted(t.run.Plan().Redact)
	err = storage.WriteJSON(ctx, t.workspace, t.recordName(p.slot()), done)
	if errors.Is(err, fs.ErrExist) {
		return t.readRecord(ctx, p.slot())
	}
	return done, err
}

// sum gives the outputs of the last record, with the notes and figures of all.
func sum(records []phaseRecord) journal.Result {
	total := journal.Result{Outputs: records[len(records)-1].Outputs}
	var reports []schedule.Report
	for i, r := range records {
		total.Notes = append(total.Notes, r.Notes...)
		if r.Progress != nil && r.Progress.Figures != nil {
			reports = append(reports, schedule.Report{Slot: schedule.Slot{Task: i}, Progress: *r.Progress})
		}
	}
	if reports != nil {
		total.Progress = new(schedule.Sum(reports).Progress)
	}
	return total
}

func (t *task) call(ctx context.Context, p phase) (_ *runner.Call, pinned bool, err error) {
	var use schedule.StepInput
	var running bool
	var log *journal.Journal
	err = t.withSession(ctx, func(session *schedule.Session) error {
		use, running = session.Input(p.Start)
		running, log = running && t.journal.SummaryWithoutSteps().State == journal.Running, t.journal
		t.reporter.board.Keep(session.Running())
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	if !running {
		return nil, false, fmt.Errorf("%s has ended", p.Start.Path)
	}
	pinned, width := t.pinned[use.Node], 1
	if !pinned {
		width = t.cluster.countWorkers(ctx)
	}
	step, err := t.run.Plan().Resolve(use.Node, use.Scope)
	return &runner.Call{
		Path: p.Start.Path, Step: step, Resumed: use.Resumed || t.retried, Width: width,
		Log: t.run.Log().With("step", p.Start.Path), Summary: log.Summary, Distributed: true, Guard: t.guard,
		Report: func(progress runner.Progress) {
			t.reporter.post(schedule.Report{Slot: p.slot(), Time: time.Now(), Progress: schedule.RedactProgress(t.run.Plan(), progress)})
		},
	}, pinned, err
}

// proceed does a split or a commit, and goes straight on until there are tasks to hand out, which saves a round trip
// through Temporal for each pass.
func (t *task) proceed(ctx context.Context, p phase) (phaseEnd, error) {
	for ; ; p.Stage++ {
		if p.Stage%3 == 0 {
			split, err := t.split(ctx, p)
			p.Stage++
			if err != nil || len(split.Tasks) > 0 {
				return phaseEnd{p.Stage, len(split.Tasks), split.Pinned}, err
			}
		} else if commit, err := t.commit(ctx, p); err != nil || commit.State == nil {
			return phaseEnd{Stage: p.Stage}, err
		}
	}
}

func (t *task) split(ctx context.Context, p phase) (_ phaseRecord, err error) {
	var commit phaseRecord
	if p.Stage > 0 {
		if commit, err = t.readRecord(ctx, p.earlier(1, 0)); err != nil {
			return phaseRecord{}, err
		}
	}
	return t.once(ctx, p, []phaseRecord{commit}, func(call *runner.Call) (phaseRecord, error) {
		work, err := t.run.Split(ctx, call, commit.State)
		return phaseRecord{State: work.State, Tasks: work.Tasks}, err
	})
}

func (t *task) compute(ctx context.Context, p phase) (none struct{}, err error) {
	split, err := t.readSplit(ctx, p.earlier(1, 0))
	if err != nil {
		return none, err
	}
	_, err = t.once(ctx, p, nil, func(call *runner.Call) (phaseRecord, error) {
		result, err := t.run.Compute(ctx, call, split.State, split.Tasks[p.Task])
		return phaseRecord{State: result}, err
	})
	return none, err
}

func (t *task) commit(ctx context.Context, p phase) (phaseRecord, error) {
	split, err := t.readSplit(ctx, p.earlier(2, 0))
	if err != nil {
		return phaseRecord{}, err
	}
	tasks, results := make([]phaseRecord, len(split.Tasks)), make([]json.RawMessage, len(split.Tasks))
	var readers errgroup.Group
	readers.SetLimit(16)
	for i := range tasks {
		readers.Go(panics.Guard(func() (err error) {
			tasks[i], err = t.readRecord(ctx, p.earlier(1, i))
			results[i] = tasks[i].State
			return err
		}))
	}
	if err := readers.Wait(); err != nil {
		return phaseRecord{}, err
	}
	return t.once(ctx, p, slices.Concat([]phaseRecord{split}, tasks), func(call *runner.Call) (phaseRecord, error) {
		outcome, err := t.run.Commit(ctx, call, split.State, results)
		return phaseRecord{State: outcome.Next, Result: journal.Result{Outputs: outcome.Outputs, Notes: outcome.Notes}}, err
	})
}
