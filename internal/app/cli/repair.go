package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/work/repair"
)

type repairCommand struct {
	crawlFlags
	DryRun bool `help:"Say what would be restored and lost, and change nothing."`
}

func (c *repairCommand) Help() string {
	return "It keeps what can still be read, rebuilds what can be derived, and lists what is lost. " +
		"The next run fetches the lost pages again.\n\nExample:\n\n  crawlplan repair --dry-run"
}

func (c *repairCommand) Run(ctx context.Context) error {
	opened, err := c.locate(ctx)
	if err != nil {
		return err
	}
	if files, err := opened.store.FS().List(ctx, ""); len(files) == 0 { // the lock would make the folder
		return cmp.Or(err, opened.store.NoCrawl())
	}
	if c.DryRun {
		return c.repair(ctx, opened)
	}
	return opened.store.AsWriter(ctx, "repair", func(ctx context.Context) error { return c.repair(ctx, opened) })
}

func (c *repairCommand) repair(ctx context.Context, opened openCrawl) error {
	result, err := repair.Crawl(ctx, opened.store, repair.Options{
		Shared: opened.shared, DryRun: c.DryRun, Progress: verifyingProgress("repair"),
		Report: func(kind repair.Kind, finding string) { fmt.Printf("%-10s %s\n", kind, text.Escape(finding)) },
	})
	if err != nil {
		return err
	}
	lost, dropped := "no page is lost", text.Plural(result.DroppedCommits, "commit")
	if result.LostPages > 0 {
		lost = english.Plural(result.LostPages, "page is", "pages are") + " lost, and due in the next run"
	}
	switch {
	case result.Commit == 0:
		fmt.Printf("%s is whole: there is nothing to repair\n", opened.store.Location())
	case c.DryRun:
		fmt.Printf("nothing was changed; a repair would drop %s, and after it %s\n", dropped, lost)
	default:
		fmt.Printf("repaired as commit %d, with %s dropped; %s\n", result.Commit, dropped, lost)
	}
	return nil
}
