package journal

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// Summary is a run in brief. Its size depends on the plan, and not on the number of rounds.
type Summary struct {
	Header
	State    State           `json:"state"`
	Started  time.Time       `json:"started"`
	Ended    time.Time       `json:"ended,omitzero"` // for a killed run, its last sign of life
	Resumes  int             `json:"resumes,omitempty"`
	Starts   []Start         `json:"starts,omitempty"` // see AllStarts
	Counts   Counts          `json:"fetched,omitzero"` // see Fetched
	Hosts    []Host          `json:"hosts,omitempty"`  // those that failed, and the slowest
	Error    string          `json:"error,omitempty"`
	Problems schema.Problems `json:"problems,omitempty"`
	Steps    []StepTotal     `json:"steps,omitempty"`
	Failures []Failure       `json:"failures,omitempty"` // the first maxFailures
}

// IsOpen tells whether the run has not recorded its end, so that its totals are only in its journal.
func (s Summary) IsOpen() bool { return s.State == Running || s.State == Killed }

// StepTotal is one step of the plan, over all of its rounds and items.
type StepTotal struct {
	Name    string             `json:"step"` // its path without numbers: crawl.fetch
	Uses    string             `json:"uses,omitempty"`
	States  map[State]int      `json:"states"` // how often it came to each
	Seconds float64            `json:"seconds"`
	Last    schema.Values      `json:"last,omitempty"` // the outputs of its last success
	Sum     map[string]float64 `json:"sum,omitempty"`  // of each output that is a number
	Notes   []Note             `json:"notes,omitempty"`
}

// Failure is a step that failed for a reason of its own.
type Failure struct {
	Path      string `json:"step"`
	Item      string `json:"item,omitempty"` // of each foreach that it is in
	Error     string `json:"error"`
	Tolerated bool   `json:"tolerated,omitempty"` // the run went on, by continue_on_error
}

const maxFailures = 100

// SlowHostsShown is how many slow hosts a summary has.
const SlowHostsShown = 15

var pathNumbers = regexp.MustCompile(`\[\d+\]`)

// Sum adds up an output over all uses of a step.
func (s Summary) Sum(uses, output string) int64 {
	var sum float64
	for _, total := range s.Steps {
		if total.Uses == uses {
			sum += total.Sum[output]
		}
	}
	return int64(sum)
}

func (p *runState) summary() Summary {
	summary := p.run
	summary.Counts, summary.Hosts = p.fetched(), WorstHosts(p.hosts, SlowHostsShown)
	summary.Starts = withTotal(p.starts, summary.Counts)
	lastSuccess := map[string]string{}
	for _, step := range p.steps {
		if step.State == Succeeded {
			lastSuccess[step.Key] = step.Path
		}
	}
	byName := map[string]int{}
	for _, step := range p.steps {
		if step.failedItself() && len(summary.Failures) < maxFailures {
			summary.Failures = append(summary.Failures, Failure{step.Path, step.Item, step.Error, step.State == Tolerated})
		}
		if step.Uses == "" && len(step.Notes) == 0 {
			continue
		}
		name := pathNumbers.ReplaceAllString(step.Path, "")
		key := name + " " + step.Uses // a step that repeats has the name of its loop
		if _, known := byName[key]; !known {
			byName[key] = len(summary.Steps)
			summary.Steps = append(summary.Steps,
				StepTotal{Name: name, Uses: step.Uses, States: map[State]int{}, Sum: map[string]float64{}})
		}
		summary.Steps[byName[key]].add(step, lastSuccess[step.Key] == step.Path)
	}
	return summary
}

// failedItself is false for a group that only passes on the failure of a step in it.
func (s Step) failedItself() bool {
	return s.State == Tolerated || s.State == Failed && s.Error != ""
}

func (t *StepTotal) add(step Step, latest bool) {
	t.States[step.State]++
	t.Seconds += step.Seconds
	if step.State != Succeeded {
		for figure, value := range step.Fetched.Figures("") {
			if value > 0 {
				t.Sum[figure] += float64(value)
			}
		}
		return
	}
	t.Last = step.Outputs
	for key, value := range step.Outputs {
		if number, ok := settings.Number[float64](value); ok {
			t.Sum[key] += number
		}
	}
	for _, note := range step.Notes {
		if latest || !note.Latest {
			t.Notes = AddNote(t.Notes, note)
		}
	}
}

// AddNote adds a note's count to that of the note with the same text, or else appends it.
func AddNote(notes []Note, note Note) []Note {
	if i := slices.IndexFunc(notes, func(n Note) bool { return n.Text == note.Text }); i >= 0 {
		notes[i].Count += note.Count
		return notes
	}
	return append(notes, note)
}

// Fetched adds up each output over all steps that fetch lists. It is nil if none of those has any.
// Summaries of the first release have only those sums, and no Counts.
func (s Summary) Fetched(catalog schema.Catalog) (sums map[string]int64) {
	for _, total := range s.Steps {
		if !catalog.RoleOf(total.Uses).Has(schema.FetchesLists) || len(total.Sum) == 0 {
			continue
		}
		if sums == nil {
			sums = map[string]int64{}
		}
		for output, sum := range total.Sum {
			sums[output] += int64(sum)
		}
	}
	if sums != nil {
		maps.Copy(sums, s.Counts.atLeast(CountsOf(sums, "")).Figures(""))
	}
	return sums
}
