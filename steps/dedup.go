package steps

import (
	"cmp"
	"context"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/work/dedup"
	"github.com/crawlplan/crawlplan/schema"
)

func dedupStep() step {
	return define[deduplicate, dedupOutputs](schema.Step{
		Name:    "dedup",
		Summary: "Mark the pages that repeat another, so that one of each group is indexed.",
		Doc: "Exactly one page of each group stays. The others get the status `duplicate` and name it, until either page changes. " +
			"A page that names another as canonical is its duplicate too. Each use decides all marks anew. See [duplicates](ranking.md#duplicates).",
		Example: "- uses: dedup\n  with:\n    by: near\n    order: [depth, url_length]\n",
		Role:    schema.ReadsContent,
		Access:  uses([]schema.Part{schema.Pages, schema.Scores}, []schema.Part{schema.DB}),
		Check: func(with schema.Values) []schema.Problem {
			if with["similarity"] != nil && with["by"] != dedup.ByNear {
				return []schema.Problem{{Field: []string{"similarity"}, Code: "bad-value",
					What: "similarity holds only for near duplicates", Fix: "set by: near, or leave it out"}}
			}
			return nil
		},
	}, refreshExtracts(), pass(oneTask[*deduplicate], (*deduplicate).find, (*deduplicate).commit))
}

const defaultSimilarity = 0.85

type dedupSettings struct {
	By         string   `key:"by" enum:"content,text,near" default:"content" help:"What duplicates have in common: the body, the main text, or most of the main text."`
	Order      []string `key:"order" enum:"score,https,url_length,depth,fetch_time,httpsOverHttp,urlLength,fetchTime" default:"score,https,url_length" help:"What decides which page stays: the higher score, HTTPS, the shorter URL, the lesser depth, the newer fetch. Nutch's spellings work too."`
	Similarity float64  `key:"similarity" min:"0.75" max:"1" help:"With by: near, the least share of word triples that duplicates have in common. Left out, 0.85."`
	Canonical  bool     `key:"canonical" default:"true" help:"Whether a page that names another as canonical is its duplicate."`
}

type dedupOutputs struct {
	Duplicates int `json:"duplicates" key:"duplicates" help:"Pages that are marked after the step."`
}

type deduplicate struct{ configured[dedupSettings] }

func (d *deduplicate) needsExtracts() bool {
	return d.with.By != dedup.ByContent || !d.pageRules.IsEmpty()
}

func (d *deduplicate) find(ctx context.Context, _ whole) (dedup.Result, error) {
	chain, err := d.engine.plugins.Chain(ctx, d.shared().URLs)
	if err != nil {
		return dedup.Result{}, err
	}
	return dedup.Find(ctx, d.snapshot, dedup.Options{
		By: d.with.By, Order: d.with.Order, Similarity: cmp.Or(d.with.Similarity, defaultSimilarity),
		Canonical: d.with.Canonical, Chain: chain, Counter: d.counter,
	})
}

func (d *deduplicate) commit(ctx context.Context, results []dedup.Result) error {
	found := results[0]
	outputs := dedupOutputs{int(found.Duplicates)}
	if len(found.Changed) == 0 {
		return d.publishDerived(ctx, outputs)
	}
	d.snapshot.HasDuplicates = false // every mark is new, so none can have lapsed
	if err := d.snapshot.ChangeDB(ctx, 0, found.Changed); err != nil {
		return err
	}
	d.snapshot.HasDuplicates = found.Duplicates > 0
	return d.publish(ctx, outputs, func(m *crawl.Manifest) { m.SetDB(d.snapshot) })
}
