package fetch

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
)

const (
	// hostsTallied is the number of hosts at which all but the worst are forgotten.
	hostsTallied = 2 * journal.FailingHostsKept
	// A request that is cut off counts against its host if it has waited this long, and twice the host's mean.
	stalledAfter = time.Second
)

// Tally counts a task's rows as they come, in all and by host. It is safe for concurrent use, and its zero value is empty.
type Tally struct {
	mutex      sync.Mutex
	all, saved journal.Counts
	hosts      map[string]journal.Host
}

// AddTo puts the counts and the worst hosts into a report of progress.
func (t *Tally) AddTo(progress *journal.Progress) {
	t.mutex.Lock()
	maps.Copy(progress.Figures, t.all.Figures(""))
	maps.Copy(progress.Figures, t.saved.Figures(journal.SavedPrefix))
	hosts := slices.Collect(maps.Values(t.hosts))
	t.mutex.Unlock()
	progress.Hosts = journal.WorstHosts(hosts, journal.HostsKept)
}

// Observe times a request.
func (t *Tally) Observe(request fetcher.Observation) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	host := journal.Host{Name: hostAndPort(request.URL), Requests: 1, Seconds: request.Duration.Seconds(), Reason: request.Failure}
	if request.CutOff {
		if request.Duration < stalledAfter || host.Seconds < 2*t.hosts[host.Name].Seconds {
			return
		}
		host.Reason = "no answer after " + text.Duration(request.Duration) + ", when the fetch was stopped"
	}
	host.LastFailed = host.Reason != ""
	t.addHost(host)
}

// addRow gives what the row adds to the counts.
func (t *Tally) addRow(row *record.Page) journal.Counts {
	counts, host := journal.Counts{Bytes: int64(row.Body.Length)}, journal.Host{Name: hostAndPort(row.URL), Tried: 1}
	switch row.Outcome {
	case outcomes.Success:
		counts.Pages = 1
	case outcomes.NotModified:
		counts.NotModified = 1
	case outcomes.Retry:
		counts.Errors, host.Failed, host.Reason = 1, 1, row.Reason
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.all = t.all.Plus(counts)
	t.addHost(host)
	return counts
}

func (t *Tally) addSaved(counts journal.Counts) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.saved = t.saved.Plus(counts)
}

func (t *Tally) addHost(host journal.Host) {
	if known, found := t.hosts[host.Name]; found {
		t.hosts[known.Name] = known.Plus(host)
		return
	}
	if t.hosts == nil || len(t.hosts) == hostsTallied {
		worst := journal.WorstHosts(slices.Collect(maps.Values(t.hosts)), journal.HostsKept)
		t.hosts = map[string]journal.Host{}
		for _, kept := range worst {
			t.hosts[kept.Name] = kept
		}
	}
	host.Name = strings.Clone(host.Name)
	t.hosts[host.Name] = host
}

func hostAndPort(url string) string {
	_, authority, _ := strings.Cut(credential.Strip(urlkey.Key{URL: url}.Site().URL), "://")
	return strings.TrimSuffix(authority, "/")
}
