package crawl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// AcceptedDeletions is the key of Accepted that lifts max_delete. The others are the URLs of sites.
const AcceptedDeletions = "deletions"

// Accepted is the losses that the user has told the next run to believe. Each has the id of the run that took it
// up, or "" until one does.
type Accepted map[string]string

// Covers tells whether a run may believe a loss.
func (a Accepted) Covers(run, key string) bool {
	taker, accepted := a[key]
	return accepted && (taker == "" || taker == run)
}

// Waiting lists the keys that no run has taken up.
func (a Accepted) Waiting() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(key string) bool { return a[key] != "" })
}

// Accept commits that the next run is to believe some losses. The caller holds the lock.
func (s *Store) Accept(ctx context.Context, keys ...string) error {
	_, err := s.Commit(ctx, 0, Origin{Step: "accept"}, func(m *Manifest) error {
		keys := slices.Concat(m.Accepted.Waiting(), keys)
		m.Accepted = Accepted{}
		for _, key := range keys {
			m.Accepted[key] = ""
		}
		return nil
	})
	return err
}

// SitesOf gives the URLs of the sites on which the crawl has pages or assets, and that fit what a user typed: a host, with or
// without a scheme and a port.
func (s *Snapshot) SitesOf(ctx context.Context, typed string) (sites []string, err error) {
	address := strings.TrimSpace(typed)
	if !strings.Contains(address, "://") {
		address = "any://" + address
	}
	wanted, err := url.Parse(address)
	if err != nil || wanted.Hostname() == "" {
		return nil, fmt.Errorf("%q is not a host: give a name such as docs.example.org, with or without a port", typed)
	}
	host := urlkey.Host(address)
	add := func(key urlkey.Key, isStored bool) error {
		if site := key.Site().URL; isStored && !slices.Contains(sites, site) && urlkey.Host(site) == host && fits(site, wanted) {
			sites = append(sites, strings.Clone(site))
		}
		return nil
	}
	query := table.Query{Range: urlkey.OfDomain(host), Columns: []string{"status", "outcome"}}
	err = cmp.Or(
		s.Entries(ctx, query).Each(func(entry *record.Entry) error { return add(entry.Key, entry.HasPage()) }),
		s.AssetRows(ctx, query).Each(func(asset *record.Asset) error { return add(asset.Key, asset.IsStored()) }))
	if err == nil && sites == nil {
		err = fmt.Errorf("the crawl has no page of %q", typed)
	}
	return sites, err
}

func fits(site string, wanted *url.URL) bool {
	parsed, err := url.Parse(site)
	if err != nil || wanted.Scheme != "any" && wanted.Scheme != parsed.Scheme {
		return false
	}
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	return wanted.Port() == "" || wanted.Port() == port
}
