// Package search answers a query from any number of shards exactly as one whole index would: it sums the shards'
// statistics, has each of them score with the sums, and merges their best hits.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/search/query"
)

// MaxDepth is the greatest sum of a request's offset and limit.
const MaxDepth = 10000

// Index is something to search: a crawl's own index, a list of servers, or a cluster. It is safe for concurrent use.
type Index interface {
	Search(ctx context.Context, request Request) (Result, error)
	Close() error
}

// Request is a query, and which of its hits are wanted.
type Request struct {
	Query         string
	Offset, Limit int
	PerSite       int  // the most hits of one site; 0 is no limit
	Partial       bool // answer from the shards that can be reached
}

// Check gives the error for a request that is past a limit.
func (r Request) Check() error {
	_, err := r.parse()
	return err
}

func (r Request) parse() (query.Query, error) {
	switch {
	case r.Limit < 0 || r.Offset < 0 || r.PerSite < 0:
		return query.Query{}, errors.New("the limit, the offset and the hits for each site cannot be negative")
	case r.Limit > MaxDepth-r.Offset:
		return query.Query{}, fmt.Errorf("a search reaches no further than hit %d", MaxDepth)
	}
	return query.Parse(r.Query)
}

// Result is one page of hits.
type Result struct {
	Total int   `json:"total"` // the pages that match, whatever the limit for each site
	Hits  []Hit `json:"hits"`
	More  bool  `json:"more"` // another page follows
	// Suggestion is the query with the words that no page has put right, if there are such words and likely ones.
	Suggestion string   `json:"suggestion,omitempty"`
	Missing    []string `json:"missing,omitempty"` // what a partial answer lacks, and why
}

// Hit is a page that matches. Its title and snippet are plain text.
type Hit struct {
	URL        string   `json:"url"`
	Link       string   `json:"link"` // the URL, with the fragment of the snippet's section if that has one
	Title      string   `json:"title"`
	Section    string   `json:"section,omitempty"` // that section's heading
	Score      float64  `json:"score"`
	Snippet    string   `json:"snippet"`
	Highlights [][2]int `json:"highlights"` // start and end of each match in Snippet, in bytes, in order
}

// Passages gives the snippet in pieces, each with whether it is a match.
func (h Hit) Passages() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		done := 0
		for _, span := range h.Highlights {
			if !yield(h.Snippet[done:span[0]], false) || !yield(h.Snippet[span[0]:span[1]], true) {
				return
			}
			done = span[1]
		}
		yield(h.Snippet[done:], false)
	}
}

// MissingError is a search that could not reach all of its index.
type MissingError struct{ Missing []string }

func (e *MissingError) Error() string {
	return "the answer would be incomplete:\n  " + strings.Join(e.Missing, "\n  ")
}

// Run searches shards as one index. Missing names parts of it that are already known to be out of reach.
func Run(ctx context.Context, shards []Shard, missing []string, request Request) (Result, error) {
	parsed, err := request.parse()
	if err != nil {
		return Result{}, err
	}
	for len(missing) == 0 || request.Partial && len(shards) > 0 {
		// A shard lost halfway is in the statistics already, so the search starts again without it.
		s := search{request: request, query: parsed, shards: shards, failures: make([]error, len(shards))}
		result, complete := s.run(ctx)
		if complete {
			result.Missing = missing
			return result, nil
		}
		if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		shards = nil
		for i, failure := range s.failures {
			if failure == nil {
				shards = append(shards, s.shards[i])
			} else {
				missing = append(slices.Clip(missing), fmt.Sprintf("%s: %v", s.shards[i].Name(), failure))
			}
		}
	}
	return Result{}, &MissingError{missing}
}

// search is one attempt at a request.
type search struct {
	request  Request
	query    query.Query
	shards   []Shard
	failures []error
}

func (s *search) run(ctx context.Context) (result Result, complete bool) {
	end := s.request.Offset + s.request.Limit
	call := Call{Query: s.request.Query, Top: end + 1, PerSite: s.request.PerSite}
	call.Statistics, complete = s.count(ctx, nil)
	if fields := call.Statistics.PageFields; complete && len(fields) > 0 {
		s.query, _ = query.Parse(s.request.Query, fields...) // the shards report a limit that it is past only now
		call.Statistics, complete = s.count(ctx, fields)
	}
	if !complete {
		return result, false
	}
	ranked, complete := askAll(s, func(i int) (Ranked, error) { return s.shards[i].Rank(ctx, call) })
	if !complete {
		return result, false
	}
	best, owners := NewTopHits(call.Top, call.PerSite), map[string]int{}
	for i, part := range ranked {
		result.Total += part.Total
		for _, hit := range part.Hits {
			best.Offer(hit.Score, SiteOf(hit.URL), hit.URL)
			owners[hit.URL] = i
		}
	}
	hits := best.Hits()
	result.Hits, result.More = hits[min(s.request.Offset, len(hits)):min(end, len(hits))], len(hits) > end
	if !s.describe(ctx, call, result.Hits, owners) {
		return result, false
	}
	for i, hit := range result.Hits { // a crawl of format 1 with no normalizer may have kept a seed's login
		result.Hits[i].URL, result.Hits[i].Link = credential.Strip(hit.URL), credential.Strip(cmp.Or(hit.Link, hit.URL))
	}
	result.Suggestion, complete = s.suggest(ctx, call.Statistics)
	return result, complete
}

// count sums the shards' statistics of the query, as it reads with some page fields.
func (s *search) count(ctx context.Context, fields []string) (sum Statistics, complete bool) {
	call := Call{Query: s.request.Query, Statistics: Statistics{PageFields: fields}}
	counts, complete := askAll(s, func(i int) (Statistics, error) { return s.shards[i].Count(ctx, call) })
	sum = Statistics{DocsWithClause: make([]int64, len(s.query.Clauses)), PageFields: slices.Clone(fields)}
	for _, count := range counts {
		sum.add(count)
	}
	return sum, complete
}

// describe fills in titles, snippets and sections, which only the hits that are shown need.
func (s *search) describe(ctx context.Context, call Call, hits []Hit, owners map[string]int) (complete bool) {
	byShard := make([][]*Hit, len(s.shards))
	for h := range hits {
		owner := owners[hits[h].URL]
		byShard[owner] = append(byShard[owner], &hits[h])
	}
	_, complete = askAll(s, func(i int) (struct{}, error) {
		own, call := byShard[i], call
		for _, hit := range own {
			call.URLs = append(call.URLs, hit.URL)
		}
		if len(own) == 0 {
			return struct{}{}, nil
		}
		described, err := s.shards[i].Describe(ctx, call)
		for h := range min(len(own), len(described)) {
			described[h].URL, described[h].Score = own[h].URL, own[h].Score
			*own[h] = described[h]
		}
		return struct{}{}, err
	})
	return complete
}

func askAll[T any](s *search, ask func(shard int) (T, error)) (answers []T, complete bool) {
	answers = make([]T, len(s.shards))
	var group sync.WaitGroup
	for i := range s.shards {
		group.Go(func() { answers[i], s.failures[i] = ask(i) })
	}
	group.Wait()
	return answers, errors.Join(s.failures...) == nil
}
