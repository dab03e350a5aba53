// Package repair replaces a crawl's newest commit with one that names no damaged or missing file. It keeps what can
// still be read, rebuilds what can be derived, and makes the pages that are lost due.
package repair

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/plugins"
)

// Kind is what a line of the report is about.
type Kind string

// The kinds.
const (
	Found    Kind = "found"    // a damaged or missing file
	Restored Kind = "restored" // from a copy, or by deriving it again
	Lost     Kind = "lost"     // anything but a page
	LostPage Kind = "lost page"
)

// Options says how to repair.
type Options struct {
	Shared settings.Shared // of the crawl's plan: pages are parsed, and links normalized, by these
	DryRun bool
	// Report is called with each finding, before the crawl changes. The text of a LostPage is its URL.
	Report func(kind Kind, text string)
	// Progress follows the verifying of files.
	Progress func(done, total int64)
}

// Result sums up a repair. It is zero if the crawl was whole.
type Result struct {
	Commit         int64
	LostPages      int
	DroppedCommits int
}

// Crawl repairs a crawl. Unless it is a dry run, the caller holds the lock.
func Crawl(ctx context.Context, store *crawl.Store, options Options) (Result, error) {
	checked, err := check(ctx, store, options)
	if err != nil || len(checked.Problems) == 0 {
		return Result{}, err
	}
	for _, problem := range checked.Problems {
		if !datafile.IsDamage(problem) { // the file may be whole, so nothing is given up for it
			return Result{}, problem
		}
	}
	for _, name := range slices.Sorted(maps.Keys(checked.Damaged)) {
		options.Report(Found, checked.Damaged[name].Problem())
	}
	lineage, err := store.Lineage(ctx)
	if err != nil {
		return Result{}, err
	}
	commits, checkpoints, err := store.Affected(ctx, checked.Damaged)
	if err != nil {
		return Result{}, err
	}
	r := newRepairer(store.FS(), lineage, checked.Damaged, options)
	defer r.plugins.Close()
	if options.DryRun {
		scratch, err := os.MkdirTemp("", "crawlplan-repair-")
		if err != nil {
			return Result{}, err
		}
		defer os.RemoveAll(scratch)
		r.FS = storage.Overlay(storage.Folder(scratch), r.FS)
	}
	if err := r.repair(ctx); err != nil {
		return Result{}, err
	}
	if len(checkpoints) > 0 {
		r.report(Lost, "%s of an unfinished fetch, whose URLs are still to be fetched", text.Plural(len(checkpoints), "checkpoint"))
	}
	result := Result{lineage.Newest + 1, r.lostPages, len(commits)}
	if options.DryRun {
		return result, nil
	}
	return result, store.CommitRepair(ctx, lineage.Newest, r.Manifest, checked.Damaged)
}

type repairer struct {
	*crawl.Snapshot // starts as the newest commit that can be read, and is changed in place
	options         Options
	plugins         *plugins.Host
	damaged         map[string]*datafile.DamageError
	older           []*crawl.Snapshot    // the commits before it, newest first
	packs           map[string]pack.File // all that a commit names, and those that the repair has written
	newestLost      bool                 // the newest manifest cannot be read, and has no copy
	rowsLost        bool                 // the db may know of fetches that no segment has any more
	rebuiltDB       *rebuiltDB           // nil unless the db was rebuilt
	lostPages       int
}

func newRepairer(fs storage.FS, lineage crawl.Lineage, damaged map[string]*datafile.DamageError, options Options) *repairer {
	r := &repairer{
		Snapshot: &crawl.Snapshot{Manifest: &crawl.Manifest{}, FS: fs},
		options:  options, plugins: plugins.NewHost(nil), damaged: damaged, packs: map[string]pack.File{},
	}
	if len(lineage.Commits) > 0 {
		r.Manifest, r.older = lineage.Commits[0].Manifest, lineage.Commits[1:]
	}
	r.newestLost = r.Number == 0 || r.Number != lineage.Newest
	for _, commit := range lineage.Commits {
		r.addPacks(crawl.Gather(commit.Segments).Packs)
	}
	return r
}

// repair takes the parts in the order in which they derive from one another.
func (r *repairer) repair(ctx context.Context) error {
	for _, repairPart := range []func(context.Context) error{
		r.repairScores, r.repairSites, r.salvageRows, r.adoptOrphanRows, r.repairDB, r.repairPages, r.rediscover,
		r.repairLinks, r.repairAssets, r.repairExtracts, r.repairIndex, r.repairCursors, r.repairChecks,
	} {
		if err := repairPart(ctx); err != nil {
			return err
		}
	}
	for _, file := range r.Files() {
		if r.isDamaged(file) {
			return fmt.Errorf("%s, and this crawlplan cannot repair such a file", r.damaged[file.Name].Problem())
		}
	}
	return nil
}

func (r *repairer) report(kind Kind, format string, values ...any) {
	r.options.Report(kind, fmt.Sprintf(format, values...))
}

func (r *repairer) isDamaged(file datafile.File) bool { return r.damaged[file.Name] != nil }

func (r *repairer) hasDamage(files table.Run) bool {
	return slices.ContainsFunc(files, func(file table.File) bool { return r.isDamaged(file.File) })
}

func (r *repairer) rules(ctx context.Context) (urlrules.Rules, error) {
	chain, err := r.plugins.Chain(ctx, r.options.Shared.URLs)
	return urlrules.New(chain, r.options.Shared, r.Purged), err
}

// salvage replaces each damaged file of a run with what still reads of it.
func salvage[T any](ctx context.Context, r *repairer, pattern string, run table.Run) (kept table.Run, err error) {
	for _, file := range run {
		files := table.Run{file}
		if r.isDamaged(file.File) {
			if files, err = table.Salvage[T](ctx, r.FS, file.Name, pattern); err != nil {
				return nil, err
			}
		}
		kept = append(kept, files...)
	}
	return kept, nil
}

// salvageTable is salvage for each run, and counts the rows that are lost.
func salvageTable[T any](ctx context.Context, r *repairer, pattern string, old table.Table) (kept table.Table, lost int64, err error) {
	for _, run := range old {
		salvaged, err := salvage[T](ctx, r, pattern, run)
		if err != nil {
			return nil, 0, err
		}
		if len(salvaged) > 0 {
			kept = append(kept, salvaged)
		}
	}
	return kept, old.Files().Rows() - kept.Files().Rows(), nil
}

// olderFiles gives the whole files of one part of the older commits, each once, oldest first.
func (r *repairer) olderFiles(part func(*crawl.Snapshot) table.Run) (files table.Run) {
	seen := map[string]bool{}
	for _, commit := range slices.Backward(r.older) {
		for _, file := range part(commit) {
			if !seen[file.Name] && !r.isDamaged(file.File) {
				files, seen[file.Name] = append(files, file), true
			}
		}
	}
	return files
}
