package runner

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// Engine does the steps of one run in one process. A step is one or more passes, each of three phases: Split makes
// tasks, Compute does them side by side, and Commit takes their results. The phases may run in different processes
// and more than once, so they share nothing but the workspace and what they return, which is small and holds no
// secret. A step publishes at most one commit of its crawl, in its last pass.
type Engine interface {
	// Split plans a pass. The state is nil for the first, then what the last Commit gave as Next.
	Split(ctx context.Context, call *Call, state json.RawMessage) (Work, error)
	// Compute does one task. It writes only new files, so any attempt may be lost.
	Compute(ctx context.Context, call *Call, state, task json.RawMessage) (json.RawMessage, error)
	// Commit ends a pass with one result for each task, in the order of the tasks.
	Commit(ctx context.Context, call *Call, state json.RawMessage, results []json.RawMessage) (Outcome, error)
}

// Call is one use of a step in a run.
type Call struct {
	Path    string // as it is printed: crawl[3].fetch
	Step    plans.Resolved
	Resumed bool // an earlier attempt began, and may have committed
	Width   int  // the processes that may share the tasks: 1 in a local run
	Log     *slog.Logger
	Report  func(Progress) // never nil; it holds for the task or phase that was given this Call
}

// Work is a pass that has been split.
type Work struct {
	State json.RawMessage // for each Compute, and for Commit
	Tasks []json.RawMessage
}

// Outcome is the end of a pass.
type Outcome struct {
	Next    json.RawMessage // if it is not nil, the step goes on with another pass
	Outputs schema.Values
	Notes   []Note
}

// Note is a line for a run's summary. Notes of one step with the same text are added up over its rounds.
type Note struct {
	Text    string `json:"text"`
	Count   int    `json:"count,omitempty"`
	Example string `json:"example,omitempty"`
	Warning bool   `json:"warning,omitempty"`
	// Latest marks a note that describes a state and not events, so that only the step's last round counts.
	Latest bool `json:"latest,omitempty"`
}

// Progress is how far a task has come. The figures of a step's tasks add up.
type Progress struct {
	Doing   string           `json:"doing,omitempty"` // "sorting links"
	Done    int64            `json:"done"`
	Total   int64            `json:"total,omitempty"`   // 0 if unknown
	Figures map[string]int64 `json:"figures,omitempty"` // the step's own counters
	Slowest []Backlog        `json:"slowest,omitempty"` // the queues that will end last
}

// Backlog is the work left in one of a task's queues.
type Backlog struct {
	Name    string  `json:"name"`
	Left    int64   `json:"left"`
	Errors  int64   `json:"errors,omitempty"`
	Seconds float64 `json:"seconds"` // an estimate of the time that it needs
}
