package table

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/crawlplan/crawlplan/internal/sealed"
	"github.com/crawlplan/crawlplan/internal/storage"
	"github.com/crawlplan/crawlplan/internal/urlkey"
)

const (
	groupRows = 32 << 10 // a look-up decodes part of one row group
	batchRows = 256
	pageBytes = 64 << 10
	// startsKey is the footer entry that lists each row group's first URL, quoted, one a line. Parquet's own
	// statistics cannot serve, because the order of keys is not that of URLs.
	startsKey = "crawlplan.group_starts"
)

var compression = &zstd.Codec{Level: zstd.SpeedFastest}

// Writer writes rows, in key order, to a new file. With no rows it makes no file.
type Writer[T any] struct {
	ctx     context.Context
	fs      storage.FS
	name    string
	file    *sealed.Writer
	parquet *parquet.GenericWriter[T]
	batch   []T
	last    urlkey.Key
	rows    int64
	starts  strings.Builder
}

// NewWriter starts a file named by a pattern such as "db/*.parquet". Defer its Discard.
func NewWriter[T any](ctx context.Context, fs storage.FS, pattern string) *Writer[T] {
	mustBeKeyed[T]()
	return &Writer[T]{ctx: ctx, fs: fs, name: sealed.NewName(pattern)}
}

// Add copies a row.
func (w *Writer[T]) Add(row *T) error {
	key := *keyOf(row)
	if key.Compare(w.last) < 0 {
		return fmt.Errorf("write %s: %q comes after %q", w.fs.Location(w.name), key.URL, w.last.URL)
	}
	if w.rows%groupRows == 0 {
		w.starts.WriteString(strconv.Quote(key.URL) + "\n")
	}
	w.last = key
	w.rows++
	if w.batch = append(w.batch, *row); len(w.batch) < batchRows {
		return nil
	}
	return w.flush()
}

// Rows counts the rows added so far.
func (w *Writer[T]) Rows() int64 { return w.rows }

func (w *Writer[T]) flush() (err error) {
	if w.file == nil {
		if w.file, err = sealed.Create(w.ctx, w.fs, w.name); err != nil {
			return err
		}
		w.parquet = parquet.NewGenericWriter[T](w.file, writerOptions[T]()...)
	}
	_, err = w.parquet.Write(w.batch)
	w.batch = w.batch[:0]
	return err
}

func writerOptions[T any]() []parquet.WriterOption {
	options := []parquet.WriterOption{
		parquet.Compression(compression),
		parquet.MaxRowsPerRowGroup(groupRows),
		parquet.PageBufferSize(pageBytes),
		parquet.DefaultEncodingFor(parquet.Int32, &parquet.DeltaBinaryPacked),
		parquet.DefaultEncodingFor(parquet.Int64, &parquet.DeltaBinaryPacked),
		parquet.DataPageStatistics(false),
	}
	for _, field := range fieldsOf[T]() {
		options = append(options, parquet.SkipPageBounds(field.path...))
	}
	return options
}

// Finish seals the file, and gives a run of that file or of none.
func (w *Writer[T]) Finish() (Run, error) {
	if w.rows == 0 {
		return nil, nil
	}
	if err := w.flush(); err != nil {
		return nil, err
	}
	w.parquet.SetKeyValueMetadata(startsKey, w.starts.String())
	if err := w.parquet.Close(); err != nil {
		return nil, err
	}
	file, err := w.file.Seal()
	if err != nil {
		return nil, err
	}
	return Run{{file, w.rows}}, nil
}

// Discard drops the file unless it was finished.
func (w *Writer[T]) Discard() {
	if w.file != nil {
		w.file.Discard()
	}
}

// Write puts a cursor's rows in a new file, and closes the cursor.
func Write[T any](ctx context.Context, fs storage.FS, pattern string, rows *Cursor[T]) (Run, error) {
	writer := NewWriter[T](ctx, fs, pattern)
	defer writer.Discard()
	if err := rows.Each(writer.Add); err != nil {
		return nil, err
	}
	return writer.Finish()
}
