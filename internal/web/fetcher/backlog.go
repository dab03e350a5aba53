package fetcher

import (
	"encoding/binary"
	"fmt"
)

const (
	blockSize     = 2 << 10
	backlogMemory = 8 << 20 // for the full blocks of all lanes of a fetch; the rest go to a file
)

// backlog is a lane's waiting jobs, oldest first, packed into blocks.
type backlog struct {
	count   int
	reading []byte
	full    []block
	writing []byte
}

// block is packed jobs, in memory or at an offset in the spill file.
type block struct {
	data   []byte
	offset int64
	size   int
}

// spillFile keeps the full blocks of a fetch.
type spillFile struct {
	inMemory int
	file     *tempFile
	fileSize int64
}

func (b *backlog) push(j *job, s *spillFile) error {
	b.writing = packJob(b.writing, j)
	b.count++
	if len(b.writing) < blockSize {
		return nil
	}
	full, err := s.put(b.writing)
	b.full, b.writing = append(b.full, full), nil
	return err
}

func (b *backlog) pop(s *spillFile) (j *job, err error) {
	if len(b.reading) == 0 {
		if len(b.full) == 0 {
			b.reading, b.writing = b.writing, nil
		} else if b.reading, err = s.take(b.full[0]); err != nil {
			return nil, err
		} else {
			b.full[0] = block{}
			b.full = b.full[1:]
		}
	}
	b.count--
	j, b.reading = unpackJob(b.reading)
	return j, nil
}

// put keeps the block in memory if it cannot write it, so that the backlog stays whole.
func (s *spillFile) put(data []byte) (_ block, err error) {
	if s.inMemory >= backlogMemory {
		if s.file == nil {
			s.file, err = newTempFile()
		}
		if err == nil {
			_, err = s.file.WriteAt(data, s.fileSize)
		}
		if err == nil {
			s.fileSize += int64(len(data))
			return block{offset: s.fileSize - int64(len(data)), size: len(data)}, nil
		}
		err = fmt.Errorf("spilling a long queue: %w", err)
	}
	s.inMemory += len(data)
	return block{data: data}, err
}

func (s *spillFile) take(b block) ([]byte, error) {
	if b.data != nil {
		s.inMemory -= len(b.data)
		return b.data, nil
	}
	data := make([]byte, b.size)
	if _, err := s.file.ReadAt(data, b.offset); err != nil {
		return nil, fmt.Errorf("reading a spilled queue: %w", err)
	}
	return data, nil
}

func (j *job) packedFields() ([3]*int, [7]*string, [4]*bool) {
	return [...]*int{&j.order, &j.earlier, &j.lastStatus},
		[...]*string{&j.URL, &j.ETag, &j.LastModified, &j.Tag, &j.LoadedBy, &j.lastCode, &j.lastReason},
		[...]*bool{&j.FailedBefore, &j.SitemapsOnly, &j.Anonymous, &j.publicOnly}
}

func packJob(data []byte, j *job) []byte {
	numbers, texts, flags := j.packedFields()
	for _, number := range numbers {
		data = binary.AppendUvarint(data, uint64(*number))
	}
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(*text))), *text...)
	}
	for _, flag := range flags {
		data = append(data, 0)
		if *flag {
			data[len(data)-1] = 1
		}
	}
	return data
}

func unpackJob(data []byte) (*job, []byte) {
	next := func() int {
		number, size := binary.Uvarint(data)
		data = data[size:]
		return int(number)
	}
	j := &job{}
	numbers, texts, flags := j.packedFields()
	for _, number := range numbers {
		*number = next()
	}
	for _, text := range texts {
		size := next()
		*text, data = string(data[:size]), data[size:]
	}
	for _, flag := range flags {
		*flag = next() == 1
	}
	return j, data
}
