package shard

import (
	"cmp"
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/segfile"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// A name is a text that stands for a whole page or section: a part of its title, the end of its URL, the text of a link
// to it, or a heading. A query that is just such a name most likely asks for that page, however often other pages have
// the same words. A name's term is its stems, a separator, and its words as spelled. Its count has a bit for each source.
const (
	titleName = 1 << iota
	urlName
	anchorName
	headingName
)

const (
	maxNameWords = 12
	// maxNames bounds the names from one source, as the writer cannot spill while it takes those of a page.
	maxNames = 2000
)

type name struct {
	term   segfile.Term
	source uint32
}

func (v *inverter) addNames(doc Document, anchors, headings []string) {
	v.names = v.names[:0]
	v.addNamesFrom(titleName, []string{doc.Title})
	v.addName(urlName, endOfURL(doc.URL))
	v.addNamesFrom(anchorName, anchors)
	v.addNamesFrom(headingName, headings)
	slices.SortFunc(v.names, func(a, b name) int { return cmp.Or(cmp.Compare(a.term, b.term), cmp.Compare(a.source, b.source)) })
	for _, found := range slices.Compact(v.names) { // the counts add up to the set of sources
		v.AddCount(found.term, found.source)
	}
}

func (v *inverter) addNamesFrom(source uint32, texts []string) {
	count := 0
	for _, text := range texts {
		for part := range namesIn(text) {
			if count == maxNames {
				return
			}
			count++
			v.addName(source, part)
		}
	}
}

func (v *inverter) addName(source uint32, text string) {
	words := make([]uint32, 0, maxNameWords)
	for token := range tokens.All(text) {
		if len(words) == maxNameWords {
			return
		}
		words = append(words, v.wordIndex(token.Lower))
	}
	if len(words) == 0 {
		return
	}
	term := make([]byte, 0, 256)
	for _, index := range words {
		term = append(term, v.forms[index].stem...)
	}
	term = append(term, separator...)
	for _, index := range words {
		term = append(term, v.forms[index].folded...)
	}
	v.names = append(v.names, name{v.Term(nameField, string(term)), source})
}

// namesIn gives a title's parts, such as a chapter's number, its subject and the site's name, and then all of it.
func namesIn(title string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for at, r := range title {
			if endsPart(title[start:at], r, title[at:]) {
				if !yield(title[start:at]) {
					return
				}
				start = at
			}
		}
		if yield(title[start:]) && start > 0 {
			yield(title)
		}
	}
}

// endsPart tells whether the character r, with which rest starts, ends a part of a title.
func endsPart(part string, r rune, rest string) bool {
	switch r {
	case '(', ')', '[', ']', '|', '—', '·', '•', '»', '›', '：', '（', '）', '｜':
		return true
	case '.', ':':
		return strings.HasPrefix(rest[1:], " ")
	case '-', '–', '/':
		return strings.HasSuffix(part, " ")
	case ' ': // after a section's number, as in "2.1 Setup"
		return len(part) < 16 && strings.Contains(part, ".") && strings.Trim(part, "0123456789.") == ""
	}
	return false
}

// endOfURL gives the last name in a URL's path, less an ending such as ".html" or "/index.html".
func endOfURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.RawQuery != "" { // one path then serves many pages
		return ""
	}
	return path.Base(pageEnding.ReplaceAllString(parsed.Path, ""))
}

// sectionHeadings gives a page's headings, less a first one that only repeats its title.
func sectionHeadings(doc Document) []string {
	headings := make([]string, len(doc.Outline))
	for i, heading := range doc.Outline {
		headings[i] = doc.textOf(heading)
	}
	if doc.repeatsTitle() {
		return headings[1:]
	}
	return headings
}

// repeatsTitle tells whether a page's first heading is its title, or a part of that.
func (d Document) repeatsTitle() bool {
	return len(d.Outline) > 0 && strings.Contains(d.Title, d.textOf(d.Outline[0]))
}

// findNames notes the sources from which the documents of a segment have the query as a name.
func (r *ranking) findNames(s *segment, sums []accumulator) error {
	isPrefix := func(clause query.Clause) bool { return clause.Prefix && clause.Role != query.Excluded }
	if len(r.Words) == 0 || len(r.Words) > maxNameWords || slices.ContainsFunc(r.Clauses, isPrefix) {
		return nil
	}
	for _, language := range r.languages {
		var stems, spelled string
		for _, word := range r.Words {
			stems, spelled = stems+language.Term(word.Lower), spelled+tokens.Fold(word.Lower)
		}
		stems += separator
		err := s.Scan(nameField, stems, func(term []byte, read func() (*segfile.Postings, error)) error {
			postings, err := read()
			if err != nil {
				return err
			}
			for i, doc := range postings.Docs {
				sums[doc].stemmedName |= uint8(postings.Counts[i])
				if string(term[len(stems):]) == spelled {
					sums[doc].exactName |= uint8(postings.Counts[i])
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
