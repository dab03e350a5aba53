package fetcher

import (
	"math"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const siteCacheBytes = 64 << 20

// Hosts is what the fetches of one run know and share: the pace of each queue, robots.txt files, failing sites, DNS
// answers, cookies, sessions and connections.
type Hosts struct {
	names    *resolver
	cookies  *cookies
	decoding chan struct{} // a place for each decompressor at work

	mu                sync.Mutex // also guards every fetch's lanes and queues
	networks          map[string]*network
	sessions          map[string]*session
	paces             map[string]*pace
	sweepAt           int
	pauses, newPauses Pauses
	sites             *simplelru.LRU[siteKey, *site]
	siteBytes         int
}

type siteKey struct {
	identity, origin string
	ignoresRobots    bool
}

func (f *Fetcher) siteKey(r *route) siteKey { return siteKey{f.identity, r.origin(), r.ignoresRobots} }

// NewHosts gives a Hosts that knows nothing yet.
func NewHosts() *Hosts {
	h := &Hosts{
		names:    newResolver(net.DefaultResolver.LookupNetIP),
		cookies:  newCookies(),
		decoding: make(chan struct{}, runtime.GOMAXPROCS(0)),
		networks: map[string]*network{},
		sessions: map[string]*session{},
		paces:    map[string]*pace{},
		pauses:   Pauses{}, newPauses: Pauses{},
	}
	h.sites, _ = simplelru.NewLRU(math.MaxInt, func(_ siteKey, s *site) { h.siteBytes -= s.bytes })
	return h
}

// Close closes the connections that are kept open.
func (h *Hosts) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, network := range h.networks {
		network.transport.CloseIdleConnections()
	}
}

func (h *Hosts) site(key siteKey) *site {
	s, ok := h.sites.Get(key)
	if !ok {
		s = &site{key: key}
		h.keep(s)
	}
	return s
}

// keep stores a site at its present size, and forgets the least recently used ones if the cache is full.
func (h *Hosts) keep(s *site) {
	const overhead = 512
	h.sites.Remove(s.key)
	s.bytes = overhead
	if s.rules != nil {
		s.bytes += s.rules.Size()
	}
	h.sites.Add(s.key, s)
	for h.siteBytes += s.bytes; h.siteBytes > siteCacheBytes; {
		h.sites.RemoveOldest()
	}
}

func (h *Hosts) pace(key string, now time.Time) *pace {
	if p, ok := h.paces[key]; ok {
		return p
	}
	if len(h.paces) >= h.sweepAt {
		for key, p := range h.paces {
			if len(p.queues) == 0 && now.After(p.mattersUntil) {
				delete(h.paces, key)
			}
		}
		h.sweepAt = 2*len(h.paces) + 1024
	}
	h.paces[key] = &pace{}
	return h.paces[key]
}
