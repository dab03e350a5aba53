package launch

import (
	"context"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/journal"
)

// choose decides whether to resume. The journal knows which steps a run did, and the crawls whether that work is still there.
func (s *site) choose(ctx context.Context, wish journal.Wish) (journal.Choice, error) {
	choice, err := journal.Choose(ctx, s.workspace, s.header, wish)
	if err != nil || !choice.Resume || choice.Last.State == journal.Running {
		return choice, err
	}
	undone, err := s.undone(ctx, choice.Last)
	if undone != "" {
		choice.Resume, choice.Reason = false, fmt.Sprintf("%s, but %s", choice.Reason, undone)
	}
	return choice, err
}

// undone says what has become of a run's work, or gives "" if it stands.
func (s *site) undone(ctx context.Context, run journal.Summary) (how string, err error) {
	empty := len(s.crawls) > 0
	for i, store := range s.crawls {
		err := store.History(ctx, 0, func(commit *crawl.Snapshot) bool {
			since := commit.By.Run != run.ID && !commit.Time.Before(run.Started)
			if empty = false; since && commit.By.Step == crawl.RollbackCommand {
				how = fmt.Sprintf("crawl %s has been rolled back since", s.header.Crawls[i])
			}
			return since
		})
		if err != nil || how != "" {
			return how, err
		}
	}
	if empty && slices.ContainsFunc(run.Steps, func(step journal.Total) bool { return step.States[journal.Succeeded] > 0 }) {
		return "its crawl is empty now", nil
	}
	return "", nil
}
