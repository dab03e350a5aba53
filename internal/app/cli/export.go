package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

type exportCommand struct {
	crawlFlags
	To          string   `required:"" placeholder:"PATH" help:"A folder or an s3:// URL. One that ends in the format's extension is the file itself."`
	Format      string   `placeholder:"FORMAT" help:"jsonl, csv, parquet, warc, markdown or chunks. By default the one that PATH ends in, or jsonl."`
	Columns     []string `placeholder:"NAME" help:"The columns to write, in this order, such as url,title,fields.price."`
	ChunkSize   *int     `placeholder:"N" help:"The most characters in a chunk. By default 2000."`
	Where       string   `placeholder:"EXPR" help:"Export only the pages for which this expression holds."`
	Changes     string   `placeholder:"NAME" help:"Write only what changed since an export of this name last succeeded."`
	SkipNoindex bool     `help:"Leave out the pages that ask not to be indexed."`
	MaxDelete   string   `placeholder:"N" help:"The most pages that a change of rules may delete, as a count or a share such as 10%."`
}

func (c *exportCommand) Help() string {
	return "It is the export step, done by hand, with the plan's page rules and URL rules if there is a plan.\n\n" +
		"Example:\n\n  crawlplan export --format csv --to prices.csv --columns url,fields.price --where 'fields.price != nil'"
}

func (c *exportCommand) Run(ctx context.Context) error {
	if c.To == "" {
		return usageError{errors.New("--to is empty: name a folder or a file")}
	}
	opened, err := c.open(ctx)
	if err != nil {
		return err
	}
	command := opened.command("export", nil)
	if command.Step, err = plans.ResolveCommand(opened.selected.Plan, stepSet.catalog, "export", opened.selected.Crawl, c.settings()); err != nil {
		return asFlagError(err)
	}
	outputs, err := printNotes(command.Do(ctx))
	if err != nil {
		return err
	}
	fmt.Printf("exported %s to %s", text.Plural(outputs["pages"].(int), "page"), c.To)
	if chunks, has := outputs["chunks"].(int); has {
		fmt.Printf(", as %s", text.Plural(chunks, "chunk"))
	}
	if deleted := outputs["deleted"].(int); deleted > 0 {
		fmt.Printf(", and deleted %d", deleted)
	}
	fmt.Println()
	return nil
}

// settings gives the step's with: the flags that were given.
func (c *exportCommand) settings() schema.Values {
	with := schema.Values{
		"to": storage.Absolute(c.To), "format": cmp.Or(c.Format, export.FormatNamed(c.To)),
		"where": c.Where, "changes": c.Changes, "max_delete": c.MaxDelete, "skip_noindex": c.SkipNoindex,
	}
	maps.DeleteFunc(with, func(_ string, value any) bool { return value == "" })
	for i, column := range c.Columns {
		c.Columns[i] = strings.TrimSpace(column)
	}
	if c.ChunkSize != nil {
		with["chunk_size"] = *c.ChunkSize
	}
	if len(c.Columns) > 0 {
		with["columns"] = listOf(c.Columns)
	}
	return with
}

// asFlagError words the problems of a step's settings as mistakes on the command line.
func asFlagError(err error) error {
	problems, isProblems := errors.AsType[schema.Problems](err)
	if !isProblems {
		return err
	}
	var mistakes []error
	for _, problem := range problems {
		if !problem.Warning {
			mistakes = append(mistakes, fmt.Errorf("%s: %s\n  fix: %s", problem.At.File, problem.What, problem.Fix))
		}
	}
	return usageError{errors.Join(mistakes...)}
}
