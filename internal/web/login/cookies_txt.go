package login

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// spacedLine is a line whose tabs have become spaces on the way through a terminal or a web form.
var spacedLine = regexp.MustCompile(`(?i)^(\S+)\s+(TRUE|FALSE)\s+(\S+)\s+(TRUE|FALSE)\s+(?:(-?[\d.]+)\s+)?(\S+)\s*(.*)$`)

// ReadCookies takes a host's cookies from the text of a cookies.txt, as curl, wget, Python and browsers' extensions
// write it. They come with no Domain, and so go to that host alone. Its errors quote nothing of the text.
func ReadCookies(text, host string, now time.Time) ([]*http.Cookie, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") || strings.HasPrefix(start, "{") {
		return nil, errors.New("it is JSON: export the cookies in the Netscape format, as a cookies.txt")
	}
	var cookies []*http.Cookie
	var lastExpiry time.Time
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line, httpOnly := strings.CutPrefix(strings.TrimLeft(line, " \t"), "#HttpOnly_")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		fields := cookieFields(line)
		if fields == nil {
			return nil, fmt.Errorf("line %d is not a cookie: give the text of a cookies.txt, whose lines have seven fields, and not its name or a Cookie header", i+1)
		}
		if !coversHost(fields[0], strings.EqualFold(fields[1], "TRUE"), host) {
			continue
		}
		cookie := &http.Cookie{Path: fields[2], Secure: strings.EqualFold(fields[3], "TRUE"), Name: fields[5], Value: fields[6], HttpOnly: httpOnly}
		var err error
		if cookie.Expires, err = expiry(fields[4]); err != nil {
			return nil, fmt.Errorf("line %d: the fifth field is not a time in seconds", i+1)
		}
		switch {
		case !httpguts.ValidHeaderFieldValue(cookie.Name + cookie.Value):
			return nil, fmt.Errorf("line %d: the cookie holds a control character", i+1)
		case cookie.Expires.IsZero() || cookie.Expires.After(now):
			cookies = append(cookies, cookie)
		case cookie.Expires.After(lastExpiry):
			lastExpiry = cookie.Expires
		}
	}
	switch {
	case cookies != nil:
		return cookies, nil
	case !lastExpiry.IsZero():
		return nil, fmt.Errorf("the cookies for %s expired on %s: log in with a browser, and export them again", host, lastExpiry.UTC().Format(time.DateOnly))
	}
	return nil, fmt.Errorf("it has no cookie for %s", host)
}

// cookieFields gives a line's seven fields, or nil.
func cookieFields(line string) []string {
	fields := strings.Split(line, "\t")
	if len(fields) == 6 { // the value is empty, and its tab was trimmed
		fields = append(fields, "")
	}
	if len(fields) == 7 {
		fields[6] = strings.TrimSpace(fields[6])
		return fields
	}
	if match := spacedLine.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
		return match[1:]
	}
	return nil
}

func coversHost(domain string, subdomains bool, host string) bool {
	if name, _, err := net.SplitHostPort(domain); err == nil { // wget adds the port
		domain = name
	}
	domain, dotted := strings.CutPrefix(domain, ".")
	domain, err := settings.ASCIIHost(strings.Trim(domain, "[]"))
	if err != nil {
		return false
	}
	// Python adds .local to a name that has no dot.
	return domain == host || (subdomains || dotted) && strings.HasSuffix(host, "."+domain) || domain == host+".local" && !strings.Contains(host, ".")
}

// expiry gives the zero time for a cookie that lasts as long as the browser is open, which is written as 0, -1 or nothing.
func expiry(field string) (time.Time, error) {
	const farFuture = 1 << 36 // some tools count in smaller units than seconds
	if field == "" {
		return time.Time{}, nil
	}
	whole, _, _ := strings.Cut(field, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || seconds <= 0 {
		return time.Time{}, err
	}
	return time.Unix(min(seconds, farFuture), 0), nil
}
