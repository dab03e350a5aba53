package journal

import (
	"cmp"
	"slices"

	"github.com/crawlplan/crawlplan/schema"
)

const (
	// FailingHostsKept is how many failing hosts a run records.
	FailingHostsKept = 2000
	// HostsKept is how many slow hosts a report of progress has, and how many failing ones a sample has.
	HostsKept = 100
)

// Host is how one host has answered a fetch or a run.
type Host struct {
	Name     string       `json:"host"`            // with the port, if its URLs have one
	Crawl    schema.Crawl `json:"crawl,omitempty"` // one that has its URLs
	Tried    int64        `json:"tried"`           // URLs
	Failed   int64        `json:"failed"`
	Reason   string       `json:"reason,omitempty"` // of the newest failure
	Requests int64        `json:"requests"`         // with retries, and those that timed out
	Seconds  float64      `json:"seconds"`          // the mean time of a request
	// LastFailed says that its last request failed, although the URL may still wait for a retry.
	LastFailed bool `json:"last_failed,omitempty"`
}

// IsFailing tells whether any of the host's URLs has failed, or is about to.
func (h Host) IsFailing() bool { return h.Failed > 0 || h.LastFailed }

// Plus adds what the host did later.
func (h Host) Plus(later Host) Host {
	if later.Requests > 0 {
		h.Requests += later.Requests
		h.Seconds += (later.Seconds - h.Seconds) * float64(later.Requests) / float64(h.Requests)
		h.LastFailed = later.LastFailed
	}
	if later.IsFailing() {
		h.Reason, h.Crawl = later.Reason, later.Crawl
	}
	h.Tried, h.Failed = h.Tried+later.Tried, h.Failed+later.Failed
	return h
}

func busierHost(earlier, later Host) Host {
	if earlier.Requests > later.Requests {
		return earlier
	}
	return later
}

// AddHosts adds up two lists, and keeps the worst hosts.
func AddHosts(earlier, later []Host) []Host { return uniteHosts(earlier, later, Host.Plus) }

func uniteHosts(earlier, later []Host, join func(earlier, later Host) Host) []Host {
	if len(later) == 0 {
		return earlier
	}
	all, places := slices.Clone(earlier), map[string]int{}
	for i, host := range all {
		places[host.Name] = i
	}
	for _, host := range later {
		if i, known := places[host.Name]; known {
			all[i] = join(all[i], host)
		} else {
			all = append(all, host)
		}
	}
	return WorstHosts(all, HostsKept)
}

// WorstHosts gives the failing hosts, followed by those of the slowest few that are not among them.
func WorstHosts(hosts []Host, slowest int) []Host {
	return withSlowest(FailingHosts(hosts), hosts, slowest)
}

// fewHosts is WorstHosts for a sample.
func fewHosts(hosts []Host) []Host {
	failing := FailingHosts(hosts)
	return withSlowest(failing[:min(len(failing), HostsKept)], hosts, HostsKept)
}

func withSlowest(worst, hosts []Host, slowest int) []Host {
	for _, host := range SlowHosts(hosts, slowest) {
		if !host.IsFailing() || !slices.Contains(worst, host) {
			worst = append(worst, host)
		}
	}
	return worst
}

// FailingHosts gives up to FailingHostsKept of them, those with the most failures first.
func FailingHosts(hosts []Host) []Host {
	failing := slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return !h.IsFailing() })
	slices.SortFunc(failing, func(a, b Host) int { return cmp.Or(cmp.Compare(b.Failed, a.Failed), cmp.Compare(a.Name, b.Name)) })
	return failing[:min(len(failing), FailingHostsKept)]
}

// SlowHosts gives the hosts whose requests took longest, the slowest first.
func SlowHosts(hosts []Host, most int) []Host {
	slow := slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return h.Requests == 0 })
	slices.SortFunc(slow, func(a, b Host) int { return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Name, b.Name)) })
	return slow[:min(len(slow), most)]
}
