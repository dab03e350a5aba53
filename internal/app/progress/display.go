// Package progress shows a run to its user: live on a terminal, as log lines in a pipe, or as JSON events.
package progress

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/schema"
)

// Display is the runner.Watcher that shows one run.
type Display struct {
	console *Console
	log     *slog.Logger
	events  io.Writer // nil unless events are wanted
	metrics *Metrics
	running []*liveStep
	shown   map[string]bool // the paths of the steps whose failures have been logged
}

// liveStep is a step that has started and not ended.
type liveStep struct {
	path     string
	started  time.Time
	logged   time.Time // when its last progress line was due
	progress journal.Progress
	meter    *Meter // nil unless it is a fetch
	status   Status
	unit     *Unit
}

// NewDisplay shows a run on a console, and writes its events as JSON lines if events is not nil.
func NewDisplay(catalog schema.Catalog, console *Console, events io.Writer) *Display {
	return &Display{console: console, log: console.Logger(), events: events, metrics: NewMetrics(catalog, "steps"), shown: map[string]bool{}}
}

// Metrics returns the figures of all that has been shown.
func (d *Display) Metrics() *Metrics { return d.metrics }

// HasShown reports whether a step's failure has been logged. One from before the run was resumed or attached has not.
func (d *Display) HasShown(failure journal.Failure) bool { return d.shown[failure.Path] }

// emit ignores output that cannot be written, which is no reason to stop a crawl.
func (d *Display) emit(event any) {
	if d.events != nil {
		_ = text.WriteJSON(d.events, event)
	}
}

// Event shows that the run or a step has started, or that a step has ended.
func (d *Display) Event(event journal.Event) {
	switch {
	case event.Type == journal.StepStarted && event.Uses != "":
		step := &liveStep{path: event.Path, started: event.Time, logged: event.Time, unit: d.metrics.Begin(event.Uses)}
		if step.unit.fetches {
			step.meter = NewMeter(event.Time)
		}
		d.running = append(d.running, step)
	case event.Type == journal.StepEnded:
		d.stepEnded(event)
	}
	event.Worked, event.Progress, event.Unfinished, event.LastSample = false, nil, nil, time.Time{}
	d.emit(event)
}

func (d *Display) stepEnded(event journal.Event) {
	if i := slices.IndexFunc(d.running, func(s *liveStep) bool { return s.path == event.Path }); i >= 0 {
		step := d.running[i]
		if event.Progress != nil {
			step.progress = *event.Progress
		}
		if step.meter != nil {
			step.status = step.meter.Read(event.Time, step.progress)
			d.showStatus(step, event.Time, true)
		}
		step.unit.Report(step.progress)
		step.unit.End(event.State)
		d.running = slices.Delete(d.running, i, i+1)
		d.console.draw(d.frame(time.Now()))
	}
	log, took := d.log.With(stepKey, event.Path), text.Duration(time.Duration(event.Seconds*float64(time.Second)))
	if event.State == journal.Failed || event.State == journal.Tolerated {
		d.shown[event.Path] = true
	}
	cause, details, _ := strings.Cut(strings.TrimSpace(event.Error), "\n")
	switch {
	case event.State == journal.Succeeded && event.Uses != "":
		log.Info("done in "+took, outputAttributes(event)...)
	case event.State == journal.Skipped:
		log.Info("skipped: its if is false")
	case event.State == journal.Blocked:
		log.Info("not run: a step that it needs failed")
	case event.State == journal.Retrying:
		log.Warn(strings.TrimSuffix("failed, and will be tried again: "+cause, ": "))
	case event.State == journal.Tolerated:
		log.Warn(strings.TrimSuffix("failed, and the run goes on: "+cause, ": "))
	case event.State == journal.Failed && event.Problems != nil: // they are printed at the end, with their lines
		log.Error("failed: the plan has a mistake")
		return
	case event.State == journal.Failed && cause != "":
		log.Error("failed: " + cause)
	}
	for line := range strings.Lines(details) {
		log.Warn(strings.TrimRight(line, "\n"))
	}
}

// outputAttributes leaves out zeros when there are many outputs, such as fetch's count for each outcome.
func outputAttributes(event journal.Event) []any {
	const few = 3
	var attributes []any
	for _, key := range slices.Sorted(maps.Keys(event.Outputs)) {
		value := event.Outputs[key]
		if number, ok := settings.Number[float64](value); ok {
			if number == 0 && len(event.Outputs) > few {
				continue
			}
			value = int64(number)
			if number != float64(int64(number)) {
				value = json.Number(fmt.Sprintf("%.3g", number))
			}
		}
		attributes = append(attributes, key, value)
	}
	return attributes
}

// Progress shows how far the running steps have come.
func (d *Display) Progress(sample journal.Sample) {
	for _, step := range d.running {
		if progress, ok := sample.Steps[step.path]; ok {
			step.progress = progress
			step.unit.Report(progress)
		}
		if step.meter != nil && sample.Time.After(step.started) {
			step.status = step.meter.Read(sample.Time, step.progress)
		}
		if sample.Time.Sub(step.logged) < statusInterval {
			continue
		}
		step.logged = step.logged.Add(sample.Time.Sub(step.logged).Truncate(statusInterval))
		if step.meter != nil {
			d.showStatus(step, sample.Time, false)
		} else if !d.console.live {
			d.log.Info(step.activity(sample.Time), stepKey, step.path)
		}
	}
	d.console.draw(d.frame(sample.Time))
}

// showStatus returns the bare line, as Nutch does, unless several fetches must be told apart.
func (d *Display) showStatus(step *liveStep, at time.Time, final bool) {
	d.emit(struct {
		Type  string    `json:"event"`
		Time  time.Time `json:"time"`
		Path  string    `json:"step"`
		Final bool      `json:"final,omitempty"`
		Status
		Slowest []journal.Backlog `json:"slowest,omitempty"`
	}{"status", at, step.path, final, step.status, step.progress.Slowest})
	switch {
	case d.console.live:
	case slices.ContainsFunc(d.running, func(other *liveStep) bool { return other != step && other.meter != nil }):
		d.log.Info(step.status.String(), stepKey, step.path)
	default:
		d.log.Info(step.status.String())
	}
}

// Close takes the live rows off the terminal, and ends the events with the run's summary, if it has one.
func (d *Display) Close(summary journal.Summary) {
	for len(d.running) > 0 {
		d.stepEnded(journal.Event{Path: d.running[0].path, Time: time.Now().UTC(), State: journal.Interrupted})
	}
	for _, line := range summary.HeldLines() {
		d.log.Warn(line)
	}
	if summary.ID != "" {
		d.emit(struct {
			Type    journal.Type    `json:"event"`
			Time    time.Time       `json:"time"`
			State   journal.State   `json:"state"`
			Summary journal.Summary `json:"summary"`
		}{journal.RunEnded, summary.Ended, summary.State, summary})
	}
}
