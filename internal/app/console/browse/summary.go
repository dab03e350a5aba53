package browse

import (
	"cmp"
	"context"
	"strings"

	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const (
	topPages = 100
	// The first rows of each status and depth are cached, so that listing a rare one needs no long scan.
	rowsForStatus = 10000
	rowsForDepth  = 1000
	depthsKept    = 64
)

// Overview is a crawl in figures.
type Overview struct {
	Age
	crawl.Stats
	Segments  int        `json:"segments"`
	Bytes     int64      `json:"bytes"` // of all files that the commit names
	Links     int64      `json:"links"`
	Documents int        `json:"documents"` // in the built-in index
	Held      []HeldSite `json:"held"`
}

// Ranking is the pages with the best scores.
type Ranking struct {
	Age
	Ranked bool  `json:"ranked"` // the scores come from link analysis
	Pages  []Row `json:"pages"`
}

// summary is everything that is cached from one scan of the db.
type summary struct {
	overview Overview
	ranking  Ranking
	byStatus map[string]*sample
	byDepth  map[int]*sample
}

// sample is the first rows with one status or depth, in key order.
type sample struct {
	rows []Row
	rest string // the URL of the first that was left out, if one was
}

func addSample[K comparable](samples map[K]*sample, kind K, entry *record.Entry, most int) {
	s := samples[kind]
	if s == nil {
		s = &sample{}
		samples[kind] = s
	}
	if len(s.rows) < most {
		s.rows = append(s.rows, rowOf(entry))
	} else if s.rest == "" {
		s.rest = strings.Clone(entry.URL)
	}
}

// summary returns an empty one until the first is built.
func (c *Crawl) summary(snapshot *crawl.Snapshot) (*summary, Age, error) {
	if snapshot.Number == 0 {
		return &summary{}, Age{}, nil
	}
	s, current, err := c.summaries.get(commitOf(snapshot).key(), func() (*summary, error) { return summarize(c.background, snapshot) })
	s = cmp.Or(s, &summary{})
	return s, Age{s.overview.Commit, !current}, err
}

func (c *Crawl) newestSummary(ctx context.Context) (*summary, Age, error) {
	snapshot, err := c.store.Latest(ctx)
	if err != nil {
		return &summary{}, Age{}, err
	}
	return c.summary(snapshot)
}

// Overview counts the crawl's URLs by status, host and depth.
func (c *Crawl) Overview(ctx context.Context) (Overview, error) {
	s, age, err := c.newestSummary(ctx)
	overview := s.overview
	overview.Age = age
	if err == nil && len(overview.Held) > 0 {
		overview.Held, err = c.withOutlooks(overview.Held)
	}
	return overview, err
}

// Ranking returns the best pages.
func (c *Crawl) Ranking(ctx context.Context) (Ranking, error) {
	s, age, err := c.newestSummary(ctx)
	ranking := s.ranking
	ranking.Age = age
	return ranking, err
}

func summarize(ctx context.Context, snapshot *crawl.Snapshot) (*summary, error) {
	s := &summary{byStatus: map[string]*sample{}, byDepth: map[int]*sample{}}
	var counter crawl.StatsCounter
	best := topN[Row]{n: topPages, order: func(a, b Row) int { return cmp.Compare(b.Score, a.Score) }}
	err := snapshot.Entries(ctx, table.Query{Columns: rowColumns()}).Each(func(entry *record.Entry) error {
		counter.Add(entry)
		addSample(s.byStatus, entry.Status, entry, rowsForStatus)
		if entry.Depth < depthsKept {
			addSample(s.byDepth, int(entry.Depth), entry, rowsForDepth)
		}
		if entry.Status == record.Fetched && best.admits(Row{Score: entry.Score}) {
			best.add(rowOf(entry))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if s.overview, err = overviewOf(snapshot, counter.Stats()); err != nil {
		return nil, err
	}
	if s.overview.Held, err = heldSitesOf(ctx, snapshot); err != nil {
		return nil, err
	}
	s.ranking = Ranking{Ranked: len(snapshot.Scores) > 0, Pages: append([]Row{}, best.list()...)}
	return s, addTitles(ctx, snapshot, s.ranking.Pages)
}

func overviewOf(snapshot *crawl.Snapshot, counted crawl.Stats) (Overview, error) {
	overview := Overview{Age: Age{Commit: commitOf(snapshot)}, Stats: counted, Segments: len(snapshot.Segments), Links: snapshot.Links.Rows.Rows()}
	seen := map[string]bool{}
	for _, file := range snapshot.Files() {
		if !seen[file.Name] {
			seen[file.Name] = true
			overview.Bytes += file.Size
		}
	}
	index, err := indexing.BuiltinOf(snapshot.Index)
	for _, shard := range index.Shards {
		overview.Documents += shard.Documents
	}
	return overview, err
}
