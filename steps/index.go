package steps

import (
	"context"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/external"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func indexStep() step {
	return define[index, indexOutputs](schema.Step{
		Name:    "index",
		Summary: "Bring a search index in line with the crawl.",
		Doc: "The index is the crawl's own, which `search` reads and `deploy` hands to a cluster, or with `to` one on OpenSearch, Elasticsearch or Solr. " +
			"Only pages that changed are analysed or sent. Pages that are now gone, redirected, duplicates, `noindex`, skipped or filtered out are deleted, " +
			"and nothing else ever is.",
		Example: "- uses: index\n  with:\n    shards: 8\n    max_delete: 5%\n",
		Role:    schema.ReadsContent,
		Access:  indexAccess,
		Check:   checkIndex,
		Recap:   recapIndex,
	}, refreshLinks(), refreshExtracts(),
		pass((*index).splitPages, (*index).compareRange, (*index).checkDeletions),
		pass((*index).splitChanges, (*index).makeChanges, (*index).commit))
}

type indexSettings struct {
	Shards     int              `key:"shards" default:"4" min:"1" max:"256" help:"The parts of the built-in index, which are built side by side and spread over search nodes. The number changes no result; changing it rebuilds the index."`
	RankWeight float64          `key:"rank_weight" default:"0.2" min:"0" max:"1000" help:"How much link rank counts in the built-in index: the best-linked pages score up to 1 + rank_weight times as high. 0 ranks by text alone."`
	To         *external.Target `key:"to" help:"An outside index to write to, in place of the built-in one."`
	Rebuild    bool             `key:"rebuild" help:"Analyse or send every page, changed or not."`
	deletionGuard
}

type indexOutputs struct {
	Added     int `json:"added" key:"added" help:"Pages that are new to the index, or changed."`
	Deleted   int `json:"deleted" key:"deleted" help:"Pages taken out of it."`
	Documents int `json:"documents" key:"documents" help:"Pages that it holds now."`
}

// indexAccess leaves the links out: they follow from the pages, whichever step comes to make them.
func indexAccess(with schema.Values) []schema.Access {
	written := schema.Index
	if settings, err := schema.Decode[indexSettings](with); err == nil && settings.To != nil {
		written = schema.Part("outside index " + settings.To.ID())
	}
	return []schema.Access{{Reads: []schema.Part{schema.DB, schema.Pages, schema.Scores}, Writes: []schema.Part{written}}}
}

func checkIndex(with schema.Values) (problems []schema.Problem) {
	settings, err := schema.Decode[indexSettings](with)
	if err != nil || settings.To == nil {
		return nil
	}
	for _, key := range []string{"shards", "rank_weight"} {
		if _, set := with[key]; set {
			problems = append(problems, schema.Problem{Field: []string{key}, Code: "conflict",
				What: key + " is for the built-in index, and this step writes to an outside one", Fix: "remove it, or add a second index step without to"})
		}
	}
	return append(problems, settings.To.Check("to")...)
}

type index struct {
	configured[indexSettings]
	Comparison indexing.Comparison
	Difference indexing.Difference
}

// indexTask is one shard of the built-in index, or some of the changes for an external one.
type indexTask struct {
	Shard   int
	Changes table.Run
}

type indexResult struct {
	Shard    shard.Info `json:",omitzero"`
	Refused  table.Run  `json:",omitempty"`
	Refusals []string   `json:",omitempty"` // the first few
}

// destination is the part of the step that differs between the built-in index and an external one.
type destination interface {
	comparison(context.Context) (indexing.Comparison, error)
	split(context.Context) ([]indexTask, error)
	change(context.Context, indexTask) (indexResult, error)
	commit(context.Context, []indexResult) error
}

func (x *index) destination() destination {
	if x.with.To != nil {
		x.with.To.PageFields = x.pageRules.Fields()
		return externalIndex{x}
	}
	return builtinIndex{x}
}

func (x *index) splitPages(ctx context.Context) (_ []urlkey.Range, err error) {
	if err := x.bindAccepted(ctx, isDeletions); err != nil {
		return nil, err
	}
	if x.Comparison, err = x.destination().comparison(ctx); err != nil {
		return nil, err
	}
	return x.ranges(ctx, crawl.Gather(x.snapshot.SegmentsWhere(crawl.Segment.IsFetched)).Rows)
}

func (x *index) compareRange(ctx context.Context, keys urlkey.Range) (indexing.Difference, error) {
	rules, err := x.rules(ctx)
	if err != nil {
		return indexing.Difference{}, err
	}
	count := x.counter("comparing pages", 0)
	return x.Comparison.Compare(ctx, x.snapshot, keys, func(ctx context.Context, urls []string) ([]bool, error) {
		for range urls {
			count()
		}
		return rules.Accepts(ctx, urls)
	})
}

func (x *index) checkDeletions(_ context.Context, parts []indexing.Difference) error {
	d := &x.Difference
	for _, part := range parts {
		d.Add(part)
	}
	if d.Unparsed > 0 {
		x.note(runner.Note{Text: "pages wait for a parse step before they can be indexed", Count: d.Unparsed, Warning: true, Latest: true})
	}
	if x.with.To != nil && x.snapshot.Cursors[externalIndex{x}.cursor()].Guessed {
		return nil
	}
	return x.with.check(x.job, "index", d.Held-d.Purged, d.Deletions)
}

func (x *index) splitChanges(ctx context.Context) ([]indexTask, error) {
	return x.destination().split(ctx)
}

func (x *index) makeChanges(ctx context.Context, task indexTask) (indexResult, error) {
	return x.destination().change(ctx, task)
}

func (x *index) commit(ctx context.Context, results []indexResult) error {
	return x.destination().commit(ctx, results)
}

// end makes no commit for an index that is as it was.
func (x *index) end(ctx context.Context, changed bool, change func(*crawl.Manifest)) error {
	outputs := indexOutputs{x.Difference.Added, x.Difference.Deleted, x.Difference.Documents}
	if changed {
		return x.publish(ctx, outputs, change)
	}
	return x.publishDerived(ctx, outputs)
}
