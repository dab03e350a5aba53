package fetcher

import (
	"cmp"
	"slices"
	"time"
)

const slowestShown = 3

// Status is the state of a Fetcher's work. Pages, Errors, Done and Bytes add up over all of its fetches.
type Status struct {
	Waiting int   // workers with no URL while some wait for their queues
	Active  int   // workers at work on a URL
	Pages   int   // successful answers
	Errors  int   // answers with the outcome Retry
	Done    int   // answers of any kind
	Bytes   int64 // of bodies, decoded
	Queued  int   // URLs that have been read and not yet started
	Queues  int
	Slowest []QueueStatus // those that will take longest, first
}

// QueueStatus is the state of one queue.
type QueueStatus struct {
	Key    string
	Queued int
	Left   time.Duration // an estimate
}

func (s *Status) count(response *Response, size int64) {
	s.Done++
	s.Bytes += size
	switch response.Outcome {
	case Success:
		s.Pages++
	case Retry:
		s.Errors++
	}
}

// Status may be called from any goroutine.
func (f *Fetcher) Status() Status {
	f.hosts.mu.Lock()
	status := f.totals
	for r := range f.fetches {
		r.addStatus(&status)
	}
	f.hosts.mu.Unlock()
	slices.SortFunc(status.Slowest, func(a, b QueueStatus) int { return cmp.Or(cmp.Compare(b.Left, a.Left), cmp.Compare(a.Key, b.Key)) })
	status.Slowest = slices.Clone(status.Slowest[:min(len(status.Slowest), slowestShown)])
	return status
}

func (r *fetch) addStatus(status *Status) {
	queued, now := 0, time.Now()
	queues := make(map[*queue]QueueStatus, len(r.queues))
	for _, l := range r.lanes {
		queued += l.waiting()
		if q := l.queue; q != nil && l.waiting() > 0 {
			limit, sum := l.site.limit(l.route), queues[q]
			each := (limit.delay + q.typical) / time.Duration(limit.connections)
			queues[q] = QueueStatus{q.key, sum.Queued + l.waiting(), sum.Left + each*time.Duration(l.waiting())}
		}
	}
	for q, sum := range queues {
		sum.Left += max(q.pace.restUntil.Sub(now), 0)
		status.Slowest = append(status.Slowest, sum)
	}
	status.Queued += queued
	status.Queues += len(queues)
	status.Active += r.working
	if queued > 0 {
		status.Waiting += r.options.Threads - r.working
	}
}
