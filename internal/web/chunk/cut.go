package chunk

import (
	"cmp"
	"math"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// Filling each chunk in turn would let one edit move every later boundary. So a section is cut at the boundaries that
// outrank all others within a radius, where a boundary's rank depends only on the text next to it. Such cuts are more
// than a radius apart. An edit can therefore add or remove one before it and one after it, which renews three chunks.
// It renews more only if a stretch between two cuts is too long for a chunk. A larger radius gives fuller chunks, but
// makes that likelier: a quarter of a chunk about three times, and a third about fifteen times.
const (
	radiiPerChunk = 5
	// endRadii keeps cuts away from the ends of a section, and of a divided block, so that one which has just outgrown a
	// chunk does not shatter.
	endRadii = 2
	// longRadii is the length past which a piece may not fit between the cuts on its two sides. Its own ends outrank those,
	// as do the ends of a divided block.
	longRadii = radiiPerChunk - 2
	// maxContext is the most pieces before a repeated one that count for its rank.
	maxContext = 16
	hashMixer  = 0x9e3779b97f4a7c15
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
	radius, position, afterLong := s.size/radiiPerChunk, 0, false
	boundaries, hashes := make([]boundary, 0, end-start+1), make([]uint64, 0, end-start)
	lastSeen := map[uint64]int{}
	for i, p := range s.pieces[start:end] {
		hash := xxh3.HashString(p.text)
		rank := hash | unique
		// Text that repeats, such as a closing brace, would tie. It is ranked with the text before it, and below other text.
		if seen, repeats := lastSeen[hash]; repeats && position-seen <= radius {
			for before := i - 1; before >= max(0, i-maxContext) && position-boundaries[before].position <= radius/2; before-- {
				rank = rank*hashMixer + hashes[before]
			}
			rank &^= unique
		}
		length := s.measure(p.text, p.in)
		isLong, isDivided := length > longRadii*radius, p.end-p.first > 1
		if isLong || afterLong || isDivided && start+i == p.first {
			rank = math.MaxUint64
		}
		lastSeen[hash], afterLong = position, isLong || isDivided && start+i == p.end-1
		boundaries, hashes = append(boundaries, boundary{start + i, position, p.strength, rank}), append(hashes, hash)
		position += length
		if start+i == p.first {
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

// appendStretch writes what lies between the first and the last of some boundaries.
func (s *splitter) appendStretch(chunks []string, boundaries []boundary) []string {
	for {
		if text, fits := s.writeIfFits(boundaries[0].piece, boundaries[len(boundaries)-1].piece); fits {
			return append(chunks, text)
		}
		at := s.endOfFirstChunk(boundaries)
		chunks, boundaries = s.appendStretch(chunks, boundaries[:at+1]), boundaries[at:]
	}
}

// endOfFirstChunk divides a stretch that is too long. Of equal boundaries it takes the last, so text that only repeats
// itself gives equal chunks, wherever the stretch begins.
func (s *splitter) endOfFirstChunk(boundaries []boundary) int {
	first, last := boundaries[0], boundaries[len(boundaries)-1]
	beyond := 2 // the first boundary that the chunk cannot reach
	for beyond < len(boundaries)-1 && boundaries[beyond].position-first.position <= s.size {
		beyond++
	}
	merit := func(b boundary) (points int) {
		left, right := b.position-first.position, last.position-b.position
		if right <= s.size && right <= s.room(s.pieces[b.piece].block) {
			points += 2
		}
		if boundaries[beyond].position-b.position <= s.size { // the next chunk gets further than this one could
			points += 2
		}
		if min(left, right) > s.size/radiiPerChunk {
			points++
		}
		return points
	}
	best := 1
	for i := 2; i < beyond; i++ {
		order := boundaries[i].compare(boundaries[best])
		if order == 0 || cmp.Or(cmp.Compare(merit(boundaries[i]), merit(boundaries[best])), order) > 0 {
			best = i
		}
	}
	return best
}

// writeIfFits takes one piece to fit, as pieces are made to.
func (s *splitter) writeIfFits(start, end int) (text string, fits bool) {
	if end-start <= 1 {
		return s.write(start, end), true
	}
	bytes := 0
	for _, p := range s.pieces[start:end] {
		bytes += len(p.text)
		if bytes/utf8.UTFMax > s.size {
			return "", false
		}
	}
	text = s.write(start, end)
	return text, s.measure(text, nil) <= s.size
}
