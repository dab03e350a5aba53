package repair

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
)

// repairScores leaves the ranking to dat, whose settings only its step knows.
func (r *repairer) repairScores(ctx context.Context) error {
	kept, lost, err := salvageTable[record.Score](ctx, r, crawl.ScoreFiles, r.Scores)
	r.Scores = kept
	if lost > 0 {
		r.Rank = nil
		r.report(Lost, "%s, until dat runs again", text.Plural(lost, "link rank"))
	}
	return err
}

func (r *repairer) repairLinks(ctx context.Context) error {
	if !r.hasDamage(r.Links.Rows) {
		return nil
	}
	rules, err := r.rules(ctx)
	if err != nil {
		return err
	}
	pages := r.Pages(ctx, table.Query{Columns: frontier.SourceColumns()})
	rows, err := table.WriteEach(ctx, r.FS, crawl.LinkFiles, func(add func(*record.Inlink) error) error {
		return frontier.Invert(ctx, r.Snapshot, rules, pages, urlkey.Range{}, add)
	})
	if err != nil {
		return err
	}
	r.Links = crawl.Links{Rows: rows, PagesVersion: r.PagesVersion, Chain: rules.Chain.Digest()}
	r.report(Restored, "the link table, with %s", text.Plural(rows.Rows(), "link"))
	return nil
}

// repairExtracts drops damaged ones, which the next step that needs them makes anew.
func (r *repairer) repairExtracts(context.Context) error {
	sound := slices.DeleteFunc(slices.Clone(r.Extracts), func(e crawl.Extracts) bool { return slices.ContainsFunc(e.Files(), r.isDamaged) })
	if len(sound) < len(r.Extracts) {
		r.Extracts = sound
		r.report(Restored, "the pages' content and fields, which the next run reads from their bodies")
	}
	return nil
}

// repairIndex builds the index anew, with the shards, the rank weight and the fields that it had.
func (r *repairer) repairIndex(ctx context.Context) error {
	if r.Index == nil || !slices.ContainsFunc(r.Index.Files, r.isDamaged) {
		return nil
	}
	if _, err := extract.RefreshAll(ctx, r.Snapshot, r.plugins, r.options.Shared.Pages); err != nil {
		return err
	}
	old, err := indexing.BuiltinOf(r.Index)
	if err != nil {
		return err
	}
	accepts := func(ctx context.Context, urls []string) ([]bool, error) {
		rules, err := r.rules(ctx)
		if err != nil {
			return nil, err
		}
		return rules.Accepts(ctx, urls)
	}
	if !r.hasDamage(old.Ledger) {
		ledger := table.Read[urlkey.Key](ctx, r.FS, old.Ledger, table.Query{})
		defer ledger.Close()
		accepts = listedIn(ledger)
	}
	all, err := indexing.Comparison{Fresh: true, Shards: len(old.Shards)}.Compare(ctx, r.Snapshot, urlkey.Range{}, accepts)
	if err != nil {
		return err
	}
	rebuilt := indexing.Builtin{Ledger: all.Ledger}
	for number, info := range old.Shards {
		empty := shard.Info{Format: shard.Format, Number: number, RankWeight: info.RankWeight, Fields: info.Fields}
		filled, err := indexing.UpdateShard(ctx, r.Snapshot, empty, all.Changes, func() {})
		if err != nil {
			return err
		}
		rebuilt.Shards = append(rebuilt.Shards, filled)
	}
	r.Index = rebuilt.Stored()
	r.report(Restored, "the search index, with %s", text.Plural(all.Documents, "page"))
	return nil
}

// listedIn admits the pages that an index held, so that a repair applies no change of the plan's rules.
func listedIn(ledger *table.Cursor[urlkey.Key]) func(context.Context, []string) ([]bool, error) {
	return func(_ context.Context, urls []string) ([]bool, error) {
		listed := make([]bool, len(urls))
		for i, url := range urls {
			listed[i] = ledger.Find(urlkey.Of(url)) != nil
		}
		return listed, ledger.Err()
	}
}

// repairSites keeps what still reads. A site whose state is lost is held anew, so no page is put at risk.
func (r *repairer) repairSites(ctx context.Context) (err error) {
	var lost int64
	r.Sites, lost, err = salvageTable[record.Site](ctx, r, crawl.SiteFiles, r.Sites)
	if lost > 0 {
		r.report(Lost, "what was known of the bad nights of %s, whose recrawl.confirm starts anew", text.Plural(lost, "site"))
	}
	return err
}
