package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/schema"
)

type gcCommand struct {
	crawlFlags
	Keep *int `placeholder:"RUNS" help:"Keep the last commit of so many runs. By default the plan's keep, or 7."`
}

func (c *gcCommand) Help() string {
	return "The newest commit stays, and all that an unfinished run needs.\n\nExample:\n\n  crawlplan gc --keep 1"
}

func (c *gcCommand) Run(ctx context.Context) error {
	if c.Keep != nil && *c.Keep < 0 {
		return usageError{errors.New("--keep cannot be negative")}
	}
	opened, err := c.open(ctx)
	if err != nil {
		return err
	}
	defaults, _ := schema.Decode[settings.Plan](nil) // with no values, none can be wrong
	runs := defaults.Keep
	if c.Keep != nil {
		runs = *c.Keep
	} else if opened.selected.Plan != nil {
		runs = opened.selected.Plan.Keep
	}
	return opened.store.AsWriter(ctx, "gc", func(ctx context.Context) error {
		collected, err := run.GC(ctx, opened.workspace, runs, runs, opened.store)
		if err != nil {
			return err
		}
		fmt.Printf("deleted %s and %s, which frees %s\n", text.Plural(collected.Commits, "commit"),
			text.Plural(collected.Files-collected.Commits, "other file"), humanize.IBytes(uint64(collected.Bytes)))
		return nil
	})
}
