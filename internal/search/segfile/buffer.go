package segfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/crawlplan/crawlplan/internal/search/intern"
)

// Term stands for a term of a field until the writer spills. The zero Term is none.
type Term uint32

const (
	// termOverhead is what a term takes beyond its text, while the terms are sorted.
	termOverhead = intern.EntryBytes + 24
	// chunkEntries is the length of the pieces in which the entries are held, so that growing copies nothing.
	chunkEntries = 1 << 14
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
	terms   intern.Table // each Term less 1
	keys    []byte       // of the terms, end to end
	keyEnds []uint32     // by Term

	full    [][]Term // chunks of entries
	last    []Term   // the chunk that is being filled
	entries int
	words   int // the entries up to the last word or gap

	firstDoc    int   // counted from 1
	starts      []int // of each document in the entries. That of a document which a spill has cut is negative.
	used, limit int   // in bytes; used is without the entries
}

func newBuffer(limit, firstDoc int, starts ...int) buffer {
	return buffer{terms: intern.NewTable(), keyEnds: []uint32{0}, firstDoc: firstDoc, starts: starts, limit: limit}
}

// Term finds or adds a term. All terms of a field take AddWord, or all take AddCount.
func (b *buffer) Term(field Field, text string) Term {
	key := append(append(b.keys, byte(field)), text...)
	number, added := b.terms.Add(uint16(field), key[len(b.keys)+1:])
	if !added {
		b.keys = key[:len(b.keys)]
		return Term(number + 1)
	}
	b.keys, b.keyEnds = key, append(b.keyEnds, uint32(len(key)))
	b.used += termOverhead + len(text)
	return Term(number + 1)
}

func (b *buffer) keyOf(term Term) []byte { return b.keys[b.keyEnds[term-1]:b.keyEnds[term]] }

// AddWord puts a term at the current document's next position. The zero Term leaves a gap, which no phrase crosses.
func (b *buffer) AddWord(term Term) {
	b.add(term)
	b.words = b.entries
}

func (b *buffer) add(entry Term) {
	if len(b.last) == cap(b.last) {
		b.full, b.last = append(b.full, b.last), make([]Term, 0, chunkEntries)
	}
	b.last = append(b.last, entry)
	b.entries++
}

// Full tells whether it is time to spill.
func (b *buffer) Full() bool { return b.used+entryBytes*b.entries >= b.limit }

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
	ends = make([]uint32, len(b.keyEnds))
	chunks, term := append(slices.Clip(b.full), b.last), Term(0)
	for _, chunk := range chunks {
		for _, entry := range chunk {
			if entry < isCount {
				term = entry
			}
			ends[term]++
		}
	}
	total := uint32(0)
	for term, count := range ends {
		ends[term], total = total, total+count
	}
	places = make([]uint32, total)
	place := uint32(0)
	for _, chunk := range chunks {
		for _, entry := range chunk {
			value := uint32(entry)
			if entry < isCount {
				term, value = entry, place
			}
			places[ends[term]] = value
			ends[term]++
			place++
		}
	}
	return places, ends
}

type sortedTerm struct {
	head uint64 // the start of its key, which settles most comparisons
	term Term
}

func (b *buffer) sortedTerms() []sortedTerm {
	terms := make([]sortedTerm, 0, len(b.keyEnds))
	for term := Term(1); int(term) < len(b.keyEnds); term++ {
		var head [8]byte
		copy(head[:], b.keyOf(term))
		terms = append(terms, sortedTerm{binary.BigEndian.Uint64(head[:]), term})
	}
	slices.SortFunc(terms, func(x, y sortedTerm) int {
		if x.head != y.head {
			return cmp.Compare(x.head, y.head)
		}
		return bytes.Compare(b.keyOf(x.term), b.keyOf(y.term))
	})
	return terms
}

// eachTerm gives the terms in order, with their two lists. Lists that continue those of an earlier spill start with
// a restart.
func (b *buffer) eachTerm(continues bool, visit func(key, docs, positions []byte) error) error {
	places, ends := b.placesByTerm()
	e := encoder{firstDoc: b.firstDoc, starts: append(b.starts, b.entries), continues: continues}
	for doc, place := 0, 0; place < b.entries; place += 1 << stretchBits {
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
		if err := visit(b.keyOf(sorted.term), e.docs, e.positions); err != nil {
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
