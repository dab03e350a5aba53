package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

type runCommand struct {
	Plan string `arg:"" optional:"" default:"crawl.yaml" help:"The plan."`
	workspaceFlags
	resumeFlags
	Keep   *int `placeholder:"N" help:"The runs whose last commits the gc at the end keeps. By default the plan's keep."`
	JSON   bool `help:"Write events to standard output as JSON lines, in place of the summary."`
	DryRun bool `help:"Show what the run would do, as plan does. Nothing is sent or written."`
	logFlags
	metricsFlags
	Temporal string `placeholder:"ADDR" group:"Temporal" help:"Hand the run to the workers of the Temporal server at this address."`
	temporalFlags
}

func (runCommand) Help() string {
	return "Example:\n\n  crawlplan run nightly.yaml --var batch=1000"
}

// resumeFlags says what becomes of an unfinished run.
type resumeFlags struct {
	New          bool   `xor:"resume" help:"Start a new run, even if the last one could be resumed."`
	Resume       bool   `xor:"resume" help:"Resume the last run, even if it failed or is old."`
	ResumeWithin string `default:"${resume_within}" placeholder:"DURATION" help:"How long after an interruption a run is resumed (${default})."`
}

func (f resumeFlags) wish() (journal.ResumeOptions, error) {
	within, err := schema.ParseDuration(f.ResumeWithin)
	if err != nil {
		return journal.ResumeOptions{}, usageError{fmt.Errorf("--resume-within: %w", err)}
	}
	return journal.ResumeOptions{New: f.New, Resume: f.Resume, Within: within}, nil
}

func (c *runCommand) Run(ctx context.Context) error {
	wish, err := c.wish()
	if err != nil {
		return err
	}
	if c.Keep != nil && *c.Keep < 0 {
		return usageError{errors.New("--keep must not be negative")}
	}
	plan, err := c.load(c.Plan)
	if err != nil {
		return err
	}
	if c.Keep != nil {
		plan.Keep = *c.Keep
	}
	if c.DryRun {
		return redacted(plan, previewRun(ctx, plan, wish, c.JSON))
	}
	return redacted(plan, c.run(ctx, plan, wish))
}

func (c *runCommand) run(ctx context.Context, plan *plans.Plan, wish journal.ResumeOptions) error {
	console := c.console(plan.Redact)
	for _, warning := range plan.Warnings {
		console.Logger().Warn(schema.Problems{warning}.Error(), "fix", warning.Fix)
	}
	var events io.Writer
	if c.JSON {
		events = os.Stdout
	}
	watcher := progress.NewDisplay(stepSet.catalog, console, events)
	stop, err := c.serveMetrics(watcher.Metrics())
	if err != nil {
		return err
	}
	defer stop()
	summary, err := c.launch(ctx, run.Request{Plan: plan, Custom: stepSet.custom, Wish: wish, Watcher: watcher, Log: console.Logger()})
	watcher.Close(summary)
	if err != nil {
		return err
	}
	if !c.JSON {
		if err := writeSummary(withoutRepeats(summary, watcher)); err != nil {
			return err
		}
	}
	return endingError(summary, watcher)
}

func (c *runCommand) launch(ctx context.Context, request run.Request) (journal.Summary, error) {
	if c.Temporal == "" {
		return run.Local(ctx, request)
	}
	cluster, err := c.dial(ctx, c.Temporal, request.Log)
	if err != nil {
		return journal.Summary{}, err
	}
	defer cluster.Close()
	return run.OnCluster(ctx, request, cluster)
}

func writeSummary(summary journal.Summary) error {
	return run.WriteSummary(os.Stdout, stepSet.catalog, summary)
}

func endingError(run journal.Summary, log *progress.Display) error {
	switch {
	case run.State == journal.Succeeded:
		return nil
	case run.State == journal.Interrupted:
		return errStopped
	case run.Problems != nil:
		return run.Problems
	case slices.ContainsFunc(run.Failures, func(f journal.Failure) bool { return log.HasShown(f) && isCause(f, run) }):
		return errStepFailed
	}
	return errors.New(run.Error)
}

// isCause reports whether a step's failure is the run's error.
func isCause(failure journal.Failure, run journal.Summary) bool {
	return run.Error == failure.Path+": "+failure.Error
}

// withoutRepeats drops the error messages that standard error already shows, if the summary goes to the same place.
func withoutRepeats(run journal.Summary, log *progress.Display) journal.Summary {
	stdout, outErr := os.Stdout.Stat()
	stderr, errErr := os.Stderr.Stat()
	if outErr != nil || errErr != nil || !os.SameFile(stdout, stderr) {
		return run
	}
	run.Failures = slices.Clone(run.Failures)
	for i, failure := range run.Failures {
		if log.HasShown(failure) || isCause(failure, run) {
			run.Failures[i].Error = ""
		}
	}
	run.Error = ""
	return run
}
