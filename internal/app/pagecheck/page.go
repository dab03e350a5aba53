package pagecheck

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/schema"
)

// Page is one page, and how it reads.
type Page struct {
	row     *record.FullPage
	entry   *record.Entry // nil unless the page is from a crawl
	pages   settings.Pages
	rules   *extract.Rules
	reading extract.Reading
	notes   []string // on how it was come by
}

// Export writes what an export in this format has of the page. For a skipped page that is nothing.
func (p *Page) Export(out io.Writer, format string) error {
	if p.reading.Skip {
		return nil
	}
	return export.WritePage(out, format, p.row, p.entry, p.reading, p.rules.Fields())
}

// Remarks gives what Report says and an export does not: the notes, and why fields are missing. They are not escaped.
func (p *Page) Remarks() []string {
	remarks := p.allNotes()
	for _, problem := range p.reading.Problems {
		remarks = append(remarks, fmt.Sprintf("%s is missing: %s", problem.Field, problem.Why))
	}
	return remarks
}

func (p *Page) allNotes() []string {
	notes := slices.Concat(p.notes, p.row.RenderNotes())
	if p.row.Truncated {
		notes = append(notes, "only the start of the body was read: "+p.row.Reason)
	}
	if note := p.row.Note(); note != "" && (p.row.UnreadType == "" || p.isUnread()) {
		notes = append(notes, note)
	}
	switch {
	case p.reading.Skip:
		notes = append(notes, p.whySkipped()+", so it is neither indexed nor exported")
	case p.reading.Content == "" && p.row.UnreadType == "":
		notes = append(notes, p.whyEmpty())
	}
	return notes
}

// isUnread tells whether the page is of a type that neither crawlplan nor a plugin has read.
func (p *Page) isUnread() bool {
	hasValue := slices.ContainsFunc(slices.Collect(maps.Values(p.reading.Fields)), func(value any) bool { return value != nil })
	return p.row.UnreadType != "" && p.reading.Content == "" && p.reading.Title == nil && !hasValue
}

func (p *Page) whyEmpty() string {
	content := settings.ContentAuto
	for _, i := range p.reading.Rules {
		content = cmp.Or(p.pages.Rules[i].Content, content)
	}
	if content == settings.ContentAuto || content == settings.ContentAll {
		return "the page gives no content"
	}
	return "the page gives no content: " + content + " matches nothing that has text"
}

func (p *Page) whySkipped() string {
	if p.reading.SkipReason != "" {
		return "the page is skipped by the plugin " + p.reading.SkipReason
	}
	var by settings.PageRule
	for _, i := range p.reading.Rules {
		if rule := p.pages.Rules[i]; rule.Skip != nil {
			by = rule
		}
	}
	return fmt.Sprintf("the rule at %s skips the page", lineOf(by.At))
}

// Report describes the page to someone who is writing rules. It is safe to print in a terminal.
func (p *Page) Report() string {
	var out strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&out, "  %-10s %s\n", label, text.Escape(value))
		}
	}
	fmt.Fprintln(&out, text.Escape(credential.Strip(p.row.URL)))
	line("title", p.reading.TitleOr(p.row.Title))
	line("type", p.row.ContentType)
	line("language", p.row.Language)
	for _, i := range p.reading.Rules {
		rule := p.pages.Rules[i]
		line("rule", lineOf(rule.At)+", "+describeWhere(rule))
	}
	if len(p.reading.Rules) == 0 && len(p.pages.Rules) > 0 {
		line("rule", "none of the plan's matches")
	}
	for _, plugin := range p.reading.Plugins {
		line("plugin", plugin)
	}
	for _, note := range p.allNotes() {
		line("note", note)
	}
	p.reportFields(&out)
	if p.reading.Markdown != "" {
		fmt.Fprintf(&out, "\nContent\n\n%s\n", text.EscapeLines(strings.TrimRight(p.reading.Markdown, "\n")))
	}
	return out.String()
}

func (p *Page) reportFields(out io.Writer) {
	fields, width := p.fields(), 10
	if len(fields) == 0 || p.reading.Skip {
		return
	}
	for name := range fields {
		width = max(width, len(name))
	}
	fmt.Fprintln(out, "\nFields")
	for _, name := range fields.Names() {
		value, lines := p.reading.Fields[name], p.reasons(name)
		switch {
		case value != nil:
			lines = append([]string{text.JSON(value)}, lines...)
		case fields[name].Required:
			lines = []string{"missing, and required: " + strings.Join(lines, "; ")}
		default:
			lines = []string{"missing: " + strings.Join(lines, "; ")}
		}
		label := name
		for _, line := range lines {
			fmt.Fprintf(out, "  %-*s %s\n", width, label, text.Escape(line))
			label = ""
		}
	}
}

// fields gives those of the rules and plugins that have read the page.
func (p *Page) fields() settings.Fields {
	fields := settings.Fields{}
	for name := range p.reading.Fields {
		fields[name] = p.rules.Fields()[name]
	}
	for _, i := range p.reading.Rules {
		maps.Copy(fields, p.pages.Rules[i].Fields)
	}
	return fields
}

// reasons says why a field, or a part of it, is missing.
func (p *Page) reasons(name string) (reasons []string) {
	if _, isWanted := p.fields()[name]; !isWanted {
		return []string{"no rule that has this field matches " + p.row.URL}
	}
	for _, problem := range p.reading.Problems {
		if problem.Field == name {
			reasons = append(reasons, problem.Why)
		} else if strings.HasPrefix(problem.Field, name+".") {
			reasons = append(reasons, problem.Field+": "+problem.Why)
		}
	}
	return reasons
}

func lineOf(at schema.Position) string { return schema.Position{File: at.File, Line: at.Line}.String() }

func describeWhere(rule settings.PageRule) string {
	if rule.Where.Source == "" {
		return "for every page"
	}
	return "where " + rule.Where.Source
}
