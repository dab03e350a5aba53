package tokens

import (
	"encoding/binary"
	"math/bits"
)

// caseBit is set in a lower-case ASCII letter, and in a digit.
const caseBit = 0x20

// ones and tops have the lowest and the highest bit of each of eight bytes.
const ones, tops = 0x0101010101010101, 0x8080808080808080

var asciiLettersAndDigits = func() (is [256]bool) {
	for c := range is {
		is[c] = lettersAndDigits(uint64(c)) != 0
	}
	return is
}()

func isASCIILetterOrDigit(c byte) bool { return asciiLettersAndDigits[c] }

// lowerASCII copies the ASCII letters and digits at the start of a text in lower case, as far as they fit, and counts
// them. It takes eight bytes at a time, since a loop over bytes ends with a mispredicted branch for every word.
func lowerASCII(into []byte, text string) (length int) {
	for ; length+8 <= len(into); length += 8 {
		eight := firstEight(text[length:])
		binary.LittleEndian.PutUint64(into[length:], eight|caseBit*ones)
		if others := ^lettersAndDigits(eight) & tops; others != 0 {
			return length + bits.TrailingZeros64(others)/8
		}
	}
	return length
}

// firstEight gives zeros past the end of a text.
func firstEight(text string) (eight uint64) {
	if len(text) >= 8 {
		return binary.LittleEndian.Uint64([]byte(text[:8]))
	}
	for i := range len(text) {
		eight |= uint64(text[i]) << (8 * i)
	}
	return eight
}

// lettersAndDigits gives the top bit of each byte that is an ASCII letter or digit.
func lettersAndDigits(eight uint64) uint64 {
	low := eight &^ tops
	return (between(low|caseBit*ones, 'a', 'z') | between(low, '0', '9')) &^ eight & tops
}

// between sets the top bit of each byte from first to last. No byte may have that bit already.
func between(eight, first, last uint64) uint64 {
	return (eight + (0x80-first)*ones) &^ (eight + (0x7f-last)*ones)
}
