package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/runner/internal/schedule"
)

// LeaseTerm is how long a run holds its crawls when neither a worker nor its client is there to renew the leases.
const LeaseTerm = 2 * time.Minute

const renewalInterval = LeaseTerm / 8

// advance records the ends, and gives the attempts that have no workflow yet. Done twice, it gives the same.
func (t *task) advance(ctx context.Context, input advanceInput) (starts []schedule.Start, err error) {
	var ends []schedule.End
	for _, end := range input.Ends {
		commit := phaseRecord{Result: end.Failure}
		if end.Failure.Error == "" {
			if commit, err = t.readRecord(ctx, schedule.Slot{Attempt: end.Number, Stage: end.Stage}); err != nil {
				return nil, err
			}
		}
		ends = append(ends, schedule.End{Number: end.Number, Result: commit.Result})
	}
	t.addReported(ctx, ends)
	err = t.withSession(ctx, func(session *schedule.Session) error {
		if t.journal.SummaryWithoutSteps().State != journal.Running {
			return fmt.Errorf("run %s has ended", t.Run)
		}
		if input.Stop {
			session.Stop()
		}
		_, err := session.Advance(ctx, ends...)
		starts = slices.DeleteFunc(session.Running(), func(s schedule.Start) bool { return input.Stop || s.Number <= input.Newest })
		return err
	})
	return starts, err
}

// addReported gives ends the progress that no record has: that of tasks which failed, or whose worker was lost.
func (t *task) addReported(ctx context.Context, ends []schedule.End) {
	reader := newProgressReader(t.workspace, t.runRef)
	for i, end := range ends {
		if end.Error == "" && end.Progress == nil {
			continue
		}
		reader.read(ctx)
		reported := reader.board.Sample(schedule.Start{Number: end.Number}).Steps[""]
		if end.Progress != nil {
			reported = end.Progress.AtLeast(reported)
		}
		if reported.Figures != nil {
			ends[i].Progress = &reported
		}
	}
}

// keepAlive renews the run's leases and samples its progress, until it finds that the run is to be cancelled. It fails
// only if a lease or the fetch workflow is lost: storage that is away may come back in time.
func (t *task) keepAlive(ctx context.Context, _ runRef) (none struct{}, err error) {
	sampler, err := journal.NewSampler(ctx, t.workspace, t.Run)
	progress := newProgressReader(t.workspace, t.runRef)
	var renewed time.Time
	for ctx.Err() == nil {
		if journal.CancelRequested(ctx, t.workspace, t.summary) {
			return none, nil
		}
		if time.Since(renewed) >= renewalInterval {
			if err := t.checkFetchWorkflow(ctx); err != nil {
				return none, err
			}
			if err := t.run.Renew(ctx); errors.As(err, new(*storage.HeldError)) {
				return none, fmt.Errorf("the run has lost its lease: %w", err)
			} else if err == nil {
				renewed = time.Now()
			}
		}
		if err != nil {
			sampler, err = journal.NewSampler(ctx, t.workspace, t.Run)
		} else if sampler.Due() {
			t.sample(ctx, sampler, progress)
		}
		sleep(ctx, time.Second)
	}
	return none, ctx.Err()
}

// sample ignores errors: a lost sample only leaves a gap in a chart.
func (t *task) sample(ctx context.Context, sampler *journal.Sampler, progress *progressReader) {
	var running []schedule.Start
	var ended bool // keepAlive hears of that only with its next heartbeat
	_ = t.withSession(ctx, func(session *schedule.Session) error {
		running, ended = session.Running(), t.journal.SummaryWithoutSteps().State != journal.Running
		return nil
	})
	if !ended {
		progress.read(ctx)
		_ = sampler.Offer(ctx, progress.sample(running))
	}
}

// watch returns once some of the steps' workflows have been aborted, which they cannot signal, or all have completed.
func (t *task) watch(ctx context.Context, input watchInput) (aborted []stepEnd, err error) {
	for open := input.Numbers; len(open) > 0 && len(aborted) == 0 && ctx.Err() == nil; {
		sleep(ctx, checkInterval)
		var running []int
		for _, number := range open {
			switch status, err := t.cluster.status(ctx, t.stepID(number)); {
			case err != nil, isOpen(status):
				running = append(running, number)
			case status != enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
				aborted = append(aborted, stepEnd{Number: number, Failure: abortedAs(status)})
			}
		}
		open = running
	}
	return aborted, ctx.Err()
}

func abortedAs(status enums.WorkflowExecutionStatus) journal.Result {
	if status == enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED {
		return journal.Result{Error: "the step's workflow was deleted on Temporal"}
	}
	return journal.Result{Error: "the step's workflow has ended on Temporal: " + strings.ToLower(status.String())}
}

func (t *task) conclude(ctx context.Context, input concludeInput) (journal.State, error) {
	var ending runner.Ending
	var running []schedule.Start
	err := t.withSession(ctx, func(session *schedule.Session) error {
		ending.State, ending.Result = session.Outcome()
		running = session.Running()
		return nil
	})
	if err != nil {
		return "", err
	}
	if input.Failure != "" && ending.State == journal.Interrupted {
		ending = runner.Ending{State: journal.Failed, Result: journal.Result{Error: input.Failure}}
	}
	if len(running) > 0 {
		reader := newProgressReader(t.workspace, t.runRef)
		reader.read(ctx)
		ending.Unfinished = reader.sample(running).Steps
	}
	log := journal.Open(t.workspace, t.Run) // the session's must stay free for keepAlive
	if _, err := log.Refresh(ctx); err != nil {
		return "", err
	}
	err = t.run.Conclude(ctx, log, ending)
	t.reporter.flushLog(ctx)
	if err == nil {
		_ = storage.RemoveAll(ctx, t.workspace, t.scratch()+"/records") // or they go with the run's folder
	}
	return log.SummaryWithoutSteps().State, err
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
