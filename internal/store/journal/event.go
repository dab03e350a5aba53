// Package journal keeps the record of a workspace's runs, in files that are written once:
//
//	runs/ID/journal/N.jsonl  what happened, in batches of events; a run resumes from these
//	runs/ID/samples/N.json   the progress of the running steps, every few seconds; also the run's sign of life
//	runs/history/ID_N.json   the run's summary as of batch N, written when it starts and when it ends
//
// Any process may read a run while it goes on, and never holds it up.
package journal

import (
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// format is the version of the files. It rises when an older program would misread them.
const format = 1

// State is where a run or a step stands.
type State string

// The states of runs and steps.
const (
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Interrupted State = "interrupted"
	Killed      State = "killed" // never written: readers find that the run has fallen silent
)

// The states that only steps have.
const (
	Skipped   State = "skipped"   // its if is false
	Retrying  State = "retrying"  // it failed, and gets another attempt
	Tolerated State = "tolerated" // it failed under continue_on_error
	Blocked   State = "blocked"   // a step that it needs failed
)

// Type tells events apart.
type Type string

// The types of event. A run that is resumed starts and ends more than once.
const (
	RunStarted  Type = "run_started"
	StepStarted Type = "step_started"
	StepEnded   Type = "step_ended"
	RunEnded    Type = "run_ended"
)

// Event is one line of a journal. Groups, loops and their rounds have events as steps do, without Uses.
type Event struct {
	Type Type      `json:"event"`
	Time time.Time `json:"time"`

	Run     *Header `json:"run,omitempty"`     // RunStarted
	Outline []Node  `json:"outline,omitempty"` // RunStarted
	// LastSample, when a killed run is resumed, is the time of the sample that Unfinished is from.
	LastSample time.Time `json:"last_sample,omitzero"`

	Path    string  `json:"step,omitempty"`
	Key     string  `json:"key,omitempty"` // of its Node
	Uses    string  `json:"uses,omitempty"`
	State   State   `json:"state,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Worked  bool    `json:"worked,omitempty"` // an executor ran the step, so Result is an input of the scheduler
	Result
}

// Result is what came of one attempt at a step.
type Result struct {
	Outputs  schema.Values   `json:"outputs,omitempty"`
	Notes    []Note          `json:"notes,omitempty"`
	Progress *Progress       `json:"progress,omitempty"` // its last
	Error    string          `json:"error,omitempty"`
	Problems schema.Problems `json:"problems,omitempty"` // set if the error is a mistake in the plan
	// Unfinished, when a run ends or is resumed, is the last progress of the steps that were cut short, by path.
	Unfinished map[string]Progress `json:"unfinished,omitempty"`
}

// Header tells what is being run, and by whom.
type Header struct {
	Format       int               `json:"format"`
	ID           string            `json:"id"`
	Plan         string            `json:"plan"` // an absolute path on the machine that started the run
	Digest       string            `json:"digest"`
	Vars         map[string]string `json:"vars,omitempty"`          // as --var gave them, less credentials
	VarsRedacted bool              `json:"vars_redacted,omitempty"` // false in runs that stored their vars as they were
	Git          *Git              `json:"git,omitempty"`
	Workspace    string            `json:"workspace"`
	Crawls       []schema.Crawl    `json:"crawls"` // those that it may write
	Keep         int               `json:"keep"`   // the runs whose last commits its gc keeps
	Host         string            `json:"host"`
	PID          int               `json:"pid"`
	PIDNamespace string            `json:"pid_namespace,omitempty"` // tells apart containers and machines of one host name
	Workflow     string            `json:"workflow,omitempty"`      // its id on Temporal, if it runs there
}

// Git is the state of the repository that holds a plan.
type Git struct {
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty"`
}

// Node is a part of the plan as it was run, from which its DAG can be drawn without the plan.
type Node struct {
	Key      string       `json:"key"`
	ID       string       `json:"id"`
	Kind     string       `json:"kind"` // step, group, repeat or foreach
	Uses     string       `json:"uses,omitempty"`
	Needs    []string     `json:"needs,omitempty"`   // ids of siblings
	Max      int          `json:"max,omitempty"`     // of a repeat's rounds
	Item     string       `json:"item,omitempty"`    // of a child of a foreach
	Fetches  bool         `json:"fetches,omitempty"` // its counts are the run's
	Crawl    schema.Crawl `json:"crawl,omitempty"`   // that a step works on
	Children []Node       `json:"children,omitempty"`
}

// Note is a line for a run's summary. Notes of one step with the same text are added up over its rounds.
type Note struct {
	Text    string `json:"text"`
	Count   int    `json:"count,omitempty"`
	Example string `json:"example,omitempty"`
	Warning bool   `json:"warning,omitempty"`
	// Latest marks a note that describes a state and not events, so that only the step's last round counts.
	Latest bool `json:"latest,omitempty"`
	// Held marks a note on a site whose answers were held. The summary leads with those.
	Held bool `json:"held,omitempty"`
}
