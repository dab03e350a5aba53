package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

type validateCommand struct {
	varFlags
	plansArgument
	Format string `enum:"text,json,github,sarif" default:"text" help:"How to print the problems: ${enum}."`
	Strict bool   `help:"Exit with 1 on warnings too."`
}

func (validateCommand) Help() string {
	return "Example:\n\n  crawlplan validate plans/*.yaml --format github"
}

func (c *validateCommand) Run(context.Context) error {
	all, err := c.problemsOf(c.Plans...)
	if err != nil {
		return reported(err)
	}
	if err := diagnostics.Write(os.Stdout, c.Format, diagnostics.Quote(all)); err != nil {
		return err
	}
	mistakes := len(slices.DeleteFunc(slices.Clone(all), func(p schema.Problem) bool { return p.Warning }))
	if c.Format == "text" {
		fmt.Fprintf(os.Stderr, "checked %s: %s, %s\n", text.Plural(len(c.Plans), "plan"),
			text.Plural(mistakes, "error"), text.Plural(len(all)-mistakes, "warning"))
	}
	if mistakes > 0 || c.Strict && len(all) > 0 {
		return errReported
	}
	return nil
}

// problemsOf checks plans that may be a stranger's. It gives their errors and warnings.
func (f varFlags) problemsOf(paths ...string) (schema.Problems, error) {
	options := f.options()
	options.Untrusted = true
	var all schema.Problems
	var valid []*plans.Plan
	for _, path := range paths {
		var problems schema.Problems
		if plan, err := plans.Load(path, options); err == nil {
			problems, valid = plan.Warnings, append(valid, plan)
		} else if !errors.As(err, &problems) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, problem := range problems {
			// Two plans may include or extend the same third.
			if !slices.ContainsFunc(all, func(p schema.Problem) bool { return p.At == problem.At && p.What == problem.What }) {
				all = append(all, problem)
			}
		}
	}
	return slices.DeleteFunc(all, func(p schema.Problem) bool { // a base may leave the steps to those that extend it
		return p.Code == diagnostics.NoSteps && slices.ContainsFunc(valid, func(plan *plans.Plan) bool { return plan.Extends(p.At.File) })
	}), nil
}
