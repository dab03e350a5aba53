package crawl

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// Retention is the history that Collect keeps, beside the newest commit and those that are being read.
type Retention struct {
	Runs       int      // the last commit of each of so many runs; a command's commit counts as a run
	Unfinished []string // runs of which every commit is needed to resume them
	Failed     []string // runs that push out only one another, so that many bad nights leave the last good ones
	Everything bool     // every commit
}

// Collected is what Collect deleted.
type Collected struct {
	Commits int   `json:"commits"`
	Files   int   `json:"files"`
	Bytes   int64 `json:"bytes"`
}

var dataFolders = []string{commitFolder, checkpointFolder, "db", "sites", "scores", "links", "extracts", "assets", "segments", "packs", "index", "cursors", "checks", "work"}

var commitFile = regexp.MustCompile(`^commits/\d{12}\.(json|copy)`)

// isOurs spares what a crawl's folder held before, as when a plan names a folder of Nutch's, with its segments.
func isOurs(name string) bool { return datafile.IsNewName(name) || commitFile.MatchString(name) }

// Collect deletes the commits that are not to be kept, and then every file that no kept commit needs.
// The caller holds the lock, and runs no step meanwhile.
func (s *Store) Collect(ctx context.Context, keep Retention) (Collected, error) {
	var collected Collected
	needed, newest, err := s.neededFiles(ctx, keep)
	if err != nil {
		return collected, err
	}
	// Commits go first, so that every commit that is left is whole at every moment.
	for _, folder := range dataFolders {
		files, err := s.fs.List(ctx, folder)
		if err != nil {
			return collected, err
		}
		for _, file := range files {
			if needed[file.Name] || !isOurs(file.Name) {
				continue
			}
			if err := s.fs.Remove(ctx, file.Name); err != nil {
				return collected, err
			}
			if folder == commitFolder && strings.HasSuffix(file.Name, ".json") {
				collected.Commits++
			}
			collected.Files++
			collected.Bytes += file.Size
		}
	}
	s.copyManifest(ctx, newest)
	return collected, nil
}

// copyManifest gives the newest manifest a second copy. Once the commits before it are gone, it is the only record of
// its run. A disk that is still full has to do without.
func (s *Store) copyManifest(ctx context.Context, number int64) {
	if number == 0 || s.holds(ctx, copyName(number)) {
		return
	}
	if text, err := storage.ReadFile(ctx, s.fs, commitName(number)); err == nil {
		_ = storage.WriteFile(ctx, s.fs, copyName(number), text)
	}
}

// chooser gives a function that is shown each commit from newest to oldest, and tells whether to keep it.
func (r Retention) chooser() func(*Snapshot) bool {
	runs, goodRuns, seen := 0, 0, map[string]bool{}
	return func(commit *Snapshot) bool {
		run := commit.By.Run
		kept := r.Everything || slices.Contains(r.Unfinished, run)
		if run != "" && seen[run] {
			return kept
		}
		seen[run] = true
		runs++
		if slices.Contains(r.Failed, run) {
			return kept || runs <= r.Runs
		}
		goodRuns++
		return kept || goodRuns <= r.Runs
	}
}

func (s *Store) neededFiles(ctx context.Context, keep Retention) (needed map[string]bool, newest int64, err error) {
	latest, err := s.Latest(ctx) // unlike History, it does not pass over a manifest that is missing
	if err != nil {
		return nil, 0, err
	}
	pinned, err := storage.Pinned(ctx, s.fs, commitFolder)
	if err != nil {
		return nil, 0, err
	}
	needed = map[string]bool{copyName(latest.Number): true}
	for name := range pinned {
		needed[name] = path.Ext(name) != ".json" // a manifest is needed only if it is still part of the history
	}
	fetching, chosen := latest.unfetched(), keep.chooser()
	err = s.History(ctx, 0, func(commit *Snapshot) bool {
		name := commitName(commit.Number)
		if pinned[name] {
			fetching = append(fetching, commit.unfetched()...)
		}
		if chosen(commit) || commit.Number == latest.Number || pinned[name] {
			needed[name] = true
			markNeeded(needed, commit.Files())
		}
		return true
	})
	if err != nil {
		return nil, 0, err
	}
	checkpoints, err := latest.checkpointNames(ctx, fetching...)
	for _, name := range checkpoints {
		saved, err := latest.readCheckpoint(ctx, name)
		if err != nil {
			return nil, 0, err
		}
		needed[name] = true
		markNeeded(needed, saved.files())
	}
	return needed, latest.Number, err
}

func markNeeded(needed map[string]bool, files []datafile.File) {
	for _, file := range files {
		needed[file.Name] = true
	}
}
