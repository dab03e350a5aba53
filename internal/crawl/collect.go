package crawl

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/sealed"
)

// Retention is the history that Collect keeps, beside the newest commit.
type Retention struct {
	Runs       int      // the last commit of each of so many runs; a command's commit counts as a run
	Unfinished []string // runs of which every commit is needed to resume them
	Everything bool     // every commit
}

// Collected is what Collect deleted.
type Collected struct {
	Commits int   `json:"commits"`
	Files   int   `json:"files"`
	Bytes   int64 `json:"bytes"`
}

var dataFolders = []string{commitFolder, checkpointFolder, "db", "scores", "links", "segments", "packs", "index", "cursors", "work"}

var commitFile = regexp.MustCompile(`^commits/\d{12}\.json`)

// isOurs spares what a crawl's folder held before, as when a plan names a folder of Nutch's, with its segments.
func isOurs(name string) bool { return sealed.IsNewName(name) || commitFile.MatchString(name) }

// Collect deletes the commits that are not to be kept, and then every file that no kept commit needs.
// The caller holds the lock, and runs no step meanwhile.
func (s *Store) Collect(ctx context.Context, keep Retention) (Collected, error) {
	var collected Collected
	needed, err := s.neededFiles(ctx, keep)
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
	return collected, nil
}

func (s *Store) neededFiles(ctx context.Context, keep Retention) (map[string]bool, error) {
	needed := map[string]bool{}
	var newest *Snapshot
	runs, seen := 0, map[string]bool{}
	err := s.History(ctx, 0, func(commit *Snapshot) bool {
		endsRun := commit.By.Run == "" || !seen[commit.By.Run]
		if seen[commit.By.Run] = true; endsRun {
			runs++
		}
		if newest == nil {
			newest = commit
		}
		if commit == newest || keep.Everything || endsRun && runs <= keep.Runs || slices.Contains(keep.Unfinished, commit.By.Run) {
			needed[commitName(commit.Number)] = true
			for _, file := range commit.Files() {
				needed[file.Name] = true
			}
		}
		return true
	})
	if err != nil || newest == nil {
		return needed, err
	}
	files, err := newest.checkpointFiles(ctx)
	for _, file := range files {
		needed[file.Name], needed[file.by] = true, true
	}
	return needed, err
}
