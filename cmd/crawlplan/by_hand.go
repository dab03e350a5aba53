package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/dustin/go-humanize"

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
	engine := steps.NewEngine(steps.Options{Workspace: c.workspace, Log: log})
	defer engine.Close()
	report := slowProgress()
	call := &runner.Call{
		Path: step, Width: 1, Log: log,
		Step: plans.Resolved{Uses: step, With: with, Crawl: c.project.Crawl, Shared: c.shared},
		Report: func(progress runner.Progress) {
			report("%s: %s: %s", step, progress.Doing, humanize.Comma(progress.Done))
		},
	}
	_, absent := os.Stat(c.store.Location())
	err = c.asWriter(ctx, step, func(ctx context.Context) error {
		return c.store.Tidily(ctx, func() error {
			outcome, err := runner.Do(ctx, &addingUp{Engine: engine}, call)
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

// addingUp reports the progress of a pass's tasks as one count.
type addingUp struct {
	runner.Engine
	done atomic.Int64
}

func (a *addingUp) Split(ctx context.Context, call *runner.Call, state json.RawMessage) (runner.Work, error) {
	a.done.Store(0)
	return a.Engine.Split(ctx, call, state)
}

func (a *addingUp) Compute(ctx context.Context, call *runner.Call, state, task json.RawMessage) (json.RawMessage, error) {
	var own atomic.Int64
	ofTask := *call
	ofTask.Report = func(progress runner.Progress) {
		progress.Done = a.done.Add(progress.Done - own.Swap(progress.Done))
		call.Report(progress)
	}
	return a.Engine.Compute(ctx, &ofTask, state, task)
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
