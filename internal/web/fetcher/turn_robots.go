package fetcher

import (
	"context"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/robots"
)

// siteRules is a site's robots.txt, or else the answer for every URL of the site.
type siteRules struct {
	*robots.Rules
	failure Response
}

// rulesFor fetches a site's robots.txt, unless that is known or the site is put off.
func (t *Turn) rulesFor(ctx context.Context, client *Fetcher, route *route) (known siteRules, err error) {
	r, key := t.fetch, t.fetch.siteKey(route)
	r.locked(func() {
		switch s, now := r.hosts.site(key), time.Now(); {
		case s.isPutOff(now):
			known.failure = Response{Outcome: outcomes.Retry, Code: s.putOffCode, Reason: s.putOffReason}
		case r.hosts.pauses[route.origin()].After(now):
			known.failure = Response{Outcome: outcomes.Retry, Code: outcomes.CodePutOff, Reason: "host put off: it has asked for a pause"}
		case s.hasRules(now):
			known.Rules = s.rules
		}
	})
	if known.Rules != nil || known.failure.Code != "" {
		return known, nil
	}
	// The request outlasts the page, so that a host which never answers is waited for only once.
	answered := r.robotsLoads.DoChan(key.origin+client.network.key, func() (any, error) { return r.loadRobots(client, route) })
	select {
	case <-ctx.Done():
		return known, ctx.Err()
	case result := <-answered:
		return result.Val.(siteRules), result.Err
	}
}

func (r *fetch) loadRobots(client *Fetcher, of *route) (siteRules, error) {
	j, route := &job{Request: Request{URL: of.origin() + "/robots.txt"}}, of
	for {
		a, err := r.requestWhole(r.ctx, client, route, j.Request, bodyRule{limit: robots.MaxSize + 1})
		if err != nil {
			return siteRules{}, err
		}
		if next := nextRobotsRequest(j, a); next != nil {
			origin, _ := splitURL(next.URL)
			if target, err := client.route(origin); err == nil {
				j, route = next, target.anonymous()
				continue
			}
		}
		loaded := siteRules{Rules: r.readRobots(a, of), failure: Response{Outcome: outcomes.Retry}}
		loaded.failure.Code, loaded.failure.Reason = robotsFailure(j, a)
		if a.Code != outcomes.CodePrivateAddress { // which another page may be allowed to reach
			r.locked(func() { r.keepRobots(r.hosts.site(r.siteKey(of)), loaded.Rules, j, a) })
		}
		return loaded, nil
	}
}
