package scaffold

import (
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// Audit is what the audit command is asked for.
type Audit struct {
	URL         string
	Delay       string // on that host; empty for the default, which is none on this machine
	Connections int    // 0 for the default
	MaxPages    int
	Render      string
	With        map[string]any // the settings of the audit step
}

// Plan gives a plan that crawls the URL's site and audits it. Of all private addresses, it allows only those of that
// host. An error means that the URL is wrong.
func (a Audit) Plan(ctx context.Context) ([]byte, error) {
	seed, err := normalize(ctx, a.URL)
	if err != nil {
		return nil, err
	}
	type object = map[string]any
	pace, private := object{}, []string{}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", seed.Hostname()) // the crawl reports a failure
	for _, address := range addresses {
		if address = address.Unmap(); settings.Refuses(nil, address) {
			private = appendNew(private, netip.PrefixFrom(address, address.BitLen()).String())
		}
		if address.IsLoopback() {
			pace["delay"], pace["connections"] = "0s", 4
		}
	}
	if a.Delay != "" {
		pace["delay"] = a.Delay
	}
	if a.Connections != 0 {
		pace["connections"] = a.Connections
	}
	hosts := object{seed.Host: pace}
	if bare, hasWWW := strings.CutPrefix(seed.Host, "www."); hasWWW {
		hosts[bare] = pace
	} else if net.ParseIP(seed.Hostname()) == nil {
		hosts["www."+bare] = pace
	}
	root := *seed
	root.Path, root.RawPath = "/", ""
	rules := []string{"+^" + regexp.QuoteMeta(seed.String()) + "$", "-" + assets, siteOf(&root).rule}
	return json.MarshalIndent(object{
		"version": 1,
		"agent":   object{"name": "crawlplan-audit"},
		"http":    object{"allow_private": private, "hosts": hosts},
		"render":  object{"when": a.Render},
		"urls":    object{"filters": []object{{"uses": "regex", "with": object{"rules": rules}}, {"uses": "traps"}}},
		"steps": []object{
			{"uses": "inject", "with": object{"urls": []string{seed.String()}}},
			{"uses": "sitemap"},
			{"uses": "crawl", "with": object{"max_pages": a.MaxPages}},
			{"uses": "audit", "with": a.With},
		},
	}, "", "  ")
}
