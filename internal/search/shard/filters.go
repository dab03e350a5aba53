package shard

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// A filter's terms are its name, a separator and a value. keywordField holds the values that match only as a whole:
// languages, types, numbers and booleans. valueField holds the words of the page fields that are text, with positions.
func filterTerm(name, value string) string { return name + separator + value }

// shortTypes are the names by which type: knows a media type, besides its subtype.
var shortTypes = map[string][]string{
	"application/xhtml+xml": {"html"}, "text/plain": {"text", "txt"}, "text/markdown": {"md"},
	"application/vnd.openxmlformats-officedocument.wordprocessingml.document":   {"docx"},
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":         {"xlsx"},
	"application/vnd.openxmlformats-officedocument.presentationml.presentation": {"pptx"},
	"application/vnd.oasis.opendocument.text":                                   {"odt"},
	"application/vnd.oasis.opendocument.spreadsheet":                            {"ods"},
	"application/vnd.oasis.opendocument.presentation":                           {"odp"},
}

func typeNames(mediaType string) []string {
	_, subtype, _ := strings.Cut(mediaType, "/")
	subtype, _, _ = strings.Cut(strings.TrimPrefix(subtype, "x-"), "+")
	return append([]string{mediaType, subtype}, shortTypes[mediaType]...)
}

// languageNames gives a tag and each wider one: zh-hans-cn, zh-hans and zh.
func languageNames(tag string) (names []string) {
	for tag = languageKeyword(tag); tag != ""; tag = tag[:max(0, strings.LastIndexByte(tag, '-'))] {
		names = append(names, tag)
	}
	return names
}

func languageKeyword(tag string) string { return strings.ReplaceAll(strings.ToLower(tag), "_", "-") }

func numberKeyword(number float64) string { return strconv.FormatFloat(number, 'g', -1, 64) }

func (v *inverter) addFilters(doc Document) error {
	v.addKeywords(query.LanguageFilter, languageNames(doc.Language)...)
	v.addKeywords(query.TypeFilter, typeNames(doc.MediaType)...)
	if doc.Fields == "" {
		return nil
	}
	return v.addValue("", record.DecodeFields(doc.Fields))
}

func (v *inverter) addKeywords(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			v.AddCount(v.Term(keywordField, filterTerm(name, value)), 1)
		}
	}
}

// timeOfDay finds the T of a date and time, which would join the day and the hour into one word.
var timeOfDay = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)T`)

func valueWords(value string) string { return timeOfDay.ReplaceAllString(value, "$1 ") }

// addValue takes a field's value. The members of an item are named as in reviews.stars.
func (v *inverter) addValue(name string, value any) error {
	switch value := value.(type) {
	case bool:
		v.addKeywords(name, strconv.FormatBool(value))
	case float64:
		v.addKeywords(name, numberKeyword(value))
	case string:
		return v.addText(name, value)
	case []any:
		for _, item := range value {
			if err := v.addValue(name, item); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, member := range slices.Sorted(maps.Keys(value)) {
			if err := v.addValue(strings.TrimPrefix(name+"."+strings.ToLower(member), "."), value[member]); err != nil {
				return err
			}
		}
	}
	return v.spillIfFull()
}

func (v *inverter) addText(name, text string) error {
	for word := range tokens.All(valueWords(text)) {
		v.AddWord(v.Term(valueField, filterTerm(name, tokens.Fold(string(word.Lower)))))
		if err := v.spillIfFull(); err != nil {
			return err
		}
	}
	v.AddWord(0)
	return nil
}

// filterQueries gives the places in which a page may have what a filter asks for.
func filterQueries(filter query.Filter) []termQuery {
	keyword := strings.ToLower(filter.Value)
	number, err := strconv.ParseFloat(keyword, 64)
	switch {
	case filter.Name == query.LanguageFilter:
		keyword = languageKeyword(keyword)
	case err == nil:
		keyword = numberKeyword(number)
	}
	queries := []termQuery{{keywordField, []string{filterTerm(filter.Name, keyword)}, false}}
	var words []string
	for word := range tokens.All(valueWords(filter.Value)) {
		words = append(words, filterTerm(filter.Name, tokens.Fold(string(word.Lower))))
	}
	if len(words) > 0 {
		queries = append(queries, termQuery{valueField, words, filter.Prefix})
	}
	return queries
}

// allowed gives the documents that the query's sites, filters and excluded clauses leave.
func (r *ranking) allowed(ctx context.Context, s *segment) (*roaring.Bitmap, error) {
	docs := roaring.New()
	docs.AddRange(0, uint64(len(s.facts)))
	required, excluded := r.conditions()
	for _, queries := range required {
		matching, err := s.matching(ctx, queries)
		if err != nil {
			return nil, err
		}
		docs.And(matching)
	}
	unwanted, err := s.matching(ctx, excluded)
	if err != nil {
		return nil, err
	}
	docs.AndNot(unwanted)
	if unwanted, err = s.onSites(r.NotSites); err != nil {
		return nil, err
	}
	docs.AndNot(unwanted)
	if len(r.Sites) == 0 {
		return docs, nil
	}
	wanted, err := s.onSites(r.Sites)
	if err != nil {
		return nil, err
	}
	return roaring.And(docs, wanted), nil
}

// conditions gives lists of term queries, of which a hit has one from each, and those of which it has none.
// Filters of one name are alternatives, unless they are required.
func (r *ranking) conditions() (required [][]termQuery, excluded []termQuery) {
	alternatives := map[string][]termQuery{}
	for _, filter := range r.Filters {
		switch queries := filterQueries(filter); filter.Role {
		case query.Optional:
			alternatives[filter.Name] = append(alternatives[filter.Name], queries...)
		case query.Required:
			required = append(required, queries)
		case query.Excluded:
			excluded = append(excluded, queries...)
		}
	}
	for i, clause := range r.Clauses {
		if clause.Role == query.Excluded {
			excluded = append(excluded, r.termQueries[i]...)
		}
	}
	return slices.AppendSeq(required, maps.Values(alternatives)), excluded
}

func (s *segment) onSites(sites []query.Site) (*roaring.Bitmap, error) {
	all := roaring.New()
	for _, site := range sites {
		postings, err := s.Lookup(hostField, site.Host)
		if err != nil {
			return nil, err
		}
		if !site.Narrows() {
			all.AddMany(postings.Docs)
			continue
		}
		for _, doc := range postings.Docs {
			url, err := s.URL(doc)
			if err != nil {
				return nil, err
			}
			if site.Admits(url) {
				all.Add(doc)
			}
		}
	}
	return all, nil
}
