package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// ResumeWithin is how long after an interruption a run is resumed, by default.
const ResumeWithin = 12 * time.Hour

// choose decides whether to resume. The journal knows which steps a run did, and the crawls whether that work is still there.
func (e *execution) choose(ctx context.Context, wish journal.ResumeOptions) (journal.Choice, error) {
	choice, err := journal.Choose(ctx, e.workspace, e.header, wish)
	if err != nil || !choice.Resume || choice.Last.State == journal.Running {
		return choice, err
	}
	undone, err := e.whyUndone(ctx, choice.Last)
	if undone != "" {
		choice.Resume, choice.Reason = false, fmt.Sprintf("%s, but %s", choice.Reason, undone)
	}
	return choice, err
}

// undoCommands lists the commands that can undo a run's work, each with its word for messages.
var undoCommands = map[string]string{crawl.RollbackCommand: "rolled back", crawl.RepairCommand: "repaired"}

// whyUndone says why a run's work is no longer in its crawls, or returns "" if it is.
func (e *execution) whyUndone(ctx context.Context, run journal.Summary) (how string, err error) {
	err = journal.Verify(ctx, e.workspace, run.ID)
	if damage, isDamage := errors.AsType[*storage.DamageError](err); isDamage {
		return damage.Error(), nil
	}
	if err != nil {
		return "", err
	}
	empty := len(e.crawls) > 0
	for i, store := range e.crawls {
		err := store.History(ctx, 0, func(commit *crawl.Snapshot) bool {
			since := commit.By.Run != run.ID && !commit.Time.Before(run.Started)
			empty = false
			if done, undoes := undoCommands[commit.By.Step]; since && undoes && commit.By.Run == "" {
				how = fmt.Sprintf("crawl %s has been %s since", e.header.Crawls[i], done)
			}
			return since
		})
		if err != nil || how != "" {
			return how, err
		}
	}
	if empty && slices.ContainsFunc(run.Steps, func(step journal.StepTotal) bool { return step.States[journal.Succeeded] > 0 }) {
		return "its crawl is empty now", nil
	}
	return "", nil
}
