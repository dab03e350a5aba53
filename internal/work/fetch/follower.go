package fetch

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/pack"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/internal/work/loss"
	"github.com/crawlplan/crawlplan/plugins"
)

// Following makes a task request the new URLs that its pages lead to, as it finds them.
type Following struct {
	MaxDepth *int
	Where    *record.Where
	// SitesJudged says that the sites' stored pages have been asked for in this step, so their bad nights are known.
	SitesJudged bool
	// Mailbox is the folder through which several shares hand URLs to each other.
	Mailbox string
}

// While so many requests wait, links are gathered for a moment, which saves trips through the plugins.
const (
	busyRequests = 64
	gatherTime   = 25 * time.Millisecond
)

// firstVisit is the kind of a URL's key in a follower's seenSet. That of a later visit is the number of earlier ones,
// and that of a link as a page spells it is the hash of its scope.
const firstVisit = 0

// A follower only saves time. It requests no URL that updatedb and generate would not come to, and whatever it passes
// over, for want of memory or of certainty, they find in the stored links for the next cycle.
type follower struct {
	*segmentFetch
	mailbox *mailbox // nil for a single share
	wake    chan struct{}

	mutex   sync.Mutex
	seen    seenSet
	pending []found
	room    int // bytes left for pending and for the sites' waiting links
	open    int // requests with no answer yet
	doubted map[uint64]*doubtedSite
}

// found is a link or redirect that has yet to pass the URL rules.
type found struct {
	target, scope string
	record.Discovery
	redirect *record.Page // nil for a link
}

func (f found) size() int {
	const overhead, row = 100, 800
	if f.redirect != nil {
		return overhead + row
	}
	return overhead + len(f.target)
}

// doubtedSite has stored pages, and may be having a bad night. Its links wait until it has shown that it is not.
type doubtedSite struct {
	stored, unchanged, other int64
	waiting                  []found
}

func siteHash(key urlkey.Key) uint64 { return xxh3.HashString(key.Site().URL) }

func (s *segmentFetch) newFollower(ctx context.Context) (*follower, error) {
	memory := table.BufferSize(ctx) / 2
	f := &follower{segmentFetch: s, wake: make(chan struct{}, 1), seen: newSeenSet(memory), room: memory, doubted: map[uint64]*doubtedSite{}}
	if s.Share.Of > 1 {
		f.mailbox = newMailbox(s.Snapshot.FS, s.Following.Mailbox, s.Share)
	}
	err := s.Snapshot.Entries(ctx, table.Query{Columns: []string{"status"}}).Each(func(entry *record.Entry) error {
		f.seen.add(firstVisit, entry.URL)
		if entry.HasPage() && !s.Following.SitesJudged {
			f.doubt(entry.Key).stored++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = s.Snapshot.SiteStates(ctx, table.Query{Columns: []string{"held_since", "confirmed"}}).Each(func(site *record.Site) error {
		if site.IsHeld() {
			f.doubt(site.Key)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	unapplied := crawl.Gather(s.Snapshot.SegmentsWhere(func(s crawl.Segment) bool { return !s.Applied }))
	unapplied.Add(s.recorder.saved)
	return f, table.Read[record.Page](ctx, s.Snapshot.FS, unapplied.Rows, table.Query{Columns: []string{"chain"}}).Each(func(row *record.Page) error {
		f.seen.add(uint64(visits(row.Chain, row.URL)), row.URL)
		return nil
	})
}

func (f *follower) doubt(key urlkey.Key) *doubtedSite {
	hash := siteHash(key)
	if f.doubted[hash] == nil {
		f.doubted[hash] = &doubtedSite{}
	}
	return f.doubted[hash]
}

func (f *follower) requested() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.open++
}

// answered takes in a row and its links. It runs on the fetcher's workers.
func (f *follower) answered(row *record.Page, tag requestTag, links []document.Link) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.weigh(row, tag)
	f.collect(row, links)
	f.open--
	if len(f.pending) > 0 || f.open == 0 {
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
}

// weigh counts a stored page's answer for or against its site, and lets the site's links go once it is sound.
func (f *follower) weigh(row *record.Page, tag requestTag) {
	site := f.doubted[siteHash(row.Key)]
	if site == nil || tag.Signature == "" || row.Outcome == outcomes.Retry {
		return
	}
	if row.Signature == tag.Signature || row.IsStored() && row.Text.Length > 0 && row.TextSum == tag.TextSum && !row.NoIndex {
		site.unchanged++
	} else {
		site.other++
	}
	if loss.IsSound(site.unchanged, site.other, site.stored) {
		f.pending = append(f.pending, site.waiting...)
		delete(f.doubted, siteHash(row.Key))
	}
}

func (f *follower) collect(row *record.Page, links []document.Link) {
	queue := &f.pending
	if site := f.doubted[siteHash(row.Key)]; site != nil {
		queue = &site.waiting
	}
	scope := urlkey.Scope(f.Rules.Follow, row.URL)
	add := func(link found) {
		*queue = append(*queue, link)
		f.room -= link.size()
	}
	if row.IsRedirect() && f.room > 0 {
		add(found{target: row.Redirect, redirect: &record.Page{Key: row.Key, Attempt: row.Attempt, Discovery: row.Discovery, Score: row.Score, Chain: row.Chain}})
	}
	if limit := f.Following.MaxDepth; limit != nil && int(row.Depth) >= *limit {
		return
	}
	kind, obeys := xxh3.HashString(scope), f.Rules.ObeysNoFollow(row.URL)
	for _, link := range links {
		if f.room > 0 && (!link.NoFollow || !obeys) && f.seen.add(kind, link.URL) {
			add(found{target: strings.Clone(link.URL), scope: scope, Discovery: record.Discovery{Depth: row.Depth + 1, Via: row.URL}})
		}
	}
}

// takePending also tells whether every request has been answered, and nothing has come of it.
func (f *follower) takePending() (batch []found, idle bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	batch, f.pending = f.pending, nil
	for _, link := range batch {
		f.room += link.size()
	}
	return batch, batch == nil && f.open == 0
}

// follow hands URLs to request until all shares have run dry, or ctx ends.
func (f *follower) follow(ctx context.Context, earlier table.Run, request func(*queuedURL)) error {
	if err := f.replay(ctx, earlier, request); err != nil {
		return err
	}
	var mail <-chan time.Time
	if f.mailbox != nil {
		ticker := time.NewTicker(mailInterval)
		defer ticker.Stop()
		mail = ticker.C
	}
	for {
		batch, idle := f.takePending()
		if idle && f.mailbox == nil {
			return nil
		}
		if err := f.admit(ctx, batch, request); err != nil {
			return err
		}
		if f.isBusy() {
			time.Sleep(gatherTime)
		}
		if batch != nil && f.mailbox == nil {
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-f.wake:
		case <-mail:
			if done, err := f.exchange(ctx, request); done || err != nil {
				return err
			}
		}
	}
}

func (f *follower) isBusy() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.open >= busyRequests
}

// replay finds again what the rows of an earlier attempt lead to.
func (f *follower) replay(ctx context.Context, earlier table.Run, request func(*queuedURL)) error {
	packs := f.Snapshot.Packs(ctx)
	defer packs.Close()
	query := table.Query{Columns: append(record.VersionColumns(), "chain", "depth", "via", "score", "links")}
	own := table.Filter(table.Read[record.Page](ctx, f.Snapshot.FS, earlier, query), func(row *record.Page) bool { return f.owns(ctx, row.URL) })
	return crawl.InPackOrder(ctx, own, func(row *record.Page) pack.Ref { return row.Links }, func(row *record.Page) error {
		encoded, err := packs.Read(row.Links)
		if err != nil {
			return err
		}
		var links []document.Link
		for link := range record.Links(encoded) {
			links = append(links, link)
		}
		f.mutex.Lock()
		f.collect(row, links)
		full := len(f.pending) >= urlrules.BatchSize
		f.mutex.Unlock()
		if !full {
			return nil
		}
		batch, _ := f.takePending()
		return f.admit(ctx, batch, request)
	})
}

// admit puts what was found through the URL rules, and requests or hands over what is new.
func (f *follower) admit(ctx context.Context, batch []found, request func(*queuedURL)) error {
	targets := make([]string, len(batch))
	for i, link := range batch {
		targets[i] = link.target
	}
	verdicts, err := f.Rules.Decide(ctx, targets, urlrules.BothStages)
	if err != nil {
		return err
	}
	for i, link := range batch {
		next, err := f.toQueue(ctx, link, verdicts[i])
		switch {
		case err != nil:
			return err
		case next == nil || !f.isNew(next):
		case f.owns(ctx, cmp.Or(next.FetchedAs, next.URL)):
			request(next)
		default:
			f.mailbox.put(next)
		}
	}
	return nil
}

// toQueue gives nil for a target that is not to be fetched.
func (f *follower) toQueue(ctx context.Context, link found, target plugins.Verdict) (*queuedURL, error) {
	if link.redirect != nil {
		next, _ := f.redirectTarget(link.redirect, target) // the waves of redirects account for one that ends here
		return next, nil
	}
	if f.Rules.WhyNotFollowed(link.scope, target) != "" {
		return nil, nil
	}
	link.Spelling = urlkey.Spelling(link.target, target.URL)
	pick := frontier.Pick{Key: urlkey.Of(target.URL), Discovery: link.Discovery, Score: frontier.ScoreAtDepth(link.Depth)}
	if wanted, err := f.Following.Where.Holds(&record.Entry{Key: pick.Key, Status: record.Unfetched, Discovery: pick.Discovery, Score: pick.Score}); !wanted {
		return nil, err
	}
	return queuedPick(&pick), ctx.Err()
}

func (f *follower) isNew(next *queuedURL) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.seen.add(uint64(visits(next.Chain, next.URL)), next.URL)
}

// exchange takes in what other shares have handed over, and sends them theirs.
func (f *follower) exchange(ctx context.Context, request func(*queuedURL)) (done bool, err error) {
	urls, err := f.mailbox.receive(ctx)
	if err != nil {
		return false, err
	}
	for _, next := range urls {
		if f.owns(ctx, cmp.Or(next.FetchedAs, next.URL)) && f.isNew(next) {
			request(next)
		}
	}
	f.mutex.Lock()
	idle := f.open == 0 && len(f.pending) == 0
	f.mutex.Unlock()
	return f.mailbox.send(ctx, idle)
}
