package steps

import (
	"cmp"
	"context"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/periodic"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/runner"
)

func (j *job) fetchOptions(retries int) fetcher.Options {
	options := fetcher.Options{Retries: retries, QueuesIdle: !j.call.Distributed && !j.call.Resumed, Guard: j.call.Guard}
	if run := j.engine.options.Run; run != "" {
		options.Logins = fetch.LoginLedger{Workspace: j.engine.options.Workspace, Run: run, Crawl: j.call.Step.Crawl}
	}
	return options
}

// withFetcher does work with a fetcher whose status is reported, and which knows the pauses that sites have asked for.
// Each of extras adds to the reports.
func (j *job) withFetcher(ctx context.Context, work func(*fetcher.Fetcher) error, extras ...func(*runner.Progress)) error {
	client, err := fetcher.New(j.engine.hosts, j.shared().Agent, j.shared().HTTP)
	if err != nil {
		return err
	}
	if renderer, err := j.renderer(ctx); err != nil {
		return err
	} else if renderer != nil {
		client.UseBrowser(renderer)
	}
	stopRemembering, err := fetch.RememberPauses(ctx, j.engine.options.Workspace, j.engine.hosts)
	if err != nil {
		return err
	}
	report := func() {
		progress := progressOf(client.Status())
		for _, add := range extras {
			add(&progress)
		}
		j.call.Report(progress)
	}
	stopReporting := periodic.Every(250*time.Millisecond, report)
	err = work(client)
	stopReporting()
	report()
	return cmp.Or(err, stopRemembering())
}

func progressOf(status fetcher.Status) runner.Progress {
	progress := runner.Progress{
		Done: int64(status.Done), Total: int64(status.Done + status.Active + status.Queued),
		Figures: map[string]int64{
			"waiting": int64(status.Waiting), "active": int64(status.Active), "queued": int64(status.Queued), "queues": int64(status.Queues),
		},
	}
	for _, queue := range status.Slowest {
		progress.Slowest = append(progress.Slowest, journal.Backlog{Name: queue.Key, Left: int64(queue.Queued), Seconds: queue.Left.Seconds()})
	}
	return progress
}
