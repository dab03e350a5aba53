package fetcher

import (
	"cmp"
	"math"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/net/publicsuffix"
)

const (
	maxCookieSize    = 4096     // what RFC 6265 has every client support
	maxDomainCookies = 64 << 10 // bytes; a domain that sets more starts anew
	maxAllCookies    = 32 << 20 // bytes; beyond it, the domains longest unused lose theirs
)

// cookies keeps a jar for each registered domain, since a single one could only grow.
type cookies struct {
	mu    sync.Mutex
	jars  *simplelru.LRU[string, *jar]
	bytes int

	secrets *secrets // set for those of a session
	// What a login in the browser has left beside its cookies. It is set before the jar is shared.
	storage       Storage
	storageOrigin string
}

type jar struct {
	*cookiejar.Jar
	sizes map[[3]string]int // by domain, path and name
	bytes int

	httpOnly map[string]bool // by name
}

func newCookies() *cookies {
	c := &cookies{}
	c.jars, _ = simplelru.NewLRU(math.MaxInt, func(_ string, j *jar) { c.bytes -= j.bytes })
	return c
}

// header gives the value of the Cookie header for a request.
func (c *cookies) header(domain string, address *url.URL) string {
	c.mu.Lock()
	j, ok := c.jars.Get(domain)
	c.mu.Unlock()
	if !ok {
		return ""
	}
	var pairs []string
	for _, cookie := range j.Cookies(address) {
		pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "=")) // one with no name is its value alone
	}
	return strings.Join(pairs, "; ")
}

// forScripts gives the cookies for a URL that are not HttpOnly.
func (c *cookies) forScripts(domain string, address *url.URL) []*http.Cookie {
	c.mu.Lock()
	defer c.mu.Unlock()
	j, ok := c.jars.Get(domain)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(j.Cookies(address), func(cookie *http.Cookie) bool { return j.httpOnly[cookie.Name] })
}

func (c *cookies) store(domain string, address *url.URL, response *http.Response) {
	lines := response.Header["Set-Cookie"]
	if len(lines) == 0 {
		return
	}
	serverTime, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		serverTime = time.Now()
	}
	for _, line := range lines {
		if cookie := parseSetCookie(line, serverTime); cookie != nil && len(cookie.Name)+len(cookie.Value) <= maxCookieSize {
			c.set(domain, address, cookie)
		}
	}
}

func (c *cookies) set(domain string, address *url.URL, cookie *http.Cookie) {
	const overhead = 256
	if c.secrets != nil {
		c.secrets.addCookie(cookie)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	j, ok := c.jars.Get(domain)
	if !ok || j.bytes > maxDomainCookies {
		c.jars.Remove(domain)
		j = &jar{sizes: map[[3]string]int{}, httpOnly: map[string]bool{}}
		j.Jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
		c.jars.Add(domain, j)
	}
	j.SetCookies(address, []*http.Cookie{cookie})
	j.httpOnly[cookie.Name] = j.httpOnly[cookie.Name] || cookie.HttpOnly
	key := [3]string{cmp.Or(cookie.Domain, address.Host), cmp.Or(cookie.Path, path.Dir(address.Path)), cookie.Name}
	growth := overhead + len(cookie.Raw) - j.sizes[key]
	j.sizes[key] += growth
	j.bytes += growth
	for c.bytes += growth; c.bytes > maxAllCookies; {
		c.jars.RemoveOldest()
	}
}
