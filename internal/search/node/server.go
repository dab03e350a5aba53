// Package node serves shards over HTTP, and reaches those that others serve.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/shard"
)

// maxCallBytes leaves room for the URLs of the largest page of hits.
const maxCallBytes = 32 << 20

// Catalog lists the indexes that a node knows, and the shards that it serves.
type Catalog struct {
	Indexes []Listing `json:"indexes"`
	Serving []string  `json:"serving"` // the IDs of its own shards
}

// Listing names all shards of an index, so that a client can tell whether it has reached them.
type Listing struct {
	Name    string   `json:"name,omitempty"` // empty for a crawl's own index
	Version int      `json:"version,omitempty"`
	Shards  []string `json:"shards"`
}

// Server answers for the shards that it holds. Add more routes to it before it serves.
type Server struct {
	http.ServeMux
	mutex   sync.RWMutex
	shards  map[string]*shard.Reader
	indexes []Listing
}

// NewServer gives a server with no shards.
func NewServer() *Server {
	s := &Server{shards: map[string]*shard.Reader{}}
	s.HandleFunc("GET /v1/catalog", func(w http.ResponseWriter, _ *http.Request) { answer(w, s.Catalog()) })
	s.HandleFunc("POST /v1/shards/{id}/count", phase(s, (*shard.Reader).Count))
	s.HandleFunc("POST /v1/shards/{id}/rank", phase(s, (*shard.Reader).Rank))
	s.HandleFunc("POST /v1/shards/{id}/describe", phase(s, (*shard.Reader).Describe))
	s.HandleFunc("POST /v1/shards/{id}/spell", phase(s, (*shard.Reader).Spell))
	return s
}

func phase[T any](s *Server, do func(*shard.Reader, context.Context, search.Call) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var call search.Call
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCallBytes)).Decode(&call); err != nil {
			http.Error(w, fmt.Sprint("the call cannot be read: ", err), http.StatusBadRequest)
			return
		}
		reader := s.Shard(r.PathValue("id"))
		if reader == nil {
			http.Error(w, "the shard is not served here", http.StatusNotFound)
			return
		}
		switch result, err := do(reader, r.Context(), call); {
		case errors.Is(err, shard.ErrDamaged):
			http.Error(w, err.Error(), http.StatusInternalServerError)
		case err != nil:
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		default:
			answer(w, result)
		}
	}
}

func answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // a client that has gone needs no answer
}

// Shard gives the shard with this ID, or nil.
func (s *Server) Shard(id string) *shard.Reader {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.shards[id]
}

// SetShard serves a shard, or with nil stops serving it. It closes the one that it replaces.
func (s *Server) SetShard(id string, reader *shard.Reader) {
	s.mutex.Lock()
	old := s.shards[id]
	s.shards[id] = reader
	if reader == nil {
		delete(s.shards, id)
	}
	s.mutex.Unlock()
	if old != nil {
		_ = old.Close() // it was only read
	}
}

// SetIndexes sets the indexes that the catalog names.
func (s *Server) SetIndexes(indexes []Listing) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.indexes = indexes
}

// Catalog gives what the server holds now.
func (s *Server) Catalog() Catalog {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return Catalog{s.indexes, slices.Sorted(maps.Keys(s.shards))}
}

// Close closes all shards.
func (s *Server) Close() {
	for _, id := range s.Catalog().Serving {
		s.SetShard(id, nil)
	}
}
