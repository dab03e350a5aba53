package chunk

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"
)

// Filling each chunk in turn would let one edit move every later boundary. So a section is cut at the boundaries that
// outrank all others within a radius, where a boundary's rank depends only on the text next to it. Such cuts are more
// than a radius apart. An edit can therefore add or remove one before it and one after it, which renews three chunks.
// The radius is small enough that the stretch between two cuts is seldom too long, and needs a further one.
const (
	radiiPerChunk = 5
	// endRadii keeps cuts away from the ends of a section, and of a divided block, so that one which has just outgrown a
	// chunk does not shatter.
	endRadii = 2
)

// boundary is the place before a piece, or the end of a section.
type boundary struct {
	piece    int
	position int // about the characters before it in the section
	strength strength
	rank     uint64 // among those of the same strength
}

func (b boundary) compare(other boundary) int {
	return cmp.Or(cmp.Compare(b.strength, other.strength), cmp.Compare(b.rank, other.rank))
}

// cut writes the pieces of a section as chunks.
func (s *splitter) cut(start, end int) (chunks []string) {
	if text, fits := s.writeIfFits(start, end); fits {
		return []string{text}
	}
	boundaries, radius := s.boundaries(start, end), s.size/radiiPerChunk
	isInner := func(b boundary, first, last int) bool {
		return min(b.position-boundaries[first-start].position, boundaries[last-start].position-b.position) > endRadii*radius
	}
	from := 0
	for i, b := range boundaries[:end-start] {
		block := s.pieces[b.piece].block
		mayCut := b.strength != afterLeadIn && isInner(b, start, end) && (b.piece == block.first || isInner(b, block.first, block.end))
		if mayCut && outranksNeighbours(boundaries, i, radius) {
			chunks, from = s.appendStretch(chunks, boundaries[from:i+1]), i
		}
	}
	return s.appendStretch(chunks, boundaries[from:])
}

func (s *splitter) boundaries(start, end int) []boundary {
	const unique = 1 << 63
	boundaries, position := make([]boundary, 0, end-start+1), 0
	lastSeen := map[uint64]int{}
	for i := start; i < end; i++ {
		p := s.pieces[i]
		hash := xxh3.HashString(p.text)
		rank := hash | unique
		// Text that repeats, such as a closing brace, would tie. It goes by its number, and ranks below other text.
		if seen, repeats := lastSeen[hash]; repeats && position-seen <= s.size/radiiPerChunk {
			rank = xxh3.HashStringSeed(p.text, uint64(i-start)) &^ unique
		}
		lastSeen[hash] = position
		boundaries = append(boundaries, boundary{i, position, p.strength, rank})
		position += s.measure(p.text, p.in)
		if i == p.first {
			position += s.size - s.room(p.block) + len("\n\n")
		}
	}
	return append(boundaries, boundary{piece: end, position: position})
}

// outranksNeighbours is for a boundary that is more than radius from both ends.
func outranksNeighbours(boundaries []boundary, at, radius int) bool {
	b := boundaries[at]
	for i := at - 1; b.position-boundaries[i].position <= radius; i-- {
		if boundaries[i].compare(b) >= 0 {
			return false
		}
	}
	for i := at + 1; boundaries[i].position-b.position <= radius; i++ {
		if boundaries[i].compare(b) > 0 {
			return false
		}
	}
	return true
}

// appendStretch writes what lies between the first and the last of some boundaries, in as few chunks as it can.
func (s *splitter) appendStretch(chunks []string, boundaries []boundary) []string {
	first, last := boundaries[0], boundaries[len(boundaries)-1]
	if text, fits := s.writeIfFits(first.piece, last.piece); fits {
		return append(chunks, text)
	}
	merit := func(b boundary) (points int) {
		left, right := b.position-first.position, last.position-b.position
		if left <= s.size && right <= s.room(s.pieces[b.piece].block) {
			points += 2
		}
		if min(left, right) > s.size/radiiPerChunk {
			points++
		}
		return points
	}
	best := slices.MaxFunc(boundaries[1:len(boundaries)-1], func(a, b boundary) int {
		return cmp.Or(cmp.Compare(merit(a), merit(b)), a.compare(b))
	})
	at := best.piece - first.piece
	return s.appendStretch(s.appendStretch(chunks, boundaries[:at+1]), boundaries[at:])
}

// writeIfFits takes one piece to fit, as pieces are made to.
func (s *splitter) writeIfFits(start, end int) (text string, fits bool) {
	if end-start > s.size {
		return "", false
	}
	text = s.write(start, end)
	return text, end-start <= 1 || s.measure(text, nil) <= s.size
}
