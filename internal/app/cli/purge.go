package cli

import (
	"context"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/work/purge"
)

type purgeCommand struct {
	crawlFlags
	Domain string `required:"" help:"The domain. The hosts below it go too."`
	DryRun bool   `help:"Say what would be removed, and change nothing."`
}

func (c *purgeCommand) Help() string {
	return "It cannot be undone, and the kept commits get new numbers.\n\nExample:\n\n  crawlplan purge --domain example.org --dry-run"
}

func (c *purgeCommand) Run(ctx context.Context) error {
	domain, err := purge.ParseDomain(c.Domain)
	if err != nil {
		return usageError{err}
	}
	opened, err := c.open(ctx)
	if err != nil {
		return err
	}
	extent, err := purge.Measure(ctx, opened.Snapshot, domain)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%s and %s of %s", text.Plural(extent.URLs, "URL"), text.Plural(extent.Pages, "stored page"), domain)
	if extent.Assets > 0 {
		what = text.Plural(extent.Assets, "asset") + ", " + what
	}
	if c.DryRun {
		fmt.Printf("would remove %s, and their history\n", what)
		return nil
	}
	return opened.store.AsWriter(ctx, "purge", func(ctx context.Context) error {
		report, commits := slowProgress(), 0
		err := purge.Domain(ctx, opened.store, domain, func() {
			commits++
			report("purge: %s rewritten", text.Plural(commits, "commit"))
		})
		if err == nil {
			fmt.Printf("removed %s, from %s; it is kept out from now on\n", what, text.Plural(commits, "commit"))
		}
		return err
	})
}
