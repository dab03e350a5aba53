package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

// byHand runs one step on the crawl outside any run, prints its notes, and returns its outputs.
func (c openCrawl) byHand(ctx context.Context, step string, with schema.Values) (schema.Values, error) {
	return printNotes(c.command(step, with).Do(ctx))
}

// mergeByHand is byHand for a step that reads other crawls.
func (c openCrawl) mergeByHand(ctx context.Context, step string, inputs []string, with schema.Values) (schema.Values, error) {
	outputs, err := printNotes(c.command(step, with).Merge(ctx, inputs))
	if errors.Is(err, run.ErrInsideInput) {
		err = usageError{err}
	}
	return outputs, err
}

func (c openCrawl) command(step string, with schema.Values) run.Command {
	report := slowProgress()
	return run.Command{
		Workspace: c.workspace,
		Step:      plans.Resolved{Uses: step, With: with, Crawl: c.selected.Crawl, Shared: c.shared},
		Log:       logFlags{}.console(func(line string) string { return line }).Logger(),
		Report: func(progress runner.Progress) {
			report("%s: %s: %s", step, progress.Doing, text.Number(progress.Done))
		},
	}
}

func printNotes(outcome runner.Outcome, err error) (schema.Values, error) {
	for _, note := range outcome.Notes {
		line := note.Text
		if note.Count > 0 {
			line += fmt.Sprintf(" (%d, such as %s)", note.Count, note.Example)
		}
		if note.Warning {
			warn(line)
		} else {
			fmt.Fprintln(os.Stderr, text.Escape(line))
		}
	}
	return outcome.Outputs, err
}

func warn(line string) { fmt.Fprintln(os.Stderr, "warning:", text.Escape(line)) }
