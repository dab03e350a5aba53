// Package tokens turns text into the terms that the index holds. Pages and queries go through the same code.
package tokens

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxBytes is how much of a word counts. Longer ones are encoded data, which would only swell the dictionary.
const maxBytes = 128

// Word is a run of letters and digits, or one character of a script that is written without spaces.
type Word struct {
	Start, End int    // in bytes
	Lower      []byte // in lower case and NFKC; the next word overwrites it
	Unspaced   bool
}

// All gives the words of a text in order.
func All(text string) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		var word Word
		buffer := make([]byte, maxBytes)
		for start := 0; start < len(text); {
			if text[start] < utf8.RuneSelf && !isASCIILetterOrDigit(text[start]) {
				start++
				continue
			}
			length := lowerASCII(buffer, text[start:])
			if end := start + length; length < maxBytes && (end == len(text) || text[end] < utf8.RuneSelf) {
				word.Start, word.End, word.Lower, word.Unspaced = start, end, buffer[:length], false
			} else {
				word.read(text, start)
			}
			if len(word.Lower) > 0 && !yield(word) {
				return
			}
			start = word.End
		}
	}
}

// read takes any word. Where none starts, it passes over one character and leaves Lower empty.
func (w *Word) read(text string, start int) {
	first, size := utf8.DecodeRuneInString(text[start:])
	w.Start, w.End, w.Lower, w.Unspaced = start, start+size, w.Lower[:0], false
	if !isLetterOrDigit(first) {
		return
	}
	w.Unspaced = isUnspaced(first)
	for w.End < len(text) {
		r, size := utf8.DecodeRuneInString(text[w.End:])
		if !isAttached(r) && (w.Unspaced || !isLetterOrDigit(r) || isUnspaced(r)) {
			break
		}
		w.End += size
	}
	spelled := text[start:min(w.End, start+maxBytes)]
	w.Lower = append(w.Lower, norm.NFKC.String(strings.Map(lowerVisible, norm.NFKC.String(spelled)))...)
}

// lowerVisible also drops what is left of a character that maxBytes cut in two.
func lowerVisible(r rune) rune {
	if r == utf8.RuneError || isInvisible(r) {
		return -1
	}
	return unicode.ToLower(r)
}

func isLetterOrDigit(r rune) bool {
	if r < utf8.RuneSelf {
		return isASCIILetterOrDigit(byte(r))
	}
	return unicode.IsLetter(r) || unicode.IsNumber(r)
}

// isAttached tells whether r belongs to the character before it.
func isAttached(r rune) bool {
	const halfWidthVoicing, halfWidthSemiVoicing = '\uff9e', '\uff9f'
	return r >= utf8.RuneSelf && (unicode.IsMark(r) || isInvisible(r) || r == halfWidthVoicing || r == halfWidthSemiVoicing)
}

// isInvisible is true of the soft hyphen and the zero-width joiners.
func isInvisible(r rune) bool { return r == '\u00ad' || r == '\u200c' || r == '\u200d' }

// isUnspaced counts Korean in, whose particles are joined to their words.
func isUnspaced(r rune) bool {
	const firstThai, longVowel, halfWidthLongVowel = '\u0e00', 'ー', 'ｰ'
	return r >= firstThai && (r == longVowel || r == halfWidthLongVowel || unicode.In(r,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

var plainLetters = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i", "ς", "σ", "ё", "е")

// Fold takes the accents off the Latin and Greek letters of a lower-case word. In other scripts they tell words apart.
func Fold(lower string) string {
	if utf8.RuneCountInString(lower) == len(lower) {
		return lower
	}
	accentable := false
	return norm.NFC.String(plainLetters.Replace(strings.Map(func(r rune) rune {
		if !unicode.IsMark(r) {
			accentable = unicode.In(r, unicode.Latin, unicode.Greek)
		} else if accentable {
			return -1
		}
		return r
	}, norm.NFD.String(plainLetters.Replace(lower)))))
}
