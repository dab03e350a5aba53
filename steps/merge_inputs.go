package steps

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/storage"
	"github.com/crawlplan/crawlplan/internal/table"
	"github.com/crawlplan/crawlplan/internal/urlkey"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// rewriting is the settings that both merges share.
type rewriting struct {
	Filter    bool `key:"filter" help:"Drop the URLs that the filters reject."`
	Normalize bool `key:"normalize" help:"Put the URLs through the normalizers, and merge those that come out alike."`
}

func (r rewriting) stages() (stages plugins.Stages) {
	if r.Normalize {
		stages |= plugins.Normalize
	}
	if r.Filter {
		stages |= plugins.Filter
	}
	return stages
}

// mergeRules starts no plugin for a merge that asks none.
func (j *job) mergeRules(ctx context.Context, with rewriting) (frontier.Rules, error) {
	if with.stages() == 0 {
		return frontier.Rules{}, nil
	}
	return j.rules(ctx)
}

// mergeInput is a crawl, at the commit that every phase of a merge reads.
type mergeInput struct {
	Location string
	Commit   int64
}

// findInputs gives each of the named crawls once.
func (j *job) findInputs(ctx context.Context, names []schema.Crawl) (inputs []mergeInput, err error) {
	for _, name := range names {
		store, err := crawl.Open(ctx, j.engine.options.Workspace, name)
		if err != nil {
			return nil, err
		}
		snapshot, err := store.Existing(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(inputs, func(input mergeInput) bool { return input.Location == store.Location() }) {
			inputs = append(inputs, mergeInput{store.Location(), snapshot.Number})
		}
	}
	return inputs, nil
}

func (j *job) ownInput() mergeInput { return mergeInput{j.store.Location(), j.state.Commit} }

func (j *job) isOwn(input mergeInput) bool { return input.Location == j.store.Location() }

func (j *job) openInput(ctx context.Context, input mergeInput) (*crawl.Snapshot, error) {
	if j.isOwn(input) {
		return j.snapshot, nil
	}
	fs, err := storage.At(ctx, input.Location)
	if err != nil {
		return nil, err
	}
	return crawl.In(fs).At(ctx, input.Commit)
}

// largest finds, among the files of several crawls, those to divide a merge by.
type largest struct {
	fs    storage.FS
	files table.Run
}

func (l *largest) consider(fs storage.FS, files table.Run) {
	if l.fs == nil || files.Rows() > l.files.Rows() {
		l.fs, l.files = fs, files
	}
}

func (l *largest) ranges(ctx context.Context, j *job) ([]urlkey.Range, error) {
	return table.Split(ctx, l.fs, l.files, j.taskCount(ctx, l.files.Rows()))
}

// readsFrom is the Access of a merge to the crawls in its from setting.
func readsFrom(with schema.Values, parts ...schema.Part) (accesses []schema.Access) {
	named, _ := schema.Decode[struct {
		From []schema.Crawl `key:"from"`
	}](with)
	for _, name := range named.From {
		accesses = append(accesses, schema.Access{Crawl: name, Reads: parts})
	}
	return accesses
}
