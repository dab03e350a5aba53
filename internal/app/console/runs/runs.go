// Package runs follows the runs of a workspace through their journals, whichever process or machine does them.
package runs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
)

const (
	followedRuns = 16
	stepsShown   = 300
	recentRuns   = 25
)

// ErrNoRun is wrapped by the error for a run that is not in the history.
var ErrNoRun = errors.New("there is no run")

// Watcher reads a workspace, and each part of a journal only once. It is safe for concurrent use.
type Watcher struct {
	catalog   schema.Catalog
	workspace storage.FS
	followers *lru.Cache[string, *follower]
}

// NewWatcher watches a workspace, which need not exist yet.
func NewWatcher(catalog schema.Catalog, workspace storage.FS) *Watcher {
	followers, _ := lru.New[string, *follower](followedRuns) // it fails only for a size below 1
	return &Watcher{catalog, workspace, followers}
}

// Brief is a run as the history lists it. Every screen takes its counts from here.
type Brief struct {
	journal.Header
	State      journal.State   `json:"state"`
	Cancelling bool            `json:"cancelling,omitempty"` // it has been asked to stop
	Started    time.Time       `json:"started"`
	Ended      time.Time       `json:"ended,omitzero"`
	Seconds    float64         `json:"seconds"` // less the pauses between its starts
	Resumes    int             `json:"resumes"`
	Starts     []journal.Start `json:"starts"` // oldest first
	Error      string          `json:"error,omitempty"`
	journal.Counts
}

// Live reports whether the run is going on.
func (b Brief) Live() bool { return b.State == journal.Running }

// briefOf takes a summary that is up to date.
func (w *Watcher) briefOf(ctx context.Context, run journal.Summary) Brief {
	brief := Brief{
		Header: run.Header, State: run.State, Started: run.Started, Seconds: run.Duration().Seconds(), Resumes: run.Resumes,
		Starts: run.AllStarts(w.catalog), Error: run.Error, Counts: journal.CountsOf(run.Fetched(w.catalog), ""),
	}
	brief.Ended = brief.Starts[len(brief.Starts)-1].Ended
	brief.Cancelling = brief.Live() && journal.CancelRequested(ctx, w.workspace, run)
	return brief
}

// brief takes a summary from the history.
func (w *Watcher) brief(ctx context.Context, run journal.Summary) (_ Brief, err error) {
	if run.IsOpen() {
		err = w.follow(ctx, run, func(v view) { run = v.run })
	}
	return w.briefOf(ctx, run), err
}

// History is some of a workspace's runs, newest first.
type History struct {
	Runs []Brief `json:"runs"`
	More bool    `json:"more"`
	// Cancellable is the run of the console's plan that is going on, whether or not it is among the Runs.
	Cancellable *Brief `json:"cancellable,omitempty"`
}

// History lists up to limit runs, less the newest skip.
func (w *Watcher) History(ctx context.Context, skip, limit int) (History, error) {
	history := History{Runs: []Brief{}}
	for summary, err := range journal.History(ctx, w.workspace) {
		if err != nil {
			return history, err
		}
		if skip > 0 {
			skip--
			continue
		}
		history.More = len(history.Runs) == limit
		if history.More {
			break
		}
		brief, err := w.brief(ctx, summary)
		if err != nil {
			return history, err
		}
		history.Runs = append(history.Runs, brief)
	}
	return history, nil
}

// LiveRun returns the newest run of a plan that is going on, or nil. It looks at the recent runs, and at older ones
// until it has met the plan.
func (w *Watcher) LiveRun(ctx context.Context, ofPlan func(journal.Header) bool) (*Brief, error) {
	seen, met := 0, false
	for run, err := range journal.History(ctx, w.workspace) {
		seen++
		if err != nil || met && seen > recentRuns {
			return nil, err
		}
		if !ofPlan(run.Header) {
			continue
		}
		if run.State == journal.Running {
			brief, err := w.brief(ctx, run)
			return &brief, err
		}
		met = true
	}
	return nil, nil
}

// Run is all that is known of a run. Once gc has removed its journal, it has totals but no graph or steps.
type Run struct {
	Brief
	Graph        []Node              `json:"graph"`
	Totals       []journal.StepTotal `json:"totals"`
	Failures     []journal.Failure   `json:"failures"`
	Steps        []journal.Step      `json:"steps"` // the last ones to start
	EarlierSteps int                 `json:"earlier_steps"`
	Rates        Rates               `json:"rates"`
	Fetches      []Fetch             `json:"fetches"` // those under way, or else the last that had work, of each step and item
	Hosts        Hosts               `json:"hosts"`
}

// Run returns a run by its id, or the newest for "".
func (w *Watcher) Run(ctx context.Context, id string) (run Run, err error) {
	summary, err := Find(ctx, w.workspace, id)
	if err != nil {
		return run, err
	}
	err = w.follow(ctx, summary, func(v view) {
		summary = v.run
		run = Run{Graph: v.graph(), Totals: v.run.Steps, Failures: v.run.Failures, Rates: v.rates(), Fetches: v.fetches()}
		for _, step := range v.steps {
			if step.Uses != "" {
				run.Steps = append(run.Steps, step)
			}
		}
	})
	run.Brief = w.briefOf(ctx, summary)
	run.Hosts = hostsOf(summary.Hosts, run.Errors)
	run.EarlierSteps = max(0, len(run.Steps)-stepsShown)
	run.Steps = run.Steps[run.EarlierSteps:]
	return run, err
}

// Find returns the summary that the history has of a run, or of the newest for "".
func Find(ctx context.Context, workspace storage.FS, id string) (journal.Summary, error) {
	if id == "" {
		for newest, err := range journal.History(ctx, workspace) {
			return newest, err
		}
		return journal.Summary{}, fmt.Errorf("%w in %s yet", ErrNoRun, workspace.Location(""))
	}
	summary, err := journal.Find(ctx, workspace, id)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w %q in %s", ErrNoRun, id, workspace.Location(""))
	}
	return summary, err
}
