package crawl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/sealed"
)

// Checked is what Check read.
type Checked struct {
	Commits  int
	Files    int
	Bytes    int64
	Problems []error // each names its file
}

// Check verifies every commit and checkpoint, and every file that they name. It takes no lock.
func (s *Store) Check(ctx context.Context, progress func(done, total int64)) (Checked, error) {
	var checked Checked
	numbers, err := s.commitNumbers(ctx)
	if err != nil {
		return checked, err
	}
	if len(numbers) == 0 {
		return checked, fmt.Errorf("%w at %s", ErrNoCrawl, s.Location())
	}
	files := map[string]namedFile{}
	for i, number := range slices.Backward(numbers) {
		named, err := s.filesToCheck(ctx, number, i == 0)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			checked.Problems = append(checked.Problems, err)
		}
		for _, file := range named {
			files[file.Name] = file
		}
		checked.Commits++
	}
	var total int64
	for _, file := range files {
		total += file.Size
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := files[name].Verify(ctx, s.fs, io.Discard)
		if ctx.Err() != nil {
			return checked, ctx.Err()
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = s.missing(ctx, name, files[name].by)
		}
		if err != nil {
			checked.Problems = append(checked.Problems, err)
		}
		checked.Files, checked.Bytes = checked.Files+1, checked.Bytes+files[name].Size
		progress(checked.Bytes, total)
	}
	return checked, nil
}

// namedFile is a file, and the commit or checkpoint that names it.
type namedFile struct {
	sealed.File
	by string
}

func namedBy(by string, files []sealed.File) []namedFile {
	named := make([]namedFile, len(files))
	for i, file := range files {
		named[i] = namedFile{file, by}
	}
	return named
}

func (s *Store) filesToCheck(ctx context.Context, number int64, newest bool) ([]namedFile, error) {
	commit, err := s.At(ctx, number)
	if err != nil {
		return nil, err
	}
	if !newest {
		return namedBy(commitName(number), commit.Files()), nil
	}
	saved, err := commit.checkpointFiles(ctx)
	return append(saved, namedBy(commitName(number), commit.Files())...), err
}

// missing is no problem if a writer has meanwhile collected the file together with what named it.
func (s *Store) missing(ctx context.Context, name, by string) error {
	file, err := s.fs.Open(ctx, by)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		_ = file.Close()
	}
	return fmt.Errorf("%s is missing, and %s needs it", s.fs.Location(name), by)
}
