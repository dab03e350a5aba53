package fetcher

import (
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/web/robots"
	"github.com/crawlplan/crawlplan/schema"
)

// job is one attempt at a URL.
type job struct {
	Request
	order      int // among all jobs of the fetch
	earlier    int // attempts that have failed
	lastStatus int // of the latest of those
	lastCode   string
	lastReason string

	lane      *lane
	answer    *Response     // set if no request is needed
	allowedBy *robots.Rules // the rules that were found to allow it
	robotsFor *lane         // set if this fetches that lane's robots.txt
	redirects int           // on the way to that robots.txt

	jar      *cookies // of the session in which it was requested
	unjudged *answer  // its page, if that waits for Turn.CheckSession
}

// lane holds the URLs of one origin in one fetch.
type lane struct {
	heapIndex
	route *route
	site  *site
	queue *queue // nil while the address that it is queued by is being looked up

	robotsJobs     []*job // requests for robots.txt files, which go first
	head           *job
	backlog        backlog
	awaitingRobots bool
	working        int
}

func (l *lane) before(other *lane) bool { return l.order() < other.order() }

func (l *lane) order() int {
	if len(l.robotsJobs) > 0 {
		return -1
	}
	return l.head.order
}

func (l *lane) hasWork() bool {
	return len(l.robotsJobs) > 0 || l.head != nil && !l.awaitingRobots
}

func (l *lane) isDone() bool { return l.head == nil && len(l.robotsJobs) == 0 && l.working == 0 }

// needsRequest tells whether the lane's next job must wait for its queue. If not, the head has been given its answer.
func (l *lane) needsRequest(now time.Time, maxCrawlDelay time.Duration) bool {
	if len(l.robotsJobs) > 0 {
		return true
	}
	if l.head.answer == nil {
		l.head.answer = l.answerOffline(l.head, now, maxCrawlDelay)
	}
	return l.head.answer == nil
}

// answerOffline gives the answer that follows from what is known of the site, if there is one.
func (l *lane) answerOffline(j *job, now time.Time, maxCrawlDelay time.Duration) *Response {
	answer := func(outcome, code, reason string) *Response {
		return &Response{Request: j.Request, Outcome: outcome, Code: code, Reason: reason, Time: now}
	}
	rules, known := l.site.rules, l.site.hasRules(now)
	if known && j.SitemapsOnly {
		return &Response{Request: j.Request, Outcome: outcomes.Success, Sitemaps: rules.Sitemaps, Time: now}
	}
	if code, reason := l.route.refuses(j.URL); code != "" && !j.SitemapsOnly {
		return answer(outcomes.Denied, code, reason)
	}
	if known && j.allowedBy != rules {
		_, target := splitURL(j.URL)
		if rule := rules.Forbids(target); rule != nil {
			return answer(outcomes.Denied, outcomes.CodeRobotsRule, rule.String())
		}
		j.allowedBy = rules
	}
	switch {
	case l.site.isPutOff(now) && j.earlier > 0:
		return &Response{Request: j.Request, Outcome: outcomes.Retry, Status: j.lastStatus, Code: j.lastCode, Reason: j.lastReason, Time: now}
	case l.site.isPutOff(now):
		putOff := answer(outcomes.Retry, l.site.putOffCode, l.site.putOffReason)
		putOff.HostAbsent = l.site.absent && putOff.Code == outcomes.CodeRobotsUnreachable
		return putOff
	case known && rules.CrawlDelay > max(maxCrawlDelay, l.route.delay):
		return answer(outcomes.Retry, outcomes.CodePutOff, fmt.Sprintf("host put off: its Crawl-delay of %s is above http.max_crawl_delay (%s)",
			schema.FormatDuration(rules.CrawlDelay), schema.FormatDuration(maxCrawlDelay)))
	}
	return nil
}

// take removes the next job, which is a request for robots.txt if the head cannot go without one.
func (l *lane) take(now time.Time) *job {
	var j *job
	switch {
	case len(l.robotsJobs) > 0:
		j, l.robotsJobs = l.robotsJobs[0], l.robotsJobs[1:]
	case l.head.answer == nil && !l.site.hasRules(now) && (!l.route.ignoresRobots || l.head.SitemapsOnly):
		j, l.awaitingRobots = &job{Request: Request{URL: l.route.origin() + "/robots.txt", publicOnly: l.head.publicOnly}, robotsFor: l}, true
	default:
		j, l.head = l.head, nil
	}
	j.lane = l
	l.working++
	return j
}

// queue is the lanes of one fetch that share a pace.
type queue struct {
	heapIndex
	key     string
	fetch   *fetch
	pace    *pace
	lanes   priorityQueue[*lane] // those with work, by the order of their next job
	members int
	readyAt time.Time

	lastPage string        // the LoadedBy of its last request
	queued   int           // URLs in its lanes
	limit    limit         // of the lane that was last in front
	typical  time.Duration // a moving average of its requests' durations
}

func (q *queue) before(other *queue) bool { return q.readyAt.Before(other.readyAt) }
