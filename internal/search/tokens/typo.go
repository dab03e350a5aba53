package tokens

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The lengths, in letters, from which a word may have one typo and two, and up to which it is corrected.
const oneEditFrom, twoEditsFrom, longestTypo = 3, 6, 40

// Typo measures how far other words are from one that may be misspelt. It is for one goroutine.
type Typo struct {
	letters []rune
	limit   int
	rows    [3][]int // the last three of the table of distances
}

// NewTypo is false for a lower-case word that is not corrected: a short one, a very long one, or a number.
func NewTypo(lower string) (*Typo, bool) {
	t := &Typo{letters: []rune(Fold(lower)), limit: 1}
	if len(t.letters) < oneEditFrom || len(t.letters) > longestTypo || !strings.ContainsFunc(lower, unicode.IsLetter) {
		return nil, false
	}
	if len(t.letters) >= twoEditsFrom {
		t.limit = 2
	}
	for i := range t.rows {
		t.rows[i] = make([]int, len(t.letters)+1)
	}
	return t, true
}

// Edits counts the letters to add, drop, replace or swap with their neighbour to get a folded word. It is false if
// they are more than a word of this length may have wrong.
func (t *Typo) Edits(folded string) (edits int, isNear bool) {
	length := len(t.letters)
	if longer := utf8.RuneCountInString(folded) - length; longer > t.limit || -longer > t.limit {
		return 0, false
	}
	twoBack, above, row := t.rows[0], t.rows[1], t.rows[2]
	for j := range above {
		above[j] = j
	}
	previous := rune(-1)
	for _, letter := range folded {
		row[0] = above[0] + 1
		for j, typed := range t.letters {
			replaced := above[j]
			if typed != letter {
				replaced++
			}
			row[j+1] = min(replaced, above[j+1]+1, row[j]+1)
			if j > 0 && typed == previous && t.letters[j-1] == letter {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
		if slices.Min(row) > t.limit {
			return 0, false
		}
		twoBack, above, row, previous = above, row, twoBack, letter
	}
	return above[length], above[length] <= t.limit
}
