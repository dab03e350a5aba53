package shard

import (
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
)

// proximity finds the query's neighbouring words side by side in the documents of one segment, taken in rising order.
type proximity struct {
	places [][]pairPostings // of each of the query's pairs
	finder phraseFinder
}

// pairPostings is a pair's two terms in one field and language.
type pairPostings struct {
	field       segfile.Field
	left, right *positionIterator
}

func (r *ranking) newProximity(s *segment) (*proximity, error) {
	found := &proximity{places: make([][]pairPostings, len(r.Pairs))}
	opened := map[[2]int]*positionIterator{} // by clause and term query
	for p, pair := range r.Pairs {
		for i, from := range r.termQueries[pair[0]] {
			if from.field >= search.Fields {
				continue
			}
			var ends [2]*positionIterator
			for end, clause := range pair {
				if opened[[2]int{clause, i}] == nil {
					postings, err := s.Lookup(from.field, r.termQueries[clause][i].terms[0])
					if err != nil {
						return nil, err
					}
					opened[[2]int{clause, i}] = &positionIterator{Postings: postings}
				}
				ends[end] = opened[[2]int{clause, i}]
			}
			if len(ends[0].Docs) > 0 && len(ends[1].Docs) > 0 {
				found.places[p] = append(found.places[p], pairPostings{from.field, ends[0], ends[1]})
			}
		}
	}
	return found, nil
}

func (p *proximity) score(f *scorer, doc uint32, known *facts) (score float64, err error) {
	for i, pair := range f.Pairs {
		frequency := 0.0
		for _, place := range p.places[i] {
			times, err := p.finder.count(doc, place.left, place.right)
			if err != nil {
				return 0, err
			}
			frequency += f.frequency(known, place.field, times)
		}
		score += pairWeight * min(f.weights[pair[0]], f.weights[pair[1]]) * saturated(frequency)
	}
	return score, nil
}
