package settings

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/schema"
)

// HostTable is http.hosts by the keys that HostKey gives.
type HostTable map[string]Host

// HostTable leaves out the names that are no hosts, which the checks of a plan report.
func (h HTTP) HostTable() HostTable {
	table := HostTable{}
	for name, host := range h.Hosts {
		if key, err := HostKey(name); err == nil {
			table[key] = host
		}
	}
	return table
}

// For gives the credentials and the robots setting that hold for a URL: its host's, with those of its port over them.
func (t HostTable) For(address string) Host {
	if len(t) == 0 {
		return Host{}
	}
	name, nameAndPort := hostKeysOf(address)
	host, port := t[name], t[nameAndPort]
	host.Robots = cmp.Or(port.Robots, host.Robots)
	if len(port.Headers) > 0 {
		host.Headers = port.Headers
	}
	if port.HasSession() {
		host.Login, host.Cookies, host.Logout = port.Login, port.Cookies, port.Logout
	}
	return host
}

// hostKeysOf gives the two keys under which a URL's settings may stand.
func hostKeysOf(address string) (name, nameAndPort string) {
	scheme, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil {
		return "", ""
	}
	name, _ = ASCIIHost(parsed.Hostname()) // no key is empty
	return name, net.JoinHostPort(name, cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]))
}

// RobotsIgnored lists, sorted, the keys whose robots setting is not the default, each with its value.
func (t HostTable) RobotsIgnored() (keys []string) {
	for key, host := range t {
		if host.IgnoresRobots() || host.Robots != "" && t[HostOfKey(key)].IgnoresRobots() {
			keys = append(keys, key+"="+host.Robots)
		}
	}
	slices.Sort(keys)
	return keys
}

// HostOfKey gives a key of a HostTable without its port.
func HostOfKey(key string) string {
	if host, _, err := net.SplitHostPort(key); err == nil {
		return host
	}
	return key
}

// BracketHost spells a host as a URL does.
func BracketHost(host string) string { return strings.TrimSuffix(net.JoinHostPort(host, ""), ":") }

// CheckLoginURL says why a URL cannot be the login page of the host with a key, or gives nil.
func CheckLoginURL(key, address string, plainHTTP bool) *schema.Problem {
	name, nameAndPort := hostKeysOf(address)
	switch {
	case key != name && key != nameAndPort:
		return &schema.Problem{
			What: fmt.Sprintf("is not on %s, and credentials go to that host alone", key),
			Fix:  "name the host's own login page or, for single sign-on, use cookies",
		}
	case !plainHTTP && !strings.HasPrefix(strings.ToLower(address), "https:"):
		return &schema.Problem{What: "is not HTTPS, so the password would be sent in the clear", Fix: "use https://, or set plain_http: true for the host"}
	}
	return nil
}
