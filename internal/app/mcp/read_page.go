package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/web/chunk"
	"github.com/crawlplan/crawlplan/internal/work/export"
)

// partSize is the most characters in one answer, which are about 5,000 tokens of English.
const partSize = 20_000

type readArguments struct {
	URL  string `json:"url" jsonschema:"The page's URL. With the fragment of a section, the part that has that section is given."`
	Part int    `json:"part,omitempty" jsonschema:"Which part of a long page to give, from 1."`
	crawlArgument
}

type pagePart struct {
	URL      string         `json:"url"`
	Title    string         `json:"title"`
	Fetched  time.Time      `json:"fetched"`
	Fields   map[string]any `json:"fields,omitempty"`
	Part     int            `json:"part"`
	Parts    int            `json:"parts"`
	Markdown string         `json:"markdown"`
}

// String gives the part as Markdown with front matter, whose values are JSON.
func (p pagePart) String() string {
	front := fmt.Sprintf("url: %s\ntitle: %s\nfetched: %s\n", text.JSON(p.URL), text.JSON(p.Title), p.Fetched.Format(time.RFC3339))
	if len(p.Fields) > 0 {
		front += "fields: " + text.JSON(p.Fields) + "\n"
	}
	if p.Parts > 1 {
		front += fmt.Sprintf("part: %d\nparts: %d\n", p.Part, p.Parts)
	}
	return "---\n" + front + "---\n\n" + p.Markdown
}

func (s *server) readPage(ctx context.Context, arguments readArguments) (pagePart, error) {
	address := strings.TrimSpace(arguments.URL)
	if address == "" {
		return pagePart{}, errNoURL
	}
	opened, err := s.crawl(arguments.crawlArgument)
	if err != nil {
		return pagePart{}, err
	}
	page, err := opened.ReadPage(ctx, address)
	if err != nil {
		return pagePart{}, err
	}
	_, fragment, _ := strings.Cut(address, "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	parts, ofFragment := divide(page, fragment)
	number := cmp.Or(arguments.Part, ofFragment, 1)
	if number < 1 || number > len(parts) {
		return pagePart{}, fmt.Errorf("there is no part %d: the page has %s", number, text.Plural(len(parts), "part"))
	}
	return pagePart{page.URL, page.Title, page.Fetched, page.Fields, number, len(parts), parts[number-1]}, nil
}

// divide fills each part with whole chunks. It also gives the number of the part in which a section starts, or 0.
func divide(page *export.Page, fragment string) (parts []string, ofFragment int) {
	if utf8.RuneCountInString(page.Markdown) <= partSize {
		return []string{page.Markdown}, 1
	}
	const separator = "\n\n"
	var part strings.Builder
	length := 0
	for _, next := range chunk.Split(page.Markdown, page.Outline, partSize) {
		size := utf8.RuneCountInString(next.Text)
		if length > 0 && length+len(separator)+size > partSize {
			parts, length = append(parts, part.String()), 0
			part.Reset()
		}
		if length > 0 {
			part.WriteString(separator)
			length += len(separator)
		}
		part.WriteString(next.Text)
		length += size
		if ofFragment == 0 && fragment != "" && next.Fragment == fragment {
			ofFragment = len(parts) + 1
		}
	}
	return append(parts, part.String()), ofFragment
}
