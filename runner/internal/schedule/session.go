package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
)

// Session is a run from its start, or from where it was resumed, to its end. It writes each decision to the journal
// before anyone acts on it. It is for one goroutine, and of no further use after an error.
type Session struct {
	plan    *plans.Plan
	journal *journal.Journal
	machine *machine
}

// Begin starts the run of a journal, or resumes it. The first steps are started by the first Advance.
func Begin(ctx context.Context, plan *plans.Plan, log *journal.Journal, header journal.Header) (*Session, journal.Event, error) {
	if _, err := log.Refresh(ctx); err != nil {
		return nil, journal.Event{}, err
	}
	event, err := log.Start(ctx, header, outline(plan, plan.Root.Children))
	return &Session{plan, log, newMachine(plan.Root, log.Steps(), event.Time)}, event, err
}

// Join rebuilds the newest session of a run from its journal, of which nothing must have been read.
func Join(ctx context.Context, plan *plans.Plan, log *journal.Journal) (*Session, error) {
	s := &Session{plan: plan, journal: log}
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	if s.machine == nil {
		return nil, fmt.Errorf("run %s has no journal", log.ID())
	}
	return s, nil
}

// CatchUp goes over the decisions that other processes have written.
func (s *Session) CatchUp(ctx context.Context) error {
	for {
		batch, err := s.journal.Next(ctx)
		if batch == nil {
			return err
		}
		if batch[0].Type == journal.RunStarted {
			s.machine = newMachine(s.plan.Root, s.journal.Steps(), batch[0].Time)
			continue
		}
		for _, event := range batch {
			if event.Worked {
				s.machine.end(End{s.numberOf(event.Path), event.Result}, event.Time)
			}
		}
		s.machine.events = nil
	}
}

func (s *Session) numberOf(path string) int {
	for number, a := range s.machine.running {
		if a.path == path {
			return number
		}
	}
	return 0
}

// Advance takes the ends of attempts, records what follows from them, and gives those events.
func (s *Session) Advance(ctx context.Context, ends ...End) ([]journal.Event, error) {
	now := time.Now().UTC()
	for _, end := range ends {
		s.machine.end(end, now)
	}
	events := s.machine.events
	s.machine.events = nil
	if events == nil {
		return nil, nil
	}
	for i := range events {
		events[i].Result = events[i].Redacted(s.plan.Redact)
	}
	return events, s.journal.Append(ctx, events...)
}

// Stop keeps any further step from being started. Those that succeed yet are still recorded.
func (s *Session) Stop() { s.machine.stopped = true }

// Running gives the attempts that have not ended, oldest first.
func (s *Session) Running() []Start {
	starts := make([]Start, 0, len(s.machine.running))
	for _, number := range slices.Sorted(maps.Keys(s.machine.running)) {
		starts = append(starts, s.machine.running[number].Start)
	}
	return starts
}

// StepInput is what an executor needs, beside the plan, to do an attempt.
type StepInput struct {
	Node    *plans.Node
	Scope   plans.Scope
	Resumed bool
}

// Input looks up an attempt. It is not found once it has ended.
func (s *Session) Input(start Start) (use StepInput, found bool) {
	if a := s.machine.running[start.Number]; a != nil {
		return StepInput{a.node, a.scope, a.resumed}, true
	}
	return StepInput{}, false
}

// Outcome tells how the session stands once nothing is running: a plan that has not ended was interrupted.
func (s *Session) Outcome() (journal.State, journal.Result) {
	switch o := s.machine.outcome; {
	case o == nil:
		return journal.Interrupted, journal.Result{}
	case o.failed != "":
		return journal.Failed, journal.Result{Error: o.failed + ": " + o.Error, Problems: o.Problems}.Redacted(s.plan.Redact)
	}
	return journal.Succeeded, journal.Result{}
}
