package shard

import (
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/memory"
)

// compact moves the pages of the newest segments to the new one, from the first segment that is a third deleted or is
// not twice as large as all newer ones together. So a shard has a logarithmic number of segments, and a page is
// rewritten as rarely.
func (u *Update) compact(ctx context.Context) error {
	from, newer := len(u.shard.segments), 0
	if u.added != nil {
		newer = len(u.added.facts)
	}
	for at, s := range slices.Backward(u.shard.segments) {
		live := s.live()
		if live < 2*newer || 3*live <= 2*len(s.facts) {
			from = at
		}
		newer += live
	}
	for _, s := range slices.Clone(u.shard.segments[from:]) {
		if err := u.dissolve(ctx, s, func(doc Document) error { return u.Add(ctx, doc) }); err != nil {
			return err
		}
	}
	return nil
}

// dissolve takes a segment out of the shard, and hands each of its live documents to keep.
func (u *Update) dissolve(ctx context.Context, s *segment, keep func(Document) error) error {
	if s.live() > 0 {
		err := s.eachDocument(ctx, func(doc Document, live bool) error {
			if !live {
				return nil
			}
			return keep(doc)
		})
		if err != nil {
			return err
		}
	}
	u.shard.segments = slices.DeleteFunc(u.shard.segments, func(other *segment) bool { return other == s })
	return s.Close()
}

// eachDocument reads back all documents, even those that are deleted.
func (s *segment) eachDocument(ctx context.Context, visit func(doc Document, live bool) error) error {
	const bytesPerWord = 8
	for number, known := range s.facts {
		err := memory.Pages.Do(ctx, TextCopies*bytesPerWord*int64(known.Lengths[textField]), func() error {
			doc, err := s.document(uint32(number))
			if err != nil {
				return err
			}
			doc.Rank = known.Rank
			return visit(doc, known.Live)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
