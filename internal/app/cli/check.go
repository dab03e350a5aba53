package cli

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

type checkCommand struct{ crawlFlags }

func (c *checkCommand) Help() string { return "Example:\n\n  crawlplan check --crawl main" }

func (c *checkCommand) Run(ctx context.Context) error {
	opened, err := c.locate(ctx)
	if err != nil {
		return err
	}
	checked, err := opened.store.Check(ctx, verifyingProgress("check"))
	if err != nil {
		return err
	}
	for _, problem := range checked.Problems {
		fmt.Println(text.Escape(problem.Error()))
	}
	if len(checked.Problems) > 0 {
		return fmt.Errorf("%s has %s; the first: %w", opened.store.Location(), text.Plural(len(checked.Problems), "problem"), checked.Problems[0])
	}
	fmt.Printf("%s is whole: %s, %s, %s\n", opened.store.Location(),
		text.Plural(checked.Commits, "commit"), text.Plural(checked.Files, "file"), humanize.IBytes(uint64(checked.Bytes)))
	return nil
}

func verifyingProgress(command string) func(done, total int64) {
	report := slowProgress()
	return func(done, total int64) {
		report("%s: verified %s of %s", command, humanize.IBytes(uint64(done)), humanize.IBytes(uint64(total)))
	}
}
