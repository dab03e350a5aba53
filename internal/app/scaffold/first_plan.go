package scaffold

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/plugins"
)

// assets is the URLs that a first plan leaves out.
const assets = `(?i)\.(css|js|ico|png|jpe?g|gif|svg|webp|woff2?|mp[34]|zip|gz|iso|exe)$`

//go:embed plan.yaml.tmpl
var planTemplate string

// site is one of the URLs, and the part of its host that lies below it.
type site struct {
	Seed   string
	rule   string
	origin string
	folder string // with no final slash
}

type draft struct {
	Sites          []site
	Rules          []string
	Private, Local []string
	Tests          []settings.URLTest
}

// FirstPlan returns a commented plan that keeps below the URLs. An error means that one of them is wrong.
func FirstPlan(ctx context.Context, urls []string) ([]byte, error) {
	d := draft{Rules: []string{"-" + assets}}
	for _, text := range urls {
		seed, err := normalize(ctx, text)
		if err != nil {
			return nil, err
		}
		site := siteOf(seed)
		d.Sites, d.Rules = appendNew(d.Sites, site), appendNew(d.Rules, site.rule)
		if regexp.MustCompile(assets).MatchString(site.Seed) {
			d.Rules = slices.Insert(d.Rules, 0, "+^"+regexp.QuoteMeta(site.Seed)+"$")
		}
		d.allow(seed.Hostname())
	}
	d.addTests()
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	var plan bytes.Buffer
	err := template.Must(template.New("plan").Funcs(template.FuncMap{"quote": quote}).Parse(planTemplate)).Execute(&plan, d)
	return plan.Bytes(), err
}

// normalize spells a URL as the rules of the plan will see it.
func normalize(ctx context.Context, text string) (*url.URL, error) {
	whole := strings.ReplaceAll(urlkey.Typed(text)[0], "{", "%7B") // so that no part reads as an expression
	if !strings.Contains(whole, "://") {
		whole = "https://" + whole
	}
	if given, err := url.Parse(whole); err == nil && given.User != nil {
		return nil, fmt.Errorf("%s holds a user's name: leave it out, and put credentials under http.hosts as secrets", given.Redacted())
	}
	chain, _ := plugins.Preview(settings.Defaults().URLs, nil)
	verdicts, err := urlrules.Rules{Chain: chain}.Decide(ctx, []string{whole}, urlrules.BothStages)
	if err != nil {
		return nil, err
	}
	seed, err := url.Parse(verdicts[0].URL)
	if err == nil {
		_, err = settings.HostKey(seed.Host)
	}
	if err != nil || !verdicts[0].Accepted {
		return nil, fmt.Errorf("%q is not an http or https URL", text)
	}
	return seed, nil
}

// siteOf takes a last segment with a dot in it for a file, whose neighbours belong to the site too. The rule allows
// either scheme and www., since sites redirect between those.
func siteOf(seed *url.URL) site {
	folder := seed.EscapedPath()
	if regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]*$`).MatchString(folder) {
		folder, _ = path.Split(folder)
	}
	folder = strings.TrimSuffix(folder, "/")
	host := regexp.QuoteMeta(seed.Host)
	if _, err := netip.ParseAddr(seed.Hostname()); err != nil && strings.Contains(seed.Hostname(), ".") {
		host = `(www\.)?` + strings.TrimPrefix(host, `www\.`)
	}
	below := "/"
	if folder != "" {
		below = regexp.QuoteMeta(folder) + `([/?#]|$)`
	}
	return site{Seed: seed.String(), rule: "+^https?://" + host + below, origin: seed.Scheme + "://" + seed.Host, folder: folder}
}

func (d *draft) allow(host string) {
	address, err := netip.ParseAddr(host)
	switch {
	case host == "localhost" || strings.HasSuffix(host, ".localhost"):
		d.Private = appendNew(appendNew(d.Private, "127.0.0.0/8"), "::1/128")
		d.Local = appendNew(d.Local, host)
	case err == nil && settings.Refuses(nil, address):
		d.Private = appendNew(d.Private, netip.PrefixFrom(address, address.BitLen()).String())
		if address.IsLoopback() {
			d.Local = appendNew(d.Local, host)
		}
	}
}

func (d *draft) addTests() {
	first := d.Sites[0]
	below := first.origin + first.folder
	d.Tests = []settings.URLTest{
		{URL: below + "/some/page.html", Expect: "accept"},
		{URL: below + "/logo.png", Expect: "reject"},
		{URL: below + "/a/b/a/b/a/b/a/b/", Expect: "reject"},
	}
	for _, outside := range []string{first.origin + "/elsewhere/", "https://elsewhere.example/"} {
		if !slices.ContainsFunc(d.Sites, func(s site) bool { return regexp.MustCompile(s.rule[1:]).MatchString(outside) }) {
			d.Tests = append(d.Tests, settings.URLTest{URL: outside, Expect: "reject"})
			return
		}
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
