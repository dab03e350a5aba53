package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Folder is the FS in a folder on disk. The folder is made by the first write.
type Folder string

// Location implements FS.
func (f Folder) Location(name string) string {
	return filepath.Join(string(f), filepath.FromSlash(name))
}

// Sub implements FS.
func (f Folder) Sub(folder string) FS { return Folder(f.Location(folder)) }

// Create implements FS.
func (f Folder) Create(_ context.Context, name string) (Draft, error) {
	path := f.Location(name)
	if err := makeFolders(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path+"."+rand.Text()[:8]+".draft", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	return &diskDraft{file, path}, nil
}

type diskDraft struct {
	*os.File
	path string
}

// Publish links, where a rename would silently replace a file.
func (d *diskDraft) Publish() error {
	defer d.Discard()
	if err := errors.Join(d.Sync(), d.Close()); err != nil {
		return err
	}
	if err := os.Link(d.Name(), d.path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(d.path))
}

func (d *diskDraft) Discard() {
	_ = d.Close()
	_ = os.Remove(d.Name()) // gc takes what this leaves
}

// makeFolders is MkdirAll with each new folder synced into its parent.
func makeFolders(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := makeFolders(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // a folder cannot be opened for syncing there
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Open implements FS.
func (f Folder) Open(_ context.Context, name string) (File, error) {
	file, err := os.Open(f.Location(name))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return diskFile{file, info.Size()}, nil
}

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64 { return f.size }

// List implements FS.
func (f Folder) List(_ context.Context, folder string) ([]Info, error) {
	var files []Info
	err := fs.WalkDir(os.DirFS(f.Location(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				files = append(files, Info{strings.TrimPrefix(folder+"/"+name, "/"), info.Size(), info.ModTime()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // a writer may be removing files meanwhile
			return nil
		}
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: f.Location(folder), Err: err}
	}
	slices.SortFunc(files, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

// Remove implements FS. Nested folders go with their last file.
func (f Folder) Remove(_ context.Context, name string) error {
	if err := os.Remove(f.Location(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for folder := filepath.Dir(name); filepath.Dir(folder) != "."; folder = filepath.Dir(folder) {
		if os.Remove(f.Location(folder)) != nil {
			break
		}
	}
	return nil
}
