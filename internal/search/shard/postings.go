package shard

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/crawlplan/crawlplan/internal/search/segfile"
)

// termQuery is a place where a clause may be found: one term, a phrase of several, or all terms with a prefix.
type termQuery struct {
	field  segfile.Field
	terms  []string
	prefix bool // only with one term
}

// visit gives the documents that have a term query, deleted ones included, and how often they have it. With a prefix,
// it gives those of each term in turn.
func (s *segment) visit(ctx context.Context, from termQuery, found func(docs, counts []uint32)) error {
	if len(from.terms) > 1 {
		return s.visitPhrase(ctx, from, found)
	}
	use := func(postings *segfile.Postings, err error) error {
		if err == nil {
			found(postings.Docs, postings.Counts)
		}
		return cmp.Or(err, ctx.Err())
	}
	if !from.prefix {
		return use(s.Lookup(from.field, from.terms[0]))
	}
	return s.Scan(from.field, from.terms[0], func(_ []byte, read func() (*segfile.Postings, error)) error { return use(read()) })
}

// matching gives the documents that have any of the term queries, deleted ones included.
func (s *segment) matching(ctx context.Context, queries []termQuery) (*roaring.Bitmap, error) {
	all := roaring.New()
	for _, from := range queries {
		if err := s.visit(ctx, from, func(docs, _ []uint32) { all.AddMany(docs) }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *segment) visitPhrase(ctx context.Context, from termQuery, found func(docs, counts []uint32)) error {
	words, opened := make([]*positionIterator, len(from.terms)), map[string]*positionIterator{}
	for i, term := range from.terms {
		if opened[term] == nil {
			postings, err := s.Lookup(from.field, term)
			if err != nil || len(postings.Docs) == 0 {
				return err
			}
			opened[term] = &positionIterator{Postings: postings}
		}
		words[i] = opened[term]
	}
	rarest := slices.MinFunc(words, func(a, b *positionIterator) int { return len(a.Docs) - len(b.Docs) })
	var finder phraseFinder
	var docs, counts []uint32
	for _, doc := range rarest.Docs {
		times, err := finder.count(doc, words...)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if times > 0 {
			docs, counts = append(docs, doc), append(counts, times)
		}
	}
	found(docs, counts)
	return nil
}

// positionIterator gives a term's positions in documents that are asked for in rising order.
type positionIterator struct {
	*segfile.Postings
	at        int      // in Docs
	positions []uint32 // of that document; empty until they are read
}

// seek moves on to a document, and tells whether it has the term.
func (p *positionIterator) seek(doc uint32) bool {
	for p.at < len(p.Docs) && p.Docs[p.at] < doc {
		p.at, p.positions = p.at+1, p.positions[:0]
	}
	return p.at < len(p.Docs) && p.Docs[p.at] == doc
}

func (p *positionIterator) read() (_ []uint32, err error) {
	if len(p.positions) == 0 {
		p.positions, err = p.Positions(p.positions, p.at)
	}
	return p.positions, err
}

// phraseFinder holds the positions at which a phrase may still start.
type phraseFinder []uint32

// count tells how often some terms follow one another in a document.
func (f *phraseFinder) count(doc uint32, words ...*positionIterator) (uint32, error) {
	for _, word := range words {
		if !word.seek(doc) {
			return 0, nil
		}
	}
	for i, word := range words {
		rest, err := word.read()
		if err != nil {
			return 0, err
		}
		if i == 0 {
			*f = append((*f)[:0], rest...)
			continue
		}
		starts := (*f)[:0]
		for _, start := range *f {
			for len(rest) > 0 && rest[0] < start+uint32(i) {
				rest = rest[1:]
			}
			if len(rest) > 0 && rest[0] == start+uint32(i) {
				starts = append(starts, start)
			}
		}
		*f = starts
		if len(starts) == 0 {
			break
		}
	}
	return uint32(len(*f)), nil
}
