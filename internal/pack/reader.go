package pack

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlplan/crawlplan/internal/storage"
)

const (
	openPacks    = 8
	cachedBlocks = 8 // a page's body, text and links arrive in almost, but not quite, the same order
)

var decoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
	return decoder
})

// Reader reads values, and keeps the last few blocks. It is for one goroutine.
type Reader struct {
	ctx    context.Context
	fs     storage.FS
	packs  *simplelru.LRU[string, *openPack]
	blocks *simplelru.LRU[Ref, []byte] // by the Ref of their first byte
	most   int                         // blocks
	frame  []byte
}

type openPack struct {
	storage.File
	blocks []block
}

// NewReader reads the packs of one crawl.
func NewReader(ctx context.Context, fs storage.FS) *Reader {
	packs, _ := simplelru.NewLRU(openPacks, func(_ string, pack *openPack) { _ = pack.Close() })
	blocks, _ := simplelru.NewLRU[Ref, []byte](cachedBlocks, nil)
	return &Reader{ctx: ctx, fs: fs, packs: packs, blocks: blocks, most: cachedBlocks}
}

// InOrder makes a new reader keep one block, which is enough for values that are read in the order of their Refs.
func (r *Reader) InOrder() *Reader {
	r.most = 1
	return r
}

// Read gives a value, which is valid until the next call.
func (r *Reader) Read(ref Ref) ([]byte, error) {
	if ref.Pack == "" {
		return nil, nil
	}
	value, err := r.read(ref)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.fs.Location(ref.Pack), err)
	}
	return value, nil
}

func (r *Reader) read(ref Ref) ([]byte, error) {
	pack, err := r.open(ref.Pack)
	if err != nil {
		return nil, err
	}
	number := sort.Search(len(pack.blocks), func(i int) bool { return pack.blocks[i].offset > ref.Offset }) - 1
	if number < 0 {
		return nil, errDamaged
	}
	block := pack.blocks[number]
	start := ref.Offset - block.offset
	if ref.Length < 0 || start > block.length-int64(ref.Length) {
		return nil, errDamaged
	}
	first := Ref{Pack: ref.Pack, Offset: block.offset}
	content, cached := r.blocks.Get(first)
	if !cached {
		if content, err = r.decode(pack, block); err != nil {
			return nil, err
		}
		r.blocks.Add(first, content)
	}
	return slices.Clip(content[start:][:ref.Length]), nil
}

func (r *Reader) open(name string) (*openPack, error) {
	if pack, ok := r.packs.Get(name); ok {
		return pack, nil
	}
	file, err := r.fs.Open(r.ctx, name)
	if err != nil {
		return nil, err
	}
	blocks, err := readSeekTable(file, file.Size())
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	pack := &openPack{file, blocks}
	r.packs.Add(name, pack)
	return pack, nil
}

func (r *Reader) decode(pack *openPack, block block) ([]byte, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	r.frame = slices.Grow(r.frame[:0], int(block.size))[:block.size]
	if _, err := pack.ReadAt(r.frame, block.at); err != nil {
		return nil, err
	}
	var content []byte
	if r.blocks.Len() == r.most {
		_, content, _ = r.blocks.RemoveOldest()
	}
	const slack = 64 // lets the decoder copy in whole words
	content, err := decoder().DecodeAll(r.frame, slices.Grow(content[:0], int(block.length)+slack))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if int64(len(content)) != block.length {
		return nil, errDamaged
	}
	return content, nil
}

// Close closes the open packs.
func (r *Reader) Close() { r.packs.Purge() }
