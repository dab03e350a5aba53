package segfile

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// Term stands for a term of a field until the writer spills. The zero Term is none.
type Term uint32

const (
	// termOverhead is what a term takes beyond its text, in a map that is half full and while the terms are sorted.
	termOverhead = 104
	// entryBytes is what an entry takes, with its place once the entries are sorted.
	entryBytes = 8
	// isCount marks an entry that is the count of the term before it.
	isCount = 1 << 31
	// stretchBits gives the length of the stretches of entries for which the first document is tabulated.
	stretchBits = 7
)

// buffer holds the documents since the last spill as one list of term numbers, in the order of the text. A word's
// position is its place in that list. Appending to one list and sorting it once by counting has far fewer cache
// misses than appending to a list for each term.
type buffer struct {
	numbers  map[string]Term
	keys     []string // by Term
	entries  []Term
	firstDoc int   // counted from 1
	starts   []int // of each document in entries. That of a document which a spill has cut is negative.
	words    int   // the entries up to the last word or gap
	used     int   // bytes, less the entries
	limit    int
	key      []byte
}

func newBuffer(limit, firstDoc int, starts ...int) buffer {
	return buffer{limit: limit, numbers: map[string]Term{}, keys: []string{""}, firstDoc: firstDoc, starts: starts}
}

// Term finds or adds a term. All terms of a field take AddWord, or all take AddCount.
func (b *buffer) Term(field Field, text string) Term {
	b.key = append(append(b.key[:0], byte(field)), text...)
	term := b.numbers[string(b.key)]
	if term == 0 {
		key := string(b.key)
		term, b.keys = Term(len(b.keys)), append(b.keys, key)
		b.numbers[key] = term
		b.used += termOverhead + len(key)
	}
	return term
}

// AddWord puts a term at the current document's next position. The zero Term leaves a gap, which no phrase crosses.
func (b *buffer) AddWord(term Term) {
	b.add(term)
	b.words = len(b.entries)
}

func (b *buffer) add(entry Term) {
	if len(b.entries) == cap(b.entries) {
		b.grow()
	}
	b.entries = append(b.entries, entry)
}

// grow takes large steps towards the most entries that the buffer holds, where append would copy them many times.
func (b *buffer) grow() {
	b.entries = slices.Grow(b.entries, max(1<<12, min(7*len(b.entries), b.limit/entryBytes-len(b.entries))))
}

// Full tells whether it is time to spill.
func (b *buffer) Full() bool { return b.used+entryBytes*len(b.entries) >= b.limit }

// AddCount adds to the current document's count for a term without positions. It takes up positions itself, so it
// may come between the words of a text only just before a spill.
func (b *buffer) AddCount(term Term, count uint32) {
	b.add(term)
	b.add(Term(count) | isCount)
}

// Charge counts memory that the caller holds until the next spill.
func (b *buffer) Charge(bytes int) { b.used += bytes }

// placesByTerm sorts the entries. The places of a term t are places[ends[t-1]:ends[t]], each followed by its count
// if it has one.
func (b *buffer) placesByTerm() (places, ends []uint32) {
	ends = make([]uint32, len(b.keys))
	term := Term(0)
	for _, entry := range b.entries {
		if entry < isCount {
			term = entry
		}
		ends[term]++
	}
	total := uint32(0)
	for term, count := range ends {
		ends[term], total = total, total+count
	}
	places = make([]uint32, total)
	for place, entry := range b.entries {
		value := uint32(entry)
		if entry < isCount {
			term, value = entry, uint32(place)
		}
		places[ends[term]] = value
		ends[term]++
	}
	return places, ends
}

type sortedTerm struct {
	head uint64 // the start of its key, which settles most comparisons
	term Term
}

func (b *buffer) sortedTerms() []sortedTerm {
	terms := make([]sortedTerm, 0, len(b.keys))
	for term := 1; term < len(b.keys); term++ {
		var head [8]byte
		copy(head[:], b.keys[term])
		terms = append(terms, sortedTerm{binary.BigEndian.Uint64(head[:]), Term(term)})
	}
	slices.SortFunc(terms, func(x, y sortedTerm) int {
		if x.head != y.head {
			return cmp.Compare(x.head, y.head)
		}
		return strings.Compare(b.keys[x.term], b.keys[y.term])
	})
	return terms
}

// eachTerm gives the terms in order, with their two lists. Lists that continue those of an earlier spill start with
// a restart.
func (b *buffer) eachTerm(continues bool, visit func(key string, docs, positions []byte) error) error {
	places, ends := b.placesByTerm()
	e := encoder{firstDoc: b.firstDoc, starts: append(b.starts, len(b.entries)), continues: continues}
	for doc, place := 0, 0; place < len(b.entries); place += 1 << stretchBits {
		for e.starts[doc+1] <= place {
			doc++
		}
		e.firstDocs = append(e.firstDocs, int32(doc))
	}
	for _, sorted := range b.sortedTerms() {
		own := places[ends[sorted.term-1]:ends[sorted.term]]
		if len(own) == 0 {
			continue
		}
		e.encode(own)
		if err := visit(b.keys[sorted.term], e.docs, e.positions); err != nil {
			return err
		}
	}
	return nil
}

// encoder turns a term's places into its two lists, which readPostings describes.
type encoder struct {
	firstDoc        int
	starts          []int   // of each document, and then the end
	firstDocs       []int32 // of each stretch of entries
	continues       bool
	docs, positions []byte
}

func (e *encoder) encode(places []uint32) {
	counted := len(places) > 1 && places[1] >= isCount
	docs, positions := e.docs[:0], e.positions[:0]
	if e.continues {
		docs = append(docs, restart)
	}
	for listed := 0; len(places) > 0; {
		doc := int(e.firstDocs[places[0]>>stretchBits])
		for e.starts[doc+1] <= int(places[0]) {
			doc++
		}
		within, end := 1, uint32(e.starts[doc+1])
		for within < len(places) && (places[within] < end || places[within] >= isCount) {
			within++
		}
		docs = binary.AppendUvarint(docs, uint64(e.firstDoc+doc-listed))
		if counted {
			docs = binary.AppendUvarint(docs, sumOfCounts(places[:within]))
		} else {
			before := len(positions)
			positions = e.appendPositions(positions, doc, places[:within])
			docs = binary.AppendUvarint(binary.AppendUvarint(docs, uint64(within)), uint64(len(positions)-before))
		}
		listed, places = e.firstDoc+doc, places[within:]
	}
	e.docs, e.positions = docs, positions
}

func sumOfCounts(places []uint32) (sum uint64) {
	for i := 1; i < len(places); i += 2 {
		sum += uint64(places[i] &^ isCount)
	}
	return sum
}

func (e *encoder) appendPositions(list []byte, doc int, places []uint32) []byte {
	if e.continues && doc == 0 {
		list = append(list, restart)
	}
	previous := e.starts[doc] - 1
	for _, place := range places {
		list = binary.AppendUvarint(list, uint64(int(place)-previous))
		previous = int(place)
	}
	return list
}
