package crawl

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

const checkpointFolder = "checkpoints"

// CheckpointInterval is the most fetching that a crash makes a run repeat.
const CheckpointInterval = 5 * time.Second

// SaveCheckpoint records rows that a fetch of a segment has stored so far, so that no later attempt fetches them.
func SaveCheckpoint(ctx context.Context, fs storage.FS, segment, run string, saved Stored) error {
	text, err := encodeChecked(saved)
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, fs, datafile.NewName(path.Join(checkpointFolder, segment, "*."+run+".json")), text)
}

// IsAbandoned tells whether other runs have saved some of a segment's fetch, and this one has not.
func (s *Snapshot) IsAbandoned(ctx context.Context, segment, run string) (bool, error) {
	names, err := s.checkpointNames(ctx, segment)
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "."+run+".json") }), err
}

// Progress gives all that has been saved of an unfinished fetch of a segment. A URL may have several rows in it.
func (s *Snapshot) Progress(ctx context.Context, segment string) (Stored, error) {
	var all Stored
	names, err := s.checkpointNames(ctx, segment)
	for _, name := range names {
		saved, err := s.readCheckpoint(ctx, name)
		if err != nil {
			return Stored{}, err
		}
		all.Rows, all.Packs = append(all.Rows, saved.Rows...), append(all.Packs, saved.Packs...)
	}
	return all, err
}

// unfetched names the segments that may have checkpoints, and the assets' checkpoints.
func (s *Snapshot) unfetched() []string {
	names := []string{s.Assets.Checkpoints()}
	for _, segment := range s.SegmentsWhere(func(s Segment) bool { return !s.IsFetched() }) {
		names = append(names, segment.Name)
	}
	return names
}

// checkpointNames lists the checkpoints of some segments. The segment "" stands for all.
func (s *Snapshot) checkpointNames(ctx context.Context, segments ...string) (names []string, err error) {
	for _, segment := range segments {
		files, err := s.FS.List(ctx, path.Join(checkpointFolder, segment))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if path.Ext(file.Name) == ".json" {
				names = append(names, file.Name)
			}
		}
	}
	return names, nil
}

func (s *Snapshot) readCheckpoint(ctx context.Context, name string) (saved Stored, err error) {
	text, err := storage.ReadFile(ctx, s.FS, name)
	if err != nil {
		return saved, err
	}
	if err := decodeChecked(text, &saved); err != nil {
		return Stored{}, datafile.Damaged(s.FS, name, err)
	}
	return saved, nil
}
