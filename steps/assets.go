package steps

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/assets"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/runner"
)

// assetOutputs are part of those of fetch and crawl.
type assetOutputs struct {
	Assets            int `json:"assets" key:"assets" help:"New or changed assets that were stored, with assets.store. They are not among the pages."`
	AssetsNotModified int `json:"assets_notmodified" key:"assets_notmodified" help:"Assets that a 304, or the same body, confirmed."`
	AssetsGone        int `json:"assets_gone" key:"assets_gone" help:"Assets that answered 404, 410 or an HTML page, or that robots.txt forbids."`
	AssetsFailed      int `json:"assets_failed" key:"assets_failed" help:"Assets that failed in a way that may pass. They are not among the errors."`
	AssetsHeld        int `json:"assets_held" key:"assets_held" help:"Assets whose loss was not believed, because most of their site's seem lost."`
	AssetsDropped     int `json:"assets_dropped" key:"assets_dropped" help:"Stored assets that no page needs or may load any more."`
	AssetsLeft        int `json:"assets_left" key:"assets_left" help:"Assets that time_limit cut off, and that stay due."`
}

func isAssetOutput(name string) bool { return strings.HasPrefix(name, "assets") }

// assetState is what a fetch carries through the passes that follow its pages. Pages and assets are committed together.
type assetState struct {
	Deadline time.Time
	Pages    fetchedPages
	Survey   assets.Survey
	Wave     table.Run
	CutOff   bool
}

// fetchedPages is the change that a fetch makes to the pages.
type fetchedPages struct {
	Outputs  fetchOutputs
	Sites    table.Table
	Segments []crawl.Segment
}

func (p fetchedPages) addTo(m *crawl.Manifest, run string) {
	m.Sites = p.Sites
	for _, segment := range p.Segments {
		m.AddFetched(run, segment)
	}
}

// thenAssets gives all passes of a fetch. The last two take turns, once for each wave of requests.
func thenAssets(pages phases) []phases {
	return []phases{
		pages,
		pass((*fetchJob).splitSurvey, (*fetchJob).surveyAssets, (*fetchJob).gatherSurveys),
		pass(oneTask[*fetchJob], (*fetchJob).nextWave, (*fetchJob).commitWave),
		pass((*fetchJob).splitWave, (*fetchJob).requestAssets, (*fetchJob).endWave),
	}
}

func (f *fetchJob) hasAssets() bool {
	if cycle := f.engine.cycle; f.engine.options.DryRun != nil && cycle != nil && cycle.number > 0 {
		return false // the first cycle has counted them
	}
	return f.usesAssets()
}

func (j *job) usesAssets() bool { return j.shared().Assets.Store || !j.snapshot.Assets.IsEmpty() }

// reserveAssetTime keeps the last quarter of a time limit for the assets, which would otherwise never get their turn.
// A crawl gives what they leave of it to its next cycle.
func (f *fetchJob) reserveAssetTime() {
	f.Assets.Deadline = f.Deadline
	if left := time.Until(f.Deadline); f.shared().Assets.Store && left > 0 {
		f.Deadline = f.Deadline.Add(-left / 4)
	}
}

// endPages commits the pages, unless the passes for assets are to follow.
func (f *fetchJob) endPages(ctx context.Context, pages fetchedPages) error {
	f.Assets.Pages = pages
	if f.hasAssets() {
		return nil
	}
	return f.publishPages(ctx)
}

func (f *fetchJob) publishPages(ctx context.Context) error {
	pages := f.Assets.Pages
	if len(pages.Segments) == 0 {
		return f.finish(pages.Outputs)
	}
	return f.publish(ctx, pages.Outputs, func(m *crawl.Manifest) { pages.addTo(m, f.engine.options.Run) })
}

func (j *job) assetRules(ctx context.Context) (urlrules.Assets, error) {
	return urlrules.NewAssets(ctx, j.engine.plugins, j.shared().Assets, j.snapshot.Purged)
}

// assetUpdate adds the step's pages to the phase's snapshot, so a phase calls it once.
func (f *fetchJob) assetUpdate(ctx context.Context) (update assets.Update, err error) {
	f.Assets.Pages.addTo(f.snapshot.Manifest, f.engine.options.Run)
	update = assets.Update{Snapshot: f.snapshot, Run: f.engine.options.Run, Recrawl: f.shared().Recrawl, Store: f.shared().Assets.Store}
	update.DryRun = f.engine.options.DryRun != nil
	if update.PageRules, err = f.rules(ctx); err == nil {
		update.Rules, err = f.assetRules(ctx)
	}
	return update, err
}

func (f *fetchJob) splitSurvey(ctx context.Context) ([]urlkey.Range, error) {
	update, err := f.assetUpdate(ctx)
	if err != nil {
		return nil, err
	}
	if !update.IsNeeded() {
		return nil, f.publishPages(ctx)
	}
	return f.ranges(ctx, crawl.Gather(f.snapshot.SegmentsWhere(crawl.Segment.IsFetched)).Rows)
}

func (f *fetchJob) surveyAssets(ctx context.Context, keys urlkey.Range) (assets.Survey, error) {
	update, err := f.assetUpdate(ctx)
	if err != nil {
		return assets.Survey{}, err
	}
	return update.Survey(ctx, keys, f.counter("finding assets", 0))
}

func (f *fetchJob) gatherSurveys(_ context.Context, surveys []assets.Survey) error {
	for _, survey := range surveys {
		f.Assets.Survey.Add(survey)
	}
	return nil
}

// waveResult is the next wave of requests or, if there is none, the crawl's new assets.
type waveResult struct {
	Wave   table.Run
	Assets crawl.Assets
	Totals assets.Totals
}

func (f *fetchJob) nextWave(ctx context.Context, _ whole) (result waveResult, err error) {
	update, err := f.assetUpdate(ctx)
	if err != nil {
		return result, err
	}
	deadline := f.Assets.Deadline
	cutOff := f.Assets.CutOff || !deadline.IsZero() && time.Now().After(deadline)
	if update.Store && !cutOff {
		result.Wave, err = update.Due(ctx, f.Assets.Survey)
	}
	if err == nil && result.Wave == nil && !update.DryRun {
		result.Assets, result.Totals, err = update.Finish(ctx, f.Assets.Survey, update.Store && cutOff)
	}
	return result, err
}

func (f *fetchJob) commitWave(ctx context.Context, results []waveResult) error {
	result := results[0]
	f.Assets.Wave = result.Wave
	if f.engine.options.DryRun != nil {
		f.Assets.Pages.Outputs.Assets = int(result.Wave.Rows())
		return f.publishPages(ctx)
	}
	if result.Wave != nil {
		return nil
	}
	outputs := f.Assets.Pages.Outputs
	outputs.assetOutputs = f.reportAssets(result.Totals, result.Assets.Left)
	return f.publish(ctx, outputs, func(m *crawl.Manifest) {
		f.Assets.Pages.addTo(m, f.engine.options.Run)
		m.Assets = result.Assets
		m.Assets.PagesVersion = m.PagesVersion
	})
}

func (f *fetchJob) splitWave(context.Context) ([]fetch.Share, error) {
	shares := make([]fetch.Share, f.call.Width)
	for i := range shares {
		shares[i] = fetch.Share{Index: i, Of: len(shares)}
	}
	return shares, nil
}

func (f *fetchJob) requestAssets(ctx context.Context, share fetch.Share) (answered int, err error) {
	f.Assets.Pages.addTo(f.snapshot.Manifest, f.engine.options.Run)
	requester := assets.Requester{Snapshot: f.snapshot, Run: f.engine.options.Run, Options: f.fetchOptions(f.with.Retries)}
	requester.Options.Threads, requester.Options.Deadline = f.with.Threads, f.Assets.Deadline
	err = f.withFetcher(ctx, func(client *fetcher.Fetcher) (err error) {
		requester.Fetcher, requester.Owns = client, func(url string) bool { return share.Owns(ctx, client, url) }
		answered, err = requester.Request(ctx, f.Assets.Wave)
		return err
	}, func(progress *runner.Progress) { progress.Doing = "fetching assets" })
	return answered, err
}

func (f *fetchJob) endWave(_ context.Context, answered []int) error {
	f.Assets.CutOff = true // or a wave that no share will take would come again for ever
	for _, count := range answered {
		f.Assets.CutOff = f.Assets.CutOff && count == 0
	}
	f.again()
	f.again()
	return nil
}

func (f *fetchJob) reportAssets(totals assets.Totals, left int) assetOutputs {
	for _, line := range totals.Held.Lines() {
		f.note(runner.Note{Text: "assets kept, though most of their site's seem lost: " + line.Reason, Count: line.Count, Example: line.Example, Warning: true})
	}
	f.noteEach(totals.Failed, runner.Note{Text: "assets failed: ", Warning: true})
	f.noteEach(totals.Absent, runner.Note{Text: "assets not stored: "})
	f.noteEach(totals.Refused, runner.Note{Text: "assets not requested: "})
	if left > 0 && f.engine.cycle == nil {
		f.note(runner.Note{Text: "assets cut off by time_limit, and due again", Count: left})
	}
	return assetOutputs{
		Assets: totals.Stored, AssetsNotModified: totals.NotModified, AssetsGone: totals.Absent.Total(), AssetsFailed: totals.Failed.Total(),
		AssetsHeld: totals.Held.Total(), AssetsDropped: totals.Dropped, AssetsLeft: left,
	}
}

// withAssets adds to the effect of a dry run the assets that it has found due.
func (j *job) withAssets(effect Effect, due int) Effect {
	switch {
	case due > 0:
		effect.Summary += fmt.Sprintf("; it also requests %s of stored pages, and any new ones", text.Plural(due, "asset"))
		effect.Counts["assets"] = due
	case j.shared().Assets.Store && effect.Counts["urls"] > 0:
		effect.Summary += "; it also requests their assets"
	}
	return effect
}
