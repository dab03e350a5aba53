package fetcher

import (
	"cmp"
	"slices"
	"time"
)

const slowestShown = 3

// Status is the state of a Fetcher's work. Done adds up over all of its fetches.
type Status struct {
	Waiting int // workers with no URL while some wait for their queues
	Active  int // workers at work on a URL
	Done    int // answers of any kind
	Queued  int // URLs that have been read and not yet started
	Queues  int
	Slowest []QueueStatus // those that will take longest, first
}

// QueueStatus is the state of one queue.
type QueueStatus struct {
	Key    string
	Queued int
	Left   time.Duration // an estimate
}

// Status may be called from any goroutine.
func (f *Fetcher) Status() Status {
	f.hosts.mu.Lock()
	defer f.hosts.mu.Unlock()
	status, now := f.totals, time.Now()
	for r := range f.fetches {
		status.Queued += r.queued
		status.Active += r.working
		if r.queued > 0 {
			status.Waiting += r.options.Threads - r.working
		}
		for _, q := range r.queues {
			if q.queued > 0 {
				status.Queues++
				status.rank(QueueStatus{q.key, q.queued, q.timeLeft(now)})
			}
		}
	}
	return status
}

func (q *queue) timeLeft(now time.Time) time.Duration {
	each := (q.limit.delay + q.typical) / time.Duration(max(q.limit.connections, 1))
	return each*time.Duration(q.queued) + max(q.pace.restUntil.Sub(now), 0)
}

// rank keeps a queue if it is among the slowest.
func (s *Status) rank(queue QueueStatus) {
	at, _ := slices.BinarySearchFunc(s.Slowest, queue, func(a, b QueueStatus) int {
		return cmp.Or(cmp.Compare(b.Left, a.Left), cmp.Compare(a.Key, b.Key))
	})
	if at < slowestShown {
		s.Slowest = slices.Insert(s.Slowest[:min(len(s.Slowest), slowestShown-1)], at, queue)
	}
}
