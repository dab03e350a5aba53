package export

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// destination is a tree of files that, unlike a crawl's, are replaced. It is safe for concurrent use.
type destination interface {
	// Replace leaves the old file as it was if anything fails.
	Replace(name string, write func(io.Writer) error) error
	// ReplaceOneOfMany is Replace for a file that may not appear until Sync.
	// On disk, the file gets the given time of modification.
	ReplaceOneOfMany(name string, modified time.Time, write func(io.Writer) error) error
	Sync() error
	// IsUntouched tells whether a file is known to be there with the time that it was given.
	IsUntouched(name string, modified time.Time) bool
	Remove(name string) error
	Close() error
}

func openDestination(ctx context.Context, location string) (destination, error) {
	if strings.Contains(location, "://") {
		files, err := storage.OpenBucket(ctx, location)
		return bucket{ctx, files}, err
	}
	location = cmp.Or(location, ".")
	if err := os.MkdirAll(location, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(location)
	return &folder{Root: root, syncAll: syncFileSystem}, err
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 32<<10)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

type bucket struct {
	ctx   context.Context
	files storage.Bucket
}

func (b bucket) Replace(name string, write func(io.Writer) error) error {
	draft, err := b.files.Overwrite(b.ctx, name)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := buffered(draft, write); err != nil {
		return err
	}
	return draft.Publish()
}

func (b bucket) ReplaceOneOfMany(name string, _ time.Time, write func(io.Writer) error) error {
	return b.Replace(name, write)
}

func (bucket) Sync() error { return nil }

// IsUntouched does not ask, since that would take about as long as writing the file.
func (bucket) IsUntouched(string, time.Time) bool { return false }

func (b bucket) Remove(name string) error { return b.files.Remove(b.ctx, name) }

func (bucket) Close() error { return nil }
