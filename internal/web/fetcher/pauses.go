package fetcher

import (
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Pauses holds, by origin, the times until which sites have asked with Retry-After to be left alone.
type Pauses map[string]time.Time

// Add takes in other pauses, and keeps the longer where both have one.
func (p Pauses) Add(other Pauses) {
	for origin, until := range other {
		p[origin] = later(p[origin], until)
	}
}

// AddPauses takes in what sites have asked of other processes.
func (h *Hosts) AddPauses(pauses Pauses) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pauses.Add(pauses)
}

// TakeNewPauses gives what sites have asked of this process since the last call.
func (h *Hosts) TakeNewPauses() Pauses {
	h.mu.Lock()
	defer h.mu.Unlock()
	taken := h.newPauses
	h.newPauses = Pauses{}
	return taken
}

// keepPause has a lane wait for what its site has asked, or puts the site off if that is too long.
func (r *fetch) keepPause(l *lane, now time.Time) {
	until, longest := r.hosts.pauses[l.route.origin()], r.longestDelay(l)
	if until.Sub(now) > longest {
		l.site.putOffForPause(until, longest)
	} else {
		l.queue.pace.rest(until)
	}
}

func (s *site) putOffForPause(until time.Time, longestWait time.Duration) {
	s.putOff(until, fmt.Sprintf("host put off: its Retry-After is above http.max_crawl_delay (%s)", schema.FormatDuration(longestWait)))
}

// notePause remembers the Retry-After of an attempt that has just ended.
func (h *Hosts) notePause(r *route, a *attempt, now time.Time) {
	if a.overloaded && a.retryAfter > 0 {
		pause := Pauses{r.origin(): now.Add(a.retryAfter)}
		h.pauses.Add(pause)
		h.newPauses.Add(pause)
	}
}
