package run

import (
	"context"
	"fmt"
	"io"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/work/notify"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

// conclude records a run's end and runs gc, while its crawls are still locked. It is safe to call again after a failure.
// Cancelling ctx stops only the gc.
func (e *execution) conclude(ctx context.Context, log *journal.Journal, ending runner.Ending) error {
	err := e.recordEnd(context.WithoutCancel(ctx), log, ending)
	// A run that failed, perhaps for a full disk, must not leave its files to pile up.
	if ctx.Err() == nil && log.SummaryWithoutSteps().State != journal.Interrupted {
		e.gc(ctx)
	}
	return err
}

// recordEnd writes the run's end to the journal, and posts the notification.
func (e *execution) recordEnd(ctx context.Context, log *journal.Journal, ending runner.Ending) error {
	if log.SummaryWithoutSteps().State == journal.Running {
		if ending.State == journal.Succeeded {
			if err := e.verifyIndexes(ctx); err != nil {
				ending = failure(err)
			}
		}
		if err := log.End(ctx, ending.State, ending.Result); err != nil {
			return err
		}
	}
	if err := e.notify(ctx, log.Summary()); err != nil {
		undelivered := journal.Result{Error: e.plan.Redact("notify: " + err.Error())}
		if log.SummaryWithoutSteps().State != journal.Succeeded {
			e.log.Warn(undelivered.Error)
		} else if err := log.End(ctx, journal.Failed, undelivered); err != nil { // --resume posts it again
			return err
		}
	}
	return log.Publish(ctx)
}

// verifyIndexes finds damage in the files of an index that no step has had to read.
func (e *execution) verifyIndexes(ctx context.Context) error {
	for _, store := range e.crawls {
		snapshot, err := store.Latest(ctx)
		if err != nil {
			return err
		}
		if err := snapshot.VerifyIndex(ctx); err != nil {
			return fmt.Errorf("verify the search index: %w", err)
		}
	}
	return nil
}

func (e *execution) notify(ctx context.Context, run journal.Summary) error {
	target, err := e.plan.Notify()
	if target == nil || err != nil {
		return err
	}
	delivery := fmt.Sprintf("%s/%s", run.ID, run.State)
	if run.State != journal.Succeeded && run.Resumes > 0 { // a run can fail many times, but succeed only once
		delivery += fmt.Sprintf("/%d", run.Resumes)
	}
	return notify.Post(ctx, target.URL, target.Headers, delivery, steps.Catalog(), run)
}

// WriteSummary tells how a run has ended.
func WriteSummary(out io.Writer, catalog schema.Catalog, run journal.Summary) error {
	return journal.WriteSummary(out, catalog, run, func(name schema.Crawl) string { return settings.CrawlLocation(run.Workspace, string(name)) })
}
