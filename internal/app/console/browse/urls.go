package browse

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const (
	// scanTimeout bounds one request's scan. After it, the request returns what it has, and where to continue.
	scanTimeout = 5 * time.Second
	// maxCounted is the most URLs that are read only to count those that match.
	maxCounted = 100_000
)

// Row is a URL as a list shows it.
type Row struct {
	URL        string     `json:"url"`
	Title      string     `json:"title"`
	Status     string     `json:"status"`
	Depth      int        `json:"depth"`
	Score      float64    `json:"score"`
	LastFetch  *time.Time `json:"last_fetch"`
	HTTPStatus int        `json:"http_status"`
	Reason     string     `json:"reason"`
}

func rowColumns() []string {
	return []string{"status", "depth", "score", "last_fetch", "last_attempt.http_status", "last_attempt.reason"}
}

func rowOf(e *record.Entry) Row {
	return Row{
		URL: strings.Clone(credential.Strip(e.URL)), Status: strings.Clone(e.Status), Depth: int(e.Depth), Score: e.Score,
		LastFetch: record.TimeOf(e.LastFetch), HTTPStatus: int(e.Last.HTTPStatus), Reason: strings.Clone(e.Last.Reason),
	}
}

// addTitles gives rows, in any order, the titles of their pages.
func addTitles(ctx context.Context, snapshot *crawl.Snapshot, rows []Row) error {
	var keys []urlkey.Key
	for _, row := range rows {
		if row.Status == record.Fetched || row.Status == record.Duplicate {
			keys = append(keys, urlkey.Of(row.URL))
		}
	}
	if keys == nil {
		return nil
	}
	slices.SortFunc(keys, urlkey.Key.Compare)
	pages := snapshot.Pages(ctx, table.Query{Columns: []string{"title"}, Range: urlkey.Range{From: keys[0], To: urlkey.Only(keys[len(keys)-1].URL).To}})
	defer pages.Close()
	titles := map[string]string{}
	for _, key := range keys {
		if page := pages.Find(key); page != nil {
			titles[key.URL] = strings.Clone(page.Title)
		}
	}
	for i := range rows {
		rows[i].Title = titles[rows[i].URL]
	}
	return pages.Err()
}

// Listing is some rows, in the db's order.
type Listing struct {
	Commit   Commit `json:"commit"`
	Rows     []Row  `json:"rows"`
	Position int    `json:"position"`       // the rows that come before these
	Total    int    `json:"total"`          // of the URLs that the filter takes
	AtLeast  bool   `json:"at_least"`       // the db is too large to count them all
	Next     string `json:"next,omitempty"` // the from of the rest; absent at the end
	Stopped  bool   `json:"stopped"`        // the time for a scan ran out before the limit was reached
}

// URLs lists the URLs that a filter takes. It stops when the context ends.
func (c *Crawl) URLs(ctx context.Context, filter Filter) (Listing, error) {
	snapshot, err := c.store.Latest(ctx)
	if err != nil {
		return Listing{}, err
	}
	m, err := c.newMatcher(filter)
	if err != nil {
		return Listing{}, err
	}
	listing, known := Listing{Commit: commitOf(snapshot), Rows: []Row{}, Position: filter.Position}, c.summaryFor(snapshot, filter)
	if err := listing.fill(ctx, snapshot, m, known.sampleFor(filter)); err != nil {
		return listing, err
	}
	if err := listing.count(ctx, snapshot, m, known); err != nil {
		return listing, err
	}
	return listing, addTitles(ctx, snapshot, listing.Rows)
}

// summaryFor returns the commit's summary if it is ready and can spare the filter a scan, or else nil.
func (c *Crawl) summaryFor(snapshot *crawl.Snapshot, filter Filter) *summary {
	if filter.Where != "" || filter.Status == "" && (filter.Depth == nil || *filter.Depth >= depthsKept) {
		return nil
	}
	s, age, _ := c.summary(snapshot) // without one, the scan does all the work
	if age.Counting {
		return nil
	}
	return s
}

// sampleFor returns the cached rows that cover the start of a filter's results. A nil summary has none.
func (s *summary) sampleFor(filter Filter) *sample {
	switch {
	case s == nil:
		return nil
	case filter.Status != "":
		return cmp.Or(s.byStatus[filter.Status], &sample{})
	}
	return cmp.Or(s.byDepth[*filter.Depth], &sample{})
}

func startingAt(keys urlkey.Range, url string) urlkey.Range {
	if from := urlkey.Of(url); from.Compare(keys.From) > 0 {
		keys.From = from
	}
	return keys
}

func (l *Listing) fill(ctx context.Context, snapshot *crawl.Snapshot, m *matcher, known *sample) error {
	keys := startingAt(m.keys, m.From)
	if known != nil {
		for _, row := range known.rows {
			if m.matches(row.URL, row.Status, row.Depth) && keys.Contains(urlkey.Of(row.URL)) {
				l.add(row, m.Filter)
			}
			if l.Next != "" {
				return nil
			}
		}
		if known.rest == "" {
			return nil
		}
		keys = startingAt(keys, known.rest)
	}
	deadline := time.Now().Add(scanTimeout)
	return m.scan(ctx, snapshot, keys, func(entry *record.Entry, matches bool) bool {
		if time.Now().After(deadline) {
			l.Next, l.Stopped = strings.Clone(entry.URL), true
		} else if matches {
			l.add(rowOf(entry), m.Filter)
		}
		return l.Next == ""
	})
}

// add skips a row, appends it or, if the listing is full, makes it the start of the next one.
func (l *Listing) add(row Row, filter Filter) {
	switch {
	case l.Position < filter.Position+filter.Offset:
		l.Position++
	case len(l.Rows) == filter.Limit:
		l.Next = row.URL
	default:
		l.Rows = append(l.Rows, row)
	}
}

func (l *Listing) count(ctx context.Context, snapshot *crawl.Snapshot, m *matcher, known *summary) (err error) {
	onlyStatusAndDepth := m.Text == "" && m.Host == "" && m.Where == ""
	switch {
	case m.From == "" && l.Next == "":
		l.Total = l.Position - m.Position + len(l.Rows)
	case onlyStatusAndDepth && m.Status == "" && m.Depth == nil && snapshot.URLs > 0:
		l.Total = int(snapshot.URLs)
	case onlyStatusAndDepth && known != nil && m.Depth == nil:
		l.Total = known.overview.ByStatus[m.Status]
	case onlyStatusAndDepth && known != nil && m.Status == "":
		l.Total = known.overview.ByDepth[*m.Depth]
	default:
		read := 0
		err = m.scan(ctx, snapshot, m.keys, func(_ *record.Entry, matches bool) bool {
			read++
			if matches {
				l.Total++
			}
			l.AtLeast = read > maxCounted
			return !l.AtLeast
		})
	}
	if l.AtLeast {
		l.Total = max(l.Total, l.Position+len(l.Rows))
	}
	return err
}

// scan calls visit with each entry in a range, for as long as it returns true.
func (m *matcher) scan(ctx context.Context, snapshot *crawl.Snapshot, keys urlkey.Range, visit func(entry *record.Entry, matches bool) bool) error {
	query := table.Query{Range: keys}
	if m.where == nil {
		query.Columns = rowColumns()
	}
	entries := snapshot.Entries(ctx, query)
	defer entries.Close()
	for entry := range entries.All() {
		matches, err := m.matchesEntry(entry)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if !visit(entry, matches) {
			break
		}
	}
	return entries.Err()
}
