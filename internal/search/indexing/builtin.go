package indexing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	basedocument "github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/shard"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// ErrNoIndex is behind the error for a crawl that has no built-in index.
var ErrNoIndex = errors.New("has no index: add a step with uses: index to the plan, and run it")

// Builtin is a crawl's own index.
type Builtin struct {
	Shards []shard.Info `json:"shards"`
	Ledger table.Run    `json:"ledger"`
}

// BuiltinOf gives the index of a commit. It has no shards if there is none.
func BuiltinOf(index *crawl.Index) (b Builtin, err error) {
	if index != nil {
		err = json.Unmarshal(index.State, &b)
	}
	return b, err
}

// Shards gives the shards of a commit's index, which must exist.
func Shards(s *crawl.Snapshot) ([]shard.Info, error) {
	if s.Index == nil {
		return nil, fmt.Errorf("the crawl at %s %w", s.FS.Location(""), ErrNoIndex)
	}
	b, err := BuiltinOf(s.Index)
	return b.Shards, err
}

// Open opens a commit's index for searching. Searches read its files in place, with this context. In a bucket, they
// fail once gc has removed those files.
func Open(ctx context.Context, s *crawl.Snapshot) (shard.Set, error) {
	shards, err := Shards(s)
	if err != nil {
		return nil, err
	}
	return shard.OpenSet(ctx, s.FS, shards)
}

// Stored gives the index as a commit holds it.
func (b Builtin) Stored() *crawl.Index {
	index := &crawl.Index{}
	for _, info := range b.Shards {
		index.Files = append(index.Files, info.Files()...)
	}
	for _, file := range b.Ledger {
		index.Files = append(index.Files, file.File)
	}
	index.State, _ = json.Marshal(b) // it holds only plain values
	return index
}

// UpdateShard makes one shard's share of the changes. It calls added after each page that it analyses.
func UpdateShard(ctx context.Context, s *crawl.Snapshot, from shard.Info, changes table.Run, added func()) (shard.Info, error) {
	release, err := table.ReserveTask(ctx)
	if err != nil {
		return shard.Info{}, err
	}
	defer release()
	update, err := shard.StartUpdate(ctx, s.FS, from)
	if err != nil {
		return shard.Info{}, err
	}
	defer update.Close()
	own := table.Filter(table.Read[change](ctx, s.FS, changes, table.Query{}), func(c *change) bool { return int(c.Shard) == from.Number })
	err = eachWithText(ctx, s, own, shard.TextCopies, func(c *change, text string, packs *pack.Reader) error {
		url := escapeInvalidUTF8(c.URL)
		if !c.Add && !c.Remove {
			return update.SetRank(url, c.Rank)
		}
		if c.Remove {
			if err := update.Delete(url); err != nil || !c.Add {
				return err
			}
		}
		added()
		doc, err := c.forShard(url, text, packs)
		if err != nil {
			return err
		}
		return update.Add(ctx, doc)
	})
	if err != nil {
		return shard.Info{}, err
	}
	return update.Finish(ctx)
}

func (d *document) firstValue() pack.Ref { return cmp.Or(d.Text, d.Menus) }

// forShard reads the outline and the menus, which follow a page's content in its pack.
func (d *document) forShard(url, text string, packs *pack.Reader) (shard.Document, error) {
	doc := shard.Document{
		URL: url, Title: d.Title, Text: text, MediaType: d.MediaType, Fields: d.Fields, Language: d.Language, Anchors: shard.Anchors(d.Anchors), Rank: d.Rank,
	}
	outline, err := packs.Read(d.Outline)
	if err != nil {
		return doc, err
	}
	if doc.Outline, err = basedocument.DecodeOutline(outline); err != nil {
		return doc, err
	}
	menus, err := packs.Read(d.Menus)
	doc.Menus = string(menus)
	return doc, err
}

// escapeInvalidUTF8 escapes the bytes of a URL that are not UTF-8, which would not survive the JSON between servers.
func escapeInvalidUTF8(address string) string {
	var text strings.Builder
	for at, r := range address {
		if _, size := utf8.DecodeRuneInString(address[at:]); r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, "%%%02X", address[at])
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// eachWithText visits changes in the order in which their texts lie, so deletions come first.
// It reserves memory for so many copies of each text.
func eachWithText(ctx context.Context, s *crawl.Snapshot, changes *table.Cursor[change], copies int64, visit func(*change, string, *pack.Reader) error) error {
	packs := s.Packs(ctx).InOrder()
	defer packs.Close()
	sorter := table.NewSorterBy(ctx, func(a, b *change) int { return a.firstValue().Compare(b.firstValue()) }).WithBuffer(shard.CallerBuffer(ctx))
	defer sorter.Close()
	if err := changes.Each(sorter.Add); err != nil {
		return err
	}
	return sorter.Sorted().Each(func(c *change) error {
		return memory.Pages.Do(ctx, copies*(int64(c.Text.Length)+int64(c.Outline.Length)+int64(c.Menus.Length)), func() error {
			text, err := packs.Read(c.Text)
			if err != nil {
				return err
			}
			return visit(c, string(text), packs)
		})
	})
}

// WithoutDomain gives an index with no trace of a domain's pages in any file that it names.
func WithoutDomain(ctx context.Context, fs storage.FS, index *crawl.Index, domain string) (*crawl.Index, error) {
	b, err := BuiltinOf(index)
	if err != nil {
		return nil, err
	}
	inDomain := func(host string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }
	for i, info := range b.Shards {
		if b.Shards[i], err = shard.Without(ctx, fs, info, inDomain); err != nil {
			return nil, err
		}
	}
	rows := table.Read[ledgerRow](ctx, fs, b.Ledger, table.Query{})
	b.Ledger, err = table.Write(ctx, fs, ledgerFiles, table.Filter(rows, func(h *ledgerRow) bool { return !urlkey.InDomain(h.Key, domain) }))
	return b.Stored(), err
}
