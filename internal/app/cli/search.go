package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/cluster"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/search/node"
)

type searchCommand struct {
	crawlFlags
	clusterFlags
	Query   []string `arg:"" help:"Words, \"a phrase\", +required, -excluded, prefix*, site:example.org, lang:de, type:pdf and FIELD:value."`
	Limit   int      `default:"10" placeholder:"N" help:"The hits to show (${default})."`
	Offset  int      `placeholder:"N" help:"The hits to skip."`
	PerSite int      `placeholder:"N" help:"The most hits from one site."`
	JSON    bool     `name:"json" help:"Print a JSON line for each hit."`
	Index   string   `group:"Cluster" placeholder:"NAME" help:"The index's name in the cluster. By default the crawl's."`
	Servers string   `group:"Cluster" placeholder:"FILE" help:"Search the nodes that this file lists, one \"host port\" a line."`
	Partial bool     `group:"Cluster" help:"Answer even if some shards cannot be reached, and say which."`
}

func (searchCommand) Help() string {
	return "Examples:\n\n  crawlplan search create index\n  crawlplan search '\"foreign key\" -trigger site:example.org' --json"
}

func (c *searchCommand) Run(ctx context.Context) error {
	request := search.Request{Query: strings.Join(c.Query, " "), Offset: c.Offset, Limit: c.Limit, PerSite: c.PerSite, Partial: c.Partial}
	if err := request.Check(); err != nil {
		return usageError{err}
	}
	var result search.Result
	err := c.withIndex(ctx, func(index search.Index) (err error) {
		defer index.Close()
		result, err = index.Search(ctx, request)
		return err
	})
	if errors.As(err, new(*search.MissingError)) && !c.Partial && (len(c.Etcd) > 0 || c.Servers != "") {
		return fmt.Errorf("%w\nwith --partial, the rest is searched", err)
	} else if err != nil {
		return err
	}
	for _, missing := range result.Missing {
		fmt.Fprintln(os.Stderr, "warning: the answer is partial, missing", missing)
	}
	out := bufio.NewWriter(os.Stdout)
	if c.JSON {
		fmt.Fprintln(os.Stderr, hitsHeading(result, c.Offset))
		for _, hit := range result.Hits {
			_ = text.WriteJSON(out, hit) // Flush reports it
		}
	} else {
		writeHits(out, result, c.Offset)
	}
	return out.Flush()
}

// withIndex opens the index that the flags name. A crawl's own is safe from gc until use returns.
func (c *searchCommand) withIndex(ctx context.Context, use func(search.Index) error) error {
	if len(c.Etcd) > 0 || c.Servers != "" {
		index, err := c.openRemote(ctx)
		if err != nil {
			return err
		}
		return use(index)
	}
	if c.Index != "" {
		return usageError{errors.New("--index names an index in a cluster: add --etcd, or pick a crawl with --crawl")}
	}
	return c.read(ctx, func(ctx context.Context, opened openCrawl) error {
		index, err := indexing.Open(ctx, opened.Snapshot)
		if err != nil {
			return err
		}
		return use(index)
	})
}

func (c *searchCommand) openRemote(ctx context.Context) (search.Index, error) {
	name := cmp.Or(c.Index, filepath.Base(c.Crawl))
	switch {
	case c.Servers == "":
		return cluster.Open(ctx, c.access(c.Token), name)
	case len(c.Etcd) > 0:
		return nil, usageError{errors.New("give --etcd or --servers, not both")}
	}
	client, err := node.NewClient(c.Token, c.CAFile)
	if err != nil {
		return nil, err
	}
	return node.ReadServers(c.Servers, name, client)
}

func hitsHeading(result search.Result, offset int) string {
	heading := text.Plural(result.Total, "hit")
	if len(result.Hits) > 0 && len(result.Hits) < result.Total {
		heading += fmt.Sprintf(", showing %d to %d", offset+1, offset+len(result.Hits))
	}
	if result.Suggestion != "" {
		heading += "\nDid you mean: " + text.Escape(result.Suggestion)
	}
	return heading
}

// writeHits marks matches in bold on a terminal, and with asterisks elsewhere.
func writeHits(out io.Writer, result search.Result, offset int) {
	before, after := "**", "**"
	if term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" {
		before, after = "\x1b[1m", "\x1b[22m"
	}
	fmt.Fprintln(out, hitsHeading(result, offset))
	for i, hit := range result.Hits {
		label := cmp.Or(hit.Title, hit.URL)
		if hit.Section != "" {
			label += " › " + hit.Section
		}
		fmt.Fprintf(out, "\n%2d. %s  (%.2f)\n    %s\n    ", offset+i+1, text.Escape(label), hit.Score, text.Escape(hit.Link))
		for passage, matches := range hit.Passages() {
			passage = text.Escape(passage)
			if matches {
				passage = before + passage + after
			}
			fmt.Fprint(out, passage)
		}
		fmt.Fprintln(out)
	}
}
