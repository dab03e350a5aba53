package query

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The filters that every index has.
const (
	LanguageFilter = "lang"
	TypeFilter     = "type"
)

// Filter is NAME:value, which asks for the pages with a language, a type, or a value in a page field.
type Filter struct {
	Name   string // in lower case. The member of an item follows a dot, as in reviews.stars.
	Value  string
	Prefix bool // the value is the start of one word
	Role   Role
}

// filterStart matches a name and its colon, if a value follows. So neither std::vector nor http://host is a filter.
var filterStart = regexp.MustCompile(`^([\pL_][\pL\pN_.]*):(?:[^\s:/]|/[^/])`)

// filter reads a filter at the start of a text, and gives the rest.
func (p *parser) filter(text string, role Role) (rest string, isFilter bool) {
	match := filterStart.FindStringSubmatch(text)
	if match == nil {
		return text, false
	}
	filter := Filter{Name: strings.ToLower(match[1]), Role: role}
	field, _, _ := strings.Cut(filter.Name, ".")
	if filter.Name == "site" {
		return text, false
	}
	if filter.Name != LanguageFilter && filter.Name != TypeFilter && !slices.Contains(p.fields, field) {
		p.UnknownFields = append(p.UnknownFields, field)
		return text, false
	}
	value, quoted := strings.CutPrefix(text[len(match[1])+1:], `"`)
	filter.Value, rest, isFilter = strings.Cut(value, `"`)
	starred := false
	if !quoted || !isFilter {
		end := endOfRun(value)
		filter.Value, starred = strings.CutSuffix(strings.TrimRight(value[:end], ",;!"), "*")
		rest = value[end:]
	}
	words := slices.Concat(p.groups(filter.Value)...)
	if starred && len(words) == 1 && utf8.RuneCount(words[0].Lower) > 1 {
		filter.Prefix = true
		p.prefixes++
	}
	p.Filters = append(p.Filters, filter)
	return rest, true
}
