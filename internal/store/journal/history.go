package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/storage"
)

const (
	historyFolder = "runs/history"
	// killedAfter is how long a run may add nothing to its folder before it counts as killed.
	killedAfter = time.Minute
)

// Publish puts the run's present summary in the history.
func (j *Journal) Publish(ctx context.Context) error {
	err := storage.WriteJSON(ctx, j.workspace, fmt.Sprintf("%s/%s_%08d.json", historyFolder, j.id, j.batches), j.Summary())
	if storage.IgnoreExist(err) != nil {
		return fmt.Errorf("write the history: %w", err)
	}
	return nil
}

// historyEntry is a run in the history.
type historyEntry struct {
	id   string
	name string // of its newest summary
}

// listHistory lists the history, newest run first.
func listHistory(ctx context.Context, workspace storage.FS) ([]historyEntry, error) {
	files, err := workspace.List(ctx, historyFolder)
	var found []historyEntry
	for _, file := range slices.Backward(files) {
		id, _, ok := strings.Cut(path.Base(file.Name), "_")
		if ok && path.Ext(file.Name) == ".json" && (found == nil || found[len(found)-1].id != id) {
			found = append(found, historyEntry{id, file.Name})
		}
	}
	return found, err
}

// read gives the summary, with the state that the run is really in. A summary that is damaged stands for a run
// that failed, so that it does not block later runs.
func (e historyEntry) read(ctx context.Context, workspace storage.FS) (Summary, error) {
	var run Summary
	err := storage.ReadJSON(ctx, workspace, e.name, &run)
	if errors.As(err, new(*storage.DamageError)) {
		return Summary{Header: Header{ID: e.id}, State: Failed, Error: err.Error()}, nil
	}
	run.redact()
	if err != nil || run.State != Running {
		return run, err
	}
	files, err := workspace.List(ctx, Folder(e.id))
	seen := run.Started
	for _, file := range files {
		if file.Modified.After(seen) {
			seen = file.Modified
		}
	}
	if time.Since(seen) > killedAfter || run.Workflow == "" && storage.ProcessEnded(run.Host, run.PIDNamespace, run.PID) {
		run.State, run.Ended = Killed, seen.UTC()
	}
	return run, err
}

// History gives the runs of a workspace, newest first, and reads each only when it is asked for.
// A run that is running or was killed lacks its steps until [Complete] adds them.
func History(ctx context.Context, workspace storage.FS) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		listed, err := listHistory(ctx, workspace)
		if err != nil {
			yield(Summary{}, err)
			return
		}
		for _, entry := range listed {
			run, err := entry.read(ctx, workspace)
			if !yield(run, err) || err != nil {
				return
			}
		}
	}
}

// Find gives one run of the history. If there is none, the error is fs.ErrNotExist.
func Find(ctx context.Context, workspace storage.FS, id string) (Summary, error) {
	listed, err := listHistory(ctx, workspace)
	if err != nil {
		return Summary{}, err
	}
	if i := slices.IndexFunc(listed, func(e historyEntry) bool { return e.id == id }); i >= 0 {
		return listed[i].read(ctx, workspace)
	}
	return Summary{}, &fs.PathError{Op: "find run", Path: id, Err: fs.ErrNotExist}
}

// Complete adds the steps so far to the summary of a run that has not recorded its end.
func Complete(ctx context.Context, workspace storage.FS, run Summary) (Summary, error) {
	if !run.IsOpen() {
		return run, nil
	}
	log, sample := Open(workspace, run.ID), LastSample(ctx, workspace, run.ID)
	_, err := log.Refresh(ctx)
	if errors.As(err, new(*storage.DamageError)) {
		run.Error, err = err.Error(), nil
	}
	run, _ = log.SoFar(run, sample)
	return run, err
}

// Unfinished lists the runs that are running or could be resumed: those that did not succeed, and that no later
// run has overtaken.
func Unfinished(ctx context.Context, workspace storage.FS) ([]string, error) {
	var ids []string
	var later []Header
	for run, err := range History(ctx, workspace) {
		if err != nil {
			return nil, err
		}
		overtaken := slices.ContainsFunc(later, run.overlaps)
		if run.State == Running || run.State != Succeeded && !overtaken {
			ids = append(ids, run.ID)
		}
		if !slices.ContainsFunc(later, func(h Header) bool { return h.Plan == run.Plan && slices.Equal(h.Crawls, run.Crawls) }) {
			later = append(later, run.Header)
		}
	}
	return ids, nil
}

// summariesKept bounds the history, which every run reads.
const summariesKept = 500

// Prune removes the folders of all runs but the newest keep and the unfinished. Their summaries stay in the history,
// up to summariesKept.
func Prune(ctx context.Context, workspace storage.FS, keep int) error {
	listed, err := listHistory(ctx, workspace)
	if err != nil || len(listed) <= keep {
		return err
	}
	unfinished, err := Unfinished(ctx, workspace)
	if err != nil {
		return err
	}
	ages := map[string]int{}
	for age, entry := range listed {
		if !slices.Contains(unfinished, entry.id) {
			ages[entry.id] = age
		}
	}
	files, err := workspace.List(ctx, "runs")
	for _, file := range files {
		id, _, _ := strings.Cut(strings.TrimPrefix(file.Name, "runs/"), "/")
		limit := keep
		if path.Dir(file.Name) == historyFolder {
			id, _, _ = strings.Cut(path.Base(file.Name), "_")
			limit = max(keep, summariesKept)
		}
		if age, finished := ages[id]; finished && age >= limit {
			if err := workspace.Remove(ctx, file.Name); err != nil {
				return err
			}
		}
	}
	return err
}

// Unsuccessful lists the runs of the history that have not succeeded.
func Unsuccessful(ctx context.Context, workspace storage.FS) (ids []string, err error) {
	for run, err := range History(ctx, workspace) {
		if err != nil {
			return nil, err
		}
		if run.State != Succeeded {
			ids = append(ids, run.ID)
		}
	}
	return ids, nil
}
