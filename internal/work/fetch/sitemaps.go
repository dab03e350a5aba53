package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/web/sitemap"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

const (
	maxIndexNesting = 5       // the protocol allows one index, with no other below it
	maxSiteSitemaps = 100_000 // twice what one index may list
)

// Listing is a URL in a sitemap.
type Listing struct {
	urlkey.Key
	Sitemap  string
	LastMod  int64
	Spelling string
}

// SitemapTotals sums up the reading of sitemaps.
type SitemapTotals struct {
	Read int
	// Reasons, of sitemaps that could not be read in full; of sites that have none; of listed URLs that were left out.
	Failed, Absent, Refused reasons.Counts
}

// SitemapReader gathers the URLs that sitemaps list. Like a segment, it fetches in waves: each is the sitemaps that
// the one before has named or redirected to.
type SitemapReader struct {
	Fetcher *fetcher.Fetcher
	Options fetcher.Options
	Rules   urlrules.Rules
	Totals  SitemapTotals

	hosts, scopes map[string]bool // of the seeds and the named sitemaps
	seen          map[string]bool
	perRoot       map[string]int

	mutex    sync.Mutex // held while an answer is taken in
	next     []source
	listings *table.Sorter[Listing]
}

// source is a sitemap to fetch.
type source struct {
	url, root          string
	nesting, redirects int
	robots             bool // it stands for the sitemaps that its site's robots.txt names
	guessed            bool
}

// Read fetches the named sitemaps or, if there are none, those of the seeds' sites. It calls visit in key order with
// each listed URL that the rules admit, and that lies in the scope of a seed or a named sitemap.
func (r *SitemapReader) Read(ctx context.Context, seedSites, named []string, visit func(*Listing) error) error {
	r.hosts, r.scopes, r.seen, r.perRoot = map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]int{}
	r.Options.StreamUpTo = sitemap.MaxSize
	r.listings = table.NewSorter[Listing](ctx, nil)
	defer r.listings.Close()
	if err := r.setScopes(ctx, slices.Concat(seedSites, named)); err != nil {
		return err
	}
	for _, url := range named {
		url = credential.Strip(url)
		r.next = append(r.next, source{url: url, root: url})
	}
	if len(named) == 0 {
		for _, site := range seedSites {
			r.next = append(r.next, source{url: site, root: site, robots: true})
		}
	}
	for len(r.next) > 0 {
		if err := r.fetchWave(ctx); err != nil {
			return err
		}
	}
	return r.admit(ctx, visit)
}

// setScopes takes each URL both as it is and normalized, since sitemaps are fetched one way and their entries kept the other.
func (r *SitemapReader) setScopes(ctx context.Context, urls []string) error {
	verdicts, err := r.Rules.Decide(ctx, urls, plugins.Normalize)
	for i, verdict := range verdicts {
		r.hosts[urlkey.Scope("host", urls[i])], r.scopes[urlkey.Scope(r.Rules.Follow, verdict.URL)] = true, true
	}
	return err
}

func (r *SitemapReader) fetchWave(ctx context.Context) error {
	wave, err := r.takeWave(ctx)
	if err != nil {
		return err
	}
	feed := func(ctx context.Context, add func(fetcher.Request)) error {
		for i := 0; i < len(wave) && ctx.Err() == nil; i++ {
			add(fetcher.Request{URL: wave[i].url, SitemapsOnly: wave[i].robots, Tag: strconv.Itoa(i)})
		}
		return nil
	}
	return r.Fetcher.Fetch(ctx, feed, r.Options, func(response *fetcher.Response) error {
		i, err := strconv.Atoi(response.Tag)
		if err != nil {
			return err
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		return r.take(ctx, wave[i], response)
	})
}

// takeWave gives the sources that are new. The filters are made for pages, so they judge only sitemaps on other hosts.
func (r *SitemapReader) takeWave(ctx context.Context) (wave []source, err error) {
	slices.SortFunc(r.next, func(a, b source) int {
		return cmp.Or(strings.Compare(a.url, b.url), cmp.Compare(a.nesting, b.nesting), cmp.Compare(a.redirects, b.redirects), strings.Compare(a.root, b.root))
	})
	urls := make([]string, len(r.next))
	for i, s := range r.next {
		urls[i] = s.url
	}
	verdicts, err := r.Rules.Decide(ctx, urls, urlrules.BothStages)
	if err != nil {
		return nil, err
	}
	for i, s := range r.next {
		switch own := r.hosts[urlkey.Scope("host", s.url)] && r.Rules.PurgedDomain(s.url) == ""; {
		case r.seen[s.url]:
		case !own && !verdicts[i].Accepted:
			r.Totals.Failed.Add("rejected by "+verdicts[i].By, s.url)
		default:
			r.seen[s.url] = !s.robots
			wave = append(wave, s)
		}
	}
	r.next = nil
	return wave, nil
}

func (r *SitemapReader) take(ctx context.Context, from source, response *fetcher.Response) error {
	switch {
	case from.robots && response.Outcome == outcomes.Success:
		for _, url := range response.Sitemaps {
			r.add(source{root: from.root}, from.url, url)
		}
		if len(response.Sitemaps) == 0 {
			r.add(source{root: from.root, guessed: true}, from.url, "/sitemap.xml")
		}
	case response.Outcome == outcomes.RedirPerm || response.Outcome == outcomes.RedirTemp:
		delete(r.seen, from.url) // it may answer otherwise once a cookie is set; a loop ends at the limit
		from.redirects++
		r.add(from, from.url, response.Header.Get("Location"))
	case response.Outcome == outcomes.Success || response.Truncated:
		return r.read(ctx, from, response)
	case from.guessed && response.Outcome != outcomes.Retry:
		r.Totals.Absent.Add(response.Reason, from.url)
	default:
		r.Totals.Failed.Add(response.Reason, from.url)
	}
	return nil
}

// add puts the sitemap that a reference leads to in the next wave, unless that passes a limit.
func (r *SitemapReader) add(s source, base, reference string) {
	url, err := parse.Resolve(base, reference)
	s.url, _, _ = strings.Cut(credential.Strip(url), "#")
	r.perRoot[s.root]++
	switch {
	case err != nil:
		r.Totals.Failed.Add("it names a sitemap by something that is not a URL", base)
	case s.redirects > urlrules.MaxRedirects:
		r.Totals.Failed.Add(tooManyRedirects, base)
	case s.nesting > maxIndexNesting:
		r.Totals.Failed.Add(fmt.Sprintf("below more than the limit of %d sitemap indexes", maxIndexNesting), s.url)
	case r.perRoot[s.root] > maxSiteSitemaps:
		r.Totals.Failed.Add(fmt.Sprintf("past the limit of %d sitemaps for a site", maxSiteSitemaps), s.root)
	default:
		r.next = append(r.next, s)
	}
}

// read keeps the entries that come before any damage.
func (r *SitemapReader) read(ctx context.Context, from source, response *fetcher.Response) error {
	var stop error
	var key urlkey.Key
	invalid, problem := sitemap.Read(response.Stream, from.url, response.Header.Get("Content-Type"), parse.Resolve, func(entry sitemap.Entry) error {
		stop, entry.URL = ctx.Err(), response.Mask(entry.URL)
		if stop == nil && entry.Sitemap {
			r.add(source{root: from.root, nesting: from.nesting + 1}, from.url, entry.URL)
		} else if stop == nil {
			key = key.Next(credential.Strip(entry.URL))
			stop = r.listings.Add(&Listing{key, from.url, max(entry.LastMod.UnixMilli(), 0), ""})
		}
		return stop
	})
	for range invalid {
		r.Totals.Refused.Add("not an http or https URL", from.url)
	}
	switch {
	case response.Truncated:
		r.Totals.Failed.Add(response.Reason, from.url)
	case from.guessed && errors.Is(problem, sitemap.ErrNotSitemap):
		r.Totals.Absent.Add(problem.Error(), from.url)
	case problem != nil:
		r.Totals.Failed.Add(problem.Error(), from.url)
	default:
		r.Totals.Read++
	}
	return stop
}

func (r *SitemapReader) admit(ctx context.Context, visit func(*Listing) error) error {
	admitted := table.NewSorter(ctx, func(a, b *Listing) int {
		return cmp.Or(strings.Compare(a.Sitemap, b.Sitemap), strings.Compare(a.Spelling, b.Spelling))
	})
	defer admitted.Close()
	var key urlkey.Key
	listed := func(listing *Listing) string { return listing.URL }
	err := frontier.EachVerdict(ctx, r.Rules, urlrules.BothStages, r.listings.Sorted(), listed, func(listing *Listing, verdict plugins.Verdict) error {
		scope := urlkey.Scope(r.Rules.Follow, verdict.URL)
		if !r.scopes[scope] {
			scope = "" // that of no URL, when there are scopes at all
		}
		if refusal := r.Rules.WhyNotFollowed(scope, verdict); refusal != "" {
			r.Totals.Refused.Add(refusal, listing.URL)
			return nil
		}
		key = key.Next(verdict.URL)
		return admitted.Add(&Listing{key, listing.Sitemap, listing.LastMod, urlkey.Spelling(listing.URL, key.URL)})
	})
	if err != nil {
		return err
	}
	return table.Reduce(admitted.Sorted(), func(first, other *Listing) { first.LastMod = max(first.LastMod, other.LastMod) }).Each(visit)
}
