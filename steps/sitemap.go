package steps

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func sitemapStep() step {
	return define[sitemapJob, sitemapOutputs](schema.Step{
		Name:    "sitemap",
		Summary: "Add the URLs that sitemaps list to the crawl db.",
		Doc: "It reads XML, index, text, RSS and Atom sitemaps, plain or compressed, as politely as `fetch` would. " +
			"A listed URL is added at depth 0 if it passes the URL chain, and `urls.follow` allows it from a seed or a sitemap under `urls`. " +
			"A known URL becomes due when its `lastmod` is later than its last fetch, or than the `lastmod` seen before. " +
			"A sitemap that cannot be read is reported, and does not fail the step.",
		Example: "- uses: sitemap\n  with:\n    urls: [https://example.org/sitemap.xml]\n",
		Fetches: true,
		Access:  uses(nil, []schema.Part{schema.DB}),
	}, pass(oneTask[*sitemapJob], (*sitemapJob).read, (*sitemapJob).commit))
}

type sitemapSettings struct {
	URLs    []string `key:"urls" format:"url" help:"The sitemaps. Left out, those that each seed's robots.txt names, or else its site's /sitemap.xml."`
	Retries int      `key:"retries" default:"2" min:"0" max:"100" help:"Further tries after a network error, a 429 or a 5xx."`
}

type sitemapOutputs struct {
	URLs     int `json:"urls" key:"urls" help:"Distinct listed URLs that were accepted."`
	Added    int `json:"added" key:"added" help:"Those that were new to the crawl."`
	Changed  int `json:"changed" key:"changed" help:"Those that a newer lastmod made due."`
	Sitemaps int `json:"sitemaps" key:"sitemaps" help:"Sitemaps that were read in full, indexes included."`
	Errors   int `json:"errors" key:"errors" help:"Sitemaps that could not be. A site that has none is not an error."`
}

type sitemapJob struct{ configured[sitemapSettings] }

type sitemapResult struct {
	Outputs sitemapOutputs
	Entries table.Run
	Totals  fetch.SitemapTotals
	Nearer  bool // a page has come to depth 0
}

func (s *sitemapJob) read(ctx context.Context, _ whole) (result sitemapResult, err error) {
	reader := &fetch.SitemapReader{Options: s.fetchOptions(s.with.Retries)}
	if reader.Rules, err = s.rules(ctx); err != nil {
		return result, err
	}
	sites, err := s.seedSites(ctx)
	if err != nil {
		return result, err
	}
	known := table.ReadTable[record.Entry](ctx, s.snapshot.FS, s.snapshot.DB, table.Query{})
	defer known.Close()
	changed := table.NewWriter[record.Entry](ctx, s.snapshot.FS, crawl.DBFiles)
	defer changed.Discard()
	take := func(listing *fetch.Listing) error {
		old := known.Find(listing.Key)
		if entry := listedEntry(listing, old, &result.Outputs); old == nil || entry != *old {
			result.Nearer = result.Nearer || entry.HasTargets() && old.Depth > 0
			return changed.Add(&entry)
		}
		return nil
	}
	var tally fetch.Tally // so that the run names a host whose sitemap fails
	reader.Options.Observe = tally.Observe
	err = s.withFetcher(ctx, func(client *fetcher.Fetcher) error {
		reader.Fetcher = client
		return reader.Read(ctx, sites, s.with.URLs, take)
	}, tally.AddTo)
	if err = cmp.Or(err, known.Err()); err == nil {
		result.Entries, err = changed.Finish()
	}
	result.Totals = reader.Totals
	return result, err
}

// seedSites gives the root URL of each site that has a seed.
func (s *sitemapJob) seedSites(ctx context.Context) ([]string, error) {
	sites, last := map[string]bool{}, ""
	err := s.snapshot.Entries(ctx, table.Query{Columns: []string{"depth", "via"}}).Each(func(entry *record.Entry) error {
		if entry.Discovery != (record.Discovery{}) || last != "" && strings.HasPrefix(entry.URL, last) {
			return nil
		}
		if root, err := parse.Resolve(entry.URL, "/"); err == nil {
			last, sites[root] = root, true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(sites)), err
}

// listedEntry gives a URL's entry once a sitemap has listed it, and counts it.
func listedEntry(listing *fetch.Listing, old *record.Entry, counts *sitemapOutputs) record.Entry {
	counts.URLs++
	found := record.Discovery{Via: listing.Sitemap, Spelling: listing.Spelling}
	if old == nil {
		counts.Added++
		return record.Entry{Key: listing.Key, Status: record.Unfetched, Discovery: found, Score: 1, Schedule: record.Schedule{LastMod: listing.LastMod}}
	}
	entry := *old
	if entry.Depth > 0 {
		entry.Discovery = found
	}
	// A lastmod that has been seen is no news, though it lie in the future. One that has moved on is news even if it
	// lies before the last fetch, as a bare date does when the page changes later that day.
	if listing.LastMod == 0 || listing.LastMod == old.LastMod {
		return entry
	}
	entry.LastMod = listing.LastMod
	if old.LastFetch > 0 && (listing.LastMod > old.LastFetch || old.LastMod > 0 && listing.LastMod > old.LastMod) {
		counts.Changed++
		entry.Due = max(old.LastFetch, min(listing.LastMod, time.Now().UnixMilli()))
	}
	return entry
}

func (s *sitemapJob) commit(ctx context.Context, results []sitemapResult) error {
	outputs, totals := results[0].Outputs, results[0].Totals
	outputs.Sitemaps, outputs.Errors = totals.Read, totals.Failed.Total()
	s.noteEach(totals.Failed, runner.Note{Text: "sitemaps not read in full: ", Warning: true})
	s.noteEach(totals.Absent, runner.Note{Text: "sites with no sitemap: "})
	s.noteEach(totals.Refused, runner.Note{Text: "listed URLs left out: "})
	if s.snapshot.URLs == 0 && len(s.with.URLs) == 0 {
		s.note(runner.Note{Text: "no sitemap was looked for: the crawl has no seeds, and urls is not set", Warning: true})
	}
	if results[0].Entries == nil {
		return s.finish(outputs)
	}
	if err := s.snapshot.ChangeDB(ctx, int64(outputs.Added), results[0].Entries); err != nil {
		return err
	}
	return s.publish(ctx, outputs, func(m *crawl.Manifest) {
		m.SetDB(s.snapshot)
		if results[0].Nearer {
			m.RevisitLinks()
		}
	})
}
