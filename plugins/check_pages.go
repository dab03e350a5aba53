package plugins

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/text"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

type readFunc func([]Page) ([]PageEdit, error)

func (s *suite) checkPagePlugin(ctx context.Context, configured *chainPlugin) {
	plugin := newPagePlugin(configured, newPool(s.program, 1), s.program.timeout)
	fields, types := plugin.Fields(), configured.description.BodyTypes
	read := func(pages []Page) ([]PageEdit, error) { return plugin.Read(ctx, pages, fields) }
	oneCall := func(pages ...Page) error {
		var messages []*pb.Page
		for i := range pages {
			messages = append(messages, plugin.message(&pages[i]))
		}
		return plugin.readBatch(ctx, s.program, messages, fields, make([]PageEdit, len(pages)))
	}
	samples := samplePages(0, 12+len(s.ownURLs))
	for i, url := range s.ownURLs {
		samples[i].URL = url
	}

	s.run("empty batch", func() (string, error) { return "", oneCall() })
	s.run("odd pages", func() (string, error) { return "", oneCall(oddPages(types)...) })
	s.run("large page", func() (string, error) { // past gRPC's default limit of 4 MiB
		return "", oneCall(samplePage("https://example.org/large", "Large", strings.Repeat("A line of a long page.\n", 200_000)))
	})
	s.run("large files", func() (string, error) { return "", s.takesLargeFiles(ctx, configured.request) })
	s.run("fields", func() (string, error) { return setsItsFields(plugin, read, samples) })
	s.run("same answer twice", func() (string, error) { return s.readsAlike(read, samples) })
	s.run("speed", func() (string, error) { return speed("pages", 1, samplePages, read) })
}

func setsItsFields(plugin *PagePlugin, read readFunc, samples []Page) (string, error) {
	edits, err := read(samples)
	for i, edit := range edits {
		if names := slices.Sorted(maps.Keys(edit.Mistyped)); len(names) > 0 {
			return "", fmt.Errorf("the field %s of %s: %s", names[0], quoteURL(samples[i].URL), text.Escape(edit.Mistyped[names[0]]))
		}
	}
	var declared []string
	for _, name := range plugin.Fields().Names() {
		declared = append(declared, name+" is "+plugin.Fields()[name].Shape())
	}
	return strings.Join(declared, ", "), err
}

// readsAlike asks again about each page alone and in another order, and then asks a new process.
func (s *suite) readsAlike(read readFunc, samples []Page) (string, error) {
	first, err := read(samples)
	if err != nil {
		return "", err
	}
	askAgain := func(from, to int) error {
		again, err := read(samples[from:to])
		for i := range again {
			if !reflect.DeepEqual(again[i], first[from+i]) {
				return fmt.Errorf("for %s it said %s, and then %s", quoteURL(samples[from+i].URL), first[from+i].summary(), again[i].summary())
			}
		}
		return err
	}
	for i := range slices.Backward(samples) {
		if err := askAgain(i, i+1); err != nil {
			return "", err
		}
	}
	s.program.discard()
	return text.Plural(len(samples), "page"), askAgain(0, len(samples))
}

func (e PageEdit) summary() string {
	if e.Skip != "" {
		return "skip (" + text.Escape(e.Skip) + ")"
	}
	changes := map[string]any{"fields": e.Fields}
	for name, value := range map[string]*string{"title": e.Title, "content": e.Content, "markdown": e.Markdown} {
		if value != nil {
			changes[name] = text.Cut(*value, 200)
		}
	}
	return text.Escape(text.JSON(changes))
}

func samplePage(url, title, content string) Page {
	return Page{
		URL: url, ContentType: "text/html", Language: "en", Title: title, Content: content, Markdown: content,
		Body: []byte("<!doctype html><title>" + title + "</title><main><p>" + content + "</main>"),
	}
}

// samplePages gives distinct pages of a few kilobytes.
func samplePages(first, count int) []Page {
	const paragraph = "The harbour café opens on 3 March 2026, and soup costs $7.99. Write to office@example.org or call +44 20 7946 0000.\n"
	pages := make([]Page, count)
	for i, url := range numberedURLs(first, count, 0) {
		title := fmt.Sprint("Notice ", first+i)
		pages[i] = samplePage(url, title, title+"\n"+strings.Repeat(paragraph, 1+(first+i)%12*6))
	}
	return pages
}

// oddPages can be in any crawl. Among them is an empty and a damaged body of each type that the plugin asks for.
func oddPages(bodyTypes []string) []Page {
	pages := []Page{
		{URL: "https://example.org/empty", ContentType: "text/html"},
		{URL: "https://example.org/untyped"},
		samplePage("https://example.org/%ff?q=%00", "\u202e日本語 😀", "\x00\x1b[31m\r\n\t\uFFFD\u2028"),
		samplePage("https://example.org/one-word", "", strings.Repeat("long", 5000)),
	}
	for _, pattern := range append([]string{"image/png"}, bodyTypes...) {
		mediaType := strings.NewReplacer("*/", "application/", "*", "unknown").Replace(strings.ToLower(pattern))
		pages = append(pages, Page{URL: "https://example.org/empty-body", ContentType: mediaType},
			Page{URL: "https://example.org/damaged-body", ContentType: mediaType, Body: []byte("\x00\xff\xfe not what its type says \x80")})
	}
	return pages
}
