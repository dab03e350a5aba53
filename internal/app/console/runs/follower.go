package runs

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/schema"
)

// samplesPerRead keeps the first look at a long run quick. Later looks read the rest.
const samplesPerRead = 2000

// follower holds what has been read of one run's journal, so that each request reads only what is new.
type follower struct {
	catalog  schema.Catalog
	mutex    sync.Mutex
	journal  *journal.Journal
	samples  int
	latest   journal.Sample
	readings map[string][]reading // of each fetch, by its path, in order of time
}

// view is a follower at one moment, for use under its mutex.
type view struct {
	*follower
	run   journal.Summary
	steps []journal.Step
}

// follow reads what a run has added, and calls look with the result.
func (w *Watcher) follow(ctx context.Context, run journal.Summary, look func(view)) error {
	f, known := w.followers.Get(run.ID)
	if !known {
		f = &follower{catalog: w.catalog, journal: journal.Open(w.workspace, run.ID), readings: map[string][]reading{}}
		w.followers.Add(run.ID, f)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// Samples come first, so that the journal has started each step that they name.
	samples, err := journal.Samples(ctx, w.workspace, run.ID, f.samples, samplesPerRead)
	if err != nil {
		return err
	}
	if len(samples) == samplesPerRead {
		f.latest = journal.LastSample(ctx, w.workspace, run.ID)
	} else if len(samples) > 0 {
		f.latest = samples[len(samples)-1]
	}
	events, err := f.journal.Refresh(ctx)
	f.add(events, samples)
	if err != nil {
		return err
	}
	look(f.view(run))
	return nil
}

func (f *follower) isFetch(uses string) bool { return f.catalog.RoleOf(uses).Has(schema.FetchesLists) }

func (f *follower) add(events []journal.Event, samples []journal.Sample) {
	for _, event := range events {
		switch {
		case event.Type == journal.RunEnded:
			f.addReadings(event.Time, event.Unfinished)
		case !f.isFetch(event.Uses):
		case event.Type == journal.StepStarted:
			f.addReading(event.Path, event.Time, journal.Progress{})
		case event.Progress != nil:
			f.addReading(event.Path, event.Time, *event.Progress)
		}
	}
	for _, sample := range samples {
		f.samples++
		f.addReadings(sample.Time, sample.Steps)
	}
}

func (f *follower) addReadings(at time.Time, steps map[string]journal.Progress) {
	for path, progress := range steps {
		if f.readings[path] != nil && progress.Figures != nil {
			f.addReading(path, at, progress)
		}
	}
}

func (f *follower) addReading(path string, at time.Time, progress journal.Progress) {
	place, _ := slices.BinarySearchFunc(f.readings[path], at, func(r reading, at time.Time) int { return r.time.Compare(at) })
	counts := journal.CountsOf(progress.Figures, "")
	f.readings[path] = slices.Insert(f.readings[path], place, reading{at, counts.Pages + counts.NotModified, counts.Bytes})
}

func (f *follower) view(run journal.Summary) view {
	v := view{follower: f}
	v.run, v.steps = f.journal.SoFar(run, f.latest)
	return v
}
