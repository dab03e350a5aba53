package tokens

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestEveryASCIICharacterAtEveryPlaceOfAWord(t *testing.T) {
	for c := range rune(0x80) {
		for _, before := range []int{0, 1, 7, 8, 9, 16} {
			for _, after := range []string{"", "z9 Next words", "é"} {
				text := strings.Repeat("Q", before) + string(c) + after
				want := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
				var got []string
				for word := range All(text) {
					got = append(got, string(word.Lower))
				}
				if !slices.Equal(got, want) {
					t.Errorf("%q gives %q, want %q", text, got, want)
				}
			}
		}
	}
}
