package cli

import (
	"context"
	"os"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/graph"
	"github.com/crawlplan/crawlplan/internal/app/preview"
	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
)

type planCommand struct {
	planArgument
	workspaceFlags
	resumeFlags
	JSON bool `help:"Print the forecast as one JSON object."`
}

func (planCommand) Help() string {
	return "Example:\n\n  crawlplan plan nightly.yaml --var batch=1000"
}

func (c *planCommand) Run(ctx context.Context) error {
	wish, err := c.wish()
	if err != nil {
		return err
	}
	plan, err := c.load(c.Plan)
	if err != nil {
		return err
	}
	return redacted(plan, previewRun(ctx, plan, wish, c.JSON))
}

// previewRun prints what a run would do.
func previewRun(ctx context.Context, plan *plans.Plan, wish journal.ResumeOptions, asJSON bool) error {
	printProblems(os.Stderr, plan.Warnings)
	host := pluginHost(plan)
	defer host.Close()
	forecast, err := crawl.Rereading(func() (preview.Forecast, error) { return preview.Run(ctx, host, plan) })
	if err != nil {
		return err
	}
	if forecast.Run, err = run.Preview(ctx, plan, wish); err != nil {
		return err
	}
	if asJSON {
		return text.WriteJSON(os.Stdout, forecast)
	}
	var steps strings.Builder
	if err := graph.Detailed(&steps, plan); err != nil {
		return err
	}
	if _, err := os.Stdout.WriteString(plan.Redact(steps.String())); err != nil {
		return err
	}
	return forecast.WriteText(os.Stdout)
}
