package shard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// Rank implements search.Shard. A document's score is summed in the same order wherever it lies, so it is the same
// to the last bit.
func (r *Reader) Rank(ctx context.Context, call search.Call) (search.Ranked, error) {
	if call.Top < 1 || call.Top > search.MaxDepth+1 {
		return search.Ranked{}, fmt.Errorf("a shard gives from 1 to %d hits", search.MaxDepth+1)
	}
	scorer, err := newScorer(call)
	if err != nil {
		return search.Ranked{}, err
	}
	ranking := ranking{scorer: scorer, languages: r.info.Languages, rankWeight: r.info.RankWeight, best: search.NewTopHits(call.Top, call.PerSite)}
	for _, clause := range scorer.Clauses {
		ranking.termQueries = append(ranking.termQueries, r.termQueries(clause))
		ranking.menuQueries = append(ranking.menuQueries, r.menuQueries(clause))
	}
	err = r.eachSegment(func(s *segment) error { return ranking.add(ctx, s) })
	return search.Ranked{Total: ranking.matched, Hits: ranking.best.Hits()}, err
}

// ranking is the second phase of one search on one shard.
type ranking struct {
	*scorer
	termQueries, menuQueries [][]termQuery // of each clause
	languages                []tokens.Language
	rankWeight               float64
	best                     *search.TopHits
	matched                  int
}

// accumulator sums one document's score, clause by clause.
type accumulator struct {
	score                  float64
	titleWeight            float64 // of the clauses that are in the title
	frequency              float64 // of the clause at hand
	titleWords             uint32
	required               uint16 // the required clauses that it has
	found                  bool   // it has the clause at hand
	stemmed                bool   // by its stem
	exactName, stemmedName uint8  // the sources from which it has the query as a name
}

func (r *ranking) add(ctx context.Context, s *segment) error {
	allowed, err := r.allowed(ctx, s)
	if err != nil {
		return err
	}
	sums, required := make([]accumulator, len(s.facts)), uint16(0)
	for i, clause := range r.Clauses {
		if clause.Role == query.Required {
			required++
		}
		if clause.Role != query.Excluded {
			if err := r.accumulate(ctx, s, i, sums); err != nil {
				return err
			}
		}
	}
	pairs, err := r.newProximity(s)
	if err = cmp.Or(err, r.findNames(s, sums)); err != nil {
		return err
	}
	listing := r.IsListing()
	for docs := allowed.Iterator(); docs.HasNext(); {
		doc := docs.Next()
		t := &sums[doc]
		if listing {
			t.score = 1
		}
		if t.score > 0 && t.required == required && s.facts[doc].Live {
			r.matched++
			if err := cmp.Or(r.offer(s, doc, t, pairs), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// accumulate adds one clause to the scores.
func (r *ranking) accumulate(ctx context.Context, s *segment, i int, sums []accumulator) error {
	clause, weight := r.Clauses[i], r.weights[i]*float64(r.Clauses[i].Times)
	var found []uint32
	for _, from := range slices.Concat(r.termQueries[i], r.menuQueries[i]) {
		err := s.visit(ctx, from, func(docs, counts []uint32) {
			for at, doc := range docs {
				t := &sums[doc]
				if !t.found {
					found, t.found = append(found, doc), true
					if from.field == titleField { // which is looked at first
						t.titleWeight += weight
						t.titleWords += min(counts[at], uint32(clause.Times)) * uint32(len(clause.Words))
					}
				}
				if from.field == menuField || from.field == spellingField && t.stemmed {
					continue
				}
				t.frequency += r.frequency(&s.facts[doc], from.field, counts[at])
				t.stemmed = from.field != spellingField
			}
		})
		if err != nil {
			return err
		}
	}
	for _, doc := range found {
		t := &sums[doc]
		level := saturated(t.frequency)
		if t.frequency == 0 {
			level = menuLevel
		}
		t.score += weight * level
		t.frequency, t.found, t.stemmed = 0, false, false
		if clause.Role == query.Required {
			t.required++
		}
	}
	return nil
}

func (r *ranking) offer(s *segment, doc uint32, t *accumulator, pairs *proximity) error {
	known := &s.facts[doc]
	score := t.score + r.titleScore(known, t.titleWeight, t.titleWords) + r.nameScore(t.exactName, t.stemmedName)
	factor := rankFactor(known.Rank, r.rankWeight)
	// A pair is no more frequent and weighs no more than its first word, which bounds what positions can add.
	const roundingMargin = 1e-9
	if !r.best.MayKeep((score+t.score*(pairWeight+roundingMargin))*factor, known.Site) {
		return nil
	}
	bonus, err := pairs.score(r.scorer, doc, known)
	score = (score + bonus) * factor
	if err != nil || !r.best.MayKeep(score, known.Site) {
		return err
	}
	url, err := s.URL(doc)
	r.best.Offer(score, known.Site, url)
	return err
}
