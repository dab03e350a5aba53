package segfile

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// File is an open segment file. It is safe for concurrent use.
type File struct {
	source   storage.File
	location string
	parts    footer
	blocks   []block
}

// Open reads a file's footer and block index. The context holds for all later reads.
func Open(ctx context.Context, fs storage.FS, file datafile.File) (*File, error) {
	source, err := file.Open(ctx, fs)
	if err != nil {
		return nil, err
	}
	f := &File{source: source, location: fs.Location(file.Name)}
	if err := f.readEnd(); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return f, nil
}

func (f *File) readEnd() error {
	pages := (f.source.Size() + pageBytes - 1) / pageBytes
	footerAt := f.source.Size() - pages*checksumBytes - footerBytes
	if footerAt < 0 {
		return f.damaged(io.ErrUnexpectedEOF)
	}
	end := window{file: f}
	data, err := end.read(footerAt, footerBytes)
	if err != nil {
		return err
	}
	if _, err := binary.Decode(data, binary.LittleEndian, &f.parts); err != nil {
		return err
	}
	index, err := end.read(f.parts.BlockIndex, int(footerAt-f.parts.BlockIndex))
	f.blocks = decodeBlockIndex(index, f.parts)
	return err
}

func (f *File) damaged(cause error) error {
	return &datafile.DamageError{Location: f.location, Cause: cause}
}

// Len is the number of documents.
func (f *File) Len() int { return int(f.parts.Documents) }

// Close closes the file.
func (f *File) Close() error { return f.source.Close() }

// Cursor reads a file for one goroutine. It is fastest when terms and documents are asked for in order.
type Cursor struct {
	file                              *File
	dictionary, postings, table, urls window
}

// NewCursor gives a cursor, which needs no closing.
func (f *File) NewCursor() *Cursor {
	empty := window{file: f}
	return &Cursor{f, empty, empty, empty, empty}
}

// The columns of the document table.
const (
	storedColumn = iota
	urlColumn
)

// extent gives where a document's stored values or its URL start, and their length.
func (c *Cursor) extent(doc uint32, column int) (start int64, length int, err error) {
	rows, err := c.table.read(c.file.parts.Table+int64(doc)*tableRowBytes, 2*tableRowBytes)
	if err != nil {
		return 0, 0, err
	}
	from, to := binary.LittleEndian.Uint64(rows[8*column:]), binary.LittleEndian.Uint64(rows[tableRowBytes+8*column:])
	return int64(from), int(to - from), nil
}

// URL gives a document's URL.
func (c *Cursor) URL(doc uint32) (string, error) {
	start, length, err := c.extent(doc, urlColumn)
	if err != nil {
		return "", err
	}
	url, err := c.urls.read(c.file.parts.URLs+start, length)
	return string(url), err
}

// Stored gives the values that a document was started with.
func (c *Cursor) Stored(doc uint32) (values []string, err error) {
	start, length, err := c.extent(doc, storedColumn)
	if err != nil {
		return nil, err
	}
	compressed, err := (&window{file: c.file}).read(start, length)
	if err != nil {
		return nil, err
	}
	plain, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil, c.file.damaged(err)
	}
	for rest := decoder(plain); len(rest) > 0; {
		values = append(values, string(rest.bytes()))
	}
	return values, nil
}
