package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/nutch"
	"github.com/crawlplan/crawlplan/schema"
)

// mergeSource is what a name in a merge's from stands for: one of our crawls at a commit, or a folder of Nutch's.
type mergeSource struct {
	location string
	ours     *crawl.Snapshot
	nutch    *nutch.Folder
}

// findSources gives each of the named inputs once.
func (j *job) findSources(ctx context.Context, names []schema.Crawl) (sources []mergeSource, err error) {
	for _, name := range names {
		found, err := j.findSource(ctx, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(sources, func(s mergeSource) bool { return samePlace(s.location, found.location) }) {
			sources = append(sources, found)
		}
	}
	return sources, nil
}

func (j *job) ownSource() mergeSource {
	return mergeSource{location: j.store.Location(), ours: j.snapshot}
}

func (j *job) findSource(ctx context.Context, name schema.Crawl) (mergeSource, error) {
	store, err := j.engine.Open(ctx, name)
	if err != nil {
		return mergeSource{}, err
	}
	found := mergeSource{location: store.Location()}
	found.ours, err = store.Existing(ctx)
	switch {
	case err == nil && samePlace(found.location, j.store.Location()):
		return j.ownSource(), nil
	case err == nil:
		found.ours.PinWhile(ctx)
		return found, nil
	case !errors.Is(err, crawl.ErrNoCrawl):
		return found, err
	}
	missing := err
	if found.nutch, err = nutch.Find(ctx, store.FS()); err != nil || found.nutch != nil {
		return found, err
	}
	if _, err := os.Stat(string(name)); err == nil && !settings.IsCrawlLocation(string(name)) {
		return found, fmt.Errorf("%w; for the folder %s, write ./%s", missing, name, name)
	}
	return found, fmt.Errorf("%w, and no crawl db or segment of Nutch's", missing)
}

func samePlace(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// mergeInput is what every phase of a merge reads of a source: a db, or some segments at one stage.
type mergeInput struct {
	Location string
	Commit   int64       `json:",omitempty"`
	Stage    crawl.Stage `json:",omitempty"` // empty for a db
	Segments []string    `json:",omitempty"`
	// Nutch is set for a db or one segment of Nutch's. Its files, once they are converted, lie in the step's own crawl.
	Nutch *crawl.Manifest `json:",omitempty"`
}

func (s mergeSource) db() (mergeInput, error) {
	switch {
	case s.ours != nil:
		return mergeInput{Location: s.location, Commit: s.ours.Number}, nil
	case !s.nutch.HasDB():
		return mergeInput{}, refuse("%s holds segments of Nutch's, but no crawl db", s.location)
	}
	return mergeInput{Location: s.location, Nutch: &crawl.Manifest{}}, nil
}

// segmentsOf gives an input for each segment of the sources. Nutch's are named together, to keep their order.
func segmentsOf(ctx context.Context, sources []mergeSource) ([]mergeInput, error) {
	var inputs []mergeInput
	var foreign []*nutch.Segment
	for _, s := range sources {
		if s.nutch != nil {
			foreign = append(foreign, s.nutch.Segments...)
			continue
		}
		for _, segment := range s.ours.Segments {
			inputs = append(inputs, mergeInput{Location: s.location, Commit: s.ours.Number, Stage: segment.Stage, Segments: []string{segment.Name}})
		}
	}
	names, err := nutch.Names(ctx, foreign)
	for _, segment := range foreign {
		if !slices.ContainsFunc(inputs, func(input mergeInput) bool { return input.Location == segment.Location }) {
			inputs = append(inputs, mergeInput{Location: segment.Location, Stage: segment.Stage(), Segments: []string{names[segment.Name]}, Nutch: &crawl.Manifest{}})
		}
	}
	return inputs, err
}

func (j *job) isOwn(input mergeInput) bool {
	return input.Nutch == nil && input.Location == j.store.Location()
}

func (j *job) openInput(ctx context.Context, input mergeInput) (*crawl.Snapshot, error) {
	switch {
	case input.Nutch != nil:
		return &crawl.Snapshot{Manifest: input.Nutch, FS: j.snapshot.FS}, nil
	case j.isOwn(input):
		return j.snapshot, nil
	}
	folder, err := storage.At(ctx, input.Location)
	if err != nil {
		return nil, err
	}
	snapshot, err := j.engine.storeIn(folder).At(ctx, input.Commit)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the commit that the merge reads has been collected meanwhile: %w", err)
	}
	return snapshot, err
}

// verifyInput checks the files that a merge will read. It would otherwise store damage under a new checksum.
func (j *job) verifyInput(ctx context.Context, input mergeInput) error {
	from, err := j.openInput(ctx, input)
	if err != nil {
		return err
	}
	opened := openedInput{input, from}
	rows := opened.rows()
	if isDB(input) {
		rows = slices.Concat(rows, from.Scores.Files())
	}
	for _, file := range rows {
		if err := file.Verify(ctx, from.FS, io.Discard); err != nil {
			return err
		}
	}
	if !isDB(input) && !j.isOwn(input) {
		for _, file := range from.Assets.Files() {
			if err := file.Verify(ctx, from.FS, io.Discard); err != nil {
				return err
			}
		}
	}
	for _, file := range crawl.Gather(opened.segments()).Packs {
		if j.isOwn(input) { // our own packs are rarely copied, and each block that is has a checksum
			var pack storage.File
			if pack, err = file.Open(ctx, from.FS); err == nil {
				err = pack.Close()
			}
		} else {
			err = file.Verify(ctx, from.FS, io.Discard)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
