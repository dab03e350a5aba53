package settings

import (
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Agent names the crawler to the sites that it visits.
type Agent struct {
	Name    string `key:"name" help:"The product token: it starts the User-Agent header, and robots.txt groups are matched against it."`
	Contact string `key:"contact" help:"A URL or e-mail address at which a site's owner can reach you. It is sent in the User-Agent header."`
}

// HTTP is how requests are made and paced.
type HTTP struct {
	Delay         time.Duration     `key:"delay" default:"1s" help:"The pause on each connection of a queue, from the end of one request to the start of the next."`
	Connections   int               `key:"connections" default:"1" min:"1" max:"1024" help:"Requests at once for each queue."`
	QueueBy       string            `key:"queue_by" default:"host" enum:"host,domain,ip" help:"What URLs must share to wait in one queue."`
	AllowPrivate  []string          `key:"allow_private" format:"cidr" help:"Non-public address ranges that may be dialled, such as 127.0.0.0/8."`
	Timeout       time.Duration     `key:"timeout" default:"30s" min:"1ms" help:"The longest that a whole request may take, its body included."`
	MaxBody       schema.Size       `key:"max_body" default:"16MiB" min:"1B" max:"1GiB" help:"The largest body, after decompression. A longer one is cut off and marked."`
	MaxCrawlDelay time.Duration     `key:"max_crawl_delay" default:"30s" help:"The longest Crawl-delay to wait for. A host that asks for more is put off, never fetched faster."`
	Proxy         string            `key:"proxy" secret:"true" help:"The URL of an HTTP, HTTPS or SOCKS5 proxy."`
	CAFile        schema.File       `key:"ca_file" help:"A PEM file of certificate authorities to trust beside the system's."`
	Headers       map[string]string `key:"headers" secret:"true" help:"Headers sent to every host. Put credentials under hosts instead."`
	Hosts         map[string]Host   `key:"hosts" help:"Settings for single hosts, by name."`
}

// Host overrides HTTP for one host.
type Host struct {
	Delay       *time.Duration    `key:"delay" help:"The delay for this host."`
	Connections *int              `key:"connections" min:"1" max:"1024" help:"Requests at once for this host."`
	Headers     map[string]string `key:"headers" secret:"true" help:"Headers sent to this host alone, and only over HTTPS unless plain_http is set."`
	PlainHTTP   bool              `key:"plain_http" help:"Send this host's headers, login and cookies over unencrypted HTTP too."`
	Login       *Login            `key:"login" help:"A form to log in with, before the first page and whenever the session ends."`
	Cookies     string            `key:"cookies" secret:"true" help:"The text of a cookies.txt from a browser that is logged in, for single sign-on. Only this host's cookies are used."`
	Logout      string            `key:"logout" format:"regexp" help:"A regular expression for the URLs that end the session, which are never requested. Left out, they are recognized by their names and their links' text."`
	Robots      string            `key:"robots" enum:"obey,ignore" help:"With ignore, robots.txt and nofollow do not hold for this host. It is for a site of your own."`
}

// Login is how to log in to a host.
type Login struct {
	URL      string            `key:"url" format:"url" help:"The page with the login form. It must be on this host."`
	Form     map[string]string `key:"form" secret:"true" help:"What to fill in, by the names of the form's fields. Hidden fields are sent as the page has them."`
	LoggedIn string            `key:"logged_in" format:"css" help:"A CSS selector that only a logged-in page has. With it, a failed login and the end of a session are recognized for certain."`
}

// HasSession tells whether the host is crawled as a logged-in user.
func (h Host) HasSession() bool { return h.Login != nil || h.Cookies != "" }

// HasCredentials tells whether the host may answer the crawl otherwise than it answers a stranger.
func (h Host) HasCredentials() bool { return h.HasSession() || len(h.Headers) > 0 }

// IgnoresRobots tells whether robots.txt and nofollow are set aside.
func (h Host) IgnoresRobots() bool { return h.Robots == "ignore" }
