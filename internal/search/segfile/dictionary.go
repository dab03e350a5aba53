package segfile

import (
	"bytes"
	"errors"
	"sort"
)

// dictionaryWriter takes the terms in order. An entry is the length of the prefix that its key shares with the one
// before it in the block, the rest of the key, and the sizes of the term's two lists.
type dictionaryWriter struct {
	blocks, index   spool
	postings        int64 // where the next term's postings start
	blockEnd        uint64
	previous, entry []byte
}

func (d *dictionaryWriter) add(key []byte, docsBytes, positionsBytes int) {
	if d.blocks.size >= d.blockEnd {
		d.index.add(appendVarints(nil, int(d.blocks.size), int(d.postings), len(key)), key)
		d.blockEnd, d.previous = d.blocks.size+blockBytes, nil
	}
	shared := 0
	for shared < min(len(key), len(d.previous)) && key[shared] == d.previous[shared] {
		shared++
	}
	d.entry = append(appendVarints(d.entry[:0], shared, len(key)-shared), key[shared:]...)
	d.entry = appendVarints(d.entry, docsBytes, positionsBytes)
	d.blocks.add(d.entry)
	d.previous, d.postings = key, d.postings+int64(docsBytes+positionsBytes)
}

func (d *dictionaryWriter) close() {
	d.blocks.close()
	d.index.close()
}

// block is a part of the dictionary.
type block struct {
	firstKey             []byte
	start, end, postings int64
}

func decodeBlockIndex(index decoder, parts footer) (blocks []block) {
	for len(index) > 0 {
		next := block{start: parts.Dictionary + int64(index.varint()), end: parts.BlockIndex, postings: int64(index.varint())}
		next.firstKey = index.bytes()
		if len(blocks) > 0 {
			blocks[len(blocks)-1].end = next.start
		}
		blocks = append(blocks, next)
	}
	return blocks
}

// Visitor is given a term, and a function that reads its postings. Both are valid only during the call, in which the
// cursor must look up no other term.
type Visitor func(term []byte, postings func() (*Postings, error)) error

// Scan visits in order the terms of a field that start with a prefix.
func (c *Cursor) Scan(field Field, prefix string, visit Visitor) error {
	from := append([]byte{byte(field)}, prefix...)
	var key []byte
	var at place
	postings := func() (*Postings, error) { return c.readPostings(at) }
	blocks := c.file.blocks
	first := sort.Search(len(blocks), func(i int) bool { return bytes.Compare(blocks[i].firstKey, from) > 0 })
	for _, b := range blocks[max(first-1, 0):] {
		data, err := c.dictionary.read(b.start, int(b.end-b.start))
		if err != nil {
			return err
		}
		at.start = b.postings
		for entries := decoder(data); len(entries) > 0; at.start += int64(at.docsBytes + at.positionsBytes) {
			shared := entries.varint()
			key = append(key[:shared], entries.bytes()...)
			at.docsBytes, at.positionsBytes = entries.varint(), entries.varint()
			if bytes.Compare(key, from) < 0 {
				continue
			}
			if !bytes.HasPrefix(key, from) {
				return nil
			}
			if err := visit(key[1:], postings); err != nil {
				return err
			}
		}
	}
	return nil
}

var errStop = errors.New("the scan has gone far enough")

// Lookup gives a term's postings, which are empty if the file lacks it.
func (c *Cursor) Lookup(field Field, term string) (*Postings, error) {
	found := &Postings{}
	err := c.Scan(field, term, func(first []byte, postings func() (*Postings, error)) (err error) {
		if len(first) == len(term) {
			if found, err = postings(); err != nil {
				return err
			}
		}
		return errStop
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return found, err
}
