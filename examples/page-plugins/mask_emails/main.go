// Command mask_emails is a page plugin that hides the e-mail addresses in a page's title, content and fields.
package main

import (
	"regexp"
	"strings"

	"github.com/crawlplan/crawlplan/plugins/sdk"
)

type settings struct {
	Mask string `key:"mask" default:"hidden@example.invalid" help:"What stands in place of an address."`
}

// In Markdown, a backslash may stand before an underscore, and a mailto link may spell the @ as %40.
var address = regexp.MustCompile(`(?:[\pL\pN_.%+'-]|\\_)+(?:@|%40)(?:[\pL\pN-]+\.)+\pL{2,}`)

func (s *settings) mask(text string) string {
	if !strings.Contains(text, "@") && !strings.Contains(text, "%40") {
		return text
	}
	return address.ReplaceAllLiteralString(text, s.Mask)
}

func (s *settings) maskValue(value any) any {
	switch value := value.(type) {
	case string:
		return s.mask(value)
	case []any:
		for i, item := range value {
			value[i] = s.maskValue(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = s.maskValue(member)
		}
	}
	return value
}

func read(s *settings, page *sdk.Page) error {
	page.Title, page.Content, page.Markdown = s.mask(page.Title), s.mask(page.Content), s.mask(page.Markdown)
	s.maskValue(page.Fields)
	return nil
}

// It asks for the Markdown so that headings, lists and links survive the change.
var plugin = sdk.PagePlugin("mask_emails", "Hides e-mail addresses.", read, sdk.PageOptions{Markdown: true})

func main() { sdk.Serve(plugin) }
