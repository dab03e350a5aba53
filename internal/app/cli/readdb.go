package cli

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/schema"
)

type readdbCommand struct {
	crawlFlags
	URL   string `help:"Print only this URL."`
	Where string `placeholder:"EXPR" help:"Print only the URLs for which an expression over the printed fields holds."`
	Stats bool   `help:"Print counts by status, depth and host, and the spread of scores."`
}

func (c *readdbCommand) Help() string {
	return "Example:\n\n  crawlplan readdb --where 'status == \"gone\" && depth < 3'"
}

func (c *readdbCommand) Run(ctx context.Context) error { return c.read(ctx, c.print) }

func (c *readdbCommand) print(ctx context.Context, opened openCrawl) error {
	where, err := record.CompileWhere(schema.Filter{Source: c.Where}, opened.shared.Recrawl)
	if err == nil {
		err = record.CheckEntryFilter(c.Where)
	}
	if err != nil {
		return usageError{err}
	}
	var query table.Query
	if query.Range, err = explain.KeysOf(ctx, opened.Snapshot, opened.shared.URLs, c.URL); err != nil {
		return err
	}
	if c.Stats && where == nil {
		query.Columns = crawl.StatsColumns()
	}
	return printRows(c.URL, func(emit func(any) error) error {
		var counter crawl.StatsCounter
		err := opened.Entries(ctx, query).Each(func(entry *record.Entry) error {
			if holds, err := where.Holds(entry); !holds {
				return err
			}
			if c.Stats {
				counter.Add(entry)
				return nil
			}
			return emit(entry.View(opened.shared.Recrawl))
		})
		if err != nil || !c.Stats {
			return err
		}
		return emit(counter.Stats())
	})
}
