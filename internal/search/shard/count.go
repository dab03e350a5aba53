package shard

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/words"
)

// Count implements search.Shard.
func (r *Reader) Count(ctx context.Context, call search.Call) (search.Statistics, error) {
	parsed, err := query.Parse(call.Query)
	if err != nil {
		return search.Statistics{}, err
	}
	statistics := r.totals
	statistics.Matching = make([]int64, len(parsed.Clauses))
	err = r.guarded(func() error {
		for i, clause := range parsed.Clauses {
			sources := r.sources(clause)
			for _, s := range r.segments {
				docs, err := s.matching(ctx, sources)
				if err != nil {
					return err
				}
				docs.Iterate(func(doc uint32) bool {
					if s.facts[doc].Live {
						statistics.Matching[i]++
					}
					return true
				})
			}
		}
		return nil
	})
	return statistics, err
}

// sources gives the places to look for a clause. The query's language is unknown, so it is stemmed in each of the
// shard's, and every page is matched in its own. The spelling, if it is needed, comes last.
func (r *Reader) sources(clause query.Clause) (sources []source) {
	spelling := source{spellingField, []string{words.Fold(clause.Words[0])}, clause.Prefix}
	if clause.Prefix {
		return []source{spelling}
	}
	for _, language := range r.info.Languages {
		terms := termsOf(clause, language)
		for f := range field(search.Fields) {
			sources = append(sources, source{field: f, terms: terms})
		}
	}
	// Typed without its accents, a word may get another stem. In English they are gone before stemming.
	if len(clause.Words) == 1 && slices.ContainsFunc(r.info.Languages, func(l words.Language) bool { return l != words.English }) {
		sources = append(sources, spelling)
	}
	return sources
}

func termsOf(clause query.Clause, language words.Language) []string {
	terms := make([]string, len(clause.Words))
	for i, word := range clause.Words {
		terms[i] = language.Term(word)
	}
	return terms
}
