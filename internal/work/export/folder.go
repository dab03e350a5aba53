package export

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxSingleSyncs is how many files are flushed one by one. Further ones are flushed in batches, with their whole
	// file system. That costs far less for each, but also waits for what other programs have written.
	maxSingleSyncs = 256
	batchFiles     = 4096
)

// folder is a destination on disk. No file name or symbolic link can lead outside it.
//
// A file is written as a draft, and gets its name only once the draft is on the disk.
type folder struct {
	*os.Root
	syncAll func(*os.Root) error // flushes the whole file system; nil where the system cannot
	many    atomic.Int64         // the calls of ReplaceOneOfMany

	mutex sync.Mutex
	batch []string // the files whose drafts wait for syncAll
}

// draftOf gives a fixed name, so that the next export overwrites a draft that a kill has left.
func draftOf(name string) string { return path.Join(path.Dir(name), "."+path.Base(name)+".draft") }

func (f *folder) Replace(name string, write func(io.Writer) error) error {
	return f.replace(name, time.Time{}, func(file io.Writer) error { return buffered(file, write) })
}

func (f *folder) replace(name string, modified time.Time, write func(io.Writer) error) error {
	return f.beside(name, func(parent *os.Root, base string) error {
		err := writeDraft(parent, base, modified, func(file *os.File) error {
			if err := write(file); err != nil {
				return err
			}
			return file.Sync()
		})
		if err == nil {
			err = parent.Rename(draftOf(base), base)
		}
		if err == nil {
			syncNames(parent) // before a cursor can say that the file was delivered
		}
		return err
	})
}

func (f *folder) ReplaceOneOfMany(name string, modified time.Time, write func(io.Writer) error) error {
	if number := f.many.Add(1); f.syncAll == nil || number <= maxSingleSyncs {
		return f.replace(name, modified, write)
	}
	err := f.beside(name, func(parent *os.Root, base string) error {
		return writeDraft(parent, base, modified, func(file *os.File) error { return write(file) })
	})
	if err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.batch = append(f.batch, name)
	if len(f.batch) < batchFiles {
		return nil
	}
	return f.publishBatch()
}

// publishBatch flushes the waiting drafts, and then gives them their names.
func (f *folder) publishBatch() error {
	if err := f.syncAll(f.Root); err != nil {
		return err
	}
	for len(f.batch) > 0 {
		err := f.beside(f.batch[0], func(parent *os.Root, base string) error { return parent.Rename(draftOf(base), base) })
		if err != nil {
			return err
		}
		f.batch = f.batch[1:]
	}
	return nil
}

func (f *folder) Sync() error {
	if f.syncAll == nil || f.many.Load() <= maxSingleSyncs {
		return nil
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.publishBatch(); err != nil {
		return err
	}
	return f.syncAll(f.Root) // for the new names
}

// Close removes the drafts of an export that has failed.
func (f *folder) Close() error {
	for _, name := range f.batch {
		_ = f.Root.Remove(draftOf(name))
	}
	return f.Root.Close()
}

func (f *folder) IsUntouched(name string, modified time.Time) bool {
	file, err := os.Lstat(filepath.Join(f.Name(), name))
	return err == nil && file.Size() > 0 && file.ModTime().Equal(modified)
}

// beside does some work in a file's folder, which it opens once, since a Root walks the whole path in each call.
// If the work fails, the file's draft is removed.
func (f *folder) beside(name string, work func(parent *os.Root, base string) error) error {
	parent, err := f.openOrMake(path.Dir(name))
	if err == nil {
		defer parent.Close()
		err = work(parent, path.Base(name))
	}
	if err != nil {
		_ = f.Root.Remove(draftOf(name))
		return fmt.Errorf("write %s: %w", filepath.Join(f.Name(), name), err)
	}
	return nil
}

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

func writeDraft(parent *os.Root, name string, modified time.Time, write func(*os.File) error) error {
	file, err := parent.Create(draftOf(name))
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil && !modified.IsZero() {
		_ = parent.Chtimes(draftOf(name), time.Time{}, modified) // without its time, the file is only written again
	}
	return err
}

// syncNames flushes a folder's entries where that is possible. Windows and some network file systems refuse it.
func syncNames(parent *os.Root) {
	if opened, err := parent.Open("."); err == nil {
		_, _ = opened.Sync(), opened.Close()
	}
}

// Remove takes folders away with their last file.
func (f *folder) Remove(name string) error {
	_ = f.Root.Remove(draftOf(name)) // which a kill may have left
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
