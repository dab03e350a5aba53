package steps

import (
	"context"
	"io"
	"slices"

	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// builtinIndex is the index step without to.
type builtinIndex struct{ *index }

func (b builtinIndex) comparison(ctx context.Context) (indexing.Comparison, error) {
	old, err := indexing.BuiltinOf(b.snapshot.Index)
	if b.with.Rebuild && slices.ContainsFunc(old.Ledger, func(file table.File) bool { return file.Verify(ctx, b.snapshot.FS, io.Discard) != nil }) {
		old.Ledger = nil // a rebuild is the cure for damage, and needs the ledger only to count deletions
	}
	fresh := b.with.Rebuild || len(old.Shards) != b.with.Shards || old.Shards[0].Format != shard.Format
	return indexing.Comparison{Ledger: table.Table{old.Ledger}, Shards: b.with.Shards, Fresh: fresh}, err
}

// shards gives the shards to update: the index's own, or empty ones for a rebuild.
func (b builtinIndex) shards() ([]shard.Info, error) {
	if !b.Comparison.Fresh {
		return indexing.Shards(b.snapshot)
	}
	shards := make([]shard.Info, b.with.Shards)
	for number := range shards {
		shards[number] = shard.Info{Format: shard.Format, Number: number}
	}
	return shards, nil
}

func (b builtinIndex) split(context.Context) (tasks []indexTask, _ error) {
	for _, number := range b.Difference.Touched {
		tasks = append(tasks, indexTask{Shard: number})
	}
	return tasks, nil
}

func (b builtinIndex) change(ctx context.Context, task indexTask) (result indexResult, err error) {
	shards, err := b.shards()
	if err == nil {
		result.Shard, err = indexing.UpdateShard(ctx, b.snapshot, shards[task.Shard], b.Difference.Changes, b.counter("indexing pages", 0))
	}
	return result, err
}

func (b builtinIndex) commit(ctx context.Context, results []indexResult) error {
	shards, err := b.shards()
	if err != nil {
		return err
	}
	fields := b.pageRules.Fields().Names()
	changed := b.Comparison.Fresh || len(results) > 0 || shards[0].RankWeight != b.with.RankWeight || !slices.Equal(shards[0].Fields, fields)
	for _, result := range results {
		shards[result.Shard.Number] = result.Shard
	}
	for number := range shards {
		shards[number].RankWeight, shards[number].Fields = b.with.RankWeight, fields
	}
	return b.end(ctx, changed, func(m *crawl.Manifest) {
		m.Index = indexing.Builtin{Shards: shards, Ledger: b.Difference.Ledger}.Stored()
	})
}
