package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

type runsCommand struct {
	ID string `arg:"" optional:"" help:"Show the summary of this run."`
	planFlags
	Limit uint `placeholder:"N" help:"List only the newest N runs."`
	JSON  bool `help:"Print each run's summary as a JSON line."`
}

func (runsCommand) Help() string { return "Example:\n\n  crawlplan runs --limit 5" }

func (c *runsCommand) Run(ctx context.Context) error {
	target, err := c.resolve()
	if err != nil {
		return err
	}
	workspace, err := storage.At(ctx, target.Workspace)
	if err != nil {
		return err
	}
	runs, err := c.find(ctx, workspace)
	switch {
	case err != nil:
		return err
	case c.JSON:
		for _, run := range runs {
			if err := text.WriteJSON(os.Stdout, run); err != nil {
				return err
			}
		}
		return nil
	case c.ID != "":
		return writeSummary(runs[0])
	case runs == nil:
		fmt.Fprintf(os.Stderr, "There are no runs in %s yet.\n", workspace.Location(""))
		return nil
	}
	return writeRuns(runs)
}

func (c *runsCommand) find(ctx context.Context, workspace storage.FS) (found []journal.Summary, err error) {
	if c.ID != "" {
		run, err := runs.Find(ctx, workspace, c.ID)
		if err == nil {
			run, err = journal.Complete(ctx, workspace, run)
		}
		return []journal.Summary{run}, err
	}
	for run, err := range journal.History(ctx, workspace) {
		if err == nil {
			run, err = journal.Complete(ctx, workspace, run)
		}
		found = append(found, run)
		if err != nil || len(found) == int(c.Limit) {
			return found, err
		}
	}
	return found, nil
}

func writeRuns(runs []journal.Summary) error {
	catalog := stepSet.catalog
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATE\tTIME\tPAGES\tERRORS\tPLAN\tDIGEST\tGIT\tNOT MODIFIED\tENDED")
	for _, run := range runs {
		git, fetched, starts := "-", journal.CountsOf(run.Fetched(catalog), ""), run.AllStarts(catalog)
		if run.Git != nil {
			git = fmt.Sprintf("%.12s", run.Git.Commit)
			if run.Git.Dirty {
				git += " (dirty)"
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\t%.12s\t%s\t%d\t%s\n", run.ID, run.State, run.Duration().Round(time.Second),
			fetched.Pages, fetched.Errors, text.Escape(filepath.Base(run.Plan)), run.Digest, git, fetched.NotModified, endOf(starts[len(starts)-1]))
		if len(starts) > 1 {
			for i, start := range slices.Backward(starts) {
				fmt.Fprintf(table, "  start %d\t%s\t%s\t%d\t%d\t\t\t\t%d\t%s\n", i+1, start.State, start.Duration().Round(time.Second),
					start.Pages, start.Errors, start.NotModified, endOf(start))
			}
		}
	}
	return table.Flush()
}

func endOf(start journal.Start) string {
	if start.Ended.IsZero() {
		return "-"
	}
	return start.Ended.UTC().Format(time.RFC3339)
}
