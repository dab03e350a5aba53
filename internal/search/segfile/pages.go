package segfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/crawlplan/crawlplan/internal/store/datafile"
)

const (
	pageBytes     = 4 << 10
	checksumBytes = 4
	payloadBytes  = pageBytes - checksumBytes
	bufferedPages = 64
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum starts from the page's number, so that a page in the wrong place does not pass.
func checksum(page int64, payload []byte) uint32 {
	return crc32.Update(uint32(page), castagnoli, payload)
}

// pageWriter ends each page with its checksum. Its first error stays, and finish gives it.
type pageWriter struct {
	to     io.Writer
	buffer []byte
	offset int64 // the bytes so far, less checksums
	err    error
}

func (w *pageWriter) Write(data []byte) (int, error) {
	w.put(data)
	return len(data), w.err
}

func (w *pageWriter) put(data []byte) {
	for len(data) > 0 {
		taken := min(len(data), payloadBytes-int(w.offset%payloadBytes))
		w.buffer, data = append(w.buffer, data[:taken]...), data[taken:]
		w.offset += int64(taken)
		if w.offset%payloadBytes == 0 {
			w.endPage()
		}
		if len(w.buffer) == bufferedPages*pageBytes {
			w.flush()
		}
	}
}

func (w *pageWriter) endPage() {
	payload := w.buffer[len(w.buffer)/pageBytes*pageBytes:]
	w.buffer = binary.LittleEndian.AppendUint32(w.buffer, checksum((w.offset-1)/payloadBytes, payload))
}

func (w *pageWriter) flush() {
	if w.err == nil {
		_, w.err = w.to.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

func (w *pageWriter) finish() error {
	if w.offset%payloadBytes != 0 {
		w.endPage()
	}
	w.flush()
	return w.err
}

// window reads a file, and keeps the pages that it read last. So reads that move forward in small steps are cheap.
type window struct {
	file  *File
	start int64
	data  []byte
}

// read gives bytes that are valid until the next call.
func (w *window) read(offset int64, length int) ([]byte, error) {
	if offset < w.start || offset+int64(length) > w.start+int64(len(w.data)) {
		if err := w.load(offset/payloadBytes, (offset+int64(length)+payloadBytes-1)/payloadBytes); err != nil {
			w.data = w.data[:0]
			return nil, err
		}
	}
	return w.data[offset-w.start:][:length], nil
}

// load reads the pages from first up to end, and verifies them.
func (w *window) load(first, end int64) error {
	size := int(min(end*pageBytes, w.file.source.Size()) - first*pageBytes)
	raw := slices.Grow(w.data[:0], size)[:size]
	if got, err := w.file.source.ReadAt(raw, first*pageBytes); got < size {
		if errors.Is(err, io.EOF) {
			return w.file.damaged(io.ErrUnexpectedEOF)
		}
		return fmt.Errorf("read %s: %w", w.file.location, err)
	}
	w.start, w.data = first*payloadBytes, raw[:0]
	number := first
	for page := range slices.Chunk(raw, pageBytes) {
		payload := page[:max(0, len(page)-checksumBytes)]
		if len(payload) == 0 || checksum(number, payload) != binary.LittleEndian.Uint32(page[len(payload):]) {
			return w.file.damaged(datafile.ErrChecksum)
		}
		w.data = append(w.data, payload...)
		number++
	}
	return nil
}
