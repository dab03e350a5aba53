package main

import (
	"context"
	"os"

	"github.com/crawlplan/crawlplan/internal/outline"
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
		return outline.Mermaid(os.Stdout, plan)
	case c.Format == "dot":
		return outline.DOT(os.Stdout, plan)
	}
	return outline.Text(os.Stdout, plan)
}
