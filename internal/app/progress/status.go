package progress

import (
	"fmt"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// statusInterval is the time between status lines, and the time over which recent rates are taken.
const statusInterval = 5 * time.Second

// Status is the figures of a fetch's status line.
type Status struct {
	Waiting     int64   `json:"spinwaiting"`
	Active      int64   `json:"active"`
	Pages       int64   `json:"pages"`
	NotModified int64   `json:"notmodified"` // these count as pages in the rates
	Errors      int64   `json:"errors"`
	Bytes       int64   `json:"bytes"`
	PageRate    float64 `json:"pages_per_second"`
	RecentPages float64 `json:"recent_pages_per_second"`
	BitRate     float64 `json:"kbits_per_second"`
	RecentBits  float64 `json:"recent_kbits_per_second"`
	Queued      int64   `json:"queued"`
	Queues      int64   `json:"queues"`
}

// String returns the line as Nutch spells it.
func (s Status) String() string {
	return fmt.Sprintf("%d/%d spinwaiting/active, %d pages, %d errors, %.1f %.1f pages/s, %.0f %.0f kb/s, %d URLs in %d queues",
		s.Waiting, s.Active, s.Pages, s.Errors, s.PageRate, s.RecentPages, s.BitRate, s.RecentBits, s.Queued, s.Queues)
}

// Meter works out the rates of one fetch from its progress.
type Meter struct {
	first  reading
	recent []reading // from the last one that is at least statusInterval old
}

type reading struct {
	time         time.Time
	pages, bytes int64
}

// NewMeter is for a fetch that started at the given time.
func NewMeter(started time.Time) *Meter {
	return &Meter{first: reading{time: started}, recent: []reading{{time: started}}}
}

// Read takes the progress at a time, which is later than the last.
func (m *Meter) Read(at time.Time, progress journal.Progress) Status {
	figures := progress.Figures
	now := reading{at, figures["pages"] + figures["notmodified"], figures["bytes"]}
	m.recent = append(m.recent, now)
	for at.Sub(m.recent[1].time) >= statusInterval {
		m.recent = m.recent[1:]
	}
	status := Status{
		Waiting: figures["waiting"], Active: figures["active"], Pages: figures["pages"], NotModified: figures["notmodified"], Errors: figures["errors"],
		Bytes: now.bytes, Queued: figures["queued"], Queues: figures["queues"],
	}
	status.PageRate, status.BitRate = now.since(m.first)
	status.RecentPages, status.RecentBits = now.since(m.recent[0])
	return status
}

// since returns the rates since an earlier reading. They stop at 0, since counts fall when a task restarts elsewhere.
func (r reading) since(earlier reading) (pages, kilobits float64) {
	seconds := r.time.Sub(earlier.time).Seconds()
	if seconds <= 0 {
		return 0, 0
	}
	return max(0, float64(r.pages-earlier.pages)/seconds), max(0, float64(r.bytes-earlier.bytes)*8/1024/seconds)
}
