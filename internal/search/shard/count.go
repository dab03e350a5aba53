package shard

import (
	"context"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// Count implements search.Shard.
func (r *Reader) Count(ctx context.Context, call search.Call) (search.Statistics, error) {
	parsed, err := query.Parse(call.Query, call.Statistics.PageFields...)
	if err != nil {
		return search.Statistics{}, err
	}
	if r.info.Format == 1 && len(parsed.Filters) > 0 {
		return search.Statistics{}, errFormat1
	}
	statistics := r.totals
	statistics.DocsWithClause = make([]int64, len(parsed.Clauses))
	for _, name := range r.info.Fields {
		name = strings.ToLower(name)
		if slices.Contains(parsed.UnknownFields, name) {
			statistics.PageFields = append(statistics.PageFields, name)
		}
	}
	err = r.withSegments(func(segments []*segment) error {
		for i, clause := range parsed.Clauses {
			queries := r.termQueries(clause)
			for _, s := range segments {
				docs, err := s.matching(ctx, queries)
				if err != nil {
					return err
				}
				statistics.DocsWithClause[i] += s.liveAmong(docs.ToArray())
			}
		}
		return nil
	})
	return statistics, err
}

// termQueries gives the places to look for a clause, but for the menus. The query's language is unknown, so it is
// stemmed in each of the shard's, and every page is matched in its own. The spelling, if it is needed, comes last.
func (r *Reader) termQueries(clause query.Clause) (queries []termQuery) {
	for _, language := range r.info.Languages {
		terms := termsOf(clause, language)
		for f := range segfile.Field(search.Fields) {
			queries = append(queries, termQuery{f, terms, clause.Prefix})
		}
	}
	// A prefix may be longer than the stem. A word typed without its accents may get another stem, except in English.
	accented := slices.ContainsFunc(r.info.Languages, func(l tokens.Language) bool { return l != tokens.English })
	if clause.Prefix || accented && len(clause.Words) == 1 {
		queries = append(queries, termQuery{spellingField, []string{tokens.Fold(clause.Words[0])}, clause.Prefix})
	}
	return queries
}

// menuQueries gives the places to look for a clause in the menus.
func (r *Reader) menuQueries(clause query.Clause) (queries []termQuery) {
	for _, language := range r.info.Languages {
		queries = append(queries, termQuery{menuField, termsOf(clause, language), clause.Prefix})
	}
	return queries
}

func termsOf(clause query.Clause, language tokens.Language) []string {
	if clause.Prefix {
		return []string{language.Tag(tokens.Fold(clause.Words[0]))}
	}
	terms := make([]string, len(clause.Words))
	for i, word := range clause.Words {
		terms[i] = language.Term(word)
	}
	return terms
}
