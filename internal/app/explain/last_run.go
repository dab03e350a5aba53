package explain

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/plans"
)

// run is the last run that wrote to the crawl. Its ID is empty if none is known.
type run struct{ journal.Summary }

func (c *Crawl) lastRun(ctx context.Context) (*run, error) {
	if c.run != nil {
		return c.run, nil
	}
	c.run = &run{}
	if c.plan == nil {
		return c.run, nil
	}
	workspace, err := storage.At(ctx, c.plan.Workspace)
	if err != nil {
		return nil, err
	}
	for summary, err := range journal.History(ctx, workspace) {
		if err != nil {
			return nil, err
		}
		if slices.Contains(summary.Crawls, c.name) {
			c.run.Summary, err = journal.Complete(ctx, workspace, summary)
			return c.run, err
		}
	}
	return c.run, nil
}

var roundNumbers = regexp.MustCompile(`\[\d+\]`)

// whyUnfinished says why the run did not bring a step to its end, or gives "" if it did.
func (r *run) whyUnfinished(step *plans.Node) string {
	if step == nil {
		return ""
	}
	name := roundNumbers.ReplaceAllString(step.Path(), "")
	for _, failure := range r.Failures {
		if roundNumbers.ReplaceAllString(failure.Path, "") == name {
			return fmt.Sprintf("%s failed in run %s: %s", step.ID, r.ID, firstLine(failure.Error))
		}
	}
	var states map[journal.State]int
	if i := slices.IndexFunc(r.Steps, func(total journal.StepTotal) bool { return total.Name == name }); i >= 0 {
		states = r.Steps[i].States
	}
	switch {
	case r.ID == "":
		return step.ID + " has not run yet"
	case states[journal.Succeeded] > 0:
		return ""
	case r.State == journal.Running:
		return fmt.Sprintf("run %s is under way, and has not finished %s yet", r.ID, step.ID)
	case r.State == journal.Failed:
		return fmt.Sprintf("run %s failed before %s: %s", r.ID, step.ID, firstLine(r.Error))
	case r.State != journal.Succeeded:
		return fmt.Sprintf("run %s was %s before it had finished %s", r.ID, r.State, step.ID)
	case states[journal.Skipped] > 0:
		return fmt.Sprintf("run %s skipped %s", r.ID, step.ID)
	}
	return fmt.Sprintf("the last run, %s, did not run %s", r.ID, step.ID)
}

func firstLine(message string) string {
	const maxLength = 300
	line, _, _ := strings.Cut(message, "\n")
	return text.Cut(strings.TrimSuffix(line, ":"), maxLength)
}
