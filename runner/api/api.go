// Package api lets a Go program run crawl plans, read what they have stored, and add steps of its own.
//
// [Load] checks a plan, [Plan.Run] runs it, and [Plan.Open] gives its pages and its search. [NewStep] and
// [NewPageStep] make steps for plans to use. [Main] is the whole crawlplan command, with such steps.
//
// The stock URL plugins and the PDF reader run in child processes, for which the program starts itself again with one
// argument. This package serves those from its init function, so they need no call, and main does not run in them.
package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/web/parse/pdftext"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

func init() {
	plugins.ServeStockIfAsked()
	pdftext.ServeIfChild()
}

// Options are what a plan is loaded with. Each may be left out.
type Options struct {
	// Vars set the plan's vars, as --var does.
	Vars map[string]string
	// VarFiles are YAML files that set vars, as with --var-file.
	VarFiles []string
	// Workspace is a folder or an s3:// URL, in place of the plan's.
	Workspace string
	// Steps are those that the plan may use beside the built-in ones.
	Steps []Step
	// Memory is the bytes for each run, and for each reading of pages, as --memory is.
	Memory int64
	// Log gets what a run and its plugins log, with the plan's secrets hidden. By default nothing is logged.
	Log *slog.Logger
}

// Plan is a plan that has passed every check. It is safe for concurrent use.
type Plan struct {
	plan    *plans.Plan
	custom  []steps.Custom
	catalog schema.Catalog
	outputs map[string][]schema.Field // of each step, by its path without numbers
	memory  int64
	log     *slog.Logger
}

// Load reads a plan and checks it. It runs nothing. If the plan has mistakes, the error is a [schema.Problems].
func Load(path string, options Options) (*Plan, error) {
	if options.Memory != 0 && options.Memory < memory.Least {
		return nil, fmt.Errorf("the memory of %d bytes is below the least, which is %s", options.Memory, schema.Size(memory.Least))
	}
	custom := definitions(options.Steps)
	catalog, err := steps.CatalogWith(custom)
	if err != nil {
		return nil, err
	}
	plan, err := plans.Load(path, plans.Options{Catalog: catalog, Vars: options.Vars, VarFiles: options.VarFiles})
	if err != nil {
		return nil, err
	}
	plan.Workspace = storage.Absolute(cmp.Or(options.Workspace, plan.Workspace))
	log := progress.Redacting(cmp.Or(options.Log, slog.New(slog.DiscardHandler)), plan.Redact)
	outputs := map[string][]schema.Field{}
	for _, step := range plan.Root.Steps() {
		outputs[roundOrItem.ReplaceAllString(step.Path(), "")] = step.Spec().Outputs
	}
	return &Plan{plan, custom, catalog, outputs, cmp.Or(options.Memory, memory.Default), log}, nil
}

// Warnings lists what is valid in the plan, but probably wrong.
func (p *Plan) Warnings() schema.Problems { return slices.Clone(p.plan.Warnings) }

func (p *Plan) withMemory(ctx context.Context) context.Context {
	return memory.WithBudget(ctx, p.memory)
}
