package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/pagecheck"
	"github.com/crawlplan/crawlplan/internal/app/preview"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

type testCommand struct {
	plansArgument
	varFlags
}

func (testCommand) Help() string {
	return "Example:\n\n  crawlplan test sites/*.yaml --var-file staging.yaml"
}

func (c *testCommand) Run(ctx context.Context) error {
	if len(c.Plans) == 1 {
		return c.test(ctx, c.Plans[0], "")
	}
	failed := 0
	for _, path := range c.Plans {
		label := text.Escape(path) + ": "
		err := c.test(ctx, path, label)
		switch {
		case err == nil:
			continue
		case ctx.Err() != nil, errors.As(err, new(usageError)):
			return fmt.Errorf("%s: %w", path, err)
		case errors.Is(err, errTestsFailed):
		case errors.Is(err, errReported):
			fmt.Println(label + "not tested, as the plan has errors")
		default:
			fmt.Println(label + "not tested: " + text.Escape(err.Error()))
		}
		failed++
	}
	if failed > 0 {
		fmt.Printf("%d of %d plans failed\n", failed, len(c.Plans))
		return errReported
	}
	return nil
}

var errTestsFailed = fmt.Errorf("some tests failed: %w", errReported)

// test runs one plan's tests, and prints their result after a label.
func (c *testCommand) test(ctx context.Context, path, label string) error {
	plan, err := c.load(path)
	if err != nil {
		return err
	}
	host := pluginHost(plan)
	defer host.Close()
	count, failures, err := preview.Test(ctx, host, plan)
	if err != nil {
		return redacted(plan, err)
	}
	pages, err := pagecheck.Test(ctx, host, plan)
	if err != nil {
		return redacted(plan, err)
	}
	count += pages.Tests
	failed := len(failures) + pages.Failed
	printProblems(os.Stdout, journal.RedactProblems(append(failures, pages.Failures...), plan.Redact))
	switch {
	case count == 0:
		fmt.Println(label + "the plan has no urls.tests and no pages.tests")
	case failed == 0:
		fmt.Printf("%s%s passed\n", label, text.Plural(count, "test"))
	default:
		fmt.Printf("%s%d of %s failed\n", label, failed, text.Plural(count, "test"))
		return errTestsFailed
	}
	return nil
}
