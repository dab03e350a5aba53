package shard

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// Spell implements search.Shard.
func (r *Reader) Spell(ctx context.Context, call search.Call) ([]search.Spelling, error) {
	spellings := make([]search.Spelling, min(len(call.Words), search.MaxCorrections))
	err := r.withSegments(func(segments []*segment) (err error) {
		for i := range spellings {
			if spellings[i], err = r.spell(ctx, segments, call.Words[i]); err != nil {
				return err
			}
		}
		return nil
	})
	return spellings, err
}

func (r *Reader) spell(ctx context.Context, segments []*segment, word string) (search.Spelling, error) {
	typo, couldBeTypo := tokens.NewTypo(word)
	if !couldBeTypo || r.info.Format == 1 { // which lacks the spelling of most English words
		return search.Spelling{}, nil
	}
	clause := query.Clause{Words: []string{word}}
	places := slices.Concat(r.termQueries(clause), r.menuQueries(clause))
	for _, s := range segments {
		docs, err := s.matching(ctx, places)
		if err != nil || s.liveAmong(docs.ToArray()) > 0 {
			return search.Spelling{Known: true}, err
		}
	}
	near := map[string]int64{}
	for _, s := range segments {
		for _, prefix := range startsOfCorrections(tokens.Fold(word)) {
			for _, f := range []segfile.Field{spellingField, accentField} {
				if err := s.countNear(f, prefix, typo, near); err != nil {
					return search.Spelling{}, err
				}
			}
		}
	}
	return search.Spelling{Near: near}, ctx.Err()
}

// startsOfCorrections gives the prefixes of the words that a typo is compared with, none of which starts with another.
// Typos are rare in a word's first letter, so a word that differs there must otherwise start as the typo does.
func startsOfCorrections(typo string) []string {
	letters := strings.Split(typo, "")
	if len(letters) < 2 {
		return nil
	}
	rest := typo[len(letters[0]):]
	starts := map[string]bool{letters[0]: true, letters[1] + letters[0]: true, rest: true}
	for first := 'a'; first <= 'z'; first++ {
		starts[string(first)+rest], starts[string(first)+typo] = true, true
	}
	var widest []string
	for _, start := range slices.Sorted(maps.Keys(starts)) {
		if len(widest) == 0 || !strings.HasPrefix(start, widest[len(widest)-1]) {
			widest = append(widest, start)
		}
	}
	return widest
}

// countNear adds the live documents of each word with a prefix that may be what a typo meant.
func (s *segment) countNear(f segfile.Field, prefix string, typo *tokens.Typo, near map[string]int64) error {
	return s.Scan(f, prefix, func(term []byte, read func() (*segfile.Postings, error)) error {
		folded, spelled, accented := bytes.Cut(term, []byte(separator))
		if !accented {
			spelled = folded
		}
		if _, isNear := typo.Edits(string(folded)); !isNear {
			return nil
		}
		postings, err := read()
		if err != nil {
			return err
		}
		if docs := s.liveAmong(postings.Docs); docs > 0 {
			near[string(spelled)] += docs
		}
		return nil
	})
}
