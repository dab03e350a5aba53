package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

// ErrLocked is wrapped by the error of a run that has not begun, because something else is writing one of its crawls.
var ErrLocked = errors.New("the crawl is locked")

// RunOptions are those of one run. With neither New nor Resume, a run that was interrupted in the last 12 hours is
// resumed.
type RunOptions struct {
	// New starts a new run, even if the last one could be resumed.
	New bool
	// Resume goes on with the last run, even if it failed or is old.
	Resume bool
	// OnEvent is called with each event, one at a time. No further step starts until it returns.
	OnEvent func(Event)
}

// The types of event.
const (
	RunStarted  = string(journal.RunStarted)
	StepStarted = string(journal.StepStarted)
	Progress    = "progress" // of each running step that counts its work, a few times a second
	StepEnded   = string(journal.StepEnded)
	RunEnded    = string(journal.RunEnded)
)

// Event is something that has happened in a run.
type Event struct {
	Type string
	Time time.Time
	// Step is the step's path, such as sites[2].fetch. Groups and loops have events too, with no Uses.
	Step, Uses string

	// State says how a step or the run has ended: succeeded, failed or interrupted. A step can also be skipped,
	// blocked, retrying or tolerated.
	State   string
	Outputs map[string]any
	Error   string

	// Doing, Done and Total are a step's progress. Total is 0 if it is not known.
	Doing       string
	Done, Total int64
}

// Result is what a run has done.
type Result struct {
	ID    string // empty if no run began
	State string // succeeded, failed or interrupted
	// Pages and Errors count what was fetched, and what could not be.
	Pages, Errors int64
	// Outputs are those of each step's last success, by its path without numbers, such as sites.fetch.
	Outputs map[string]map[string]any
	// Summary is the text that crawlplan run prints at its end.
	Summary string
}

// Run runs the plan in this process. The error is nil only if the run has succeeded.
//
// If the context ends, the run saves its work and stops, and the error wraps the context's. The next run resumes it.
func (p *Plan) Run(ctx context.Context, options RunOptions) (Result, error) {
	if options.New && options.Resume {
		return Result{}, errors.New("a run cannot be both new and resumed")
	}
	events := &watcher{plan: p, onEvent: options.OnEvent, running: map[string]string{}}
	summary, err := run.Local(p.withMemory(ctx), run.Request{
		Plan: p.plan, Custom: p.custom, Watcher: events, Log: p.log,
		Wish: journal.ResumeOptions{New: options.New, Resume: options.Resume, Within: run.ResumeWithin},
	})
	if errors.As(err, new(*storage.HeldError)) {
		return Result{}, fmt.Errorf("%w: %w", ErrLocked, err)
	}
	if err != nil {
		return Result{}, run.Redact(p.plan, err)
	}
	for _, line := range summary.HeldLines() {
		p.log.Warn(line)
	}
	events.send(Event{Type: RunEnded, Time: summary.Ended, State: string(summary.State), Error: summary.Error})
	return p.resultOf(summary), errorOf(ctx, summary)
}

func (p *Plan) resultOf(summary journal.Summary) Result {
	var text strings.Builder
	_ = run.WriteSummary(&text, p.catalog, summary) // a builder does not fail
	fetched := journal.CountsOf(summary.Fetched(p.catalog), "")
	result := Result{summary.ID, string(summary.State), fetched.Pages, fetched.Errors, map[string]map[string]any{}, text.String()}
	for _, step := range summary.Steps {
		if step.Uses != "" && step.Last != nil {
			result.Outputs[step.Name] = p.typed(step.Name, step.Last)
		}
	}
	return result
}

var roundOrItem = regexp.MustCompile(`\[\d+\]`)

// typed gives a copy of a step's outputs, whose types are the same whether or not they were read from the journal.
func (p *Plan) typed(path string, outputs schema.Values) map[string]any {
	return steps.TypedOutputs(p.outputs[roundOrItem.ReplaceAllString(path, "")], outputs)
}

func errorOf(ctx context.Context, summary journal.Summary) error {
	switch {
	case summary.State == journal.Succeeded:
		return nil
	case summary.State == journal.Interrupted: // another process can cancel it too
		return fmt.Errorf("run %s was interrupted: %w", summary.ID, cmp.Or(ctx.Err(), context.Canceled))
	case summary.Problems != nil:
		return summary.Problems
	}
	return errors.New(summary.Error)
}

// watcher turns what the runner reports into events.
type watcher struct {
	plan    *Plan
	onEvent func(Event)
	running map[string]string // what each running step uses, by its path
}

func (w *watcher) send(event Event) {
	if w.onEvent != nil {
		w.onEvent(event)
	}
}

func (w *watcher) Event(e journal.Event) {
	if e.Type == journal.StepStarted {
		w.running[e.Path] = e.Uses
	} else {
		delete(w.running, e.Path)
	}
	w.send(Event{
		Type: string(e.Type), Time: e.Time, Step: e.Path, Uses: e.Uses,
		State: string(e.State), Outputs: w.plan.typed(e.Path, e.Outputs), Error: e.Error,
	})
}

func (w *watcher) Progress(sample journal.Sample) {
	for _, path := range slices.Sorted(maps.Keys(sample.Steps)) {
		progress := sample.Steps[path]
		w.send(Event{Type: Progress, Time: sample.Time, Step: path, Uses: w.running[path], Doing: progress.Doing, Done: progress.Done, Total: progress.Total})
	}
}
