// Command blocklist is a URL filter that reads a blocklist in the format of a hosts file, as many are published.
package main

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/schema"
)

type settings struct {
	Hosts      schema.File `key:"hosts" required:"true" help:"Lines of an address and the hosts to block, such as: 0.0.0.0 ads.example.org"`
	Subdomains bool        `key:"subdomains" default:"true" help:"Block the hosts below a listed one too."`

	blocked map[string]sdk.Rule
}

func (s *settings) Load(setup *sdk.Setup) error {
	s.blocked = map[string]sdk.Rule{}
	for line := range sdk.Lines("hosts", setup.File(s.Hosts)) {
		text, _, _ := strings.Cut(line.Text, "#")
		words := strings.Fields(strings.ToLower(text))
		if len(words) == 0 {
			continue
		}
		if _, err := netip.ParseAddr(words[0]); err != nil || len(words) == 1 {
			setup.Report(sdk.Problem{Rule: line, Message: "a line is an address and at least one host"})
		}
		for _, host := range words[1:] {
			s.blocked[host] = sdk.Rule{Text: host, Setting: line.Setting, Line: line.Line}
		}
	}
	return nil
}

func decide(s *settings, address string) sdk.Answer {
	parsed, err := url.Parse(address)
	if err != nil {
		return sdk.Reject("its host cannot be read")
	}
	for host := strings.ToLower(parsed.Hostname()); host != ""; _, host, _ = strings.Cut(host, ".") {
		if rule, ok := s.blocked[host]; ok {
			return sdk.Reject("its host is on the blocklist").By(rule)
		}
		if !s.Subdomains {
			break
		}
	}
	return sdk.Accept()
}

var plugin = sdk.Filter("blocklist", "Rejects the hosts of a hosts file.", decide)

func main() { sdk.Serve(plugin) }
