package cli

import (
	"errors"
	"io"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// reported prints err if it is a plan's problems, and returns the error with which the command should end.
func reported(err error) error {
	var problems schema.Problems
	switch {
	case errors.As(err, &problems):
		printProblems(os.Stderr, problems)
		return errReported
	case errors.As(err, new(*plans.VarError)):
		return usageError{err}
	}
	return err
}

// printProblems prints problems as validate does.
func printProblems(w io.Writer, problems schema.Problems) {
	_ = diagnostics.Text(w, diagnostics.Quote(problems)) // there is nowhere left to report that
}

// redacted is like reported, but first hides the plan's secrets, which a plugin's message may quote.
func redacted(plan *plans.Plan, err error) error { return reported(run.Redact(plan, err)) }
