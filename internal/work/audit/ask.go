package audit

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
)

// request is a URL to ask for, under the key of its check.
type request struct {
	urlkey.Key
	Spelled   string
	Anonymous bool
	// Withheld notes, with no request, that the URL's site has an outage. That keeps its last check.
	Withheld bool

	// For a page of the crawl that is asked whether it has changed:
	OfPage              bool
	ETag, Version, Seen string // as in knownURL
}

// requestFor sends credentials only where the crawl has done so, since a link that it avoids may delete something.
func requestFor(key urlkey.Key, known *knownURL) *request {
	if known == nil || known.Outcome == outcomes.Denied {
		return &request{Key: key, Spelled: key.URL, Anonymous: true}
	}
	return &request{Key: key, Spelled: known.Request}
}

// ask adds a check for each request, and tells whether any page is not as it was last seen.
//
// It asks with GET, which every server answers as it would a browser, and reads only pages, style sheets and scripts.
func (a *auditor) ask(requests *table.Cursor[request]) (changed bool, err error) {
	defer requests.Close()
	if requests.Row() == nil {
		return false, requests.Err()
	}
	answers := newSorter[record.Check](a.ctx, nil)
	defer answers.Close()
	var mutex sync.Mutex
	keep := func(check *record.Check, isNews bool) error {
		mutex.Lock()
		defer mutex.Unlock()
		check.Audit, changed = a.online.Audit.ID, changed || isNews
		return answers.Add(check)
	}
	var asked int64
	var fedAll bool
	feed := func(ctx context.Context, add func(fetcher.Request)) error {
		err := requests.Each(func(r *request) error {
			asked++
			if r.Withheld {
				return keep(&record.Check{Key: r.Key, Attempt: record.Attempt{Outcome: outcomes.Held}, OfPage: r.OfPage}, false)
			}
			add(fetcher.Request{URL: r.Spelled, Anonymous: r.Anonymous, ETag: r.ETag, Tag: requestTags.Encode(requestTag{r.URL, r.OfPage, r.Version, r.Seen})})
			return ctx.Err()
		})
		fedAll = err == nil
		return err
	}
	options, began := a.online.Options, time.Now()
	options.WantsBody = func(contentType string) bool { return typeOf(contentType) != "" }
	if a.online.Allowance > 0 {
		options.Deadline = began.Add(a.online.Allowance - a.asking)
	}
	err = a.online.Fetcher.Fetch(a.ctx, feed, options, func(response *fetcher.Response) error {
		tag := requestTags.Decode(response.Tag)
		check, err := a.checkOf(response, tag)
		if err != nil {
			return err
		}
		return keep(check, tag.OfPage && isSuccess(&check.Attempt) && check.Signature != tag.Seen)
	})
	a.asking += time.Since(began)
	if err = cmp.Or(err, a.checks.Add(a.ctx, answers.Sorted())); err == nil && (!fedAll || answers.Len() < asked) {
		err = errAllowanceSpent
	}
	return changed, err
}

type requestTag struct {
	Key           string
	OfPage        bool
	Version, Seen string
}

var requestTags = table.NewRowCodec[requestTag]()

// checkOf runs on the fetcher's workers.
func (a *auditor) checkOf(response *fetcher.Response, tag requestTag) (*record.Check, error) {
	page := fetch.RowOf(tag.Key, response)
	check := &record.Check{Key: page.Key, Attempt: page.Attempt, Anonymous: response.Anonymous, HostAbsent: response.HostAbsent, OfPage: tag.OfPage}
	switch {
	case !isSuccess(&page.Attempt):
		return check, nil
	case tag.OfPage && (page.Signature == tag.Version || page.Truncated || len(response.Body) == 0):
		check.Outcome, check.Signature = outcomes.NotModified, tag.Version
		return check, nil
	case len(response.Body) == 0 && typeOf(page.ContentType) != record.TypeScript:
		return check, nil
	}
	contents, references, err := readContents(a.ctx, fetch.StoredSource(page, response.Body, a.Shared.Agent.Name))
	check.Contents = contents
	if tag.OfPage || contents.Type == record.TypeStyle {
		check.Links = encodeReferences(references)
	}
	return check, err
}

// refresh asks whether some of the crawl's pages have changed. It leaves out those that are known as of this run, and
// those that only a browser can read. Whether a page is lost is for the crawl to judge, so only a new version counts.
func (a *auditor) refresh(pages *table.Cursor[urlkey.Key]) (changed bool, err error) {
	requests := newSorter[request](a.ctx, nil)
	defer requests.Close()
	known, checks, sites := a.known.Rows(a.ctx), a.newestChecks(), a.sites.Rows(a.ctx)
	defer known.Close()
	defer checks.Close()
	defer sites.Close()
	err = pages.Each(func(key *urlkey.Key) error {
		page, check, own := known.Find(*key), checks.Find(*key), sites.Find(key.Site())
		if page == nil || own == nil || page.Type == "" || page.Fresh || page.Rendered || check != nil && a.isCurrent(check) {
			return nil
		}
		if own.Outage == "" && !isSuccess(&page.Attempt) {
			return nil
		}
		return requests.Add(&request{Key: *key, Spelled: page.Request, Withheld: own.Outage != "", OfPage: true, ETag: page.ETag, Version: page.Version, Seen: page.Seen})
	})
	if err = cmp.Or(err, known.Err(), checks.Err(), sites.Err()); err != nil {
		return false, err
	}
	return a.ask(requests.Sorted())
}
