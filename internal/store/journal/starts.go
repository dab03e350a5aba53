package journal

import (
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Start is one stretch of a run: from when it was started or resumed until it stopped.
type Start struct {
	State   State     `json:"state"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"` // if it was killed, its last sign of life
	Seconds float64   `json:"seconds"`
	Counts            // what it has added to the run's
}

// Duration is the time that the start took, or has taken so far.
func (s Start) Duration() time.Duration {
	if s.State == Running {
		return time.Since(s.Started)
	}
	return max(0, s.Ended.Sub(s.Started))
}

// starts stands in with the whole run for a summary of the first release, which has none.
func (s Summary) starts() []Start {
	if len(s.Starts) == 0 {
		return []Start{{State: s.State, Started: s.Started, Ended: s.Ended}}
	}
	return s.Starts
}

// AllStarts gives the run's starts, oldest first. There is at least one, and their counts add up to the run's.
func (s Summary) AllStarts(catalog schema.Catalog) []Start {
	return withTotal(s.starts(), CountsOf(s.Fetched(catalog), ""))
}

// withTotal gives the last start what the others leave of a total, and each its Seconds.
func withTotal(starts []Start, total Counts) []Start {
	starts = slices.Clone(starts)
	for i := range starts {
		if i == len(starts)-1 {
			starts[i].Counts = total
		}
		starts[i].Seconds = starts[i].Duration().Seconds()
		total = total.minus(starts[i].Counts)
	}
	return starts
}

// Duration is the time that the run has taken, less the pauses between its starts.
func (s Summary) Duration() (total time.Duration) {
	for _, start := range s.starts() {
		total += start.Duration()
	}
	return total
}

// Elapsed gives the run's Duration as it was at some time.
func Elapsed(starts []Start, at time.Time) (total time.Duration) {
	for _, start := range starts {
		total += min(max(0, at.Sub(start.Started)), start.Duration())
	}
	return total
}
