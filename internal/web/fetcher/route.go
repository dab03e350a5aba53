package fetcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// route is how the URLs of one origin are requested.
type route struct {
	scheme      string
	authority   string // the host, and the port unless it is the scheme's own
	host        string
	domain      string
	ownQueue    string // set if the plan gives the host a pace of its own
	delay       time.Duration
	connections int
	header      http.Header // shared, and never written to
	common      http.Header // the same, less the host's own
	secrets     *secrets    // those in header

	ignoresRobots bool
	session       *session // nil unless the host has a login or cookies
	confidential  bool     // the session's credentials may be sent
	cookies       *cookies // if set, it takes the place of the session's jar or the run's
}

// anonymous gives the route of a stranger, which sends no credentials and keeps no cookies.
func (r *route) anonymous() *route {
	stranger := r.withCookies(newCookies())
	stranger.header = r.common
	return stranger
}

func (r *route) withCookies(jar *cookies) *route {
	other := *r
	other.cookies = jar
	return &other
}

func (f *Fetcher) cookiesOf(r *route) *cookies {
	switch {
	case r.cookies != nil:
		return r.cookies
	case r.session != nil && r.confidential:
		return r.session.jar.Load()
	}
	return f.hosts.cookies
}

// secretsOf gives what is hidden in a route's answers, or nil.
func (f *Fetcher) secretsOf(r *route) *secrets { return cmp.Or(f.cookiesOf(r).secrets, r.secrets) }

// The reasons for which a URL of a host with a session is denied.
const (
	logoutReason    = "the login, since it looks like the logout; http.hosts.HOST.logout says which URLs are"
	loginPageReason = "the login, since it is the login page"
)

// refuses says why a URL is not requested within the host's session. Its code is "" if it may be.
func (r *route) refuses(url string) (code, reason string) {
	switch {
	case r.session == nil:
	case r.session.isLogout(url):
		return outcomes.CodeLogout, logoutReason
	case r.session.isLoginPage(url):
		return outcomes.CodeLoginPage, loginPageReason
	}
	return "", ""
}

func (r *route) origin() string { return r.scheme + "://" + r.authority }

// hostSettings is an entry of http.hosts.
type hostSettings struct {
	settings.Host
	header  http.Header // the common headers, then the host's
	secrets *secrets    // those in its headers
	session *session
}

func readHostSettings(hosts map[string]settings.Host, common http.Header) (map[string]hostSettings, error) {
	special := map[string]hostSettings{}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		key, err := settings.HostKey(name)
		if err != nil {
			return nil, fmt.Errorf("http.hosts: %w", err)
		}
		if _, repeated := special[key]; repeated {
			return nil, fmt.Errorf("http.hosts: %s is there twice, in different spellings", key)
		}
		header, err := withHeaders(common, hosts[name].Headers)
		if err != nil {
			return nil, fmt.Errorf("http.hosts.%s.headers: %w", name, err)
		}
		special[key] = hostSettings{Host: hosts[name], header: header, secrets: secretsIn(hosts[name].Headers)}
	}
	return special, nil
}

// withHeaders gives a copy of base with extra laid over it. Its errors quote no value, since that may be a secret.
func withHeaders(base http.Header, extra map[string]string) (http.Header, error) {
	header := base.Clone()
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		value := strings.TrimSpace(extra[name])
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%q is not a header name", name)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the value of %s holds a line break or another control character", name)
		}
		header.Set(name, value)
	}
	return header, nil
}

// splitURL gives a URL's origin as it is written, and its path and query as they are sent.
func splitURL(url string) (origin, target string) {
	url, _, _ = strings.Cut(url, "#")
	_, rest, _ := strings.Cut(url, "://")
	end := strings.IndexAny(rest, "/?")
	if end < 0 {
		return url, "/"
	}
	origin, target = url[:len(url)-len(rest)+end], rest[end:]
	if target[0] == '?' {
		target = "/" + target
	}
	return origin, urlkey.Escape(target, nil)
}

func (f *Fetcher) route(origin string) (*route, error) {
	parsed, err := url.Parse(origin)
	if err != nil || defaultPorts[parsed.Scheme] == "" {
		return nil, errors.New("not an http or https URL")
	}
	host, err := settings.ASCIIHost(parsed.Hostname())
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(host, cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme]))
	r := &route{
		scheme: parsed.Scheme, authority: strings.TrimSuffix(address, ":"+defaultPorts[parsed.Scheme]),
		host: host, domain: urlkey.Domain(host),
		delay: f.config.Delay, connections: max(f.config.Connections, 1), header: f.header, common: f.header,
	}
	for _, key := range []string{host, address} {
		if special, ok := f.special[key]; ok {
			r.override(key, special)
		}
	}
	return r, nil
}

func (r *route) override(key string, special hostSettings) {
	if special.Delay != nil {
		r.delay, r.ownQueue = *special.Delay, key
	}
	if special.Connections != nil {
		r.connections, r.ownQueue = *special.Connections, key
	}
	confidential := r.scheme == "https" || special.PlainHTTP
	if len(special.Headers) > 0 && confidential {
		r.header, r.secrets = special.header, special.secrets
	}
	if special.session != nil {
		r.session, r.confidential = special.session, confidential
	}
	if special.Robots != "" {
		r.ignoresRobots = special.IgnoresRobots()
	}
}

// Pace gives a URL's queue and its pace, before any Crawl-delay. It looks nothing up, so hosts stand in for addresses.
func Pace(config settings.HTTP, url string) (queue string, delay time.Duration, connections int) {
	if config.QueueBy == "ip" {
		config.QueueBy = "host"
	}
	f := &Fetcher{config: config}
	f.special, _ = readHostSettings(config.Hosts, http.Header{}) // New reports what is wrong with them
	origin, _ := splitURL(url)
	r, err := f.route(origin)
	if err != nil {
		return "", config.Delay, config.Connections
	}
	return f.queueKey(context.Background(), r), r.delay, r.connections
}

func (f *Fetcher) queuesByAddress(r *route) bool { return f.config.QueueBy == "ip" && r.ownQueue == "" }

func (f *Fetcher) queueKey(ctx context.Context, r *route) string {
	switch {
	case r.ownQueue != "":
		return r.ownQueue
	case f.config.QueueBy == "domain":
		return r.domain
	case f.queuesByAddress(r):
		// The least address, since name servers rotate their answers.
		if addresses, err := f.hosts.names.lookup(ctx, r.host); err == nil {
			return slices.MinFunc(addresses, netip.Addr.Compare).String()
		}
	}
	return r.host
}
