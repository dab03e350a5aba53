package fetcher

import (
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/robots"
)

const (
	robotsLifetime = 24 * time.Hour
	putOffTime     = time.Hour
	maxFailures    = 8 // a timeout counts twice
	minBackOff     = 200 * time.Millisecond
	maxBackOff     = 30 * time.Second
	maxDoublings   = 4
)

// site is what is known of one origin: its robots.txt, and how it has been answering.
type site struct {
	key   siteKey
	bytes int

	rules       *robots.Rules
	rulesExpire time.Time

	servesPages  bool
	failures     int // for the URLs that have failed since the last answer
	lastFailure  time.Time
	putOffUntil  time.Time
	putOffCode   string
	putOffReason string
	absent       bool // as Response.HostAbsent
}

func (s *site) isPutOff(now time.Time) bool { return now.Before(s.putOffUntil) }

func (s *site) hasRules(now time.Time) bool { return s.rules != nil && now.Before(s.rulesExpire) }

func (s *site) putOff(until time.Time, reason string) {
	if until.After(s.putOffUntil) {
		s.putOffUntil, s.putOffCode, s.putOffReason, s.failures = until, outcomes.CodePutOff, reason, 0
	}
}

// limit gives the route's pace, slowed to one connection by a Crawl-delay or while the site is failing.
func (s *site) limit(r *route) limit {
	l := limit{r.delay, r.connections}
	if s.rules != nil && s.rules.CrawlDelay > 0 {
		l = limit{max(l.delay, s.rules.CrawlDelay), 1}
	}
	if s.failures > 0 {
		l.connections = 1
	}
	return l
}

// note takes in an attempt that has just ended, and gives the time for which the queue must rest.
func (s *site) note(a *attempt, j *job, delay, longestWait time.Duration, now time.Time) time.Duration {
	if !a.overloaded {
		s.failures, s.servesPages = 0, s.servesPages || j.robotsFor == nil && a.Status != 0
		return 0
	}
	if a.retryAfter > longestWait {
		s.putOffForPause(now.Add(a.retryAfter), longestWait)
		return 0
	}
	// Pages that are known to be broken say little of their site, so they do not count as its failures. Nor do requests that
	// were already under way at the last one.
	knownBroken := j.earlier > 0 || j.FailedBefore && s.servesPages
	if !knownBroken && a.Time.After(s.lastFailure) {
		s.failures, s.lastFailure = s.failures+1, now
		if a.timedOut {
			s.failures++
		}
	}
	doublings := j.earlier
	if !knownBroken {
		doublings = max(s.failures-1, 0)
	}
	if s.failures >= maxFailures {
		s.putOff(now.Add(putOffTime), "host put off after repeated failures: "+a.Reason)
	}
	return max(a.retryAfter, delay+min(max(delay, minBackOff)<<min(doublings, maxDoublings), maxBackOff))
}
