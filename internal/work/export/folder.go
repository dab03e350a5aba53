package export

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"time"
)

// maxSingleSyncs is how many files are flushed one by one. More are flushed at once with their whole file system,
// which costs far less for each, but also waits for what other programs have written.
const maxSingleSyncs = 256

// folder is a destination on disk. No file name or symbolic link can lead outside it.
type folder struct {
	*os.Root
	many atomic.Int64 // the calls of ReplaceOneOfMany
}

func (f *folder) Replace(name string, write func(io.Writer) error) error {
	return f.replace(name, time.Time{}, func(file *os.File) error {
		if err := buffered(file, write); err != nil {
			return err
		}
		return file.Sync() // before a cursor can say that the file was delivered
	})
}

func (f *folder) ReplaceOneOfMany(name string, modified time.Time, write func(io.Writer) error) error {
	number := f.many.Add(1)
	return f.replace(name, modified, func(file *os.File) error {
		if err := write(file); err != nil || canSyncFileSystem && number > maxSingleSyncs {
			return err
		}
		return file.Sync()
	})
}

func (f *folder) Sync() error {
	if f.many.Load() <= maxSingleSyncs {
		return nil
	}
	top, err := f.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	return syncFileSystem(top)
}

func (f *folder) IsUntouched(name string, modified time.Time) bool {
	file, err := os.Lstat(filepath.Join(f.Name(), name))
	return err == nil && file.Size() > 0 && file.ModTime().Equal(modified)
}

func (f *folder) replace(name string, modified time.Time, write func(*os.File) error) error {
	parent, err := f.openOrMake(path.Dir(name))
	if err == nil {
		defer parent.Close()
		err = replaceIn(parent, path.Base(name), modified, write)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", filepath.Join(f.Name(), name), err)
	}
	return nil
}

// openOrMake opens a folder once, since a Root walks the whole path in each call.
func (f *folder) openOrMake(name string) (*os.Root, error) {
	opened, err := f.OpenRoot(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return opened, err
	}
	if err := f.MkdirAll(name, 0o755); err != nil {
		return nil, err
	}
	return f.OpenRoot(name)
}

func replaceIn(parent *os.Root, name string, modified time.Time, write func(*os.File) error) error {
	// The draft's name is fixed, so that the next export overwrites one that a kill has left.
	draft := "." + name + ".draft"
	file, err := parent.Create(draft)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil && !modified.IsZero() {
		_ = parent.Chtimes(draft, time.Time{}, modified) // without its time, the file is only written again
	}
	if err == nil {
		err = parent.Rename(draft, name)
	}
	if err != nil {
		_ = parent.Remove(draft)
	}
	return err
}

// Remove takes folders away with their last file.
func (f *folder) Remove(name string) error {
	if err := f.Root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("in %s: %w", f.Name(), err)
	}
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if err := f.Root.Remove(name); err != nil {
			break // it is not empty
		}
	}
	return nil
}
