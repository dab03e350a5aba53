package search

import (
	"context"
	"slices"
)

// Fields is the number of ranked fields: title, text, URL, anchors and headings.
const Fields = 5

// Shard is a part of an index, in this process or behind a node. A search calls its methods in order.
type Shard interface {
	// Name says which shard this is, for messages.
	Name() string
	// Count gives the shard's share of the statistics of call.Query.
	Count(ctx context.Context, call Call) (Statistics, error)
	// Rank gives the shard's call.Top best hits under call.Statistics, with only URL and score.
	Rank(ctx context.Context, call Call) (Ranked, error)
	// Describe gives a hit with title, snippet and section for each of call.URLs.
	Describe(ctx context.Context, call Call) ([]Hit, error)
	// Spell says what the shard knows of each of call.Words.
	Spell(ctx context.Context, call Call) ([]Spelling, error)
}

// Call holds the arguments of a Shard's methods.
type Call struct {
	Query      string     `json:"query"`
	Statistics Statistics `json:"statistics,omitzero"` // summed over all shards
	Top        int        `json:"top,omitempty"`
	PerSite    int        `json:"per_site,omitempty"`
	URLs       []string   `json:"urls,omitempty"`
	Words      []string   `json:"words,omitempty"` // in lower case
}

// Statistics is all that a score depends on beyond the page itself. Deleted pages never count, and the figures are
// whole numbers, so their sums do not depend on how pages are divided.
type Statistics struct {
	Documents      int64         `json:"documents"`
	Words          [Fields]int64 `json:"words"`    // in each field, over all documents
	DocsWithField  [Fields]int64 `json:"having"`   // documents with a word in each field
	DocsWithClause []int64       `json:"matching"` // documents for each clause of the query, less those that have it only in a menu
	// PageFields are those names before a colon in the query that are page fields in the index. They change how the
	// query reads, so a search that learns of one counts again.
	PageFields []string `json:"page_fields,omitempty"`
}

func (s *Statistics) add(other Statistics) {
	s.Documents += other.Documents
	s.PageFields = slices.Compact(slices.Sorted(slices.Values(append(s.PageFields, other.PageFields...))))
	for field := range Fields {
		s.Words[field] += other.Words[field]
		s.DocsWithField[field] += other.DocsWithField[field]
	}
	for clause := range min(len(s.DocsWithClause), len(other.DocsWithClause)) {
		s.DocsWithClause[clause] += other.DocsWithClause[clause]
	}
}

// Ranked is a shard's best hits, and the number of its pages that match.
type Ranked struct {
	Total int   `json:"total"`
	Hits  []Hit `json:"hits"`
}

// Spelling is what a shard knows of a word that may be misspelt.
type Spelling struct {
	Known bool `json:"known,omitempty"` // a page has it
	// Near is all words that an unknown one may have meant, each with the number of pages that have it.
	Near map[string]int64 `json:"near,omitempty"`
}
