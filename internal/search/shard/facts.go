package shard

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// facts is a document's record in the facts file. It is zero once the document is deleted or replaced.
type facts struct {
	Live    bool
	Rank    float64
	Site    search.Site
	Lengths [search.Fields]uint32 // in words
}

// lengthsAt is where the lengths start in a stored record.
const lengthsAt = 1 + 8 + 8

// readFacts fills in the segments' facts.
func readFacts(ctx context.Context, fs storage.FS, info Info, segments []*segment) error {
	file := bytes.NewBuffer(make([]byte, 0, info.Facts.Size))
	if err := info.Facts.Verify(ctx, fs, file); err != nil {
		return err
	}
	fields, le := search.Fields, binary.LittleEndian
	if info.Format == 1 {
		fields = format1Fields
	}
	size := lengthsAt + 4*fields
	for _, s := range segments {
		if file.Len() < size*len(s.facts) {
			return datafile.Damaged(fs, info.Facts.Name, errors.New("it lacks some of the shard's documents"))
		}
		for doc := range s.facts {
			record, into := file.Next(size), &s.facts[doc]
			into.Live, into.Rank, into.Site = record[0] != 0, math.Float64frombits(le.Uint64(record[1:])), search.Site(le.Uint64(record[9:]))
			for f := range fields {
				into.Lengths[f] = le.Uint32(record[lengthsAt+4*f:])
			}
		}
	}
	return nil
}

func storeFacts(ctx context.Context, fs storage.FS, segments []*segment) (datafile.File, error) {
	var data bytes.Buffer
	for _, s := range segments {
		_ = binary.Write(&data, binary.LittleEndian, s.facts) // a buffer does not fail
	}
	return datafile.Copy(ctx, fs, datafile.NewName("index/*.facts"), &data)
}
