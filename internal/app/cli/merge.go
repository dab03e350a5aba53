package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
)

// mergeFlags holds the flags that mergedb and mergesegs share.
type mergeFlags struct {
	Out string   `arg:"" help:"The crawl to merge into: a name in the workspace or, with a slash in it, a location. It is made if it does not exist."`
	In  []string `arg:"" optional:"" sep:"none" help:"The crawls to merge, or folders of Nutch's."`
	planFlags
	Crawl     string `placeholder:"NAME" help:"The crawl of the plan whose URL chain applies. By default OUT's."`
	Filter    bool   `help:"Drop the URLs that the plan's filters reject."`
	Normalize bool   `help:"Put the URLs through the plan's normalizers, and merge those that come out alike."`
}

func (f mergeFlags) merge(ctx context.Context, step string, with schema.Values) (schema.Values, error) {
	out, err := crawlFlags{f.planFlags, f.Out}.locate(ctx)
	if err == nil && f.Crawl != "" {
		out.shared, err = explain.Settings(out.selected.Plan, schema.Crawl(f.Crawl))
	}
	if err == nil && len(f.In) == 0 {
		_, err = out.store.Existing(ctx)
	}
	if err != nil {
		return nil, err
	}
	if f.Filter && len(out.shared.URLs.Filters) == 0 {
		warn("there are no filters to apply; --plan names a plan that has some")
	}
	with["filter"], with["normalize"] = f.Filter, f.Normalize
	return out.mergeByHand(ctx, step, f.In, with)
}

type mergedbCommand struct {
	mergeFlags
	Replace bool `help:"Leave OUT's own db out of the merge."`
}

func (c *mergedbCommand) Help() string {
	return "For each URL the newest fetch wins. With no IN, it filters or normalizes OUT's own db. Nutch's -filter and -normalize work too.\n\n" +
		"Example:\n\n  crawlplan mergedb main ../other/.crawlplan/crawls/main ./nutch/crawldb --filter"
}

func (c *mergedbCommand) Run(ctx context.Context) error {
	if len(c.In) == 0 && (c.Replace || !c.Filter && !c.Normalize) {
		return usageError{errors.New("name the crawls to merge after OUT, or give only --filter or --normalize")}
	}
	outputs, err := c.merge(ctx, "mergedb", schema.Values{"replace": c.Replace})
	if err == nil {
		fmt.Printf("the db of %s has %s\n", c.Out, text.Plural(outputs["urls"].(int), "URL"))
	}
	return err
}

type mergesegsCommand struct {
	mergeFlags
	Dir      []string `sep:"none" placeholder:"DIR" help:"Merge every segment in this folder. May be repeated."`
	Segments []string `placeholder:"NAME" help:"Merge only the segments with these names."`
	Slice    *int     `placeholder:"N" help:"Make segments of exactly N URLs, but for the last. Fetch lists are cut only between hosts."`
	Mixed    string   `enum:"lowest,skip,refuse" default:"lowest" help:"For inputs at different stages: keep the parts that all have (lowest), leave out those with fewer (skip), or fail (refuse)."`
}

func (c *mergesegsCommand) Help() string {
	return "It keeps the newest version of each URL. With no IN, it merges OUT's own applied segments. Nutch's -filter, -normalize, -slice and -dir work too.\n\n" +
		"Example:\n\n  crawlplan mergesegs ./merged -dir nutch/segments -slice 50000"
}

func (c *mergesegsCommand) Run(ctx context.Context) error {
	with := schema.Values{"mixed": c.Mixed, "segments": listOf(c.Segments)}
	if c.Slice != nil {
		with["slice"] = *c.Slice
		if *c.Slice < 1 {
			return usageError{errors.New("--slice must be at least 1")}
		}
	}
	for _, dir := range c.Dir {
		c.In = append(c.In, run.SegmentsInput(storage.Absolute(dir)))
	}
	outputs, err := c.merge(ctx, "mergesegs", with)
	if err == nil {
		fmt.Printf("merged %s into %s of %s\n", text.Plural(outputs["urls"].(int), "URL"), text.Plural(outputs["segments"].(int), "segment"), c.Out)
	}
	return err
}

func listOf(names []string) (list []any) {
	for _, name := range names {
		list = append(list, name)
	}
	return list
}
