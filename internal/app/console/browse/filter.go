package browse

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/expr-lang/expr/file"
	"golang.org/x/text/unicode/norm"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/schema"
)

// Filter picks URLs of the crawl db. All of its parts must hold.
type Filter struct {
	Text     string `key:"text" help:"Text that the URL contains, in any case, with or without its escapes."`
	Host     string `key:"host" help:"The URL's host, perhaps with a port. A scheme and a path are ignored."`
	Status   string `key:"status" enum:"unfetched,fetched,gone,redir_temp,redir_perm,denied,duplicate" help:"The URL's status."`
	Depth    *int   `key:"depth" min:"0" help:"The URL's depth."`
	Where    string `key:"where" help:"An expression over the fields that readdb prints."`
	From     string `key:"from" help:"Where to go on: the next of an earlier answer."`
	Position int    `key:"position" min:"0" max:"1000000000" help:"The rows that come before from. It only numbers the answer's."`
	Offset   int    `key:"offset" min:"0" max:"1000000000" help:"How many rows to skip. For a long list, from is quicker."`
	Limit    int    `key:"limit" default:"50" min:"1" max:"1000" help:"The most rows."`
}

// matcher is a Filter that is ready to test rows.
type matcher struct {
	Filter
	keys                  urlkey.Range // of the host
	port                  string
	lowerText, foldedText string
	where                 *record.Where
}

func (c *Crawl) newMatcher(filter Filter) (*matcher, error) {
	m := &matcher{Filter: filter, lowerText: strings.ToLower(filter.Text), foldedText: fold(filter.Text)}
	if filter.Host != "" {
		host, port, err := splitHost(filter.Host)
		if err != nil {
			return nil, InputError{err}
		}
		from := urlkey.OfDomain(host).From
		m.keys, m.port = urlkey.Range{From: from, To: urlkey.Key{Reversed: from.Reversed + "\x00"}}, port
	}
	if filter.Where == "" {
		return m, nil
	}
	shared, err := c.settings()
	if err != nil {
		return nil, err
	}
	if m.where, err = record.CompileWhere(schema.Filter{Source: filter.Where}, shared.Recrawl); err == nil {
		err = record.CheckEntryFilter(filter.Where)
	}
	if err != nil {
		return nil, locateMistake(filter.Where, err)
	}
	return m, nil
}

// splitHost reads a host as people type or paste it.
func splitHost(typed string) (host, port string, err error) {
	if _, err := netip.ParseAddr(typed); err == nil {
		return typed, "", nil
	}
	address := typed
	if !strings.Contains(address, "://") {
		address = "//" + strings.TrimPrefix(address, "//")
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return "", "", fmt.Errorf("%q is not a host, such as example.org or localhost:8000", typed)
	}
	return norm.NFC.String(parsed.Hostname()), parsed.Port(), nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func portOf(address string) string {
	site, err := url.Parse(urlkey.Key{URL: address}.Site().URL)
	if err != nil {
		return ""
	}
	return cmp.Or(site.Port(), defaultPorts[site.Scheme])
}

// fold gives one spelling to all that reads the same. Upper case has one sigma, where lower case has two.
func fold(text string) string {
	return strings.ToUpper(norm.NFC.String(strings.ReplaceAll(urlkey.Readable(text), "%20", " ")))
}

func (m *matcher) hasText(url string) bool {
	if m.Text == "" || strings.Contains(strings.ToLower(url), m.lowerText) {
		return true
	}
	isEncoded := strings.Contains(url, "%") || strings.Contains(url, "xn--")
	return isEncoded && strings.Contains(fold(url), m.foldedText)
}

// matches tests all but the host's name, which keys selects, and the expression.
func (m *matcher) matches(url, status string, depth int) bool {
	return (m.Status == "" || status == m.Status) && (m.Depth == nil || depth == *m.Depth) && m.hasText(url) &&
		(m.port == "" || portOf(url) == m.port)
}

func (m *matcher) matchesEntry(entry *record.Entry) (bool, error) {
	if !m.matches(entry.URL, entry.Status, int(entry.Depth)) {
		return false, nil
	}
	holds, err := m.where.Holds(entry)
	if err != nil {
		return false, InputError{err}
	}
	return holds, nil
}

// ExpressionError is a mistake at one place of an expression.
type ExpressionError struct {
	error
	Message           string
	Before, At, After string // the expression, in three parts
}

func locateMistake(source string, err error) InputError {
	mistake, located := errors.AsType[*file.Error](err)
	if !located {
		return InputError{err}
	}
	runes := []rune(source)
	from := min(mistake.From, len(runes))
	to := min(max(mistake.To, from+1), len(runes))
	return InputError{ExpressionError{err, mistake.Message, string(runes[:from]), string(runes[from:to]), string(runes[to:])}}
}
