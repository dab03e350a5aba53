package browse

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const (
	textShown     = 100 << 10
	linksShown    = 500
	versionsShown = 50
	longestName   = 100 // of a download, in bytes
)

// ErrNoBody is wrapped by the error for a URL or version whose body is not stored.
var ErrNoBody = errors.New("no body is stored")

// Parsed is the start of a version's text and links.
type Parsed struct {
	Text      string          `json:"text"`
	TextBytes int             `json:"text_bytes"`
	Links     []document.Link `json:"links"`
	LinkCount int             `json:"link_count"`
	HasBody   bool            `json:"has_body"`
	HasDOM    bool            `json:"has_dom"`
}

func parsedOf(page *record.FullPage) Parsed {
	parsed := Parsed{Text: text.Prefix(page.PlainText, textShown), TextBytes: len(page.PlainText), Links: []document.Link{}, HasBody: page.Body.Length > 0, HasDOM: page.DOM.Length > 0}
	for link := range record.Links([]byte(page.EncodedLinks)) {
		parsed.LinkCount++
		if parsed.LinkCount <= linksShown {
			parsed.Links = append(parsed.Links, link)
		}
	}
	return parsed
}

// rowView shows a row without its text and links.
func rowView(row *record.Page, segment string) record.PageView {
	return (&record.FullPage{Page: *row}).View(segment)
}

// versionsOf lists a URL's newest rows. Stored pages have a limit of their own, so that many 304s cannot hide them.
func versionsOf(ctx context.Context, snapshot *crawl.Snapshot, url string) ([]record.PageView, error) {
	versions, stored := []record.PageView{}, 0
	for _, segment := range slices.Backward(snapshot.Segments) {
		err := table.Read[record.Page](ctx, snapshot.FS, segment.Rows, table.Query{Range: urlkey.Only(url)}).Each(func(row *record.Page) error {
			if row.IsStored() {
				stored++
			}
			if row.IsStored() || len(versions) < versionsShown {
				versions = append(versions, rowView(row, segment.Name))
			}
			return nil
		})
		if err != nil || stored >= versionsShown {
			return versions, err
		}
	}
	return versions, nil
}

// readVersion reads a URL's row in a segment, or its newest version for "". It gives nil if there is none.
func readVersion(ctx context.Context, snapshot *crawl.Snapshot, url, segment string, withBody bool) (page *record.FullPage, err error) {
	holders := snapshot.SegmentsWhere(func(s crawl.Segment) bool { return s.IsFetched() && (segment == "" || s.Name == segment) })
	rows := snapshot.MergedRows(ctx, crawl.Gather(holders).Rows, table.Query{Range: urlkey.Only(url)})
	err = snapshot.EachFullPage(ctx, rows, withBody, func(found *record.FullPage) error {
		page = new(*found)
		return nil
	})
	return page, err
}

// storedVersion is readVersion for a version that must be a stored page.
func (c *Crawl) storedVersion(ctx context.Context, url, segment string, withBody bool) (*record.FullPage, error) {
	snapshot, err := c.store.Latest(ctx)
	if err != nil {
		return nil, err
	}
	page, err := readVersion(ctx, snapshot, url, segment, withBody)
	switch {
	case err != nil || page != nil && page.IsStored():
		return page, err
	case segment == "":
		return nil, fmt.Errorf("%w for %s", ErrNoBody, url)
	case snapshot.Segment(segment) == nil:
		return nil, fmt.Errorf("%w in segment %s, which the crawl does not have: a merge keeps only the newest version of a page", ErrNoBody, segment)
	}
	return nil, fmt.Errorf("%w for %s in segment %s", ErrNoBody, url, segment)
}

// Version is one stored version of a page.
type Version struct {
	Row     record.PageView `json:"row"` // without text and links
	Headers string          `json:"headers"`
	Parsed
}

// Version returns the version of a URL that a segment holds.
func (c *Crawl) Version(ctx context.Context, url, segment string) (Version, error) {
	page, err := c.storedVersion(ctx, url, segment, false)
	if err != nil {
		return Version{}, err
	}
	return Version{rowView(&page.Page, segment), page.Headers, parsedOf(page)}, nil
}

// Download is a stored body, with a name for its file.
type Download struct {
	Name string
	Body []byte
}

// Body returns the stored body of a URL in a segment, or of its newest version for "".
func (c *Crawl) Body(ctx context.Context, url, segment string) (Download, error) {
	page, err := c.storedVersion(ctx, url, segment, true)
	if err != nil {
		return Download{}, err
	}
	if page.Body.Length == 0 {
		return Download{}, fmt.Errorf("%w for %s", ErrNoBody, url)
	}
	return Download{fileName(page.URL, page.ContentType), []byte(page.BodyBytes)}, nil
}

// DOM is Body for what a rendered page's scripts made of it.
func (c *Crawl) DOM(ctx context.Context, url, segment string) (Download, error) {
	page, err := c.storedVersion(ctx, url, segment, true)
	if err != nil {
		return Download{}, err
	}
	if page.DOM.Length == 0 {
		return Download{}, fmt.Errorf("%w for the DOM of %s, which was not rendered", ErrNoBody, url)
	}
	return Download{fileName(page.URL, page.MarkupType()), page.MarkupBytes()}, nil
}

// usualExtensions has the types for which the system's table is often missing, or lists a rare extension first.
var usualExtensions = map[string]string{
	"text/html": ".html", "application/xhtml+xml": ".xhtml", "text/plain": ".txt", "text/markdown": ".md", "text/xml": ".xml",
	"application/xml": ".xml", "application/rss+xml": ".xml", "application/atom+xml": ".xml", "image/jpeg": ".jpg", "application/epub+zip": ".epub",
	"application/vnd.oasis.opendocument.text": ".odt", "application/vnd.oasis.opendocument.spreadsheet": ".ods",
	"application/vnd.oasis.opendocument.presentation": ".odp",
}

// fileName is the last part of a URL's path, with an extension that fits the type.
func fileName(address, contentType string) string {
	name := "index"
	if parsed, err := url.Parse(address); err == nil && strings.Trim(parsed.Path, "/") != "" {
		name = strings.ReplaceAll(text.Escape(path.Base(parsed.Path)), `\`, "_")
	}
	extension := path.Ext(name)
	mediaType, _, _ := mime.ParseMediaType(contentType)
	fitting, _ := mime.ExtensionsByType(mediaType) // an unknown type has none
	if usual, known := usualExtensions[mediaType]; known {
		fitting = slices.Insert(fitting, 0, usual)
	}
	isVague := mediaType == "application/octet-stream" || mediaType == "text/plain" // servers send these for what they do not know
	keepsOwn := len(fitting) == 0 || slices.Contains(fitting, strings.ToLower(extension)) || isVague && extension != ""
	if keepsOwn {
		name = strings.TrimSuffix(name, extension)
	} else {
		extension = fitting[0]
	}
	return text.Prefix(name, longestName) + text.Prefix(extension, longestName)
}
