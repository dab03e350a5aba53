package segfile

import (
	"cmp"
	"io"
	"os"
)

const spoolMemory = 1 << 20

// spool holds a part of a segment file that is made while another is being written. All but its end waits in a
// temporary file. Its first error stays, and moveTo gives it.
type spool struct {
	tail []byte
	size uint64
	file *os.File
	err  error
}

func (s *spool) Write(data []byte) (int, error) {
	s.add(data)
	return len(data), s.err
}

func (s *spool) add(parts ...[]byte) {
	for _, part := range parts {
		s.tail = append(s.tail, part...)
		s.size += uint64(len(part))
	}
	if len(s.tail) >= spoolMemory {
		s.err, s.tail = cmp.Or(s.err, s.spill()), s.tail[:0]
	}
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "crawlplan-index-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where an open file can be unlinked, not even a kill leaves it behind
	}
	_, err = s.file.WriteAt(s.tail, int64(s.size)-int64(len(s.tail)))
	return err
}

// moveTo empties the spool into a writer.
func (s *spool) moveTo(out io.Writer) error {
	if spilled := int64(s.size) - int64(len(s.tail)); spilled > 0 && s.err == nil {
		_, s.err = io.Copy(out, io.NewSectionReader(s.file, 0, spilled))
	}
	_, err := out.Write(s.tail)
	s.tail, s.size = s.tail[:0], 0
	return cmp.Or(s.err, err)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
