package runs

import "github.com/crawlplan/crawlplan/internal/store/journal"

// Hosts is how hosts have answered a run, over all of its crawls.
type Hosts struct {
	Slow    []journal.Host `json:"slow"`
	Failing []journal.Host `json:"failing"`
	// OtherErrors is those of the run's errors whose hosts are not listed.
	OtherErrors int64 `json:"other_errors"`
}

func hostsOf(hosts []journal.Host, errors int64) Hosts {
	failing := journal.FailingHosts(hosts)
	for _, host := range failing {
		errors -= host.Failed
	}
	return Hosts{journal.SlowHosts(hosts, journal.SlowHostsShown), failing, max(0, errors)}
}
