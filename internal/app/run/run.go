// Package run starts and ends runs, locally or on Temporal: resuming, locking crawls, gc and notification.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/periodic"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/steps"
)

// Request is a user's request to run a plan.
type Request struct {
	Plan    *plans.Plan
	Custom  []steps.Custom // the steps that the plan was loaded with, beside the built-in ones
	Wish    journal.ResumeOptions
	Watcher runner.Watcher
	Log     *slog.Logger // it hides the plan's secrets
}

// execution is one run of a plan, with its workspace and crawls.
type execution struct {
	plan      *plans.Plan
	header    journal.Header
	workspace storage.FS
	crawls    []*crawl.Store // as in the header
	log       *slog.Logger
	custom    []steps.Custom
}

// openExecution opens the workspace and crawls for a run that has no id yet. It writes nothing.
func openExecution(ctx context.Context, plan *plans.Plan, log *slog.Logger) (*execution, error) {
	header, err := newHeader(plan)
	if err != nil {
		return nil, err
	}
	workspace, err := storage.At(ctx, header.Workspace)
	if err != nil {
		return nil, err
	}
	return newExecution(ctx, plan, header, workspace, log)
}

func newExecution(ctx context.Context, plan *plans.Plan, header journal.Header, workspace storage.FS, log *slog.Logger) (*execution, error) {
	e := &execution{plan: plan, header: header, workspace: workspace, log: log}
	for _, name := range header.Crawls {
		store, err := crawl.Open(ctx, workspace, name)
		if err != nil {
			return nil, err
		}
		e.crawls = append(e.crawls, store)
	}
	return e, nil
}

func newHeader(plan *plans.Plan) (header journal.Header, err error) {
	process := storage.ThisProcess("")
	header = journal.Header{
		Workspace: storage.Absolute(plan.Workspace), Crawls: plan.Written(), Keep: plan.Keep,
		Host: process.Host, PID: process.PID, PIDNamespace: process.PIDNamespace,
		Vars: plan.RedactedVars(), VarsRedacted: true,
	}
	if header.Plan, err = filepath.Abs(plan.Path); err != nil {
		return header, err
	}
	header.Digest, err = plan.Digest()
	return header, err
}

// Preview tells in a sentence whether a run would be a new one. It writes nothing.
func Preview(ctx context.Context, plan *plans.Plan, wish journal.ResumeOptions) (string, error) {
	e, err := openExecution(ctx, plan, nil)
	if err != nil {
		return "", err
	}
	choice, err := e.choose(ctx, wish)
	switch {
	case choice.Last.State == journal.Running:
		return fmt.Sprintf("Run %s is still running, and holds its crawls.", choice.Last.ID), err
	case choice.Resume:
		return fmt.Sprintf("This would resume a run: %s.", choice.Reason), err
	case choice.Reason != "":
		return fmt.Sprintf("This would be a new run: %s.", choice.Reason), err
	}
	return "This would be a new run.", err
}

// acquire picks the run's id, and calls hold to lock its crawls. It then checks the choice to resume again, since another
// run may have started or ended before the locks were taken.
func (e *execution) acquire(ctx context.Context, wish journal.ResumeOptions, hold func() (release func(), err error)) (release func(), err error) {
	e.header.Git = gitState(ctx, e.plan.Recipe().Files, e.header.Plan)
	choice, err := e.choose(ctx, wish)
	for err == nil {
		e.header.ID = choice.Last.ID
		if !choice.Resume {
			e.header.ID = journal.NewID(choice.Last.ID)
		}
		if release, err = hold(); err != nil {
			break
		}
		first := choice
		choice, err = e.choose(ctx, wish)
		same := choice.Last.ID == first.Last.ID && choice.Resume == first.Resume
		if err == nil && same && choice.Resume {
			err = fetch.ForgetFailedLogins(ctx, e.workspace, e.header.ID)
		}
		if err == nil && same {
			e.announce(choice)
			if choice.Last.State == journal.Killed && choice.Last.Workflow == "" { // it ended with no gc
				e.gc(ctx)
			}
			return release, nil
		}
		release()
	}
	return nil, err
}

func (e *execution) announce(choice journal.Choice) {
	switch {
	case choice.Resume:
		e.log.Info("resuming: " + choice.Reason)
	case choice.Reason != "":
		e.log.Info(fmt.Sprintf("starting run %s: %s", e.header.ID, choice.Reason))
	default:
		e.log.Info("starting run " + e.header.ID)
	}
}

func (e *execution) holder() storage.Holder {
	holder := storage.ThisProcess("run " + e.header.ID)
	holder.Host, holder.PID, holder.PIDNamespace = e.header.Host, e.header.PID, e.header.PIDNamespace
	return holder
}

func (e *execution) job(watcher runner.Watcher) runner.Job {
	return runner.Job{
		Plan: e.plan, Workspace: e.workspace, Header: e.header, Journal: journal.Open(e.workspace, e.header.ID),
		Watcher: watcher, Log: e.log,
	}
}

// Local runs a plan in this process. How the run ended is in the summary, which is empty if none began; an error
// means that it could not begin, or that its end could not be recorded.
func Local(ctx context.Context, request Request) (journal.Summary, error) {
	e, err := openExecution(ctx, request.Plan, request.Log)
	if err != nil {
		return journal.Summary{}, err
	}
	e.custom = request.Custom
	host := plugins.NewHost(e.log)
	defer host.Close()
	if err := e.prepare(ctx, host); err != nil {
		return journal.Summary{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	release, err := e.acquire(ctx, request.Wish, func() (func(), error) { return e.lock(ctx, stop) })
	if err != nil {
		return journal.Summary{}, err
	}

	job, engine := e.job(request.Watcher), e.newEngine(host)
	defer engine.Close()
	defer release() // first, as plugins may take seconds to exit
	defer e.watchCancel(ctx, job.Journal, func() { stop(nil) })()
	ending, err := runner.Local(ctx, job, engine)
	if lost := context.Cause(ctx); errors.Is(lost, errLockLost) {
		return journal.Summary{}, lost // the journal may be another's by now
	}
	if run := job.Journal.SummaryWithoutSteps(); run.State != journal.Running || run.PID != e.header.PID { // it never began
		return journal.Summary{}, err
	}
	if err != nil {
		ending = failure(err)
	}
	if concludeErr := e.conclude(ctx, job.Journal, ending); concludeErr != nil {
		return journal.Summary{}, cmp.Or(err, concludeErr)
	}
	return job.Journal.Summary(), nil
}

func failure(err error) runner.Ending {
	return runner.Ending{State: journal.Failed, Result: journal.Result{Error: err.Error()}}
}

// watchCancel polls for a cancel request from another process, until stop is called.
func (e *execution) watchCancel(ctx context.Context, log *journal.Journal, cancel func()) (stop func()) {
	return periodic.Every(time.Second, func() {
		if run := log.SummaryWithoutSteps(); run.State == journal.Running && journal.CancelRequested(ctx, e.workspace, run) {
			cancel()
		}
	})
}

var errLockLost = errors.New("the run has lost the lock")

// lock locks all of the run's crawls or none, and calls lost if a lock cannot be renewed.
func (e *execution) lock(ctx context.Context, lost func(error)) (release func(), err error) {
	var locks []storage.Lock
	released := make(chan struct{})
	release = func() {
		close(released)
		for _, lock := range locks {
			if err := lock.Release(); err != nil {
				e.log.Warn("a lock is left to run out: " + err.Error())
			}
		}
	}
	for _, store := range e.crawls {
		lock, err := store.Lock(ctx, e.holder())
		if err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
		go func() {
			select {
			case <-lock.Lost():
				lost(fmt.Errorf("%w of %s, which it could not renew; run again to carry on", errLockLost, store.Location()))
			case <-released:
			}
		}()
	}
	return release, nil
}
