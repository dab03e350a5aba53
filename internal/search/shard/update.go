package shard

import (
	"cmp"
	"context"
	"slices"

	"github.com/crawlplan/crawlplan/internal/search/tokens"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// Update makes the next version of a shard. Each URL is given to it at most once, but for a Delete before its Add.
type Update struct {
	fs    storage.FS
	shard *Reader
	added *inverter // nil until a page is added
}

// StartUpdate starts from a shard of the current format, or from Info{Format: Format, Number: n} for a new one. Defer its Close.
func StartUpdate(ctx context.Context, fs storage.FS, from Info) (*Update, error) {
	shard, err := Open(ctx, fs, from)
	if err != nil {
		return nil, err
	}
	shard.info.Languages = slices.Clone(from.Languages)
	return &Update{fs: fs, shard: shard}, nil
}

// Close removes the update's temporary files.
func (u *Update) Close() error {
	if u.added != nil {
		u.added.Close()
	}
	return u.shard.Close()
}

// Delete deletes a page that the shard holds.
func (u *Update) Delete(url string) error {
	return u.change(url, func(known *facts) { *known = facts{} })
}

// SetRank gives a page that the shard holds another link rank.
func (u *Update) SetRank(url string, rank float64) error {
	return u.change(url, func(known *facts) { known.Rank = rank })
}

func (u *Update) change(url string, apply func(*facts)) error {
	s, doc, err := find(u.shard.segments, url)
	if err == nil {
		apply(&s.facts[doc])
	}
	return err
}

// TextCopies is about how many times its text a page takes in memory while it is read and added.
const TextCopies = 4

// CallerBuffer is what an update leaves to its caller of the two buffers that a task has.
func CallerBuffer(ctx context.Context) int { return table.BufferSize(ctx) / 4 }

// Add analyses a page that the shard does not hold. The caller has reserved memory for it.
func (u *Update) Add(ctx context.Context, doc Document) (err error) {
	language := tokens.LanguageOf(doc.Language)
	if at, known := slices.BinarySearch(u.shard.info.Languages, language); !known {
		u.shard.info.Languages = slices.Insert(u.shard.info.Languages, at, language)
	}
	if u.added == nil {
		if u.added, err = newInverter(ctx, u.fs); err != nil {
			return err
		}
	}
	return cmp.Or(u.added.add(doc, language), ctx.Err())
}

// Finish stores the files that are new: at most one segment, and the facts.
func (u *Update) Finish(ctx context.Context) (info Info, err error) {
	if err := u.compact(ctx); err != nil {
		return Info{}, err
	}
	segments := slices.Clone(u.shard.segments)
	if u.added != nil {
		file, err := u.added.Finish()
		if err != nil {
			return Info{}, err
		}
		segments = append(segments, &segment{file: file, facts: u.added.facts})
	}
	info = Info{Format: Format, Number: u.shard.info.Number, RankWeight: u.shard.info.RankWeight, Fields: u.shard.info.Fields}
	if len(segments) == 0 {
		return info, nil
	}
	for _, s := range segments {
		info.Segments = append(info.Segments, s.file)
		info.Documents += s.live()
	}
	info.Languages = u.shard.info.Languages
	info.Facts, err = storeFacts(ctx, u.fs, segments)
	return info, err
}
