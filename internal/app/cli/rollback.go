package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
)

type rollbackCommand struct {
	crawlFlags
	Commit string `arg:"" optional:"" help:"A commit's number, or a run's id for its last commit. By default the state before the last run or command."`
	List   bool   `help:"List the commits that are kept, and change nothing."`
}

func (c *rollbackCommand) Help() string {
	return "The next index or deploy step brings outside copies in line.\n\nExample:\n\n  crawlplan rollback --list\n  crawlplan rollback 41"
}

func (c *rollbackCommand) Run(ctx context.Context) error {
	opened, err := c.open(ctx)
	if err != nil {
		return err
	}
	if c.List {
		return listCommits(ctx, opened.store)
	}
	return opened.store.AsWriter(ctx, "rollback", func(ctx context.Context) error {
		earlier, err := opened.store.FindCommit(ctx, c.Commit)
		if err != nil {
			return err
		}
		commit, err := opened.store.Rollback(ctx, earlier)
		if err == nil {
			fmt.Printf("commit %d is the crawl as it was in commit %d, of %s\n", commit.Number, earlier.Number, earlier.Time.Format(time.RFC3339))
		}
		return err
	})
}

func listCommits(ctx context.Context, store *crawl.Store) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "COMMIT\tTIME\tRUN\tSTEP\tURLS\tSEGMENTS")
	err := store.History(ctx, 0, func(c *crawl.Snapshot) bool {
		fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%d\t%d\n", c.Number, c.Time.Format(time.RFC3339), cmp.Or(c.By.Run, "-"), text.Escape(c.By.Step), c.URLs, len(c.Segments))
		return true
	})
	return cmp.Or(err, out.Flush())
}
