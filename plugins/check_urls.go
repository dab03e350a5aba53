package plugins

import (
	"fmt"
	"strings"
)

// sampleURLs are of the kinds that plugins are written about.
func sampleURLs() []string {
	var urls []string
	for _, origin := range []string{"https://example.org", "http://www.example.com", "HTTP://WWW.www.Example.net:80", "https://m.docs.example.co.uk:8443", "http://127.0.0.1"} {
		for _, rest := range []string{
			"", "/", "/index.html", "/a/b/", "/a/b//", "/A/./b/../C.PDF", "/calendar/2099/12/31", "/print/a%20b%2Fc%7e", "/a/b/a/b/a/b/",
			"/?", "/list?page=2&sort=asc&page=2", "/p?utm_source=x&id=1&utm_medium=y", "/p;jsessionid=0A1B?sid=7#top", "/#!/route", "/caf%C3%A9/café",
		} {
			urls = append(urls, origin+rest)
		}
	}
	return urls
}

// oddURLs can reach a plugin from a seed list or a page.
func oddURLs() []string {
	return []string{
		"", " ", "no scheme", "://", "http://", "http://[", "http://example.org:port/", "mailto:a@example.org", "https://bücher.example/",
		"https://example.org/\xff\xfe", "https://example.org/\xed\xa0\x80", "https://example.org/\xc3", "\xa9https://example.org/",
		"https://example.org/\x00\r\n\t", "https://example.org/%", "https://example.org/😀", "https://example.org/" + strings.Repeat("long", 2000),
	}
}

// numberedURLs gives distinct URLs of at least length bytes.
func numberedURLs(first, count, length int) []string {
	urls := make([]string, count)
	for i := range urls {
		n := first + i
		urls[i] = fmt.Sprintf("https://host%d.example.org/section/%d/page-%d.html", n%97, n%13, n)
		urls[i] += strings.Repeat("x", max(0, length-len(urls[i])))
	}
	return urls
}
