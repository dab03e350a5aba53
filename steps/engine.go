// Package steps holds the steps that a plan can use, and the engine that does them for a runner.
//
// But for [Catalog], which loading a plan needs, it is no API for other modules, and may change in any release.
package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/internal/work/render"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

// Options say which run an Engine works for.
type Options struct {
	Workspace storage.FS
	Run       string // empty for a step done by hand
	Log       *slog.Logger
	Plugins   *plugins.Host // the engine closes it; nil makes a new one
	DryRun    *DryRun       // nil in a real run
	Custom    []Custom
}

// Engine implements runner.Engine. It holds what the steps of a run share: the plugins, and each site's pace.
type Engine struct {
	options  Options
	steps    map[string]step
	plugins  *plugins.Host
	hosts    *fetcher.Hosts
	browsers *render.Host
	commits  *sync.Map // of *atomic.Int64, by the crawl's location: the last commit that this engine has made
	cycle    *cycle    // nil unless the engine is doing a part of a crawl step
}

// NewEngine makes an engine, which must be closed. Its program must have called plugins.ServeStockIfAsked.
func NewEngine(options Options) *Engine {
	engine := &Engine{options: options, steps: map[string]step{}, plugins: options.Plugins, hosts: fetcher.NewHosts(), browsers: render.NewHost(options.Log), commits: &sync.Map{}}
	if engine.plugins == nil {
		engine.plugins = plugins.NewHost(options.Log)
	}
	for _, step := range append(allSteps(), commandSteps()...) {
		engine.steps[step.Name] = step
	}
	for _, custom := range options.Custom {
		engine.steps[custom.Name] = custom.step()
	}
	return engine
}

// Close stops the plugins and browsers, and drops idle connections.
func (e *Engine) Close() {
	e.plugins.Close()
	e.hosts.Close()
	e.browsers.Close()
}

// Prepare starts a step's plugins, so that a mistake in their settings is found before any work is done.
func (e *Engine) Prepare(ctx context.Context, step plans.Resolved) error {
	if _, err := e.plugins.Chain(ctx, step.Shared.URLs); err != nil {
		return err
	}
	if e.steps[step.Uses].Fetches {
		if _, err := e.plugins.Chain(ctx, step.Shared.Assets.Chain()); err != nil {
			return err
		}
	}
	if e.steps[step.Uses].Role.Has(schema.RunsProgram) {
		e.warnOfMissingProgram(step)
	}
	_, err := e.pageRules(ctx, step)
	return err
}

// pageRules gives nil for a step that reads no content.
func (e *Engine) pageRules(ctx context.Context, step plans.Resolved) (*extract.Rules, error) {
	spec := e.steps[step.Uses].Step
	if spec.Refine != nil {
		spec = spec.Refine(spec, step.With)
	}
	if !spec.Role.Has(schema.ReadsContent) {
		return nil, nil
	}
	return extract.Compile(ctx, e.plugins, step.Shared.Pages)
}

// Split implements runner.Engine.
func (e *Engine) Split(ctx context.Context, call *runner.Call, state json.RawMessage) (runner.Work, error) {
	job, work, err := e.resume(ctx, call, state)
	if err != nil {
		return runner.Work{}, err
	}
	var tasks []json.RawMessage
	if job.state.Outcome == nil {
		if tasks, err = job.pass().split(ctx, work); err != nil {
			return runner.Work{}, err
		}
	}
	state, err = job.save(work)
	return runner.Work{State: state, Tasks: tasks}, err
}

// Compute implements runner.Engine.
func (e *Engine) Compute(ctx context.Context, call *runner.Call, state, task json.RawMessage) (json.RawMessage, error) {
	job, work, err := e.resume(ctx, call, state)
	if err != nil {
		return nil, err
	}
	return job.pass().compute(ctx, work, task)
}

// Commit implements runner.Engine.
func (e *Engine) Commit(ctx context.Context, call *runner.Call, state json.RawMessage, results []json.RawMessage) (runner.Outcome, error) {
	job, work, err := e.resume(ctx, call, state)
	if err != nil {
		return runner.Outcome{}, err
	}
	if job.state.Outcome == nil {
		pass := job.pass()
		job.state.Pass++
		if err := pass.commit(ctx, work, results); err != nil {
			return runner.Outcome{}, err
		}
	}
	if job.state.Outcome != nil {
		outcome, err := job.step.readOutcome(job.state.Outcome)
		if dry := e.options.DryRun; dry != nil && err == nil {
			dry.effect, err = work.(forecaster).effect(ctx, outcome.Outputs)
		}
		return outcome, err
	}
	next, err := job.save(work)
	return runner.Outcome{Next: next}, err
}

// Open finds a crawl as the steps see it.
func (e *Engine) Open(ctx context.Context, name schema.Crawl) (*crawl.Store, error) {
	store, err := crawl.Open(ctx, e.options.Workspace, name)
	if err != nil {
		return nil, err
	}
	return e.storeIn(store.FS()), nil
}

func (e *Engine) storeIn(folder storage.FS) *crawl.Store {
	if dry := e.options.DryRun; dry != nil {
		folder = dry.Overlay(folder)
	}
	return crawl.In(folder)
}

// resume rebuilds a step as its last phase left it, or begins it if there is no state.
func (e *Engine) resume(ctx context.Context, call *runner.Call, state json.RawMessage) (*job, any, error) {
	step, known := e.steps[call.Step.Uses]
	if !known {
		return nil, nil, fmt.Errorf("this crawlplan has no step %q", call.Step.Uses)
	}
	store, err := e.Open(ctx, call.Step.Crawl)
	if err != nil {
		return nil, nil, err
	}
	if e.options.Run != "" && !call.Distributed { // a worker may outlive its run's lock
		committed, _ := e.commits.LoadOrStore(store.Location(), new(atomic.Int64))
		store = store.Remembering(committed.(*atomic.Int64))
	}
	j := &job{engine: e, call: call, step: step, store: store}
	if j.pageRules, err = e.pageRules(ctx, call.Step); err != nil {
		return nil, nil, err
	}
	if state == nil {
		err = j.begin(ctx)
	} else {
		err = j.restore(ctx, state)
	}
	if err != nil {
		return nil, nil, err
	}
	work, err := step.start(j)
	if err == nil && j.state.Own != nil {
		err = json.Unmarshal(j.state.Own, work)
	}
	return j, work, err
}
