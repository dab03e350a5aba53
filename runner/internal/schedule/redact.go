package schedule

import (
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/journal"
	"github.com/crawlplan/crawlplan/plans"
)

// Redact gives a copy of a result with the plan's secrets hidden.
func Redact(plan *plans.Plan, result journal.Result) journal.Result {
	result.Error = plan.Redact(result.Error)
	result.Notes, result.Problems = slices.Clone(result.Notes), slices.Clone(result.Problems)
	for i := range result.Notes {
		note := &result.Notes[i]
		note.Text, note.Example = plan.Redact(note.Text), plan.Redact(note.Example)
	}
	for i := range result.Problems {
		problem := &result.Problems[i]
		problem.What, problem.Fix = plan.Redact(problem.What), plan.Redact(problem.Fix)
	}
	result.Outputs = maps.Clone(result.Outputs)
	for key, output := range result.Outputs {
		if text, ok := output.(string); ok {
			result.Outputs[key] = plan.Redact(text)
		}
	}
	return result
}

// RedactProgress gives a copy of progress with the plan's secrets hidden.
func RedactProgress(plan *plans.Plan, progress journal.Progress) journal.Progress {
	progress.Doing = plan.Redact(progress.Doing)
	progress.Figures, progress.Slowest = maps.Clone(progress.Figures), slices.Clone(progress.Slowest)
	for i := range progress.Slowest {
		progress.Slowest[i].Name = plan.Redact(progress.Slowest[i].Name)
	}
	return progress
}
