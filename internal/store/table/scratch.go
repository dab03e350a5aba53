package table

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

// Scratch is sorted runs in a temporary file. Unlike a Sorter's rows, they can be read many times, by several
// goroutines at once, and a seek skips what it need not read. The zero Scratch is empty. Defer its Close.
type Scratch[T any] struct {
	file *spillFile[T]
	runs []scratchRun
}

type scratchRun struct {
	blocks spillRun
	firsts []urlkey.Key // of each block
}

// Add stores rows that are in key order as a new run, and closes their cursor.
func (s *Scratch[T]) Add(ctx context.Context, rows *Cursor[T]) (err error) {
	mustBeKeyed[T]()
	defer rows.Close()
	if rows.Row() == nil {
		return rows.Err()
	}
	if s.file == nil {
		if s.file, err = newSpillFile[T](fieldsOf[T]()); err != nil {
			return err
		}
	}
	var run scratchRun
	if run.blocks, err = s.file.addRun(ctx, rows.Each); err != nil {
		return err
	}
	for _, block := range run.blocks {
		first, err := s.file.firstKey(ctx, block)
		if err != nil {
			return err
		}
		run.firsts = append(run.firsts, first)
	}
	s.runs = append(s.runs, run)
	return nil
}

// Rows reads the runs that have been added so far. Rows with one key come in the order in which they were added.
func (s *Scratch[T]) Rows(ctx context.Context) *Cursor[T] {
	cursors := make([]*Cursor[T], len(s.runs))
	for i, run := range s.runs {
		source := spillSource[T]{ctx: ctx, file: s.file.file, blocks: run.blocks, decoder: rowDecoder[T]{fields: s.file.fields}}
		cursors[i] = &Cursor[T]{source: &scratchSource[T]{source, run}}
	}
	return Merge(cursors...)
}

// Close removes the temporary file.
func (s *Scratch[T]) Close() {
	if s.file != nil {
		s.file.remove()
	}
	*s = Scratch[T]{}
}

type scratchSource[T any] struct {
	spillSource[T]
	run scratchRun
}

func (s *scratchSource[T]) Seek(key urlkey.Key) *T {
	unread := s.run.firsts[len(s.run.firsts)-len(s.blocks):]
	if len(unread) > 0 && unread[0].Compare(key) < 0 {
		before, _ := slices.BinarySearchFunc(unread, key, urlkey.Key.Compare)
		s.blocks, s.decoder = s.blocks[before-1:], rowDecoder[T]{fields: s.decoder.fields}
	}
	return scanTo(&s.spillSource, key)
}
