package journal

import (
	"slices"
	"strings"
	"time"
)

// Step is where a step, group, loop or round stands, after its latest attempt.
type Step struct {
	Path     string    `json:"step"`
	Key      string    `json:"key"`            // of its Node
	Item     string    `json:"item,omitempty"` // of each foreach that it is in
	Uses     string    `json:"uses,omitempty"`
	State    State     `json:"state"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
	Attempts int       `json:"attempts"`
	Seconds  float64   `json:"seconds"`          // of all attempts
	Fetched  Counts    `json:"fetched,omitzero"` // by all attempts
	// Saved is the part of Fetched that a further attempt need not fetch again.
	Saved Counts `json:"saved,omitzero"`
	Result
}

// runState is the state of a run that its events so far add up to.
type runState struct {
	run     Summary // without what summary adds
	starts  []Start
	hosts   []Host
	seen    time.Time // when the run was last known to be alive
	outline []Node
	nodes   map[string]Node // by key, each with the items of all loops around it
	steps   []Step
	byPath  map[string]int
}

func (p *runState) apply(event Event) {
	switch event.Type {
	case RunStarted:
		p.start(event)
	case RunEnded:
		p.stopSteps(Interrupted, event.Time, event.Unfinished)
		p.setState(event.State, event.Time)
		p.run.Error, p.run.Problems = event.Error, event.Problems
	case StepStarted:
		step := p.step(event)
		step.State, step.Started, step.Ended, step.Result = Running, event.Time, time.Time{}, Result{}
		step.Attempts++
	case StepEnded:
		p.seen = event.Time
		p.endAttempt(p.step(event), event.State, event.Time, event.Result)
	}
}

func (p *runState) start(event Event) {
	p.outline, p.nodes = event.Outline, map[string]Node{}
	p.indexNodes(event.Outline, "")
	if p.run.State == Running {
		p.catchUp(Killed, Sample{Time: event.LastSample, Steps: event.Unfinished})
	}
	p.starts = append(withTotal(p.starts, p.fetched()), Start{State: Running, Started: event.Time})
	p.run, p.seen = Summary{Header: *event.Run, State: Running, Started: p.starts[0].Started, Resumes: len(p.starts) - 1}, event.Time
}

func (p *runState) indexNodes(nodes []Node, outerItem string) {
	for _, node := range nodes {
		node.Item = strings.Join(slices.DeleteFunc([]string{outerItem, node.Item}, func(item string) bool { return item == "" }), " / ")
		p.nodes[node.Key] = node
		p.indexNodes(node.Children, node.Item)
	}
}

func (p *runState) setState(state State, ended time.Time) {
	p.run.State, p.run.Ended = state, ended
	if last := len(p.starts) - 1; last >= 0 {
		p.starts[last].State, p.starts[last].Ended = state, ended
	}
}

// catchUp adds the newest sample to a run that has not recorded its end, and is Running or Killed.
func (p *runState) catchUp(state State, sample Sample) {
	if state == Running {
		p.stopSteps(Running, time.Now(), p.unfinished(sample))
		p.setState(Running, time.Time{})
		return
	}
	if sample.Time.After(p.seen) {
		p.seen = sample.Time
	}
	p.stopSteps(Killed, p.seen, p.unfinished(sample))
	p.setState(Killed, p.seen)
}

// unfinished gives a sample's progress of the attempts that are running, and not that of earlier ones.
func (p *runState) unfinished(sample Sample) map[string]Progress {
	progress := map[string]Progress{}
	for path, last := range sample.Steps {
		if index, known := p.byPath[path]; known && p.steps[index].State == Running && sample.Time.After(p.steps[index].Started) {
			progress[path] = last
		}
	}
	return progress
}

func (p *runState) step(event Event) *Step {
	index, known := p.byPath[event.Path]
	if !known {
		if p.byPath == nil {
			p.byPath = map[string]int{}
		}
		index = len(p.steps)
		p.byPath[event.Path] = index
		p.steps = append(p.steps, Step{Path: event.Path, Key: event.Key, Item: p.nodes[event.Key].Item, Uses: event.Uses})
	}
	return &p.steps[index]
}

// stopSteps ends the attempts that are running, with their last progress by path.
func (p *runState) stopSteps(state State, at time.Time, progress map[string]Progress) {
	for i := range p.steps {
		step := &p.steps[i]
		if step.State != Running {
			continue
		}
		var result Result
		if last, known := progress[step.Path]; known {
			result.Progress = &last
		}
		p.endAttempt(step, state, at, result)
	}
}

func (p *runState) endAttempt(step *Step, state State, at time.Time, result Result) {
	if step.State == Running {
		step.Seconds += max(0, at.Sub(step.Started).Seconds())
	}
	step.State, step.Result = state, result
	if state != Running {
		step.Ended = at
	}
	if result.Progress != nil {
		p.addProgress(step, *result.Progress)
	}
	if state != Succeeded {
		return
	}
	switch outputs := CountsOf(result.Outputs, ""); { // which cover all attempts
	case !p.nodes[step.Key].Fetches:
		step.Fetched = Counts{}
	case hasHeld(result.Notes): // answers that were counted as pages have turned out to be none
		step.Fetched = outputs
	default:
		step.Fetched = step.Fetched.atLeast(outputs)
	}
}

func hasHeld(notes []Note) bool {
	return slices.ContainsFunc(notes, func(note Note) bool { return note.Held })
}

// addProgress takes the last progress of an attempt. What a killed one had not saved is fetched again, and counts once.
func (p *runState) addProgress(step *Step, progress Progress) {
	step.Fetched = step.Fetched.atLeast(step.Saved.Plus(CountsOf(progress.Figures, "")))
	step.Saved = step.Saved.Plus(CountsOf(progress.Figures, SavedPrefix))
	hosts := slices.Clone(progress.Hosts)
	for i := range hosts {
		hosts[i].Crawl = p.nodes[step.Key].Crawl
	}
	p.hosts, progress.Hosts = AddHosts(p.hosts, hosts), nil
	step.Progress = &progress
}

func (p *runState) fetched() (total Counts) {
	for _, step := range p.steps {
		if p.nodes[step.Key].Fetches {
			total = total.Plus(step.Fetched.atLeast(CountsOf(step.Outputs, ""))) // the first release marked no step as a fetch
		}
	}
	return total
}
