package segfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const (
	// maxPieceBytes keeps the rows of a spilled run small, as merging holds one from each run.
	maxPieceBytes = 16 << 10
	// maxBufferBytes keeps the numbers of terms and entries within 31 bits.
	maxBufferBytes = 1 << 30
	// maxScratchBytes is the largest buffer that is kept for the next document.
	maxScratchBytes = 1 << 20
)

// Writer makes one file. Stored values go straight to it, and postings are collected in memory. Once the writer is
// Full, even within a document, its caller has it Spill them to a temporary file. So its memory depends on neither
// the number of terms nor the size of a document.
type Writer struct {
	buffer
	runs    *table.Sorter[piece]
	spilled bool

	documents         int
	file              *datafile.Writer
	out               pageWriter
	urls, table       spool
	plain, compressed []byte
}

// piece is a part of one of a term's two lists. Sorting is stable, so the parts stay in order.
type piece struct {
	Key  string
	List int32
	Data string
}

const (
	docsList = iota
	positionsList
)

// NewWriter starts a file. Defer its Close.
func NewWriter(ctx context.Context, fs storage.FS, bufferBytes int) (*Writer, error) {
	file, err := datafile.Create(ctx, fs, datafile.NewName("index/*.seg"))
	if err != nil {
		return nil, err
	}
	runs := table.NewSorterBy(ctx, func(a, b *piece) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(a.List, b.List))
	})
	return &Writer{buffer: newBuffer(min(bufferBytes, maxBufferBytes), 1), runs: runs, file: file, out: pageWriter{to: file}}, nil
}

// Close drops the file unless it was finished.
func (w *Writer) Close() {
	w.runs.Close()
	w.urls.close()
	w.table.close()
	w.file.Discard()
}

// StartDocument stores the next document, whose terms follow. Readers number the documents from 0.
func (w *Writer) StartDocument(url string, values ...string) error {
	w.documents++
	w.starts = append(w.starts, w.entries)
	w.addTableRow()
	w.urls.add([]byte(url))
	size := 0
	for _, value := range values {
		size += binary.MaxVarintLen32 + len(value)
	}
	plain := slices.Grow(w.plain[:0], size)
	for _, value := range values {
		plain = append(appendVarints(plain, len(value)), value...)
	}
	compressed := s2.Encode(w.compressed[:cap(w.compressed)], plain)
	if size <= maxScratchBytes {
		w.plain, w.compressed = plain, compressed
	}
	_, err := w.out.Write(compressed)
	return err
}

func (w *Writer) addTableRow() {
	le := binary.LittleEndian
	w.table.add(le.AppendUint64(le.AppendUint64(nil, uint64(w.out.offset)), w.urls.size))
}

// Spill moves the postings to a temporary file. The caller must forget its Terms.
func (w *Writer) Spill() error {
	err := w.runs.AddSorted(func(add func(*piece) error) error {
		var row piece
		return w.eachTerm(w.spilled, func(key, docs, positions []byte) error {
			for list, data := range [...][]byte{docsList: docs, positionsList: positions} {
				for part := range slices.Chunk(data, maxPieceBytes) {
					row = piece{string(key), int32(list), string(part)}
					if err := add(&row); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
	w.buffer, w.spilled = newBuffer(w.limit, w.documents, min(0, w.starts[len(w.starts)-1]-w.words)), true
	return err
}

// Finish writes the rest of the file, and publishes it.
func (w *Writer) Finish() (datafile.File, error) {
	w.addTableRow()
	dictionary := dictionaryWriter{postings: w.out.offset}
	defer dictionary.close()
	if err := w.writePostings(&dictionary); err != nil {
		return datafile.File{}, err
	}
	end := footer{Documents: int64(w.documents)}
	starts := []*int64{&end.URLs, &end.Table, &end.Dictionary, &end.BlockIndex}
	for i, part := range []*spool{&w.urls, &w.table, &dictionary.blocks, &dictionary.index} {
		*starts[i] = w.out.offset
		if err := part.moveTo(&w.out); err != nil {
			return datafile.File{}, err
		}
	}
	if err := cmp.Or(binary.Write(&w.out, binary.LittleEndian, end), w.out.finish()); err != nil {
		return datafile.File{}, err
	}
	return w.file.Finish()
}

func (w *Writer) writePostings(dictionary *dictionaryWriter) error {
	if !w.spilled {
		return w.eachTerm(false, func(key, docs, positions []byte) error {
			w.out.put(docs)
			w.out.put(positions)
			dictionary.add(key, len(docs), len(positions))
			return nil
		})
	}
	if err := w.Spill(); err != nil {
		return err
	}
	pieces := w.runs.Sorted()
	for next := pieces.Row(); next != nil; {
		key, sizes := next.Key, [2]int{}
		for ; next != nil && next.Key == key; next = pieces.Next() {
			w.out.put([]byte(next.Data))
			sizes[next.List] += len(next.Data)
		}
		dictionary.add([]byte(key), sizes[docsList], sizes[positionsList])
	}
	return pieces.Err()
}
