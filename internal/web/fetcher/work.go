package fetcher

import (
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/panics"
	"github.com/crawlplan/crawlplan/internal/web/parse"
	"github.com/crawlplan/crawlplan/internal/web/robots"
)

// maxRobotsRedirects is the number that RFC 9309 asks crawlers to follow.
const maxRobotsRedirects = 5

func (r *fetch) work() {
	for j := range r.jobs {
		r.fail(r.do(j))
		r.locked(func() {
			j.lane.working--
			r.review(j.lane)
			r.working--
			if r.working == 0 {
				r.changed.Broadcast()
			}
			r.dispatch()
		})
	}
}

// do fails only with a panic.
func (r *fetch) do(j *job) (err error) {
	defer panics.Catch(&err)
	switch {
	case j.answer != nil:
		r.deliver(j.answer)
	case j.robotsFor != nil:
		r.fetchRobots(j)
	default:
		r.fetchPage(j)
	}
	return nil
}

func (r *fetch) deliver(response *Response) {
	r.locked(func() { r.totals.Done++ })
	r.fail(r.handle(response))
}

// try makes a job's request, and frees its connection unless its turn goes on. It gives nil if the fetch was cut off meanwhile.
func (r *fetch) try(j *job, wanted bodyRule) *attempt {
	l := j.lane
	if r.options.Guard != nil {
		r.fail(r.options.Guard())
	}
	turn, began := r.beginTurn(j), time.Now()
	a, err := r.requestPage(j, wanted)
	r.fail(err)
	if err != nil || a.broken && r.ctx.Err() != nil {
		a.body.discard()
		a = nil
	}
	r.observe(j, a, began)
	isHeld := turn.holds(a)
	r.locked(func() {
		now := time.Now()
		if a != nil {
			r.hosts.notePause(l.route, a, now)
			if rest := l.site.note(a, j, l.route.delay, r.longestDelay(l), now); rest > 0 {
				l.queue.pace.rest(now.Add(rest))
			}
			l.queue.typical += (a.Duration - l.queue.typical) / 4
			a.again = a.transient && j.earlier < r.options.Retries && !l.site.isPutOff(now)
		}
		if !isHeld {
			r.release(l, now)
		}
	})
	return a
}

func (r *fetch) fetchPage(j *job) {
	wanted := bodyRule{limit: r.config.MaxBody, name: "http.max_body", wants: r.options.WantsBody}
	if r.options.StreamUpTo > 0 {
		wanted = bodyRule{limit: r.options.StreamUpTo, name: "the limit", stream: true}
	}
	a := r.try(j, wanted)
	if a == nil {
		return
	}
	defer a.body.discard()
	defer a.Turn.End()
	if a.again {
		// At the back of the lane, a page that keeps failing holds up no other.
		r.locked(func() {
			r.push(j.lane, &job{Request: j.Request, earlier: j.earlier + 1, lastStatus: a.Status, lastCode: a.Code, lastReason: a.Reason})
		})
		return
	}
	r.fail(r.hosts.open(r.ctx, a, func() { r.deliver(&a.Response) }))
}

// fetchRobots makes one request on the way to a robots.txt. Each redirect waits in the queue of its own host.
func (r *fetch) fetchRobots(j *job) {
	a := r.try(j, bodyRule{limit: robots.MaxSize + 1}) // so that the parser sees that the file goes on
	if a == nil {
		return
	}
	defer a.body.discard()
	var rules *robots.Rules
	r.fail(r.hosts.open(r.ctx, a, func() { rules = r.readRobots(a, j.robotsFor.route) }))
	r.locked(func() {
		if next := nextRobotsRequest(j, a); next != nil {
			if l, err := r.laneFor(next.URL); err == nil {
				l.robotsJobs = append(l.robotsJobs, next)
				r.review(l)
				return
			}
		}
		l := j.robotsFor
		r.keepRobots(l.site, rules, j, a)
		l.awaitingRobots = false
		r.review(l)
	})
}

// keepRobots notes a site's rules, or with none puts the site off.
func (r *fetch) keepRobots(s *site, rules *robots.Rules, j *job, a *attempt) {
	if now := time.Now(); rules != nil {
		s.rules, s.rulesExpire = rules, now.Add(robotsLifetime)
	} else {
		s.putOffUntil = later(s.putOffUntil, now.Add(putOffTime))
		s.putOffCode, s.putOffReason = robotsFailure(j, a)
		s.absent = a.hostAbsent && j.redirects == 0
	}
	r.hosts.keep(s)
}

// readRobots gives the rules that an answer stands for (RFC 9309, 2.3.1), or nil if the file is unreachable.
func (r *fetch) readRobots(a *attempt, of *route) *robots.Rules {
	switch {
	case a.Outcome == outcomes.Success || a.Oversize:
		rules := robots.Parse(a.Body, r.agent, of.host)
		if of.ignoresRobots {
			return &robots.Rules{Sitemaps: rules.Sitemaps}
		}
		return rules
	case a.Status >= 300 && a.Status < 500 && !a.overloaded, of.ignoresRobots:
		return &robots.Rules{}
	}
	return nil
}

func robotsFailure(j *job, a *attempt) (code, reason string) {
	if a.Code == outcomes.CodePrivateAddress && j.redirects == 0 {
		return a.Code, a.Reason
	}
	return outcomes.CodeRobotsUnreachable, "robots.txt is unreachable: " + a.Reason
}

// nextRobotsRequest gives the retry or redirect that follows an attempt, if any. A host that lets robots.txt time
// out is not given the time again.
func nextRobotsRequest(j *job, a *attempt) *job {
	next := *j
	if a.again && !a.timedOut {
		next.earlier++
		return &next
	}
	if a.Outcome != outcomes.RedirPerm && a.Outcome != outcomes.RedirTemp || j.redirects == maxRobotsRedirects {
		return nil
	}
	target, err := parse.Resolve(j.URL, a.Header.Get("Location"))
	if err != nil {
		return nil
	}
	next.URL = target
	next.redirects++
	return &next
}
