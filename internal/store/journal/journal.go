package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// Folder is where a run's files lie in the workspace. Prune removes all that is in it.
func Folder(id string) string { return "runs/" + id }

// Journal reads and appends the events of one run, and tracks the state that they add up to.
// One goroutine may call Next, Refresh and Append while others read that state.
type Journal struct {
	workspace storage.FS
	id        string

	mutex   sync.Mutex
	batches int
	state   runState
}

// Open gives a run's journal, with nothing read yet. The run need not exist.
func Open(workspace storage.FS, id string) *Journal {
	return &Journal{workspace: workspace, id: id}
}

// ID is the id of the run.
func (j *Journal) ID() string { return j.id }

func (j *Journal) nextName() string {
	return fmt.Sprintf("%s/journal/%08d.jsonl", Folder(j.id), j.batches+1)
}

// Next reads the next batch of events. It gives none at the journal's present end.
func (j *Journal) Next(ctx context.Context) ([]Event, error) {
	data, err := storage.ReadFile(ctx, j.workspace, j.nextName())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	events, err := decodeBatch(data, j.batches == 0)
	if err != nil {
		return nil, &storage.DamageError{Location: j.workspace.Location(j.nextName()), Cause: err}
	}
	if header := events[0].Run; header != nil && header.Format > format {
		return nil, fmt.Errorf("run %s has journal format %d, and this crawlplan reads up to %d", j.id, header.Format, format)
	}
	j.add(events)
	return events, nil
}

func decodeBatch(data []byte, first bool) ([]Event, error) {
	var events []Event
	for line := range bytes.Lines(data) {
		var event Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		if (event.Type == RunStarted || first && events == nil) && event.Run == nil {
			return nil, errors.New("the run has no header")
		}
		event.redact()
		events = append(events, event)
	}
	if events == nil {
		return nil, errors.New("it is empty")
	}
	return events, nil
}

// Refresh reads all that has been added since the last call, at the cost of one look-up if that is nothing.
func (j *Journal) Refresh(ctx context.Context) ([]Event, error) {
	var all []Event
	for {
		events, err := j.Next(ctx)
		if events == nil {
			return all, err
		}
		all = append(all, events...)
	}
}

// Append adds events as one batch. It fails with fs.ErrExist if the journal has a batch that was not read yet.
func (j *Journal) Append(ctx context.Context, events ...Event) error {
	var data bytes.Buffer
	for _, event := range events {
		if event.Run != nil {
			event.Run.Format = format
		}
		if err := json.NewEncoder(&data).Encode(event); err != nil {
			return fmt.Errorf("record step %s: %w", event.Path, err)
		}
	}
	if err := storage.WriteFile(ctx, j.workspace, j.nextName(), data.Bytes()); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	j.add(events)
	return nil
}

func (j *Journal) add(events []Event) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.batches++
	for _, event := range events {
		j.state.apply(event)
	}
}

// Start records that the run starts, or is resumed, and lists it in the history.
func (j *Journal) Start(ctx context.Context, header Header, outline []Node) (Event, error) {
	event := Event{Type: RunStarted, Time: time.Now().UTC(), Run: &header, Outline: outline}
	if j.SummaryWithoutSteps().State == Running { // it was killed
		event.LastSample, event.Unfinished = j.lastProgress(ctx)
	}
	if err := j.Append(ctx, event); err != nil {
		return event, err
	}
	return event, j.Publish(ctx)
}

// End records how the run ended. Until Publish follows, the history has it as running, so that a run that is killed
// in between is resumed, and does again what was left to do.
func (j *Journal) End(ctx context.Context, state State, result Result) error {
	if state != Succeeded && result.Unfinished == nil { // the steps ran in other processes
		_, result.Unfinished = j.lastProgress(ctx)
	}
	return j.Append(ctx, Event{Type: RunEnded, Time: time.Now().UTC(), State: state, Result: result})
}

// lastProgress gives the time of the newest sample, and its progress of the attempts that are running.
func (j *Journal) lastProgress(ctx context.Context) (time.Time, map[string]Progress) {
	sample := LastSample(ctx, j.workspace, j.id)
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return sample.Time, j.state.unfinished(sample)
}

// SoFar gives a run of the history with its steps. If the run has not recorded its end, both are brought up to its
// newest sample.
func (j *Journal) SoFar(run Summary, newest Sample) (Summary, []Step) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	state := j.state
	state.starts, state.steps = slices.Clone(state.starts), slices.Clone(state.steps)
	if !run.IsOpen() || state.starts == nil {
		return run, state.steps
	}
	state.catchUp(run.State, newest)
	sofar := state.summary()
	run.Starts, run.Counts, run.Hosts, run.Steps, run.Failures = sofar.Starts, sofar.Counts, sofar.Hosts, sofar.Steps, sofar.Failures
	return run, state.steps
}

// Outline gives the tree of the plan's steps and groups, as it was run.
func (j *Journal) Outline() []Node {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.state.outline
}

// Steps gives each step, group, loop and round that the run has come to, in that order.
func (j *Journal) Steps() []Step {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.Clone(j.state.steps)
}

// Summary sums up the run so far. Its state is the one that was written: [Find] also tells a killed run.
func (j *Journal) Summary() Summary {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.state.summary()
}

// SummaryWithoutSteps is Summary without the starts, counts, hosts, steps and failures, which take time to sum up.
func (j *Journal) SummaryWithoutSteps() Summary {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.state.run
}

// Verify reads a run's whole journal. It gives a *storage.DamageError if a batch is damaged, or missing before a later one.
func Verify(ctx context.Context, workspace storage.FS, id string) error {
	log := Open(workspace, id)
	files, err := workspace.List(ctx, path.Dir(log.nextName()))
	if err != nil {
		return err
	}
	if _, err := log.Refresh(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(file storage.Info) bool { return path.Ext(file.Name) == ".jsonl" && file.Name > log.nextName() }) {
		return &storage.DamageError{Location: workspace.Location(log.nextName()), Cause: errors.New("it is missing")}
	}
	return nil
}
