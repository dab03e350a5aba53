package crawl

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/store/datafile"
)

// Checked is what Check read.
type Checked struct {
	Commits  int
	Files    int
	Bytes    int64
	Problems []error // each names its file
	// Damaged has, by the file's name, the problems that are damage and not a failure to read.
	Damaged map[string]*datafile.DamageError
}

func (c *Checked) note(name string, problem error) {
	damage, isDamage := errors.AsType[*datafile.DamageError](problem)
	if isDamage {
		c.Damaged[name] = damage
	}
	if isDamage || problem != nil && !errors.Is(problem, fs.ErrNotExist) { // or it was collected since the listing
		c.Problems = append(c.Problems, problem)
	}
}

// Check verifies every commit and checkpoint, and every file that they name. It takes no lock.
func (s *Store) Check(ctx context.Context, progress func(done, total int64)) (Checked, error) {
	checked := Checked{Damaged: map[string]*datafile.DamageError{}}
	files, err := s.checkCommits(ctx, &checked)
	if err != nil {
		return checked, err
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
		// A writer may meanwhile have collected the file together with what named it.
		if !errors.Is(err, fs.ErrNotExist) || s.holds(ctx, files[name].by) {
			checked.note(name, err)
		}
		checked.Files, checked.Bytes = checked.Files+1, checked.Bytes+files[name].Size
		progress(checked.Bytes, total)
	}
	return checked, nil
}

// namedFile is a file, and the newest commit or checkpoint that names it.
type namedFile struct {
	datafile.File
	by string
}

// checkCommits reads the manifests, their copies and the checkpoints, and gives the files that they name.
func (s *Store) checkCommits(ctx context.Context, checked *Checked) (map[string]namedFile, error) {
	numbers, err := s.commitNumbers(ctx)
	if err != nil {
		return nil, err
	}
	if len(numbers) == 0 {
		return nil, s.NoCrawl()
	}
	files := map[string]namedFile{}
	add := func(by string, named []datafile.File) {
		for _, file := range named {
			files[file.Name] = namedFile{file, by}
		}
	}
	newest := &Snapshot{&Manifest{}, s.fs}
	for _, number := range slices.Backward(numbers) {
		checked.Commits++
		for _, name := range []string{copyName(number), commitName(number)} {
			commit, err := s.readManifest(ctx, name)
			if errors.Is(err, fs.ErrNotExist) && name == commitName(number) && s.holds(ctx, copyName(number)) {
				err = datafile.Damaged(s.fs, name, fs.ErrNotExist) // gc deletes the copy first
			}
			checked.note(name, err)
			if err == nil {
				newest = commit
				add(name, commit.Files())
			}
		}
	}
	names, err := newest.checkpointNames(ctx, newest.unfetched()...)
	for _, name := range names {
		saved, err := newest.readCheckpoint(ctx, name)
		checked.note(name, err)
		add(name, saved.files())
	}
	return files, err
}

// VerifyIndex compares the files of the built-in index with their checksums. A search verifies only what it reads.
func (s *Snapshot) VerifyIndex(ctx context.Context) error {
	if s.Index == nil {
		return nil
	}
	for _, file := range s.Index.Files {
		if err := file.Verify(ctx, s.FS, io.Discard); err != nil {
			return err
		}
	}
	return nil
}
