// Package intern numbers the distinct words or terms of an index that is being built.
//
// Looking them up is the largest part of indexing. A Table does that faster than a map, since it compares keys of a
// fixed size, keeps the common ones, which come first, close together, and gives the garbage collector nothing to scan.
package intern

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
)

// EntryBytes is about the most memory that a text takes in a table.
const EntryBytes = 64

// Table numbers texts from 0, in the order in which they first come.
type Table struct {
	seed  uint64
	slots []uint32 // open addressing: each is a number plus 1, or 0
	keys  []key    // by number
}

// key is a tag, with the bytes of a short text or 112 bits of a long one's hash.
type key struct{ low, high uint64 }

// NewTable gives an empty table.
func NewTable() Table { return Table{seed: rand.Uint64(), slots: make([]uint32, 1<<10)} }

// Add gives the number of a text under a tag. It is fastest for a text with a capacity of 16 bytes or more.
func (t *Table) Add(tag uint16, text []byte) (number uint32, added bool) {
	k := t.keyOf(tag, text)
	slot := t.slotOf(k)
	if *slot != 0 {
		return *slot - 1, false
	}
	t.keys = append(t.keys, k)
	*slot = uint32(len(t.keys))
	if 2*len(t.keys) > len(t.slots) {
		t.slots = make([]uint32, 4*len(t.slots))
		for i, k := range t.keys {
			*t.slotOf(k) = uint32(i + 1)
		}
	}
	return uint32(len(t.keys) - 1), true
}

func (t *Table) keyOf(tag uint16, text []byte) (k key) {
	const shortBytes = 13 // the rest of a key is the length and the tag
	if length := uint64(len(text)); length <= shortBytes {
		padded := slices.Grow(text, 16-len(text))[:16] // masking takes no branch on the length
		k.low = binary.LittleEndian.Uint64(padded) & (1<<(8*length) - 1)
		k.high = binary.LittleEndian.Uint64(padded[8:])&(1<<(8*(max(length, 8)-8))-1) | length<<40
	} else {
		hash := xxh3.Hash128Seed(text, t.seed)
		k = key{hash.Lo, hash.Hi >> 16}
	}
	k.high |= uint64(tag) << 48
	return k
}

// slotOf gives the slot that has a key, or the empty one that would.
func (t *Table) slotOf(k key) *uint32 {
	const odd = 0x9e3779b97f4a7c15 // spreads the bits whatever the seed is
	high, low := bits.Mul64(k.low^t.seed, k.high^odd)
	for at := high ^ low; ; at++ {
		if slot := &t.slots[at&uint64(len(t.slots)-1)]; *slot == 0 || t.keys[*slot-1] == k {
			return slot
		}
	}
}
