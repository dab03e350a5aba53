// Package control starts and cancels runs for the console, and deploys the index of each run that notifies it.
package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// RefusedError is a request that conflicts with the current state of the runs.
type RefusedError struct {
	error
	Run string // set if this run is already as the request wants it
}

func refuse(format string, values ...any) error {
	return RefusedError{error: fmt.Errorf(format, values...)}
}

// Launcher runs one plan. A run is a process of its own, so that it and the console cannot exhaust each other.
type Launcher struct {
	Plan      string // an absolute path
	Workspace storage.FS
	// Command prepares a `crawlplan run --json` of the plan.
	Command func() *exec.Cmd
	Log     *slog.Logger

	mutex sync.Mutex
	child *child
}

type child struct {
	run   string
	ended chan struct{}
}

func (c *child) alive() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// Start starts a run or resumes one, as the run command does, and gives its id.
func (l *Launcher) Start(ctx context.Context) (string, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.awaitChild(ctx); err != nil {
		return "", err
	}
	command, stderr := l.Command(), &prefixWriter{}
	command.Stderr = io.MultiWriter(stderr, command.Stderr)
	events, err := command.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := command.Start(); err != nil {
		return "", err
	}
	started := &child{ended: make(chan struct{})}
	var first journal.Event
	err = json.NewDecoder(events).Decode(&first)
	if err == nil && first.Run != nil {
		started.run = first.Run.ID
	}
	go func() {
		defer close(started.ended)
		_, _ = io.Copy(io.Discard, events)
		_ = command.Wait() // the journal tells how it ended
	}()
	if started.run == "" {
		<-started.ended
		return "", refuse("the run did not start: %s", strings.TrimPrefix(strings.TrimSpace(stderr.String()), "crawlplan: "))
	}
	l.child = started
	l.Log.Info("started run " + started.run)
	return started.run, nil
}

// awaitChild waits for a child whose run has ended, since it holds the crawls a little longer.
func (l *Launcher) awaitChild(ctx context.Context) error {
	if !l.child.alive() {
		return nil
	}
	run, err := journal.Find(ctx, l.Workspace, l.child.run)
	if err != nil {
		return err
	}
	if run.State == journal.Running {
		return RefusedError{fmt.Errorf("run %s has not ended", run.ID), run.ID}
	}
	select {
	case <-l.child.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// prefixWriter keeps the start of what is written to it.
type prefixWriter struct{ strings.Builder }

func (h *prefixWriter) Write(text []byte) (int, error) {
	const most = 8 << 10
	h.Builder.Write(text[:min(len(text), most-h.Len())])
	return len(text), nil
}

// Owns reports whether a run is of the launcher's plan.
func (l *Launcher) Owns(run journal.Header) bool { return run.Plan == l.Plan }

// Cancel asks a run of the plan to stop, whoever started it. The run keeps its work, and can be resumed.
func (l *Launcher) Cancel(ctx context.Context, run journal.Summary) error {
	switch {
	case !l.Owns(run.Header):
		return refuse("run %s is of %s, and this console controls only %s", run.ID, run.Plan, l.Plan)
	case run.State != journal.Running:
		return RefusedError{fmt.Errorf("run %s is not running", run.ID), run.ID}
	}
	l.Log.Info("cancelling run " + run.ID)
	return journal.RequestCancel(ctx, l.Workspace, run)
}

// Close cancels the run that Start began, and waits for it to save its work.
func (l *Launcher) Close(ctx context.Context) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.child.alive() {
		return
	}
	run, err := journal.Find(ctx, l.Workspace, l.child.run)
	if err == nil {
		err = l.Cancel(ctx, run)
	}
	if err == nil {
		<-l.child.ended
	}
}
