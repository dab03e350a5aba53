package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// MaxCorrections is the most words of one query whose spelling is looked up.
const MaxCorrections = 8

// suggest gives the query with its unknown words put right, or "". The shards give all candidates with their counts,
// so the choice is that of one whole index.
func (s *search) suggest(ctx context.Context, statistics Statistics) (suggestion string, complete bool) {
	call := Call{Words: doubtfulWords(s.query, statistics)}
	if len(call.Words) == 0 {
		return "", true
	}
	answers, complete := askAll(s, func(i int) ([]Spelling, error) { return s.shards[i].Spell(ctx, call) })
	corrections := map[string]string{}
	for i, word := range call.Words {
		sum := Spelling{Near: map[string]int64{}}
		for _, answer := range answers {
			if i < len(answer) {
				sum.add(answer[i])
			}
		}
		if !sum.Known && len(sum.Near) > 0 {
			corrections[word] = likeliest(word, sum.Near)
		}
	}
	if len(corrections) == 0 {
		return "", complete
	}
	suggestion = s.query.Text
	for _, word := range slices.Backward(s.query.Words) {
		if right, wrong := corrections[word.Lower]; wrong {
			suggestion = suggestion[:word.Start] + right + suggestion[word.End:]
		}
	}
	return suggestion, complete
}

func (s *Spelling) add(other Spelling) {
	s.Known = s.Known || other.Known
	for word, docs := range other.Near {
		s.Near[word] += docs
	}
}

// doubtfulWords gives the words of the clauses that no page has.
func doubtfulWords(q query.Query, statistics Statistics) (words []string) {
	for i, clause := range q.Clauses {
		if statistics.DocsWithClause[i] > 0 || clause.Prefix || clause.Role == query.Excluded {
			continue
		}
		for _, word := range clause.Words {
			if _, couldBeTypo := tokens.NewTypo(word); couldBeTypo && len(words) < MaxCorrections && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

// likeliest picks the word with the fewest edits, and of those the one that is most likely to be typed so.
func likeliest(word string, near map[string]int64) string {
	typo, _ := tokens.NewTypo(word)
	edits := func(candidate string) int {
		count, _ := typo.Edits(tokens.Fold(candidate))
		return count
	}
	weight := func(candidate string) int64 {
		docs, folded := near[candidate], tokens.Fold(candidate)
		if folded != candidate { // the word without accents is counted for these pages too
			docs *= 2
		}
		if keepsLetters(folded, tokens.Fold(word)) {
			docs *= slipWeight
		}
		return docs
	}
	return slices.MinFunc(slices.Collect(maps.Keys(near)), func(a, b string) int {
		return cmp.Or(cmp.Compare(edits(a), edits(b)), cmp.Compare(weight(b), weight(a)), strings.Compare(a, b))
	})
}

// slipWeight is how much more likely it is that letters were left out or swapped than that one certain wrong one was typed.
const slipWeight = 10

// keepsLetters tells whether a word has every letter that was typed.
func keepsLetters(word, typed string) bool {
	return !strings.ContainsFunc(typed, func(letter rune) bool {
		return strings.Count(word, string(letter)) < strings.Count(typed, string(letter))
	})
}
