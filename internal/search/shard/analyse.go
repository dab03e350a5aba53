package shard

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	index "github.com/blevesearch/bleve_index_api"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/words"
	"github.com/crawlplan/crawlplan/internal/urlkey"
)

const maxRemembered = 200_000

// analyser remembers the terms of the words that it has seen, as stemming costs more than all the rest.
type analyser map[words.Language]map[string]forms

type forms struct{ stem, spelling string }

// analysed is a document ready for a segment. It implements what the segment writer calls of index.Document.
type analysed struct {
	index.Document
	fields  [fieldCount]analysedField
	lengths [search.Fields]uint32
}

func (a analyser) analyse(doc Document, language words.Language) *analysed {
	if a[language] == nil || len(a[language]) > maxRemembered {
		a[language] = map[string]forms{}
	}
	result := &analysed{}
	for f := range result.fields {
		result.fields[f] = analysedField{field: field(f), terms: index.TokenFrequencies{}}
	}
	for f, values := range [search.Fields][]string{{doc.Title}, {doc.Text}, {wordsOfURL(doc.URL)}, doc.Anchors.Texts()} {
		a.addWords(result, field(f), values, language)
	}
	for _, domain := range domainsOf(urlkey.Host(doc.URL)) {
		result.fields[hostField].count(domain, 1)
	}
	result.fields[idField].count(doc.URL, 1)
	result.fields[idField].value, result.fields[languageField].value = doc.URL, string(language)
	result.fields[anchorField].value = string(doc.Anchors)
	result.fields[titleField].value, result.fields[textField].value = doc.Title, doc.Text
	return result
}

func (a analyser) addWords(doc *analysed, f field, values []string, language words.Language) {
	known, position := a[language], 0
	for _, value := range values {
		for word := range words.All(value) {
			form, seen := known[string(word.Lower)]
			if !seen {
				lower := string(word.Lower)
				form = forms{language.Term(lower), words.Fold(lower)}
				known[lower] = form
			}
			doc.fields[f].place(form.stem, position)
			doc.fields[spellingField].count(form.spelling, fieldWeights[f])
			doc.lengths[f]++
			position++
		}
		position++ // no phrase runs from one anchor into the next
	}
}

// memory estimates the bytes that the document takes until its segment is written.
func (d *analysed) memory() int {
	const perTerm, perWord, textCopies = 200, 16, 3
	size := textCopies*len(d.fields[textField].value) + perWord*int(d.lengths[textField])
	for _, f := range d.fields {
		size += perTerm * len(f.terms)
	}
	return size
}

func (*analysed) VisitComposite(index.CompositeFieldVisitor) {}

func (d *analysed) VisitFields(visit index.FieldVisitor) {
	for f := range d.fields {
		visit(&d.fields[f])
	}
}

// analysedField implements what the segment writer calls of index.Field.
type analysedField struct {
	index.Field
	field field
	value string
	terms index.TokenFrequencies
}

func (f *analysedField) count(term string, times int) *index.TokenFreq {
	entry := f.terms[term]
	if entry == nil {
		entry = &index.TokenFreq{}
		f.terms[term] = entry
	}
	entry.SetFrequency(entry.Frequency() + times)
	return entry
}

// place notes a term's position. Bleve's location for each occurrence would take six bytes or more, so a term gets
// a single location, with the last position, and the gaps between all of them as its array positions.
func (f *analysedField) place(term string, position int) {
	entry := f.count(term, 1)
	if entry.Locations == nil {
		entry.Locations = []*index.TokenLocation{{Position: position}}
		return
	}
	location := entry.Locations[0]
	location.ArrayPositions = append(location.ArrayPositions, uint64(position-location.Position))
	location.Position = position
}

func (f *analysedField) Name() string                                     { return fieldNames[f.field] }
func (f *analysedField) Value() []byte                                    { return []byte(f.value) }
func (f *analysedField) AnalyzedTokenFrequencies() index.TokenFrequencies { return f.terms }
func (*analysedField) ArrayPositions() []uint64                           { return nil }
func (*analysedField) EncodedFieldType() byte                             { return 't' }

// AnalyzedLength is repeated in every posting. The true lengths are among the facts.
func (*analysedField) AnalyzedLength() int { return 1 }

func (f *analysedField) Options() index.FieldIndexingOptions {
	switch f.field {
	case titleField, textField, anchorField, languageField, idField:
		return index.IndexField | index.StoreField
	}
	return index.IndexField
}

var pageEnding = regexp.MustCompile(`(?i)(/index)?\.(s?html?|php|aspx?|jsp)$`)

// wordsOfURL leaves out what says nothing about a page: scheme, "www", top-level domain, port and "index.html".
func wordsOfURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	host := strings.TrimPrefix(parsed.Hostname(), "www.")
	if isAddress(host) {
		host = ""
	}
	query, _ := url.QueryUnescape(parsed.RawQuery)
	return host[:strings.LastIndexByte(host, '.')+1] + pageEnding.ReplaceAllString(parsed.Path, "") + " " + query
}

func domainsOf(host string) []string {
	domains := []string{host}
	for _, above, found := strings.Cut(host, "."); found && !isAddress(host); _, above, found = strings.Cut(above, ".") {
		domains = append(domains, above)
	}
	return domains
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
