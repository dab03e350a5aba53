package export

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"
	"gopkg.in/yaml.v3"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/panics"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// markdownCopies is about how many times its size a file takes in memory while it is written.
const markdownCopies = 3

func (e *exporter) writeMarkdown(pages *table.Cursor[item]) error {
	packs := e.crawl.Packs(e.ctx).InOrder()
	defer packs.Close()
	writers, ctx := errgroup.WithContext(e.ctx)
	writers.SetLimit(2 * runtime.GOMAXPROCS(0)) // some wait for the disk
	err := e.each(pages, func(next *item) error {
		release, err := memory.Pages.Reserve(ctx, markdownCopies*int64(next.Extract.Markdown.Length))
		if err != nil {
			return err
		}
		stored, err := packs.Read(next.Extract.Markdown)
		if err != nil {
			release()
			return err
		}
		page, markdown := *next, withLineBreak(stored)
		writers.Go(func() (err error) {
			defer release()
			defer panics.Catch(&err)
			return e.out.ReplaceOneOfMany(markdownPath(page.URL), time.UnixMilli(page.Written), func(w io.Writer) error {
				return e.writeDocument(w, &page, markdown)
			})
		})
		return ctx.Err()
	})
	if err := cmp.Or(writers.Wait(), err); err != nil {
		return err
	}
	return e.out.Sync()
}

// standardKeys are those of the front matter that are no fields.
var standardKeys = []string{"url", "title", "description", "language"}

// writeDocument writes a page's front matter, and then its Markdown, which must end in a line break.
func (o Options) writeDocument(w io.Writer, page *item, markdown []byte) error {
	front, err := o.frontMatter(page)
	if err == nil {
		_, err = w.Write(front)
	}
	if err == nil {
		_, err = w.Write(markdown)
	}
	return err
}

// withLineBreak copies Markdown as it is stored.
func withLineBreak(markdown []byte) []byte { return slices.Concat(markdown, []byte("\n")) }

func (o Options) frontMatter(page *item) ([]byte, error) {
	front := []any{struct {
		URL         string `yaml:"url"`
		Title       string `yaml:"title"`
		Description string `yaml:"description,omitempty"`
		Language    string `yaml:"language,omitempty"`
	}{validText(credential.Strip(page.URL)), validText(page.Title), page.Description, page.Language}}
	values := page.Extract.Values()
	for _, c := range flatColumns(append(slices.Clip(standardKeys), "fields"), o.Fields) {
		if value, has := values[c.field]; has {
			front = append(front, map[string]any{c.name: value})
		}
	}
	lines := []byte("---\n")
	for _, entry := range front { // one at a time, since the library sorts a map's keys
		encoded, err := yaml.Marshal(entry)
		if err != nil {
			return nil, err
		}
		lines = append(lines, encoded...)
	}
	return append(lines, "---\n\n"...), nil
}

const (
	maxFolders    = 6
	maxNameLength = 40 // characters
)

// reserved matches the names that Windows keeps for devices, with any extension, and changes.jsonl, which lies beside
// the hosts' folders.
var reserved = regexp.MustCompile(`^(?:(?:con|prn|aux|nul|com\pN|lpt\pN)(?:\.|$)|changes\.jsonl$|$)`)

// replaceRuns puts one mark in place of each run of characters that are not allowed.
func replaceRuns(text string, isAllowed func(rune) bool, mark rune) string {
	inRun := false
	return strings.Map(func(r rune) rune {
		wasInRun := inRun
		inRun = !isAllowed(r)
		switch {
		case !inRun:
			return r
		case wasInRun:
			return -1
		}
		return mark
	}, text)
}

func isInHost(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' || r == '-'
}
func isInName(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' }

// markdownPath names a page's file after its URL alone, so that the name never changes. The words are for people.
// The digest keeps URLs apart, even on a file system that ignores letter case.
func markdownPath(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	rest, _, _ = strings.Cut(rest, "?")
	segments := strings.Split(rest, "/")
	host := segments[0][strings.LastIndexByte(segments[0], '@')+1:]
	host = replaceRuns(strings.ToLower(host), isInHost, '_')
	parts := []string{unreserved(strings.Trim(host[:min(len(host), 200)], "."))}
	name := ""
	if last := len(segments) - 1; last > 0 {
		name = slug(strings.TrimSuffix(segments[last], path.Ext(segments[last])))
		for _, segment := range segments[1:min(last, 1+maxFolders)] {
			parts = append(parts, unreserved(slug(segment)))
		}
	}
	digest := sha256.Sum256([]byte(address))
	return path.Join(append(parts, fmt.Sprintf("%s-%x.md", cmp.Or(name, "index"), digest[:6]))...)
}

// slug turns a path segment into a short name. It has no dot, so a folder cannot collide with a file.
func slug(segment string) string {
	if decoded, err := url.PathUnescape(segment); err == nil {
		segment = decoded
	}
	letters := []rune(replaceRuns(strings.ToLower(segment), isInName, '-'))
	return strings.Trim(string(letters[:min(len(letters), maxNameLength)]), "-")
}

func unreserved(name string) string {
	if reserved.MatchString(name) {
		return "_" + name
	}
	return name
}
