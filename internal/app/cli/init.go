package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/reference"
	"github.com/crawlplan/crawlplan/internal/app/scaffold"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/work/nutch/conf"
)

const (
	schemaFile = "crawlplan.schema.json"
	seedsFile  = "seeds.txt"
)

type initCommand struct {
	URLs      []string `arg:"" optional:"" name:"url" sep:"none" help:"Where the crawl starts. It keeps below these URLs."`
	FromNutch string   `placeholder:"CONF" help:"Convert the settings and rule files of a Nutch conf folder. The URLs, if any are given, are the seeds."`
	Plan      string   `default:"crawl.yaml" placeholder:"FILE" help:"Where to write the plan. By default ./crawl.yaml."`
}

func (initCommand) Help() string {
	return "Example:\n\n  crawlplan init https://example.org/docs/"
}

func (c *initCommand) Run(ctx context.Context) error {
	files, skipped, err := c.draft(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Dir(c.Plan)
	if _, err := os.Lstat(filepath.Join(dir, schemaFile)); err != nil {
		files[schemaFile] = reference.JSONSchema(stepSet.catalog)
	}
	if err := scaffold.CreateAll(os.Stdout, dir, files); err != nil {
		return err
	}
	if err := scaffold.Ignore(os.Stdout, filepath.Join(dir, ".gitignore"), defaultWorkspace); err != nil {
		return err
	}
	if len(skipped) > 0 {
		fmt.Printf("\nNot carried over:\n  %s\n", strings.ReplaceAll(text.EscapeLines(strings.Join(skipped, "\n")), "\n", "\n  "))
	}
	if files[seedsFile] != nil {
		fmt.Printf("\nPut your seeds in %s, one URL a line.\n", filepath.Join(dir, seedsFile))
	}
	argument := ""
	if c.Plan != defaultPlan {
		argument = " " + c.Plan
	}
	fmt.Printf("\nNext:\n  crawlplan plan%s    shows what a run would do\n  crawlplan run%[1]s     crawls\n", argument)
	return nil
}

// draft returns the files to write, by their names beside the plan, and the settings of Nutch that it left out.
func (c *initCommand) draft(ctx context.Context) (files map[string][]byte, skipped []string, err error) {
	if c.FromNutch != "" {
		return c.convert()
	}
	if len(c.URLs) == 0 {
		return nil, nil, usageError{errors.New("init needs a URL or --from-nutch, as in: crawlplan init https://example.org/docs/")}
	}
	plan, err := scaffold.FirstPlan(ctx, c.URLs)
	if err != nil {
		return nil, nil, usageError{err}
	}
	return map[string][]byte{filepath.Base(c.Plan): plan}, nil, nil
}

func (c *initCommand) convert() (files map[string][]byte, skipped []string, err error) {
	converted, err := conf.Convert(c.FromNutch, c.URLs...)
	if err != nil {
		return nil, nil, reported(err)
	}
	files = map[string][]byte{filepath.Base(c.Plan): converted.Plan}
	maps.Copy(files, converted.Files)
	if _, err := os.Stat(filepath.Join(filepath.Dir(c.Plan), seedsFile)); err == nil {
		delete(files, seedsFile) // the user's own list takes the place of the empty one
	}
	return files, converted.Skipped, nil
}
