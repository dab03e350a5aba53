package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/crawlplan/crawlplan/internal/search/cluster"
)

type clusterCommand struct {
	clusterFlags
	JSON bool `name:"json" help:"Print one JSON object."`
}

func (clusterCommand) Help() string { return "Example:\n\n  crawlplan cluster --etcd 127.0.0.1:2379" }

func (c *clusterCommand) Run(ctx context.Context) error {
	if len(c.Etcd) == 0 {
		return usageError{errors.New("cluster needs --etcd")}
	}
	client, err := cluster.Open(ctx, c.access(c.Token), "")
	if err != nil {
		return err
	}
	defer client.Close()
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(client.Report())
	}
	return writeCluster(client.Report())
}

func writeCluster(report cluster.Report) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if len(report.Nodes) == 0 {
		fmt.Fprintln(out, "No nodes. Start one with crawlplan node --etcd.")
	} else {
		fmt.Fprintln(out, "NODE\tSHARDS\tROLE")
	}
	for _, n := range report.Nodes {
		role := "standby"
		if n.URL == report.Master {
			role = "master"
		}
		fmt.Fprintf(out, "%s\t%d\t%s\n", n.URL, n.Shards, strings.TrimSuffix(role+": "+n.Problem, ": "))
	}
	if len(report.Versions) == 0 {
		fmt.Fprintln(out, "\nNo index. Add a deploy step to a plan, and run it.")
	}
	for _, v := range report.Versions {
		fmt.Fprintf(out, "\nIndex %s, version %d of %s: %s; documents: %d; replicas: %d\n",
			v.Index, v.Version, v.Time.Format(time.RFC3339), v.State, v.Documents, v.Replicas)
		fmt.Fprintln(out, "SHARD\tDOCUMENTS\tSIZE\tSERVED BY")
		for _, s := range v.Shards {
			nodes := cmp.Or(strings.Join(s.Serving, " "), "nobody")
			if len(s.Copying) > 0 {
				nodes += ", on its way to " + strings.Join(s.Copying, " ")
			}
			fmt.Fprintf(out, "%d\t%d\t%s\t%s\n", s.Number, s.Documents, humanize.IBytes(uint64(s.Bytes)), nodes)
		}
	}
	return out.Flush()
}
