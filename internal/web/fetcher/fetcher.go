// Package fetcher requests URLs politely: by robots.txt, at each queue's pace, and from public addresses only.
//
// The URLs of one origin wait in a lane. Lanes that share a host, domain or address form a queue, and a fetch keeps
// its queues in a heap by the time at which each may next be asked. What must outlast a fetch is kept in [Hosts].
package fetcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// DefaultThreads is the number of workers of a fetch that names none. They start as they are needed.
const DefaultThreads = 256

// Request is a URL to fetch.
type Request struct {
	URL                string
	ETag, LastModified string // of the stored body; either makes the request conditional
	Tag                string // comes back in the Response
	FailedBefore       bool   // in an earlier run; if the site answers for other URLs, this one's failure is its own
	SitemapsOnly       bool   // ask for nothing but the site's robots.txt, and answer with its Sitemap lines
	Anonymous          bool   // with none of the host's own headers, no cookies and no login
	// LoadedBy is the page that the URL is an asset of. A page's assets that follow each other are one turn of their queue.
	LoadedBy string

	publicOnly bool   // it must not reach a private address
	post       string // the body of a login's form, which makes the request a POST
	method     string // if set, it takes the place of GET or POST
}

// Response is the final answer for a Request.
type Response struct {
	Request
	Outcome   string
	Status    int         // 0 if the server gave none
	Header    http.Header // as received; nil if Status is 0
	Body      []byte      // of a successful status, decoded; valid until the handler returns
	Stream    io.Reader   // in place of Body, under Options.StreamUpTo
	Truncated bool        // Body is only the start, and Outcome is Retry
	Oversize  bool        // it was cut off by the limit on its size
	Code      string      // why the outcome is Retry, Gone or Denied
	Reason    string      // the same, for people
	// HostAbsent says that robots.txt is unreachable because the host has no address, refuses connections, or has a
	// certificate that every browser rejects.
	HostAbsent bool
	Sitemaps   []string // for SitemapsOnly
	Time       time.Time
	Duration   time.Duration
	Turn       *Turn // of a successful answer, under Options.Turns

	secrets *secrets // to hide in the body
}

// Options are the settings of one call of Fetch.
type Options struct {
	Threads    int       // 0: DefaultThreads
	Retries    int       // further attempts after a failure that may pass
	Deadline   time.Time // zero: none
	QueuesIdle bool      // no other process has just used these queues; otherwise each starts with one delay

	// StreamUpTo, if set, takes the place of http.max_body, and bodies come as a Stream and not as Body.
	StreamUpTo schema.Size
	// Turns has each page keep its connection until its handler returns, or ends its Turn.
	Turns bool
	// WantsBody, if set, is asked with the Content-Type of a successful answer. A body that is not wanted is not read.
	WantsBody func(contentType string) bool
	// Guard, if set, is asked just before each request. An error ends the fetch.
	Guard func() error
	// Observe, if set, is told of each request as it ends, from any goroutine.
	Observe func(Observation)
	// Logins is shared with the other processes of the run, if there may be any.
	Logins LoginLedger
}

// Fetcher makes requests as one agent, with one set of settings.
type Fetcher struct {
	hosts    *Hosts
	agent    string
	config   settings.HTTP
	header   http.Header
	special  map[string]hostSettings // by host, or host and port
	network  *network
	browser  Browser // nil unless rendering is on
	identity string  // fetchers with the same one get the same answers from a site

	// Guarded by hosts.mu.
	fetches map[*fetch]struct{}
	totals  Status
}

// New checks the settings and gives a Fetcher that shares hosts with the others of the process.
func New(hosts *Hosts, agent settings.Agent, config settings.HTTP) (*Fetcher, error) {
	if strings.TrimSpace(agent.Name) == "" {
		return nil, errors.New("agent.name is not set: sites must be told who is crawling")
	}
	userAgent := agent.Name + " (crawlplan)"
	if agent.Contact != "" {
		userAgent = fmt.Sprintf("%s (crawlplan; +%s)", agent.Name, agent.Contact)
	}
	header, err := withHeaders(http.Header{}, map[string]string{
		"User-Agent":      userAgent,
		"Accept":          "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
		"Accept-Encoding": acceptedCodings,
	})
	if err != nil {
		return nil, fmt.Errorf("agent: %w", err)
	}
	f := &Fetcher{hosts: hosts, agent: agent.Name, config: config, fetches: map[*fetch]struct{}{}}
	if f.header, err = withHeaders(header, config.Headers); err != nil {
		return nil, fmt.Errorf("http.headers: %w", err)
	}
	if f.special, err = readHostSettings(config.Hosts, f.header); err != nil {
		return nil, err
	}
	if f.network, err = hosts.network(config); err != nil {
		return nil, err
	}
	f.identity = agent.Name + "\n" + f.network.key
	for key, special := range f.special {
		if special.session, err = hosts.session(f.identity, key, special.Host); err != nil {
			return nil, fmt.Errorf("http.hosts.%s.%w", key, err)
		}
		f.special[key] = special
	}
	return f, nil
}

// Fetch makes the requests that feed adds, each queue's in that order, and calls handle once with each final answer.
// It does so from several goroutines, and the queue moves on meanwhile. Redirects are answers, and are not followed.
// feed may wait for answers until its context ends.
//
// What the deadline or ctx cuts off gets no call. Reaching the deadline is not an error. An error from feed or handle
// ends the fetch, and no call of handle is still running when Fetch returns.
func (f *Fetcher) Fetch(ctx context.Context, feed func(ctx context.Context, add func(Request)) error, options Options, handle func(*Response) error) error {
	timed := ctx
	if !options.Deadline.IsZero() {
		var cancel context.CancelFunc
		timed, cancel = context.WithDeadline(ctx, options.Deadline)
		defer cancel()
	}
	fetch := f.begin(timed, options, handle)
	if err := feed(fetch.ctx, fetch.admit); fetch.ctx.Err() == nil {
		fetch.fail(err)
	}
	return cmp.Or(fetch.finish(), ctx.Err())
}

// QueueKey names the queue in which a URL waits. With queue_by: ip it looks the host up.
func (f *Fetcher) QueueKey(ctx context.Context, url string) string {
	origin, _ := splitURL(url)
	route, err := f.route(origin)
	if err != nil {
		return ""
	}
	return f.queueKey(ctx, route)
}
