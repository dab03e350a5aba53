package console

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// runsScraped is how far back a scrape looks for runs that go on, and for the last success.
const runsScraped = 50

// collector reads the workspace's figures at each scrape.
type collector struct{ *Console }

// Describe sends nothing, since the set of metrics depends on the workspace.
func (collector) Describe(chan<- *prometheus.Desc) {}

type gauges chan<- prometheus.Metric

func (out gauges) add(name, help string, value float64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(c.background, requestTimeout)
	defer cancel()
	readable := 1.0
	if err := c.collect(ctx, out); err != nil {
		c.options.Log.Warn("some metrics are missing: " + err.Error())
		readable = 0
	}
	gauges(out).add("workspace_readable", "Whether all figures could be read.", readable, nil)
}

func (c collector) collect(ctx context.Context, out gauges) error {
	c.collectCluster(ctx, out)
	history, err := c.runs.History(ctx, 0, runsScraped)
	if err != nil {
		return err
	}
	collectRuns(history.Runs, out)
	for _, name := range c.crawls() {
		v, err := c.viewOf(name)
		if err != nil {
			return err
		}
		overview, err := v.crawl.Overview(ctx)
		if err != nil {
			return err
		}
		if overview.Commit.Number == 0 {
			continue
		}
		crawl := prometheus.Labels{"crawl": string(name)}
		out.add("crawl_commit", "The commit that the crawl's figures are of.", float64(overview.Commit.Number), crawl)
		out.add("crawl_bytes", "The size of the crawl's files.", float64(overview.Bytes), crawl)
		out.add("crawl_documents", "Pages in the built-in index.", float64(overview.Documents), crawl)
		for _, status := range statuses() {
			out.add("crawl_urls", "URLs in the crawl db.", float64(overview.ByStatus[status]), prometheus.Labels{"crawl": string(name), "status": status})
		}
	}
	return nil
}

func collectRuns(history []runs.Brief, out gauges) {
	running, succeeded := 0.0, false
	for i, run := range history {
		if i == 0 {
			out.add("last_run_state", "The state of the newest run.", 1, prometheus.Labels{"state": string(run.State)})
			out.add("last_run_seconds", "The time that it has taken.", run.Seconds, nil)
			out.add("last_run_pages", "The pages that it has fetched.", float64(run.Pages), nil)
			out.add("last_run_not_modified", "The pages that a 304 has confirmed in it.", float64(run.NotModified), nil)
			out.add("last_run_errors", "The URLs that have failed in it.", float64(run.Errors), nil)
			out.add("last_run_bytes", "The bytes that it has fetched.", float64(run.Bytes), nil)
		}
		if run.Live() {
			running++
		}
		if run.State == journal.Succeeded && !succeeded {
			succeeded = true
			out.add("last_success_timestamp_seconds", "When the newest run to succeed ended.", float64(run.Ended.UnixMilli())/1000, nil)
		}
	}
	out.add("runs_running", "Runs that are going on.", running, nil)
}

func (c collector) collectCluster(ctx context.Context, out gauges) {
	if c.options.Cluster == nil {
		return
	}
	const help = "Whether etcd answers. Without it, nothing is known of the cluster."
	if err := c.options.Cluster.Reach(ctx); err != nil {
		out.add("cluster_reachable", help, 0, nil)
		return
	}
	out.add("cluster_reachable", help, 1, nil)
	report := c.options.Cluster.Report()
	out.add("cluster_nodes", "Live search nodes.", float64(len(report.Nodes)), nil)
	for _, version := range report.Versions {
		labels := prometheus.Labels{"index": version.Index, "state": string(version.State)}
		out.add("cluster_index_version", "The version of an index that is served, or is being deployed.", float64(version.Version), labels)
	}
}
