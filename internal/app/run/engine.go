package run

import (
	"context"
	"encoding/json"

	"github.com/crawlplan/crawlplan/internal/base/panics"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

func (e *execution) newEngine(host *plugins.Host) recoveringEngine {
	return recoveringEngine{steps.NewEngine(steps.Options{Workspace: e.workspace, Run: e.header.ID, Log: e.log, Plugins: host, Custom: e.custom})}
}

// prepare starts the plugins of every step that may run, so that a mistake in their settings shows before anything is
// written.
func (e *execution) prepare(ctx context.Context, host *plugins.Host) error {
	engine := e.newEngine(host) // it opens nothing but the plugins, which the caller closes
	for _, step := range resolveEarly(e.plan, e.plan.Root) {
		if err := engine.Prepare(ctx, step.Resolved); err != nil {
			return err
		}
	}
	return nil
}

type resolvedStep struct {
	plans.Resolved
	spec schema.Step
}

// resolveEarly returns the steps below a node that can be resolved before the run. The others are checked when they start.
func resolveEarly(plan *plans.Plan, node *plans.Node) (found []resolvedStep) {
	if enabled, _ := node.Enabled(plans.Scope{}); !enabled {
		return nil
	}
	if node.Kind == plans.Step {
		if step, err := plan.Resolve(node, plans.Scope{}); err == nil {
			found = append(found, resolvedStep{step, node.Spec()})
		}
	}
	for _, child := range node.Children {
		found = append(found, resolveEarly(plan, child)...)
	}
	return found
}

// recoveringEngine turns a panic into a step failure, so that the run still records its end and notifies.
type recoveringEngine struct{ *steps.Engine }

func (e recoveringEngine) Split(ctx context.Context, call *runner.Call, state json.RawMessage) (_ runner.Work, err error) {
	defer panics.Catch(&err)
	return e.Engine.Split(ctx, call, state)
}

func (e recoveringEngine) Compute(ctx context.Context, call *runner.Call, state, task json.RawMessage) (_ json.RawMessage, err error) {
	defer panics.Catch(&err)
	return e.Engine.Compute(ctx, call, state, task)
}

func (e recoveringEngine) Commit(ctx context.Context, call *runner.Call, state json.RawMessage, results []json.RawMessage) (_ runner.Outcome, err error) {
	defer panics.Catch(&err)
	return e.Engine.Commit(ctx, call, state, results)
}
