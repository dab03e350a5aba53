// Package segfile reads and writes the segment files of the built-in index: an inverted index of some documents, with
// their stored values. It knows nothing of words or of ranking.
//
// A file is read in place, in a folder or in a bucket, and only the parts that a search needs. It is cut into pages
// with a checksum each, so that whatever is read is verified. Less the checksums, it holds in this order:
//
//	stored values   of each document, as one S2 block
//	postings        of each term: its documents, then its positions
//	URLs            of the documents, end to end
//	document table  where each document's stored values and URL start
//	dictionary      the terms in order, in blocks
//	block index     the first term of each block, and where the block and its postings start
//	footer
//
// docs/format.md gives the encodings.
package segfile

import "encoding/binary"

// Field tells apart the terms of a file. It is the first byte of a term's key in the dictionary.
type Field uint8

// footer ends a file, and says where its parts start.
type footer struct {
	Documents                           int64
	URLs, Table, Dictionary, BlockIndex int64
}

const (
	footerBytes   = 5 * 8
	tableRowBytes = 2 * 8
	// blockBytes is about the size of a block of the dictionary, which is searched from its start.
	blockBytes = 512
	// restart stands in a list of distances, and makes the next one count from zero. So the lists that were spilled for
	// one term are joined by laying them end to end. Documents and positions count from 1, so no distance is zero.
	restart = 0
)

func appendVarints(to []byte, values ...int) []byte {
	for _, value := range values {
		to = binary.AppendUvarint(to, uint64(value))
	}
	return to
}

// decoder reads bytes whose checksum has matched.
type decoder []byte

func (d *decoder) varint() int {
	if first := (*d)[0]; first < 0x80 {
		*d = (*d)[1:]
		return int(first)
	}
	value, size := binary.Uvarint(*d)
	*d = (*d)[max(size, 1):]
	return int(value)
}

// bytes reads a length, and then so many bytes.
func (d *decoder) bytes() []byte {
	length := d.varint()
	value := (*d)[:length]
	*d = (*d)[length:]
	return value
}
