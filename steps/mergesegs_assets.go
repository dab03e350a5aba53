package steps

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/work/assets"
	"github.com/crawlplan/crawlplan/runner"
)

// assetSources gives the other crawls whose assets come with their pages.
func (m *mergesegsJob) assetSources(inputs []openedInput) (others []*crawl.Snapshot) {
	for _, input := range inputs {
		if !m.isOwn(input.mergeInput) && !input.from.Assets.IsEmpty() {
			others = append(others, input.from)
		}
	}
	return others
}

// changesAssets is false for a merge that only joins the crawl's own segments, or that has no assets to deal with.
func (m *mergesegsJob) changesAssets(inputs []openedInput) bool {
	return m.changesPages(inputs) && (!m.snapshot.Assets.IsEmpty() || len(m.assetSources(inputs)) > 0)
}

func (m *mergesegsJob) changesPages(inputs []openedInput) bool {
	return m.Stage != crawl.Generated && (m.hasForeign(inputs) || m.with.stages() != 0)
}

func (m *mergesegsJob) hasForeign(inputs []openedInput) bool {
	return slices.ContainsFunc(inputs, func(input openedInput) bool { return !m.isOwn(input.mergeInput) })
}

type mergedAssets struct {
	Assets  crawl.Assets
	Dropped int
}

func (m *mergesegsJob) mergeAssets(ctx context.Context, _ whole) (merged mergedAssets, err error) {
	inputs, err := m.openInputs(ctx, isSegments)
	if err != nil {
		return merged, err
	}
	m.counter("merging assets", 0)
	_, change := m.replaceSegments(inputs)
	change(m.snapshot.Manifest)
	merged.Assets, merged.Dropped, err = assets.Prune(ctx, m.snapshot, m.assetSources(inputs)...)
	return merged, err
}

func (m *mergesegsJob) commitAssets(ctx context.Context, results []mergedAssets) error {
	inputs, err := m.openInputs(ctx, isSegments)
	if err != nil {
		return err
	}
	if dropped := results[0].Dropped; dropped > 0 {
		m.note(runner.Note{Text: "assets dropped, as no page needs them any more", Count: dropped})
	}
	outputs, change := m.replaceSegments(inputs)
	return m.publish(ctx, outputs, func(next *crawl.Manifest) {
		change(next)
		next.Assets = results[0].Assets
	})
}
