package shard

import (
	"context"
	"io"
	"os"

	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// cursor reads a segment file of either format, for one goroutine.
type cursor interface {
	Lookup(field segfile.Field, term string) (*segfile.Postings, error)
	Scan(field segfile.Field, prefix string, visit segfile.Visitor) error
	URL(doc uint32) (string, error)
	// document reads back what was added, less its rank.
	document(doc uint32) (Document, error)
}

// segment is an open segment file, with the facts of its documents. Each search reads a copy with a cursor of its own.
type segment struct {
	cursor
	io.Closer
	newCursor func() cursor
	file      datafile.File
	facts     []facts

	// Only for a file in a local folder:
	path string
	stat os.FileInfo // when it was opened
}

// openSegment opens a file in place. One of format 1 must be in a local folder.
func openSegment(ctx context.Context, fs storage.FS, file datafile.File, format int) (*segment, error) {
	s := &segment{}
	if folder, local := fs.(storage.Folder); local {
		s.path = folder.Location(file.Name)
		s.stat, _ = os.Stat(s.path) // opening the file reports what is wrong with it
	}
	if format == 1 {
		opened, err := openZap(s.path)
		if err != nil {
			return nil, err
		}
		s.Closer, s.facts, s.newCursor = opened, make([]facts, opened.Count()), func() cursor { return opened }
	} else {
		opened, err := segfile.Open(ctx, fs, file)
		if err != nil {
			return nil, err
		}
		s.Closer, s.facts, s.newCursor = opened, make([]facts, opened.Len()), func() cursor { return fileCursor{opened.NewCursor()} }
	}
	s.cursor = s.newCursor()
	return s, nil
}

// hasChanged does not mind a file that was removed, as by gc: what is open stays as it was.
func (s *segment) hasChanged() bool {
	if s.stat == nil {
		return false
	}
	now, err := os.Stat(s.path)
	return err == nil && (now.Size() != s.stat.Size() || !now.ModTime().Equal(s.stat.ModTime()))
}

func (s *segment) live() (count int) {
	for _, doc := range s.facts {
		if doc.Live {
			count++
		}
	}
	return count
}

// liveAmong counts those of some documents that are not deleted.
func (s *segment) liveAmong(docs []uint32) (count int64) {
	for _, doc := range docs {
		if s.facts[doc].Live {
			count++
		}
	}
	return count
}
