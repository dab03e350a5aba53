package crawl

import (
	"context"
	"fmt"
	"strings"

	"github.com/crawlplan/crawlplan/internal/sealed"
	"github.com/crawlplan/crawlplan/internal/storage"
)

const checkpointFolder = "checkpoints"

// SaveCheckpoint records rows that a fetch of a segment has stored so far, so that no later attempt fetches them.
func SaveCheckpoint(ctx context.Context, fs storage.FS, segment string, saved Stored) error {
	text, err := encodeChecked(saved)
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, fs, sealed.NewName(checkpointFolder+"/"+segment+"/*.json"), text)
}

// Checkpoints gives what each checkpoint of a segment holds. A URL may have several rows among them.
func (s *Snapshot) Checkpoints(ctx context.Context, segment string) (saved []Stored, names []string, err error) {
	files, err := s.FS.List(ctx, checkpointFolder+"/"+segment)
	for _, file := range files {
		if !strings.HasSuffix(file.Name, ".json") {
			continue
		}
		text, err := storage.ReadFile(ctx, s.FS, file.Name)
		if err != nil {
			return nil, nil, err
		}
		var checkpoint Stored
		if err := decodeChecked(text, &checkpoint); err != nil {
			return nil, nil, fmt.Errorf("%s is damaged: %w; without it, its pages are fetched again", s.FS.Location(file.Name), err)
		}
		saved, names = append(saved, checkpoint), append(names, file.Name)
	}
	return saved, names, err
}

// Progress gives all that has been saved of an unfinished fetch of a segment.
func (s *Snapshot) Progress(ctx context.Context, segment string) (Stored, error) {
	checkpoints, _, err := s.Checkpoints(ctx, segment)
	var all Stored
	for _, checkpoint := range checkpoints {
		all.Rows, all.Packs = append(all.Rows, checkpoint.Rows...), append(all.Packs, checkpoint.Packs...)
	}
	return all, err
}

// checkpointFiles lists the files that the unfinished fetches have saved.
func (s *Snapshot) checkpointFiles(ctx context.Context) ([]namedFile, error) {
	var files []namedFile
	for _, segment := range s.SegmentsWhere(func(s Segment) bool { return !s.IsFetched() }) {
		checkpoints, names, err := s.Checkpoints(ctx, segment.Name)
		if err != nil {
			return nil, err
		}
		for i, checkpoint := range checkpoints {
			files = append(files, namedBy(names[i], checkpoint.files())...)
		}
	}
	return files, nil
}
