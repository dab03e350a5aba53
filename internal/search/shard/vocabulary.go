package shard

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// wordOverhead is what a word takes in a vocabulary beyond its text, in lists that are half full.
const wordOverhead = 200

// vocabulary holds the words that an inverter has met, so that each is stemmed once. Looking words up is the largest
// part of indexing, and this table is faster than a map: it knows a word by a hash of 128 bits,
// and keeps the common words, which come first, close together.
type vocabulary struct {
	seed  uint64
	slots []uint32 // an open-addressed table of indexes into words, each plus 1
	words []word
	forms []wordForms // of each of words
}

// word has the terms of a lower-case word in one language. They are added when they are first needed.
type word struct {
	hash               xxh3.Uint128
	stems              [menuField + 1]segfile.Term // in each field
	spelling, accented segfile.Term
	count              uint32 // for spelling, in the document at hand
}

type wordForms struct{ stem, folded string }

func newVocabulary() vocabulary { return vocabulary{seed: rand.Uint64(), slots: make([]uint32, 1<<10)} }

// find gives a word's index, and adds the word if it is new.
func (v *vocabulary) find(language tokens.Language, lower []byte) (index uint32, added bool) {
	hash := xxh3.Hash128Seed(lower, v.seed)
	hash.Hi += uint64(language[0])<<8 | uint64(language[1])
	slot := v.slotOf(hash)
	if *slot != 0 {
		return *slot - 1, false
	}
	spelled := string(lower)
	v.words, v.forms = append(v.words, word{hash: hash}), append(v.forms, wordForms{language.Term(spelled), tokens.Fold(spelled)})
	*slot = uint32(len(v.words))
	if 2*len(v.words) > len(v.slots) {
		v.slots = make([]uint32, 4*len(v.slots))
		for i := range v.words {
			*v.slotOf(v.words[i].hash) = uint32(i + 1)
		}
	}
	return uint32(len(v.words) - 1), true
}

// slotOf gives the slot that has a hash, or the empty one that would.
func (v *vocabulary) slotOf(hash xxh3.Uint128) *uint32 {
	for at := hash.Lo; ; at++ {
		if slot := &v.slots[at&uint64(len(v.slots)-1)]; *slot == 0 || v.words[*slot-1].hash == hash {
			return slot
		}
	}
}
