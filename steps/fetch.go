package steps

import (
	"context"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/internal/work/loss"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func fetchStep() step {
	return define[fetchJob, fetchOutputs](schema.Step{
		Name:    "fetch",
		Role:    schema.FetchesLists,
		Summary: "Fetch and parse the segments that have been generated.",
		Doc: "Every URL gets a row with its outcome, so a page that fails does not fail the step. A redirect is followed within the step, " +
			"once its target has passed the URL chain, `urls.follow`, robots.txt and its own host's queue. " +
			"When most of a site's stored pages seem lost, those answers are [held](crawling.md#bad-nights). " +
			"Progress is saved every few seconds, and an interrupted fetch carries on from there. What `time_limit` cuts off is due again.",
		Example: "- uses: fetch\n  with:\n    time_limit: 3h\n",
		Fetches: true,
		Access:  uses([]schema.Part{schema.DB}, []schema.Part{schema.Pages, schema.Layout}),
	}, thenAssets(pass((*fetchJob).split, (*fetchJob).fetchShare, (*fetchJob).commit))...).
		withDryRun(thenAssets(pass((*fetchJob).split, (*fetchJob).pretend, (*fetchJob).commitPretended))...)
}

type requestSettings struct {
	Threads int `key:"threads" default:"256" min:"1" max:"10000" help:"The most requests at once in one process, over all queues."`
	Retries int `key:"retries" default:"2" min:"0" max:"100" help:"Further tries after a network error, a 429 or a 5xx."`
}

type fetchSettings struct {
	requestSettings
	TimeLimit time.Duration `key:"time_limit" min:"1ms" help:"Stop after this long. Requests under way are abandoned."`
	Parse     bool          `key:"parse" default:"true" help:"Parse each page as it arrives. Without it, a parse step does so later."`
	Segments  []string      `key:"segments" help:"Fetch only these segments."`
}

type fetchOutputs struct {
	Pages       int `json:"pages" key:"pages" help:"Pages stored."`
	Errors      int `json:"errors" key:"errors" help:"URLs that failed in a way that may pass. A 404 or a redirect is not an error."`
	Bytes       int `json:"bytes" key:"bytes" help:"The size of the stored bodies, before compression."`
	Success     int `json:"success" key:"success" help:"Rows with this outcome: the same as pages."`
	NotModified int `json:"notmodified" key:"notmodified" help:"Pages that a 304 confirmed."`
	Retry       int `json:"retry" key:"retry" help:"Rows with this outcome: the same as errors."`
	Held        int `json:"held" key:"held" help:"Answers that were not believed, because most of their site seems lost. They are not errors."`
	Gone        int `json:"gone" key:"gone" help:"URLs that answered 404 or 410."`
	RedirTemp   int `json:"redir_temp" key:"redir_temp" help:"Temporary redirects."`
	RedirPerm   int `json:"redir_perm" key:"redir_perm" help:"Permanent redirects."`
	Denied      int `json:"denied" key:"denied" help:"URLs that robots.txt forbids."`
	Left        int `json:"left" key:"left" help:"URLs that a limit cut off, and that stay due."`
	Rendered    int `json:"rendered" key:"rendered" help:"Of the pages, those that were rendered in a browser."`
	assetOutputs
}

type fetchJob struct {
	configured[fetchSettings]
	Lists    []string
	Deadline time.Time
	Shares   int
	Pass     int
	LastPass bool
	Mailbox  string
	Assets   assetState
}

func (f *fetchJob) lists() []crawl.Segment {
	return f.snapshot.SegmentsWhere(func(s crawl.Segment) bool { return slices.Contains(f.Lists, s.Name) })
}

func (f *fetchJob) split(ctx context.Context) ([]fetch.Share, error) {
	if f.Pass == 0 {
		if err := f.prepare(ctx); err != nil {
			return nil, err
		}
	}
	if len(f.Lists) == 0 {
		return nil, nil
	}
	shares := make([]fetch.Share, f.Shares)
	for i := range shares {
		shares[i] = fetch.Share{Index: i, Of: len(shares), Pass: f.Pass, LastPass: f.LastPass}
	}
	return shares, nil
}

func (f *fetchJob) prepare(ctx context.Context) error {
	lists, err := f.snapshot.Select(f.with.Segments, crawl.Segment.IsList)
	if err != nil {
		return err
	}
	if f.Lists, err = f.takeInLeftovers(ctx, lists, true); err != nil {
		return err
	}
	if f.with.TimeLimit > 0 {
		f.Deadline = time.Now().Add(f.with.TimeLimit)
	}
	if cycle := f.engine.cycle; cycle != nil {
		f.Deadline = cycle.deadline
	}
	f.reserveAssetTime()
	f.Shares, f.Mailbox = f.width(), datafile.NewName(crawl.WorkFolders)
	return f.bindAccepted(ctx, isSite)
}

func (j *job) newFetchTask(ctx context.Context, share fetch.Share) (*fetch.Task, error) {
	rules, err := j.rules(ctx)
	return &fetch.Task{Snapshot: j.snapshot, Run: j.engine.options.Run, Shared: j.shared(), Rules: rules, Share: share}, err
}

func (f *fetchJob) fetchShare(ctx context.Context, share fetch.Share) (fetch.Result, error) {
	task, err := f.newFetchTask(ctx, share)
	if err != nil {
		return fetch.Result{}, err
	}
	if task.Following, err = f.following(); err != nil {
		return fetch.Result{}, err
	}
	if task.Budget, err = f.budget(ctx, share); err != nil {
		return fetch.Result{}, err
	}
	if task.Renderer, err = f.renderer(ctx); err != nil {
		return fetch.Result{}, err
	}
	task.Parse, task.Options = f.with.Parse, f.fetchOptions(f.with.Retries)
	task.Options.Threads, task.Options.Deadline = f.with.Threads, f.Deadline
	task.Options.Observe = task.Tally.Observe
	err = f.withFetcher(ctx, func(client *fetcher.Fetcher) error {
		task.Fetcher = client
		return task.Fetch(ctx, f.lists())
	}, task.Tally.AddTo)
	return task.Result, err
}

func (f *fetchJob) commit(ctx context.Context, results []fetch.Result) (err error) {
	if slices.ContainsFunc(results, func(result fetch.Result) bool { return result.Waiting }) {
		// A pass with no request shows that the rest are for no share to fetch, as when one's budget is spent.
		f.LastPass = f.Pass > 0 && !slices.ContainsFunc(results, func(result fetch.Result) bool { return result.Requests > 0 })
		f.Pass++
		f.again()
		return nil
	}
	var totals fetch.Totals
	for _, result := range results {
		totals.Merge(result.Totals)
		for _, run := range result.Sites {
			if f.snapshot.Sites, err = table.Append[record.Site](ctx, f.snapshot.FS, crawl.SiteFiles, f.snapshot.Sites, run); err != nil {
				return err
			}
		}
	}
	if err := f.noteHeld(ctx, totals.Held); err != nil {
		return err
	}
	pages := fetchedPages{Outputs: f.report(ctx, totals), Sites: f.snapshot.Sites}
	for _, list := range f.Lists {
		segment := crawl.Segment{Name: list, Stage: crawl.Fetched}
		if f.with.Parse {
			segment.Stage = crawl.Parsed
		}
		for _, result := range results {
			segment.Add(result.Segments[list])
		}
		pages.Segments = append(pages.Segments, segment)
	}
	return f.endPages(ctx, pages)
}

func (f *fetchJob) noteHeld(ctx context.Context, bySite reasons.Counts) error {
	for _, line := range bySite.Lines() {
		site, err := f.snapshot.HeldSite(ctx, line.Reason)
		if err != nil {
			return err
		}
		text := "the answers of more sites are held"
		if site != nil {
			text = loss.Cause(site) + "; " + loss.Outlook(site, f.shared().Recrawl)
		}
		f.note(runner.Note{Text: text, Count: line.Count, Warning: true, Held: true})
	}
	return nil
}

func (f *fetchJob) report(ctx context.Context, totals fetch.Totals) fetchOutputs {
	f.noteEach(totals.Failed, runner.Note{Text: "failed: ", Warning: true})
	f.noteEach(totals.Confirmed, runner.Note{Text: "pages whose loss is now believed, of ", Warning: true})
	f.noteEach(totals.Absent, runner.Note{Text: "not stored: "})
	f.noteEach(totals.Unparsed, runner.Note{Text: "not parsed in full: "})
	f.noteUnread(ctx, totals.Unread)
	f.noteEach(totals.Unfollowed, runner.Note{Text: "redirects not followed: "})
	f.noteEach(totals.Dropped, runner.Note{Text: "generated, and not fetched: rejected by "})
	f.noteRendering(totals)
	if totals.Left > 0 && f.engine.cycle == nil {
		f.note(runner.Note{Text: "URLs cut off by time_limit, and due again", Count: totals.Left})
	}
	count := totals.Outcomes
	return fetchOutputs{
		Pages: count[outcomes.Success], Errors: count[outcomes.Retry], Bytes: totals.Bytes, Left: totals.Left, Rendered: totals.Rendered,
		Success: count[outcomes.Success], NotModified: count[outcomes.NotModified], Retry: count[outcomes.Retry], Gone: count[outcomes.Gone],
		RedirTemp: count[outcomes.RedirTemp], RedirPerm: count[outcomes.RedirPerm], Denied: count[outcomes.Denied], Held: count[outcomes.Held],
	}
}
