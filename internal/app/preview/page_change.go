package preview

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/work/extract"
)

// The ways in which a page, or one of its fields, reads differently. Each is also the name of a count in JSON.
const (
	skipped        = "skipped"
	unskipped      = "unskipped"
	emptied        = "emptied"
	contentChanged = "content_changed"
	titleChanged   = "title_changed"

	fieldLost    = "lost"
	fieldChanged = "changed"
	fieldGained  = "gained"
	fieldMissing = "missing"
)

const (
	maxValue    = 200 // bytes of a value in an example
	leadInBytes = 40  // of those, before the first difference
)

// PageChanges is the stored pages that two sets of page rules read differently.
type PageChanges struct {
	SameRules      bool                     `json:"same_rules"` // if so, no page is looked at
	Pages          int                      `json:"pages"`      // that the crawl holds and the new filters accept
	Changed        int                      `json:"changed"`    // in any way
	ContentChanged int                      `json:"content_changed"`
	TitleChanged   int                      `json:"title_changed"`
	Emptied        int                      `json:"emptied"`
	Skipped        int                      `json:"skipped"`
	Unskipped      int                      `json:"unskipped"`
	Examples       []PageExample            `json:"examples,omitempty"`
	Fields         map[string]*FieldChanges `json:"fields"` // those that differ on some page
}

// FieldChanges counts the pages on which one field differs.
type FieldChanges struct {
	Pages    int           `json:"pages"` // on which either side looks for it
	Gained   int           `json:"gained"`
	Lost     int           `json:"lost"`
	Changed  int           `json:"changed"`
	Missing  int           `json:"missing"` // only the new rules look for it, and they find none
	Examples []PageExample `json:"examples"`
}

// PageExample is one difference on one page. Long values are cut to the part where they start to differ.
type PageExample struct {
	Kind string `json:"kind"`
	URL  string `json:"url"`
	Step string `json:"step,omitempty"` // if the crawl's steps have different rules
	Old  any    `json:"old"`
	New  any    `json:"new"`
	Why  string `json:"why,omitempty"` // the field is now missing, or a plugin skips the page

	field string
}

func newPageChanges() *PageChanges {
	return &PageChanges{SameRules: true, Fields: map[string]*FieldChanges{}}
}

func (p *PageChanges) field(name string) *FieldChanges {
	if p.Fields[name] == nil {
		p.Fields[name] = &FieldChanges{}
	}
	return p.Fields[name]
}

func (p *PageChanges) counts() map[string]*int {
	return map[string]*int{skipped: &p.Skipped, unskipped: &p.Unskipped, emptied: &p.Emptied, contentChanged: &p.ContentChanged, titleChanged: &p.TitleChanged}
}

func (f *FieldChanges) counts() map[string]*int {
	return map[string]*int{fieldLost: &f.Lost, fieldChanged: &f.Changed, fieldGained: &f.Gained, fieldMissing: &f.Missing}
}

// addPage counts the differences on one page. One that several steps see counts once.
func (p *PageChanges) addPage(differences []PageExample) {
	if slices.ContainsFunc(differences, func(e PageExample) bool { return e.Kind != fieldMissing }) {
		p.Changed++
	}
	for i, example := range differences {
		if slices.ContainsFunc(differences[:i], func(e PageExample) bool { return e.Kind == example.Kind && e.field == example.field }) {
			continue
		}
		counts, examples := p.counts(), &p.Examples
		if example.field != "" {
			field := p.field(example.field)
			counts, examples = field.counts(), &field.Examples
		}
		*counts[example.Kind]++
		*examples = firstExamples(append(*examples, example))
	}
}

// add sums the changes of two crawls.
func (p *PageChanges) add(other *PageChanges) {
	sum := func(into, from map[string]*int) {
		for kind, count := range from {
			*into[kind] += *count
		}
	}
	p.SameRules, p.Pages, p.Changed = p.SameRules && other.SameRules, p.Pages+other.Pages, p.Changed+other.Changed
	sum(p.counts(), other.counts())
	p.Examples = firstExamples(append(p.Examples, other.Examples...))
	for name, changes := range other.Fields {
		field := p.field(name)
		sum(field.counts(), changes.counts())
		field.Pages, field.Examples = field.Pages+changes.Pages, firstExamples(append(field.Examples, changes.Examples...))
	}
}

// firstExamples keeps the lowest URLs of each kind, so that the order in which pages were read does not show.
func firstExamples(examples []PageExample) []PageExample {
	slices.SortStableFunc(examples, func(a, b PageExample) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.URL, b.URL)) })
	seen := map[string]int{}
	return slices.DeleteFunc(examples, func(e PageExample) bool {
		seen[e.Kind]++
		return seen[e.Kind] > maxExamples
	})
}

// differences compares two readings of a page. Of a page that one side skips, that is all there is to say.
func differences(was, is extract.Reading, ownTitle string) (found []PageExample) {
	add := func(kind, field string, old, now any) {
		example := PageExample{Kind: kind, field: field}
		example.Old, example.New = excerpts(old, now)
		if kind == fieldLost || kind == fieldMissing {
			example.Why = shorten(whyMissing(is, field), maxValue)
		}
		found = append(found, example)
	}
	switch {
	case was.Skip && is.Skip:
		return nil
	case is.Skip:
		return []PageExample{{Kind: skipped, Why: is.SkipReason}}
	case was.Skip:
		return []PageExample{{Kind: unskipped}}
	case was.Content != "" && is.Content == "":
		add(emptied, "", was.Content, nil)
	case was.Content != is.Content:
		add(contentChanged, "", was.Content, is.Content)
	case was.Markdown != is.Markdown:
		add(contentChanged, "", was.Markdown, is.Markdown)
	}
	if old, now := was.TitleOr(ownTitle), is.TitleOr(ownTitle); old != now {
		add(titleChanged, "", old, now)
	}
	before, after := storedFields(was), storedFields(is)
	all := maps.Clone(before)
	maps.Copy(all, after)
	for name := range all {
		old, wasSought := before[name]
		switch now := after[name]; {
		case !wasSought && now == nil:
			add(fieldMissing, name, nil, nil)
		case reflect.DeepEqual(old, now):
		case old == nil:
			add(fieldGained, name, nil, now)
		case now == nil:
			add(fieldLost, name, old, nil)
		default:
			add(fieldChanged, name, old, now)
		}
	}
	return found
}

// storedFields gives the values as an export has them, in the types of JSON.
func storedFields(reading extract.Reading) map[string]any {
	row := reading.Row(urlkey.Key{})
	return row.Values()
}

func whyMissing(reading extract.Reading, field string) string {
	for _, problem := range reading.Problems {
		if problem.Field == field {
			return problem.Why
		}
	}
	if _, isSought := reading.Fields[field]; isSought {
		return "it has no value"
	}
	return "no rule or plugin for this page has the field"
}

// excerpts leaves short values as they are, and turns a long one into the text around the first difference.
func excerpts(old, now any) (any, any) {
	a, b := asText(old), asText(now)
	start := 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	start = max(0, start-leadInBytes)
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	excerpt := func(value any, whole string) any {
		if value == nil || len(whole) <= maxValue {
			return value
		}
		part := strings.Clone(text.Prefix(whole[start:], maxValue))
		if start+len(part) < len(whole) {
			part += "..."
		}
		if start > 0 {
			part = "..." + part
		}
		return part
	}
	return excerpt(old, a), excerpt(now, b)
}

func asText(value any) string {
	if plain, isText := value.(string); isText || value == nil {
		return plain
	}
	return text.JSON(value)
}

// mapText passes the examples' texts through edit.
func (p *PageChanges) mapText(edit func(string) string) {
	lists := [][]PageExample{p.Examples}
	for _, field := range p.Fields {
		lists = append(lists, field.Examples)
	}
	for _, examples := range lists {
		for i, e := range examples {
			e.URL, e.Why, e.Old, e.New = edit(e.URL), edit(e.Why), mapStrings(e.Old, edit), mapStrings(e.New, edit)
			examples[i] = e
		}
	}
}

func mapStrings(value any, edit func(string) string) any {
	switch value := value.(type) {
	case string:
		return edit(value)
	case []any:
		for i, item := range value {
			value[i] = mapStrings(item, edit)
		}
	case map[string]any:
		for key, entry := range value {
			value[key] = mapStrings(entry, edit)
		}
	}
	return value
}
