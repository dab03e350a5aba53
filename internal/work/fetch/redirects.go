package fetch

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// followRedirects fetches a wave for each hop. It starts at the first, since probes may have redirected too.
func (s *segmentFetch) followRedirects(ctx context.Context) error {
	s.unfollowed = nil
	for hop, more := 1, true; more && s.hasTime(); hop++ {
		err := s.fetchWave(ctx, true, func(ctx context.Context, wave *wave) (err error) {
			more, err = s.addRedirectTargets(ctx, wave, hop)
			return err
		})
		if err != nil {
			return err
		}
	}
	s.Waiting = s.Waiting && s.hasTime()
	return nil
}

func hops(chain string) int { return strings.Count(chain, " ") }

func visits(chain, url string) (count int) {
	for visited := range strings.SplitSeq(chain, " ") {
		if visited == url {
			count++
		}
	}
	return count
}

// addRedirectTargets gives false if the wave before had no redirect to follow.
func (s *segmentFetch) addRedirectTargets(ctx context.Context, wave *wave, hop int) (more bool, err error) {
	targets := table.NewSorter(ctx, func(a, b *queuedURL) int {
		return cmp.Or(cmp.Compare(visits(b.Chain, b.URL), visits(a.Chain, a.URL)), cmp.Compare(a.Depth, b.Depth), strings.Compare(a.Via, b.Via),
			strings.Compare(a.Spelling, b.Spelling))
	})
	defer targets.Close()
	redirects := table.Filter(s.savedRows(ctx, "outcome", "http_status", "code", "redirect", "chain", "depth", "via", "score"), func(row *record.Page) bool {
		return row.IsRedirect() && hops(row.Chain) == hop-1
	})
	location := func(row *record.Page) string { return row.Redirect }
	err = frontier.EachVerdict(ctx, s.Rules, urlrules.BothStages, redirects, location, func(from *record.Page, target plugins.Verdict) error {
		if next := s.follow(ctx, from, target); next != nil {
			return targets.Add(next)
		}
		return nil
	})
	if err != nil || targets.Len() == 0 {
		return false, err
	}
	return true, s.addUnvisited(ctx, wave, table.Reduce(targets.Sorted(), func(first, other *queuedURL) { first.Revisit = first.Revisit || other.Revisit }), hop)
}

// follow gives a redirect's target, or nil if the way ends here. It records why, if the redirect is this share's.
func (s *segmentFetch) follow(ctx context.Context, from *record.Page, target plugins.Verdict) *queuedURL {
	next, end := s.redirectTarget(from, target)
	switch {
	case next != nil || !s.owns(ctx, from.URL):
	case end.failure != "":
		s.endChain(from, end.failure)
	default:
		s.unfollowed.Add(end.refusal, from.URL)
	}
	return next
}

// redirectEnd says why a redirect is not followed: the URL rules refuse its target, or it has failed.
type redirectEnd struct{ refusal, failure string }

func (s *segmentFetch) redirectTarget(from *record.Page, target plugins.Verdict) (*queuedURL, redirectEnd) {
	if refusal := s.Rules.WhyNotFollowed(urlkey.Scope(s.Rules.Follow, from.URL), target); refusal != "" {
		return nil, redirectEnd{refusal: refusal}
	}
	next := &queuedURL{Key: urlkey.Of(target.URL), requestTag: requestTag{Discovery: from.Discovery, Score: from.Score, Chain: from.Chain + from.URL + " "}}
	next.Spelling = urlkey.Spelling(from.Redirect, next.URL)
	if next.URL != from.URL {
		next.Via = from.URL
	}
	// A site may send a visitor in a circle to set a cookie, so a URL gets a second visit. It gets a third only if
	// the cookie of the first may have been lost with an earlier attempt.
	been := visits(next.Chain, next.URL)
	cookieLost := s.resumed && from.Code == outcomes.CodeSetsCookie
	switch {
	case been > 2, been == 2 && !cookieLost:
		return nil, redirectEnd{failure: "the redirects go round in a loop"}
	case hops(next.Chain) > urlrules.MaxRedirects:
		return nil, redirectEnd{failure: tooManyRedirects}
	case been > 0 && from.Redirect != next.URL:
		next.FetchedAs, next.Row = from.Redirect, next.URL
	}
	next.Revisit = been > 0 || from.Code == outcomes.CodeSetsCookie
	return next, redirectEnd{}
}

// endChain replaces a redirect's row with a failure.
func (s *segmentFetch) endChain(from *record.Page, reason string) {
	row := record.Page{Key: from.Key, Discovery: from.Discovery, Score: from.Score, Chain: from.Chain + from.URL + " "}
	row.Attempt = record.Attempt{Stamp: record.Stamp{Segment: s.list.Name, Time: time.Now().UnixMilli()}, Outcome: outcomes.Retry, HTTPStatus: from.HTTPStatus, Code: outcomes.CodeRedirectLoop, Reason: reason}
	s.recorder.addRow(&row)
}

// addUnvisited queues the targets that neither this segment nor the crawl has dealt with.
func (s *segmentFetch) addUnvisited(ctx context.Context, wave *wave, targets *table.Cursor[queuedURL], hop int) error {
	visited, entries := s.savedRows(ctx, "outcome", "code", "chain"), s.Snapshot.UpdatedEntries(ctx, table.Query{Columns: append(frontier.ScheduleColumns(), "status", "signature")}, s.Shared.Recrawl)
	defer visited.Close()
	defer entries.Close()
	schedule := frontier.NewSchedule(ctx, s.Snapshot, urlkey.Range{}, s.Shared.Recrawl, time.Now(), s.Run, s.list.Name)
	defer schedule.Close()
	schedule.Hosts = s.Rules.Hosts
	err := targets.Each(func(target *queuedURL) error {
		rows, open := 0, true
		for row := visited.Find(target.Key); row != nil && row.URL == target.URL; row = visited.Next() {
			rows++
			open = open && rows <= max(1, visits(target.Chain, target.URL)) && row.IsRedirect() && hops(row.Chain) < hop && (target.Revisit || row.Code == outcomes.CodeSetsCookie)
		}
		entry := cmp.Or(entries.Find(target.Key), &record.Entry{Key: target.Key})
		if !open || rows == 0 && !needsVisit(entry, schedule) {
			return nil
		}
		// Shares take a hop together, so that each sees the same redirects, however fast the others are. A hop that
		// needs a cookie cannot wait, as the next pass may run on another worker.
		early := hop > s.Share.Pass && !s.Share.LastPass && !target.Revisit
		if s.Share.Of > 1 && (early || !s.owns(ctx, cmp.Or(target.FetchedAs, target.URL))) {
			s.Waiting = !s.Share.LastPass
			return nil
		}
		return wave.add(target, entry.Signature != "")
	})
	return cmp.Or(err, visited.Err(), entries.Err(), schedule.Err())
}

// needsVisit tells whether a redirect's target is to be fetched. One that has no page is, even if it is not due:
// the page that redirects may have moved there.
func needsVisit(target *record.Entry, schedule *frontier.Schedule) bool {
	switch target.Status {
	case outcomes.RedirTemp: // a stop on the way, which may be there to set a cookie
		return true
	case outcomes.RedirPerm, outcomes.Gone:
		return schedule.WhyClaimed(target) == ""
	}
	return schedule.WhyNotDue(target) == ""
}
