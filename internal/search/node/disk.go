package node

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// ErrDisk is behind the error of a copy that the node could not store.
var ErrDisk = errors.New("the node's disk failed")

const abandonedAfter = 10 * time.Minute

var checksumPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Disk is a node's own copies of shard files. They are named by checksum, so versions share them.
type Disk struct {
	folder storage.Folder
	lock   storage.Lock
}

// OpenDisk takes a data folder, which no other node may be using.
func OpenDisk(ctx context.Context, path string) (*Disk, error) {
	lock, err := storage.Folder(path).Lock(ctx, "node.lock", storage.ThisProcess("a search node"))
	if err != nil {
		return nil, err
	}
	return &Disk{storage.Folder(filepath.Join(path, "shards")), lock}, nil
}

// Close lets go of the folder.
func (d *Disk) Close() error { return d.lock.Release() }

// localCopy gives a file under its name here. A checksum comes from the network, so it is never trusted as a path.
func localCopy(file datafile.File) datafile.File {
	file.Name = file.SHA256
	if !checksumPattern.MatchString(file.Name) {
		file.Name = "invalid-checksum"
	}
	return file
}

// Missing gives those files of a shard of which there is no copy.
func (d *Disk) Missing(info shard.Info) []datafile.File {
	return slices.DeleteFunc(info.Files(), func(file datafile.File) bool {
		_, err := os.Stat(d.folder.Location(localCopy(file).Name))
		return err == nil
	})
}

// Put stores a copy if it is whole and has the right checksum.
func (d *Disk) Put(ctx context.Context, file datafile.File, from io.Reader) error {
	draft, err := d.folder.Create(ctx, localCopy(file).Name)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDisk, err)
	}
	defer draft.Discard()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(diskWriter{draft}, sum), io.LimitReader(from, file.Size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != file.SHA256 {
		return fmt.Errorf("%s arrived damaged: its checksum does not match", file.Name)
	}
	if err := draft.Publish(); storage.IgnoreExist(err) != nil {
		return fmt.Errorf("%w: %w", ErrDisk, err)
	}
	return nil
}

// diskWriter tells a failure to write from a failure to read.
type diskWriter struct{ io.Writer }

func (w diskWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrDisk, err)
	}
	return n, err
}

// Copy takes a file from its crawl. It calls moved with the bytes of each read.
func (d *Disk) Copy(ctx context.Context, crawl storage.FS, file datafile.File, moved func(int)) error {
	opened, err := file.Open(ctx, crawl)
	if err != nil {
		return err
	}
	defer opened.Close()
	return d.Put(ctx, file, progressReader{bufio.NewReaderSize(storage.Reader(opened), 4<<20), moved})
}

// Open verifies and opens a shard. It removes the copies that are damaged, so that they are lacking again.
func (d *Disk) Open(ctx context.Context, info shard.Info) (*shard.Reader, error) {
	here := info
	here.Facts, here.Segments = localCopy(info.Facts), nil
	for _, file := range info.Segments {
		here.Segments = append(here.Segments, localCopy(file))
	}
	reader, err := shard.OpenVerified(ctx, d.folder, here)
	if err != nil {
		d.Scrub(ctx, info)
	}
	return reader, err
}

// Scrub reads a shard's copies, and removes those that are damaged.
func (d *Disk) Scrub(ctx context.Context, info shard.Info) {
	for _, file := range info.Files() {
		if localCopy(file).Verify(ctx, d.folder, io.Discard) != nil && ctx.Err() == nil {
			_ = d.folder.Remove(ctx, localCopy(file).Name) // else the next Open fails again
		}
	}
}

// Sweep removes the copies that none of these shards has, and abandoned drafts.
func (d *Disk) Sweep(ctx context.Context, keep []shard.Info) error {
	kept := map[string]bool{}
	for _, info := range keep {
		for _, file := range info.Files() {
			kept[file.SHA256] = true
		}
	}
	files, err := d.folder.List(ctx, "")
	for _, file := range files {
		checksum, _, isDraft := strings.Cut(file.Name, ".")
		unwanted := !kept[checksum]
		if isDraft { // even one that nobody wants any more belongs to its upload
			unwanted = time.Since(file.Modified) > abandonedAfter
		}
		if unwanted && checksumPattern.MatchString(checksum) {
			err = errors.Join(err, d.folder.Remove(ctx, file.Name))
		}
	}
	return err
}
