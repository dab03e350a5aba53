package stock

import (
	"strings"

	"github.com/crawlplan/crawlplan/plugins/sdk"
)

// domainList is the domain and domaindenylist filters.
type domainList struct {
	ruleSource
	Subdomains bool `key:"subdomains" help:"Let every name cover the hosts below it. Otherwise only a registered domain or a public suffix does."`

	lines map[string]int // by hostKey
	miss  sdk.Answer
}

func (l *domainList) Load(setup *sdk.Setup) error {
	l.lines = map[string]int{}
	l.miss = sdk.Reject("its host is not listed").By(l.whole())
	return l.each(setup, func(line sdk.Rule) error {
		name, err := ruleHost(strings.TrimSpace(line.Text))
		if err == nil && l.lines[name] == 0 {
			l.lines[name] = line.Line
		}
		return err
	})
}

type domainAllowList struct{ domainList }

func (l *domainAllowList) Load(setup *sdk.Setup) error {
	err := l.domainList.Load(setup)
	if err == nil && len(l.lines)+len(l.problems) == 0 {
		l.warn(l.whole(), "the list is empty, so the filter accepts every URL", "list a domain, or remove the filter")
	}
	return err
}

func (l *domainAllowList) allow(url string) sdk.Answer {
	return l.decide(url, sdk.Accept(), l.miss)
}

func (l *domainList) deny(url string) sdk.Answer {
	return l.decide(url, sdk.Reject("its host is listed"), sdk.Accept())
}

func (l *domainList) decide(url string, hit, miss sdk.Answer) sdk.Answer {
	if len(l.lines) == 0 {
		return sdk.Accept()
	}
	p, ok := split(url)
	if !ok {
		return malformed(errNoScheme)
	}
	host := p.hostKey()
	for name := range parents(host) {
		if line := l.lines[name]; line != 0 && (name == host || l.Subdomains || coversSubdomains(name, host)) {
			return hit.By(l.rule(listed{name, line}))
		}
	}
	return miss
}

func coversSubdomains(name, host string) bool {
	domain, suffix := registered(host)
	return name == domain || name == suffix
}
