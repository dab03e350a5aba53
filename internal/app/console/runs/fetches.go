package runs

import (
	"time"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// reading is a fetch's counts at one time.
type reading struct {
	time         time.Time
	pages, bytes int64 // pages has those that were not modified too
}

// Rates is the speed of all of a run's fetches together, over equal spans of the time for which it ran.
type Rates struct {
	Span  float64   `json:"span_seconds"`
	Pages []float64 `json:"pages_per_second"`
	Bytes []float64 `json:"bytes_per_second"`
}

const (
	maxSpans = 120
	minSpan  = 10 * time.Millisecond
)

// rates spreads what was fetched between two readings evenly over that time.
func (v view) rates() Rates {
	starts, length := v.run.AllStarts(v.catalog), v.run.Duration()
	if v.run.State == journal.Running { // nothing is known past the last reading, and a drop to 0 would mislead
		length = 0
		for _, readings := range v.readings {
			length = max(length, journal.Elapsed(starts, readings[len(readings)-1].time))
		}
	}
	if len(v.readings) == 0 || length <= 0 {
		return Rates{}
	}
	// Spans double, so that a live chart keeps its shape as it grows.
	span := minSpan
	for span*maxSpans < length {
		span *= 2
	}
	count := int((length + span - 1) / span)
	rates := Rates{span.Seconds(), make([]float64, count), make([]float64, count)}
	for _, readings := range v.readings {
		for i, to := range readings[1:] {
			from := readings[i]
			begin, finish := journal.Elapsed(starts, from.time), journal.Elapsed(starts, to.time)
			for at := begin.Truncate(span); begin < finish && at < min(finish, length); at += span {
				share := float64(min(at+span, finish)-max(at, begin)) / float64(finish-begin) / min(span, length-at).Seconds()
				// The counts fall when a fetch starts again.
				rates.Pages[at/span] += share * float64(max(0, to.pages-from.pages))
				rates.Bytes[at/span] += share * float64(max(0, to.bytes-from.bytes))
			}
		}
	}
	return rates
}

// Fetch is the status line of one fetch.
type Fetch struct {
	Path    string            `json:"step"`
	Item    string            `json:"item,omitempty"`
	State   journal.State     `json:"state"`
	Status  progress.Status   `json:"status"`  // with the counts of all attempts
	Slowest []journal.Backlog `json:"slowest"` // the queues that will end last
}

func (v view) fetches() (fetches []Fetch) {
	var shown []journal.Step
	places := map[string]int{} // by key, which the rounds of a loop share
	for _, step := range v.steps {
		hadWork := step.Fetched != journal.Counts{} || step.Progress != nil && step.Progress.Total > 0
		if !v.isFetch(step.Uses) || step.Attempts == 0 || step.State == journal.Succeeded && !hadWork {
			continue
		}
		if place, known := places[step.Key]; known {
			shown[place] = step
		} else {
			places[step.Key], shown = len(shown), append(shown, step)
		}
	}
	for _, step := range shown[max(0, len(shown)-stepsShown):] {
		fetches = append(fetches, v.fetch(step))
	}
	return fetches
}

func (v view) fetch(step journal.Step) Fetch {
	fetch := Fetch{Path: step.Path, Item: step.Item, State: step.State}
	if step.Progress != nil {
		fetch.Status, fetch.Slowest = v.status(step), step.Progress.Slowest
	}
	if status, counts := &fetch.Status, step.Fetched; counts != (journal.Counts{}) {
		status.Pages, status.NotModified, status.Errors, status.Bytes = counts.Pages, counts.NotModified, counts.Errors, counts.Bytes
	}
	return fetch
}

func (v view) status(step journal.Step) progress.Status {
	readings, meter := v.readings[step.Path], progress.NewMeter(step.Started)
	const recent = 8 // readings, which is more than the meter looks back
	for _, r := range readings[max(0, len(readings)-recent) : len(readings)-1] {
		if r.time.After(step.Started) {
			meter.Read(r.time, journal.Progress{Figures: map[string]int64{"pages": r.pages, "bytes": r.bytes}})
		}
	}
	return meter.Read(readings[len(readings)-1].time, *step.Progress)
}
