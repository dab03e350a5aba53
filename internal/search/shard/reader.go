package shard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// ErrDamaged is behind the error of a shard whose files are found damaged while it is open.
var ErrDamaged = errors.New("the shard is damaged")

// repairAdvice allows for a search node, which replaces its own copies.
const repairAdvice = "if the crawl's own file is at fault, run crawlplan repair"

// Reader is an open shard. It is safe for concurrent use.
type Reader struct {
	info     Info
	segments []*segment
	totals   search.Statistics
	scratch  string // a temporary folder, once one is needed
	inUse    sync.RWMutex
	closed   bool
	fault    atomic.Pointer[error] // the damage that a search has met
}

// Open opens a shard in place. A search reads and verifies only the parts of its segments that it needs, with this
// context. Format 1 has no checksums for parts, and is opened as by OpenVerified.
func Open(ctx context.Context, fs storage.FS, info Info) (*Reader, error) {
	return open(ctx, fs, info, info.Format == 1)
}

// OpenVerified first verifies all of a shard's files, and copies those that are not in a local folder to a temporary
// one. It is for a server, which should refuse a damaged shard before a search meets the damage.
func OpenVerified(ctx context.Context, fs storage.FS, info Info) (*Reader, error) {
	return open(ctx, fs, info, true)
}

func open(ctx context.Context, fs storage.FS, info Info, verify bool) (*Reader, error) {
	if info.Format < 1 || info.Format > Format {
		return nil, fmt.Errorf("the index has format %d, and this crawlplan reads up to format %d: run the index step with rebuild: true",
			info.Format, Format)
	}
	r := &Reader{info: info}
	if err := r.load(ctx, fs, verify); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Reader) load(ctx context.Context, fs storage.FS, verify bool) (err error) {
	for _, file := range r.info.Segments {
		home, there := fs, file
		if verify {
			if home, there, err = r.verifiedCopy(ctx, fs, file); err != nil {
				return err
			}
		}
		opened, err := openSegment(ctx, home, there, r.info.Format)
		if err != nil {
			return err
		}
		opened.file, r.segments = file, append(r.segments, opened)
	}
	if len(r.segments) == 0 {
		return nil
	}
	if err := readFacts(ctx, fs, r.info, r.segments); err != nil {
		return err
	}
	for _, s := range r.segments {
		r.totals.Documents += int64(s.live())
		for _, doc := range s.facts {
			for f, length := range doc.Lengths {
				r.totals.Words[f] += int64(length)
				r.totals.DocsWithField[f] += int64(min(length, 1))
			}
		}
	}
	return nil
}

// verifiedCopy gives a local folder that has the file, and the file under its name there.
func (r *Reader) verifiedCopy(ctx context.Context, fs storage.FS, file datafile.File) (_ storage.FS, _ datafile.File, err error) {
	if _, local := fs.(storage.Folder); local {
		return fs, file, file.Verify(ctx, fs, io.Discard)
	}
	if r.scratch == "" {
		if r.scratch, err = os.MkdirTemp("", "crawlplan-index-"); err != nil {
			return nil, file, err
		}
	}
	copied, err := os.CreateTemp(r.scratch, "")
	if err != nil {
		return nil, file, err
	}
	err = errors.Join(file.Verify(ctx, fs, copied), copied.Close())
	file.Name = filepath.Base(copied.Name())
	return storage.Folder(r.scratch), file, err
}

// Close waits for the searches under way.
func (r *Reader) Close() error {
	r.inUse.Lock()
	defer r.inUse.Unlock()
	var err error
	for _, s := range r.segments {
		err = errors.Join(err, s.Close())
	}
	r.segments, r.closed = nil, true
	return errors.Join(err, os.RemoveAll(r.scratch))
}

// Name implements search.Shard.
func (r *Reader) Name() string { return fmt.Sprint("shard ", r.info.Number) }

// withSegments runs work on the segments, each with a cursor of its own, and remembers any damage that it meets.
// A segment of format 1 is mapped into memory, where a file that is cut short, or a failing disk, shows as a panic.
func (r *Reader) withSegments(work func([]*segment) error) (err error) {
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	if r.closed {
		return errors.New("the shard is closed")
	}
	if changed := slices.IndexFunc(r.segments, (*segment).hasChanged); changed >= 0 {
		return fmt.Errorf("%w: %s has changed; %s", ErrDamaged, r.segments[changed].path, repairAdvice)
	}
	if fault := r.fault.Load(); fault != nil {
		return *fault
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if damage, found := errors.AsType[*datafile.DamageError](err); found {
			cause = damage.Problem()
		}
		if cause != nil {
			err = fmt.Errorf("%w: %v; %s", ErrDamaged, cause, repairAdvice)
			r.fault.Store(new(err))
		}
	}()
	own := make([]*segment, len(r.segments))
	for i, s := range r.segments {
		own[i] = new(*s)
		own[i].cursor = s.newCursor()
	}
	return work(own)
}

// eachSegment is withSegments for work that takes one segment at a time.
func (r *Reader) eachSegment(work func(*segment) error) error {
	return r.withSegments(func(segments []*segment) error {
		for _, s := range segments {
			if err := work(s); err != nil {
				return err
			}
		}
		return nil
	})
}

// Damaged tells whether the shard has stopped answering, and must be opened again.
func (r *Reader) Damaged() bool { return r.withSegments(func([]*segment) error { return nil }) != nil }

// find gives the segment in which a URL is live.
func find(segments []*segment, url string) (*segment, uint32, error) {
	for _, s := range segments {
		postings, err := s.Lookup(idField, url)
		if err != nil {
			return nil, 0, err
		}
		for _, doc := range postings.Docs {
			if s.facts[doc].Live {
				return s, doc, nil
			}
		}
	}
	return nil, 0, fmt.Errorf("%q is not in the shard", url)
}
