package extract

import (
	"context"
	"maps"
	"mime"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/fields"
	"github.com/crawlplan/crawlplan/plugins"
)

// draft is a page that the rules have read, and that waits for its plugins.
type draft struct {
	Reading
	plugins []*pagePlugin
	page    plugins.Page // but for what the Reading has
}

// newDraft copies the body, and only if a plugin wants it.
func newDraft(reading Reading, recipe *recipe, page *record.Page, body []byte) *draft {
	d := &draft{Reading: reading, plugins: recipe.plugins}
	if len(d.plugins) == 0 {
		return d
	}
	d.page = plugins.Page{URL: credential.Strip(page.URL), ContentType: reading.MediaType, Language: page.Language, Title: page.Title}
	if slices.ContainsFunc(d.plugins, func(p *pagePlugin) bool { return p.WantsBody(reading.MediaType) }) {
		_, parameters, _ := mime.ParseMediaType(page.MarkupType()) // a broken header names no charset
		d.page.Body, d.page.Charset = slices.Clone(body), parameters["charset"]
	}
	return d
}

// size is about the bytes that the draft holds.
func (d *draft) size() int {
	const overhead = 1 << 10
	return overhead + len(d.Content) + len(d.Markdown) + len(d.Menus) + len(d.page.Body) + sizeOf(d.Fields)
}

func sizeOf(value any) (bytes int) {
	const overhead = 16
	switch value := value.(type) {
	case string:
		bytes = len(value)
	case []any:
		for _, item := range value {
			bytes += sizeOf(item)
		}
	case map[string]any:
		for _, member := range value {
			bytes += sizeOf(member)
		}
	}
	return overhead + bytes
}

// runPlugins takes the drafts through each plugin in turn, until one skips them.
func (r *Rules) runPlugins(ctx context.Context, drafts []*draft) error {
	for _, plugin := range r.plugins {
		var chosen []*draft
		var pages []plugins.Page
		for _, d := range drafts {
			if !d.Skip && slices.Contains(d.plugins, plugin) {
				d.page.Content, d.page.Markdown, d.page.Fields = d.Content, d.Markdown, d.Fields
				chosen, pages = append(chosen, d), append(pages, d.page)
			}
		}
		edits, err := plugin.Read(ctx, pages, plugin.settable)
		if err != nil {
			return err
		}
		for i, edit := range edits {
			chosen[i].apply(plugin, edit)
		}
	}
	return nil
}

func (d *draft) apply(plugin *pagePlugin, edit plugins.PageEdit) {
	d.Plugins = append(d.Plugins, plugin.label)
	if edit.Skip != "" {
		d.Reading = Reading{Rules: d.Rules, Plugins: d.Plugins, Skip: true, SkipReason: plugin.Name() + ": " + edit.Skip}
		return
	}
	if edit.Title != nil {
		d.Title, d.page.Title = edit.Title, *edit.Title
	}
	if edit.Content != nil || edit.Markdown != nil {
		d.replaceContent(edit.Content, edit.Markdown)
	}
	d.setFields(plugin, edit)
}

// replaceContent keeps nothing of the old content, so that what a plugin takes out is neither exported nor found.
func (d *draft) replaceContent(content, markdown *string) {
	old := d.Reading
	if content != nil {
		d.Content, d.Menus = *content, ""
	}
	if markdown == nil {
		d.Markdown, d.Outline = asParagraphs(d.Content), nil
		return
	}
	d.Markdown = *markdown
	d.Outline = nil
	inContent, inMarkdown := 0, 0
	for _, heading := range old.Outline { // those whose lines are unchanged keep their fragments
		words := old.Content[heading.Start:heading.End]
		line, _, _ := strings.Cut(old.Markdown[heading.Markdown:], "\n")
		heading.Start, heading.Markdown = indexOfLine(d.Content, words, inContent), indexOfLine(d.Markdown, line, inMarkdown)
		if heading.Start >= 0 && heading.Markdown >= 0 {
			heading.End = heading.Start + len(words)
			d.Outline, inContent, inMarkdown = append(d.Outline, heading), heading.End, heading.Markdown+len(line)
		}
	}
}

// indexOfLine finds a whole line at or after an offset, or gives -1.
func indexOfLine(text, line string, from int) int {
	for from <= len(text) {
		found := strings.Index(text[from:], line)
		if found < 0 {
			break
		}
		start, end := from+found, from+found+len(line)
		if (start == 0 || text[start-1] == '\n') && (end == len(text) || text[end] == '\n') {
			return start
		}
		from = start + 1
	}
	return -1
}

func (d *draft) setFields(plugin *pagePlugin, edit plugins.PageEdit) {
	values := maps.Clone(edit.Fields)
	for name := range plugin.declared {
		_, isSet := values[name]
		if _, has := d.Fields[name]; !has && !isSet {
			values = setValue(values, name, nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		d.Fields = setValue(d.Fields, name, withoutLogins(values[name]))
		d.Problems = slices.DeleteFunc(d.Problems, func(p fields.Problem) bool { return strings.HasPrefix(p.Field+".", name+".") })
		if why, isMistyped := edit.Mistyped[name]; isMistyped {
			why = "from the plugin " + plugin.Name() + ", " + credential.StripAll(why)
			d.Problems = append(d.Problems, fields.Problem{Field: name, Code: fields.NotOfType, Why: why, Counts: true})
		} else if values[name] == nil {
			why := "the plugin " + plugin.Name() + " gives it no value"
			d.Problems = append(d.Problems, fields.Problem{Field: name, Code: fields.NoMatch, Why: why, Counts: plugin.settable[name].Required})
		}
	}
}

func setValue(values map[string]any, name string, value any) map[string]any {
	if values == nil {
		values = map[string]any{}
	}
	values[name] = value
	return values
}
