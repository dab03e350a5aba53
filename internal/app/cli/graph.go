package cli

import (
	"context"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/graph"
)

type graphCommand struct {
	planArgument
	varFlags
	Format string `enum:"text,mermaid,dot" default:"text" help:"The notation: ${enum}."`
}

func (graphCommand) Help() string {
	return "Example:\n\n  crawlplan graph --format dot | dot -Tsvg > plan.svg"
}

func (c *graphCommand) Run(context.Context) error {
	plan, err := c.load(c.Plan)
	switch {
	case err != nil:
		return err
	case c.Format == "mermaid":
		return graph.Mermaid(os.Stdout, plan)
	case c.Format == "dot":
		return graph.DOT(os.Stdout, plan)
	}
	return graph.Text(os.Stdout, plan)
}
