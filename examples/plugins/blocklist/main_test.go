package main

import (
	"testing"

	"github.com/crawlplan/crawlplan/plugins/sdk/sdktest"
)

func TestBlocksListedHostsAndThoseBelow(t *testing.T) {
	p := sdktest.Configure(t, plugin, map[string]any{"hosts": "hosts.txt"})
	p.Rejects("https://ads.example.org/", "http://eu.beacon.example.net:8080/p.gif")
	p.Accepts("https://example.org/", "https://roads.example.org/")
}

func TestSubdomainsCanBeSpared(t *testing.T) {
	p := sdktest.Configure(t, plugin, map[string]any{"hosts": "hosts.txt", "subdomains": false})
	p.Rejects("https://ads.example.org/")
	p.Accepts("https://eu.ads.example.org/")
}
