package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/mcp"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

type mcpCommand struct{ crawlFlags }

func (mcpCommand) Help() string {
	return "A client starts it, and talks to it on standard input and output. Its tools are search, read_page, why, validate and runs. " +
		"None sends a request or changes anything.\n\nExample:\n\n  crawlplan mcp --plan /srv/docs/crawl.yaml"
}

// Run starts even if the plan has a mistake, so that a client can ask what that is.
func (c *mcpCommand) Run(ctx context.Context) error {
	path := cmp.Or(c.Plan, defaultPlan)
	if _, err := os.Stat(path); c.Plan != "" && err != nil {
		return usageError{err}
	}
	plan, err := plans.Load(path, c.options())
	if errors.As(err, new(*plans.VarError)) {
		return usageError{err}
	}
	rules := c.followPlan(plan, func(*plans.Plan) error { return nil })
	defer rules.Close()
	return mcp.Serve(ctx, mcp.Options{
		Version: version(), Catalog: stepSet.catalog, Plan: path, Rules: rules,
		Validate:  func(path string) (schema.Problems, error) { return c.problemsOf(path) },
		Workspace: c.Workspace, DefaultWorkspace: defaultWorkspace, Crawl: schema.Crawl(c.Crawl),
	}, os.Stdin, os.Stdout)
}
