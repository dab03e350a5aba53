package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/runner/temporal"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

// Worker holds a worker's settings.
type Worker struct {
	Catalog schema.Catalog
	Custom  []steps.Custom // those of the catalog's steps that are not built in
	// Programs stands in for a plan's folder when a plugin program is started. If it is empty, none is.
	Programs string
	Metrics  *progress.Metrics
}

// workerRun is a run on a worker.
type workerRun struct {
	*execution
	recoveringEngine
	copies  string
	metrics *progress.Metrics
}

// Open gets a worker ready for a run.
func (w Worker) Open(ctx context.Context, workspace storage.FS, header journal.Header, log *slog.Logger) (_ temporal.Run, err error) {
	copies, err := os.MkdirTemp("", "crawlplan-plan-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(copies)
		}
	}()
	plan, home, err := receivePlan(ctx, w.Catalog, workspace, header, copies)
	if err != nil {
		return nil, err
	}
	e, err := newExecution(ctx, plan, header, workspace, progress.Redacting(log, plan.Redact))
	if err != nil {
		return nil, err
	}
	e.custom = w.Custom
	host := plugins.NewHost(e.log)
	host.Admit = func(plugin settings.Plugin) (string, error) { return w.admit(plugin, home) }
	return &workerRun{e, e.newEngine(host), copies, w.Metrics}, nil
}

func (w Worker) admit(plugin settings.Plugin, home string) (dir string, err error) {
	if w.Programs == "" {
		return "", fmt.Errorf("the plan runs the plugin %q, and this worker was not started with --allow-plugins", plugin.Run)
	}
	relative, err := filepath.Rel(home, plugin.Dir)
	return filepath.Join(w.Programs, relative), err
}

// Compute counts each task in the worker's metrics.
func (r *workerRun) Compute(ctx context.Context, call *runner.Call, state, task json.RawMessage) (json.RawMessage, error) {
	unit, counted := r.metrics.Begin(call.Step.Uses), *call
	counted.Report = func(progress runner.Progress) {
		unit.Report(progress)
		call.Report(progress)
	}
	result, err := r.recoveringEngine.Compute(ctx, &counted, state, task)
	switch {
	case err == nil:
		unit.End(journal.Succeeded)
	case ctx.Err() != nil:
		unit.End(journal.Interrupted)
	default:
		unit.End(journal.Failed)
	}
	return result, err
}

func (r *workerRun) Plan() *plans.Plan { return r.plan }

func (r *workerRun) Log() *slog.Logger { return r.log }

func (r *workerRun) Close() {
	r.recoveringEngine.Close()
	_ = os.RemoveAll(r.copies) // it is among the system's temporary files
}

var errLeftToWorkers = errors.New("the program is the workers' to run")

// prepareForWorkers checks the settings of the stock plugins. A user's programs need not be on the client's machine.
func (e *execution) prepareForWorkers(ctx context.Context) error {
	e.warnOfLocalPaths()
	host := plugins.NewHost(e.log)
	defer host.Close()
	host.Admit = func(settings.Plugin) (string, error) { return "", errLeftToWorkers }
	if err := e.prepare(ctx, host); !errors.Is(err, errLeftToWorkers) {
		return err
	}
	return nil
}

// warnOfLocalPaths is for workers that meet on S3, and so may share no folder.
func (e *execution) warnOfLocalPaths() {
	if !strings.Contains(e.header.Workspace, "://") {
		return
	}
	for _, step := range resolveEarly(e.plan, e.plan.Root) {
		for _, field := range step.spec.Settings {
			if path, set := step.With[field.Key]; set && field.Kind == schema.KindPath && !strings.Contains(fmt.Sprint(path), "://") {
				e.log.Warn(fmt.Sprintf("%s: workers will write %v on their own machines: use an s3:// URL, unless they all share that folder",
					step.Places["with."+field.Key], path))
			}
		}
	}
}
