package fetcher

import (
	"slices"
	"time"
)

// The methods in this file run with hosts.mu held.

func (r *fetch) join(l *lane, key string) {
	q, ok := r.queues[key]
	if !ok {
		q = &queue{key: key, fetch: r, pace: r.hosts.pace(key, time.Now())}
		q.pace.queues = append(q.pace.queues, q)
		r.queues[key] = q
	}
	l.queue = q
	q.members++
	q.queued += l.backlog.count
	r.keepPause(l, time.Now())
}

func (r *fetch) countQueued(l *lane, change int) {
	r.queued += change
	if l.queue != nil {
		l.queue.queued += change
	}
}

func (r *fetch) drop(q *queue) {
	q.pace.queues = slices.DeleteFunc(q.pace.queues, func(other *queue) bool { return other == q })
	delete(r.queues, q.key)
}

// review brings the heaps up to date after a change to a lane, and closes the lane if it has run dry.
func (r *fetch) review(l *lane) {
	q := l.queue
	if q == nil {
		return
	}
	if l.head == nil && l.backlog.count > 0 {
		var err error
		l.head, err = l.backlog.pop(&r.spill)
		r.fail(err)
	}
	if l.hasWork() {
		q.lanes.set(l)
	} else {
		q.lanes.remove(l)
	}
	r.schedule(q, time.Now())
	if l.isDone() {
		delete(r.lanes, l.route.origin())
		q.members--
		if q.members == 0 {
			r.drop(q)
		}
		r.changed.Broadcast()
	}
}

func (r *fetch) schedule(q *queue, now time.Time) {
	if at, ok := r.readyAt(q, now); ok {
		q.readyAt = later(at, now) // so that ready queues take turns
		r.ready.set(q)
	} else {
		r.ready.remove(q)
	}
}

// readyAt tells when the queue's next job may start; ok is false if that does not depend on the time alone.
func (r *fetch) readyAt(q *queue, now time.Time) (at time.Time, ok bool) {
	if len(q.lanes) == 0 {
		return time.Time{}, false
	}
	l := q.lanes[0]
	if !l.needsRequest(now, r.config.MaxCrawlDelay) {
		return now, true
	}
	q.limit = l.site.limit(l.route)
	q.limit.delay = min(q.limit.delay, r.longestDelay(l))
	if l.continuesTurn() {
		return q.pace.readyAt(limit{connections: q.limit.connections})
	}
	at, ok = q.pace.readyAt(q.limit)
	if !r.options.QueuesIdle {
		at = later(at, r.began.Add(q.limit.delay))
	}
	return at, ok
}

func (r *fetch) longestDelay(l *lane) time.Duration {
	return max(l.route.delay, r.config.MaxCrawlDelay)
}

// dispatch hands out the jobs whose time has come, and sets the timer for the next.
func (r *fetch) dispatch() {
	for r.working < r.options.Threads && len(r.ready) > 0 && r.ctx.Err() == nil {
		q, now := r.ready[0], time.Now()
		if q.readyAt.After(now) {
			r.timer.Reset(q.readyAt.Sub(now))
			return
		}
		// Another fetch may have used the pace since.
		if at, ok := r.readyAt(q, now); !ok || at.After(now) {
			r.schedule(q, now)
			continue
		}
		j := q.lanes[0].take(now)
		if j.answer == nil {
			q.pace.acquire()
			q.lastPage = j.LoadedBy
		}
		if j.robotsFor == nil {
			r.countQueued(j.lane, -1)
		}
		r.review(j.lane)
		r.working++
		if r.working > r.workers {
			r.workers++
			go r.work()
		}
		r.jobs <- j
	}
}

// release gives a lane's connection back, and offers it to each fetch that waits for it, to a new one first each time.
func (r *fetch) release(l *lane, now time.Time) {
	p := l.queue.pace
	p.release(now, r.longestDelay(l))
	first := p.queues[0]
	p.queues[copy(p.queues, p.queues[1:])] = first
	for _, q := range p.queues {
		q.fetch.schedule(q, now)
		q.fetch.dispatch()
	}
}
