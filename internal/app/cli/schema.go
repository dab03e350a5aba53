package cli

import (
	"context"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/reference"
)

type schemaCommand struct{}

func (schemaCommand) Help() string {
	return "Example:\n\n  crawlplan schema > crawlplan.schema.json"
}

func (schemaCommand) Run(context.Context) error {
	_, err := os.Stdout.Write(reference.JSONSchema(stepSet.catalog))
	return err
}
