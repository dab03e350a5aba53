package render

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
)

// silenceLifetime is how long a URL that gave no answer is not waited for again.
const silenceLifetime = time.Minute

// cache holds the scripts, styles, images and fonts that pages share, in a quarter of --memory.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, *cached]
	bytes   int64
}

// cacheKey keeps an answer from the pages that could not have asked for it in the same way.
type cacheKey struct {
	url, origin      string // the Origin header
	isOwn, isPrivate bool
}

type cached struct {
	loading  chan struct{} // held while the URL is requested
	resource *fetcher.Resource
	size     int64
	failed   bool // its last request has
	script   scriptReading
}

// scriptReading has a script that many pages share read only once.
type scriptReading struct {
	once   sync.Once
	script *script
}

func (r *scriptReading) of(code []byte) *script {
	r.once.Do(func() { r.script = readScript(code) })
	return r.script
}

func newCache() *cache {
	c := &cache{}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, entry *cached) { c.bytes -= entry.size })
	return c
}

// peek gives nil for what has not been loaded.
func (c *cache) peek(key cacheKey) *fetcher.Resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, found := c.entries.Get(key); found {
		return entry.resource
	}
	return nil
}

func (c *cache) hasFailed(key cacheKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries.Get(key)
	return found && entry.failed
}

// get calls load unless it has an answer that lasts. Those who want the same meanwhile wait for that call.
func (c *cache) get(ctx context.Context, key cacheKey, load func() (*fetcher.Resource, error)) (*fetcher.Resource, *scriptReading, error) {
	c.mu.Lock()
	entry, found := c.entries.Get(key)
	if !found {
		entry = &cached{loading: make(chan struct{}, 1)}
		c.entries.Add(key, entry)
		c.resize(ctx, key, entry)
	}
	c.mu.Unlock()
	select {
	case entry.loading <- struct{}{}:
		defer func() { <-entry.loading }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if known := entry.resource; known != nil && (known.IsWhole() || time.Since(known.Time) < silenceLifetime) {
		return known, &entry.script, nil
	}
	resource, err := load()
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.failed = err == nil && !resource.ForGuest && (resource.Transient || !resource.IsWhole())
	if err == nil && (resource.IsWhole() && !resource.Transient && !resource.ForGuest || !key.isOwn && resource.Code == outcomes.CodeTimeout) {
		entry.resource = resource
		c.resize(ctx, key, entry)
	}
	return resource, &entry.script, err
}

func (c *cache) resize(ctx context.Context, key cacheKey, entry *cached) {
	const overhead = 2 << 10
	if current, _ := c.entries.Peek(key); current != entry {
		return
	}
	size := int64(overhead + len(key.url))
	if entry.resource != nil {
		size += int64(len(entry.resource.Body))
	}
	c.bytes, entry.size = c.bytes+size-entry.size, size
	for c.bytes > memory.Budget(ctx)/4 {
		c.entries.RemoveOldest()
	}
}
