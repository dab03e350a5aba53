package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/plugins"
)

// knownURL is the crawl's last answer for a URL that today's rules accept, in the form of a check.
type knownURL struct {
	record.Check
	Fresh    bool
	Request  string // how the crawl asks for it
	ETag     string
	Version  string // the signature of the stored page
	Seen     string // that of the last version that an audit has got, or else the same
	Rendered bool
	// ScriptsRan says that it was rendered, and that no script or data failed to load.
	ScriptsRan bool
}

// crawledURL is a URL's newest version with its place in the db. A URL that only the db knows has no more than an attempt.
type crawledURL struct {
	record.Page
	HasPage bool
	Changed record.Check // a later version, which an audit has got
}

// site is a scheme, host and port that the audited pages lie on.
type site struct {
	urlkey.Key
	Pages, Failing int32
	Outage         string // why no link to it can be judged tonight
}

// isDown tells an outage from some pages that are broken.
func (s *site) isDown() bool {
	const few = 2
	return s.Failing > few && 2*s.Failing > s.Pages
}

// reader takes in the crawl's URLs.
type reader struct {
	*auditor
	links    *table.Sorter[link]
	pages    *table.Sorter[crawledURL] // in the order of their packs
	answers  *table.Sorter[knownURL]
	ownSites *table.Sorter[site]
	lastSite site
}

// readCrawl fills known and sites, and adds the links of every page.
func (a *auditor) readCrawl(links *table.Sorter[link]) error {
	inPackOrder := func(x, y *crawledURL) int { return cmp.Or(x.Markup(), x.Links).Compare(cmp.Or(y.Markup(), y.Links)) }
	r := reader{
		auditor: a, links: links, pages: table.NewSorterBy(a.ctx, inPackOrder).WithBuffer(2 * smallBuffer(a.ctx)),
		answers: newSorter[knownURL](a.ctx, nil), ownSites: newSorter[site](a.ctx, nil),
	}
	defer r.pages.Close()
	defer r.answers.Close()
	defer r.ownSites.Close()
	if err := table.Pipe(urlrules.BatchSize/8, a.eachCrawled, r.takeAccepted); err != nil {
		return err
	}
	if err := r.endSite(); err != nil {
		return err
	}
	packs := a.Snapshot.Packs(a.ctx).InOrder()
	defer packs.Close()
	err := r.pages.Sorted().Each(func(page *crawledURL) error {
		const copies = 3 // as it is stored, as text, and as links and ids
		return memory.Pages.Do(a.ctx, copies*page.Markup().ReadCost(), func() error { return r.readPage(packs, page) })
	})
	if err != nil {
		return err
	}
	states := a.Snapshot.SiteStates(a.ctx, table.Query{})
	summed := table.Reduce(r.ownSites.Sorted(), func(sum, more *site) { sum.Pages, sum.Failing = sum.Pages+more.Pages, sum.Failing+more.Failing })
	sites := table.Filter(summed, func(own *site) bool {
		if state := states.Find(own.Key); state != nil && state.IsHeld() {
			own.Outage = reasonHeld
		} else if own.isDown() {
			own.Outage = reasonDown
		}
		return true
	}, states)
	return cmp.Or(a.sites.Add(a.ctx, sites), a.known.Add(a.ctx, r.answers.Sorted()))
}

// eachCrawled visits, in key order, the URLs that the segments or the db have an answer for.
func (a *auditor) eachCrawled(visit func(*crawledURL) error) error {
	entries, checks := a.Snapshot.UpdatedEntries(a.ctx, table.Query{}, a.Shared.Recrawl), a.newestChecks()
	defer entries.Close()
	defer checks.Close()
	visitEntry := func(entry *record.Entry) error {
		if entry.Status == record.Unfetched && entry.Last.Outcome == "" {
			return nil
		}
		return visit(&crawledURL{Page: record.Page{Key: entry.Key, Discovery: entry.Discovery, Attempt: statusAttempt(entry), Last: entry.Last}})
	}
	err := a.Snapshot.Pages(a.ctx, table.Query{}).Each(func(page *record.Page) error {
		for entry := entries.Row(); entry != nil && entry.Compare(page.Key) < 0; entry = entries.Next() {
			if err := visitEntry(entry); err != nil {
				return err
			}
		}
		crawled := crawledURL{Page: *page, HasPage: page.IsStored()}
		if entry := entries.Find(page.Key); entry != nil {
			crawled.Depth, crawled.Via, crawled.HasPage = entry.Depth, entry.Via, page.IsStored() && entry.HasPage()
			entries.Next()
		}
		if check := checks.Find(page.Key); check != nil && isChangedPage(check) {
			crawled.Changed = *check
		}
		return visit(&crawled)
	})
	if err != nil {
		return err
	}
	return cmp.Or(entries.Each(visitEntry), checks.Err())
}

// statusAttempt gives the answer that an entry's status stands for.
func statusAttempt(entry *record.Entry) record.Attempt {
	attempt := record.Attempt{Stamp: entry.Stamp, Outcome: entry.Status, Redirect: entry.Redirect}
	if entry.HasPage() {
		attempt.Outcome = outcomes.Success
	}
	return attempt
}

// lastAnswer passes over an answer that says nothing about a URL which is known to be gone.
func (c *crawledURL) lastAnswer() record.Attempt {
	last := record.Check{Attempt: c.Last}
	if last.Outcome == "" || c.Outcome == outcomes.Gone && saysNothing(&last) {
		return c.Attempt
	}
	return c.Last
}

func (r *reader) takeAccepted(batch []crawledURL) error {
	urls := make([]string, len(batch))
	for i := range batch {
		urls[i] = batch[i].URL
	}
	verdicts, err := r.Rules.Decide(r.ctx, urls, plugins.Filter)
	for i := 0; err == nil && i < len(batch); i++ {
		crawled := &batch[i]
		switch answer := crawled.lastAnswer(); {
		case !verdicts[i].Accepted:
			r.noPages.Add("rejected by "+verdicts[i].By, crawled.URL)
		case answer.Outcome == record.Pending:
		case crawled.HasPage && !answer.IsRedirect():
			err = cmp.Or(r.countPage(crawled.Site(), &answer), r.pages.Add(crawled))
		default:
			r.noPages.Add(describeAnswer(&answer), crawled.URL)
			err = r.answers.Add(r.knownOf(crawled))
		}
	}
	return err
}

func (r *reader) knownOf(crawled *crawledURL) *knownURL {
	known := &knownURL{ETag: crawled.ETag, Version: crawled.Signature, Seen: crawled.Signature, Rendered: crawled.IsRendered()}
	known.ScriptsRan = known.Rendered && crawled.NotLoaded == ""
	known.Key, known.Attempt = crawled.Key, crawled.lastAnswer()
	known.Fresh, known.Truncated = r.isFresh(&known.Attempt), crawled.Truncated
	known.Request = cmp.Or(crawled.FetchedAs, urlkey.Respelled(crawled.URL, crawled.Spelling), crawled.URL)
	return known
}

func (r *reader) countPage(key urlkey.Key, answer *record.Attempt) (err error) {
	if key != r.lastSite.Key {
		err = r.endSite()
		r.lastSite = site{Key: key}
	}
	r.lastSite.Pages++
	if answer.Outcome == outcomes.Retry && answer.Code != outcomes.CodeRobotsUnreachable && (r.online == nil || r.isFresh(answer)) {
		r.lastSite.Failing++
	}
	return err
}

// endSite takes a site with no port of its own to include its other scheme and its www. twin, which lead to it.
func (r *reader) endSite() error {
	if r.lastSite.Pages == 0 {
		return nil
	}
	if host := urlkey.Host(r.lastSite.URL); strings.HasSuffix(r.lastSite.URL, "://"+host+"/") {
		for _, start := range []string{"http://", "https://", "http://www.", "https://www."} {
			if err := r.ownSites.Add(&site{Key: urlkey.Of(start + strings.TrimPrefix(host, "www.") + "/")}); err != nil {
				return err
			}
		}
	}
	return r.ownSites.Add(&r.lastSite)
}

func (r *reader) readPage(packs *pack.Reader, page *crawledURL) error {
	contents, references, err := r.readStored(packs, page)
	if err != nil {
		return err
	}
	known := r.knownOf(page)
	if changed := &page.Changed; changed.Time > max(page.Time, page.Revalidation().Time) {
		known.Seen = changed.Signature
		now, err := decodeReferences(changed.Links)
		if err = cmp.Or(err, r.doubt(page.URL)); err != nil {
			return err
		}
		if isSamePage(contents.Title, changed.Title, references, now) {
			contents, references = changed.Contents, now
			contents.Links, known.Truncated, known.Time = "", changed.Truncated, max(known.Time, changed.Time)
		}
	}
	known.Contents = contents
	r.Pages++
	return cmp.Or(r.answers.Add(known), r.addLinks(r.links, page.URL, references), r.notePage(page, known))
}

// readStored takes the links of a document, and of a page that was imported without its body, as the crawl has them.
func (r *reader) readStored(packs *pack.Reader, page *crawledURL) (contents record.Contents, references []reference, err error) {
	if page.Markup().Length > 0 && (page.UnreadType == "" || typeOf(page.MarkupType()) != "") {
		markup, err := packs.Read(page.Markup())
		if err != nil {
			return contents, nil, err
		}
		contents, references, err = readContents(r.ctx, fetch.StoredSource(&page.Page, markup, r.Shared.Agent.Name))
		if err != nil || contents.Type != "" {
			return contents, references, err
		}
	}
	encoded, err := packs.Read(page.Links)
	for found := range record.Links(encoded) {
		target, _, _ := strings.Cut(found.URL, "#")
		references = append(references, reference{Target: target, Href: found.URL, Text: found.Anchor, NoFollow: found.NoFollow})
	}
	return contents, references, err
}

// isSamePage tells an edit from a maintenance or login page, which has another title and few of the links.
func isSamePage(title, newTitle string, references, newReferences []reference) bool {
	if title == newTitle {
		return true
	}
	targets := map[string]bool{}
	for _, found := range newReferences {
		targets[found.Target] = true
	}
	kept := slices.DeleteFunc(slices.Clone(references), func(found reference) bool { return !targets[found.Target] })
	return 2*len(kept) > len(references)
}

func (a *auditor) addLinks(to *table.Sorter[link], source string, references []reference) error {
	row := link{Source: source}
	for _, row.reference = range references {
		target := row.Target
		if strings.HasPrefix(row.Href, "#") && strings.HasPrefix(source, target+"#") && !urlkey.IsRoute(row.Href) {
			target = source // a place within the page of a route
		}
		row.Key, row.Target = row.Next(target), ""
		var err error
		if target == "" {
			a.Checked++
			err = a.report(Finding{Kind: BrokenLink, Source: source, URL: row.Href, Href: row.Href, Anchor: row.Text, NoFollow: row.NoFollow, Reason: "it is not a valid URL"})
		} else {
			err = to.Add(&row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
