package launch

import (
	"context"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/journal"
	"github.com/crawlplan/crawlplan/internal/notify"
	"github.com/crawlplan/crawlplan/runner"
)

// conclude ends a run whose crawls are still held. It does what is left to do if it is called again.
// The end of the context only cuts the gc short.
func (s *site) conclude(ctx context.Context, log *journal.Journal, ending runner.Ending) error {
	lasting := context.WithoutCancel(ctx)
	if log.Brief().State == journal.Running {
		if err := log.End(lasting, ending.State, ending.Result); err != nil {
			return err
		}
	}
	if err := s.notify(lasting, log.Summary()); err != nil {
		undelivered := journal.Result{Error: s.plan.Redact("notify: " + err.Error())}
		if log.Brief().State != journal.Succeeded {
			s.log.Warn(undelivered.Error)
		} else if err := log.End(lasting, journal.Failed, undelivered); err != nil { // --resume posts it again
			return err
		}
	}
	if err := log.Publish(lasting); err != nil {
		return err
	}
	if log.Brief().State == journal.Succeeded {
		if err := s.collect(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("gc did not finish: " + err.Error())
		}
	}
	return nil
}

func (s *site) notify(ctx context.Context, run journal.Summary) error {
	target, err := s.plan.Notify()
	if target == nil || err != nil {
		return err
	}
	delivery := fmt.Sprintf("%s/%s", run.ID, run.State)
	if run.State != journal.Succeeded && run.Resumes > 0 { // a run can fail many times, but succeed only once
		delivery += fmt.Sprintf("/%d", run.Resumes)
	}
	return notify.Post(ctx, target.URL, target.Headers, delivery, run)
}

func (s *site) collect(ctx context.Context) error {
	unfinished, err := journal.Unfinished(ctx, s.workspace)
	if err != nil {
		return err
	}
	for _, store := range s.crawls {
		if _, err := store.Collect(ctx, crawl.Retention{Runs: s.header.Keep, Unfinished: unfinished}); err != nil {
			return err
		}
	}
	return journal.Prune(ctx, s.workspace, max(1, s.header.Keep))
}
