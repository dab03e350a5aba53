package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/crawlplan/crawlplan/internal/display"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

// byHand does a step on the crawl outside any run, prints its notes, and gives its outputs.
// It leaves no file that its commit does not name, and no crawl that it failed to make.
func (c openCrawl) byHand(ctx context.Context, step string, with schema.Values) (outputs schema.Values, err error) {
	log := logFlags{}.console(func(text string) string { return text }).Logger()
	engine := steps.NewCommandEngine(steps.Options{Workspace: c.workspace, Log: log})
	defer engine.Close()
	report := slowProgress()
	call := &runner.Call{
		Path: step, Width: 1, Log: log,
		Step:   plans.Resolved{Uses: step, With: with, Crawl: c.project.Crawl, Shared: c.shared},
		Report: func(progress runner.Progress) { report("%s: %s: %d", step, progress.Doing, progress.Done) },
	}
	_, absent := os.Stat(c.store.Location())
	err = c.asWriter(ctx, step, func(ctx context.Context) error {
		return c.store.Tidily(ctx, func() error {
			outcome, err := runner.Do(ctx, engine, call)
			for _, note := range outcome.Notes {
				printNote(note)
			}
			outputs = outcome.Outputs
			return err
		})
	})
	if err != nil && errors.Is(absent, fs.ErrNotExist) {
		c.store.RemoveIfEmpty(ctx)
	}
	return outputs, err
}

func printNote(note runner.Note) {
	text := note.Text
	if note.Count > 0 {
		text += fmt.Sprintf(" (%d, such as %s)", note.Count, note.Example)
	}
	if note.Warning {
		warn(text)
	} else {
		fmt.Fprintln(os.Stderr, display.Text(text))
	}
}

func warn(text string) { fmt.Fprintln(os.Stderr, "warning:", display.Text(text)) }
