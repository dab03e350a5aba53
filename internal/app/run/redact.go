package run

import (
	"errors"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// Redact hides a plan's secrets in an error, since a plugin's message may quote them.
func Redact(plan *plans.Plan, err error) error {
	if problems, isProblems := errors.AsType[schema.Problems](err); isProblems {
		return journal.RedactProblems(problems, plan.Redact)
	}
	if err != nil && plan.Redact(err.Error()) != err.Error() {
		return errors.New(plan.Redact(err.Error()))
	}
	return err
}
