package schedule

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
)

// slowestShown bounds the queues that a step's progress names.
const slowestShown = 10

// Slot is one phase of a step's attempt, or one of its tasks.
type Slot struct {
	Attempt int `json:"attempt"` // a Start's Number
	Stage   int `json:"stage"`   // counts the phases, over all passes
	Task    int `json:"task"`
}

// Report is the latest progress in a slot.
type Report struct {
	Slot
	Time     time.Time        `json:"time"`
	Progress journal.Progress `json:"progress"`
}

// ProgressBoard collects the progress of tasks. It is safe for concurrent use, and its zero value is empty.
type ProgressBoard struct {
	mutex   sync.Mutex
	reports map[Slot]Report
}

// Post adds reports. Of two for one slot, the later counts, but a fetch's counts do not fall.
func (b *ProgressBoard) Post(reports ...Report) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.reports == nil {
		b.reports = map[Slot]Report{}
	}
	for _, report := range reports {
		earlier, later := b.reports[report.Slot], report
		if later.Time.Before(earlier.Time) {
			earlier, later = later, earlier
		}
		later.Progress = later.Progress.AtLeast(earlier.Progress)
		b.reports[report.Slot] = later
	}
}

// Keep drops the reports of all attempts but those given.
func (b *ProgressBoard) Keep(running []Start) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.DeleteFunc(b.reports, func(slot Slot, _ Report) bool {
		return !slices.ContainsFunc(running, func(start Start) bool { return start.Number == slot.Attempt })
	})
}

// Reports gives the latest report of every slot.
func (b *ProgressBoard) Reports() []Report {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Collect(maps.Values(b.reports))
}

// Sample sums up each attempt that has reported.
func (b *ProgressBoard) Sample(running ...Start) journal.Sample {
	byAttempt := map[int][]Report{}
	for _, report := range b.Reports() {
		byAttempt[report.Attempt] = append(byAttempt[report.Attempt], report)
	}
	sample := journal.Sample{Time: time.Now().UTC(), Steps: map[string]journal.Progress{}}
	for _, start := range running {
		if reports := byAttempt[start.Number]; reports != nil {
			sample.Steps[start.Path] = Sum(reports).Progress
		}
	}
	return sample
}

// Sum joins reports of one attempt. Its figures and hosts add up over all stages; the rest describes the latest stage.
func Sum(reports []Report) Report {
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Or(a.Stage-b.Stage, a.Task-b.Task) })
	var sum Report
	total := &sum.Progress
	for _, report := range reports {
		if report.Stage > sum.Stage {
			*total = journal.Progress{Figures: total.Figures, Hosts: total.Hosts}
		}
		sum.Slot = report.Slot
		part := report.Progress
		total.Doing = cmp.Or(total.Doing, part.Doing)
		total.Done += part.Done
		total.Total += part.Total
		total.Slowest = append(total.Slowest, part.Slowest...)
		total.Hosts = journal.AddHosts(total.Hosts, part.Hosts)
		for name, figure := range part.Figures {
			if total.Figures == nil {
				total.Figures = map[string]int64{}
			}
			total.Figures[name] += figure
		}
	}
	slices.SortStableFunc(total.Slowest, func(a, b journal.Backlog) int { return cmp.Compare(b.Seconds, a.Seconds) })
	total.Slowest = total.Slowest[:min(len(total.Slowest), slowestShown)]
	return sum
}

// Report gives the latest report in a slot.
func (b *ProgressBoard) Report(slot Slot) (report Report, found bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	report, found = b.reports[slot]
	return report, found
}

// RedactProgress gives a copy of progress with the plan's secrets hidden.
func RedactProgress(plan *plans.Plan, progress journal.Progress) journal.Progress {
	progress.Doing = plan.Redact(progress.Doing)
	progress.Figures, progress.Slowest = maps.Clone(progress.Figures), slices.Clone(progress.Slowest)
	for i := range progress.Slowest {
		progress.Slowest[i].Name = plan.Redact(progress.Slowest[i].Name)
	}
	progress.Hosts = slices.Clone(progress.Hosts)
	for i, host := range progress.Hosts {
		progress.Hosts[i].Name, progress.Hosts[i].Reason = plan.Redact(host.Name), plan.Redact(host.Reason)
	}
	return progress
}
