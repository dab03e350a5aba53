package shard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// The size of a snippet, and of the text before its first match, in bytes.
const snippetBytes, leadBytes = 240, 40

// Describe implements search.Shard.
func (r *Reader) Describe(ctx context.Context, call search.Call) (hits []search.Hit, err error) {
	scorer, err := newScorer(call)
	if err != nil {
		return nil, err
	}
	highlighters := map[tokens.Language]*highlighter{}
	err = r.withSegments(func(segments []*segment) error {
		for _, url := range call.URLs {
			s, doc, err := find(segments, url)
			if err != nil {
				return err
			}
			page, err := s.document(doc)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			language := tokens.LanguageOf(page.Language)
			if highlighters[language] == nil {
				highlighters[language] = newHighlighter(scorer, language)
			}
			hits = append(hits, highlighters[language].describe(page))
		}
		return nil
	})
	return hits, err
}

// describe gives a page's best passage, and the link to its section.
func (m *highlighter) describe(page Document) search.Hit {
	hit := search.Hit{URL: page.URL, Link: page.URL, Title: page.Title}
	matches := m.withoutStopWords(m.findMatches(page.Text))
	if len(matches) == 0 {
		hit.Snippet, hit.Highlights = excerpt(page.Text, 0, nil)
		return hit
	}
	// What the title has holds for the whole page, so only the other clauses tell which section is meant.
	outline, telling := page.Outline, slices.Clone(m.weights)
	for _, found := range m.findMatches(page.Title) {
		telling[found.clause] = 0
	}
	if !slices.ContainsFunc(matches, func(found match) bool { return telling[found.clause] > 0 }) {
		outline = nil
	}
	for i := range matches {
		matches[i].section = sectionAt(outline, matches[i].start)
	}
	matches = matches[bestPassage(matches, m.weights, headingBonuses(outline, matches, telling)):]
	earliest := 0
	if section := matches[0].section; section >= 0 {
		hit.Link, hit.Section = linkToSection(page, section)
		if slices.Equal(strings.Fields(hit.Section), strings.Fields(page.Title)) {
			hit.Section = ""
		}
		earliest = outline[section].Start
	}
	hit.Snippet, hit.Highlights = excerpt(page.Text, earliest, matches)
	return hit
}

// withoutStopWords leaves "a" and "the" only where nothing else matches.
func (m *highlighter) withoutStopWords(matches []match) []match {
	isMinor := func(found match) bool { return isStopWord(m.Clauses[found.clause]) }
	if major := slices.DeleteFunc(slices.Clone(matches), isMinor); len(major) > 0 {
		return major
	}
	return matches
}

// match is where a text has a clause.
type match struct {
	start, end, clause int
	section            int // an index into the outline, or -1
}

// highlighter finds a query's clauses in texts of one language.
type highlighter struct {
	*scorer
	language tokens.Language
	terms    [][]string           // of each clause
	known    map[string]*wordInfo // by lower-case word
	skip     [256]bool            // first bytes of words that cannot match
	skipped  wordInfo
}

// wordInfo is a word's term, and the clauses that it can match.
type wordInfo struct {
	term       string
	lastWordOf []int // the clauses whose last word it is
}

func newHighlighter(f *scorer, language tokens.Language) *highlighter {
	m := &highlighter{scorer: f, language: language, known: map[string]*wordInfo{}}
	for letter := 'a'; letter <= 'z' && language == tokens.English; letter++ { // whose stemmer keeps the first letter
		m.skip[letter] = true
	}
	for _, clause := range f.Clauses {
		m.terms = append(m.terms, termsOf(clause, language))
		for _, word := range clause.Words {
			m.skip[tokens.Fold(word)[0]] = false
		}
	}
	return m
}

func (m *highlighter) read(word []byte) *wordInfo {
	if m.skip[word[0]] {
		return &m.skipped
	}
	if known := m.known[string(word)]; known != nil {
		return known
	}
	lower := string(word)
	r, spelling := &wordInfo{term: m.language.Term(lower)}, tokens.Fold(lower)
	for i, clause := range m.Clauses {
		typed, last := tokens.Fold(clause.Words[0]), len(clause.Words)-1
		matches := r.term == m.terms[i][last] || last == 0 && spelling == typed
		if clause.Prefix {
			matches = strings.HasPrefix(spelling, typed) || strings.HasPrefix(r.term, m.terms[i][0])
		}
		if matches && m.weights[i] > 0 {
			r.lastWordOf = append(r.lastWordOf, i)
		}
	}
	m.known[lower] = r
	return r
}

// findMatches gives the matches in order of their starts.
func (m *highlighter) findMatches(text string) (matches []match) {
	var terms []string // of the latest words
	var starts []int
	for word := range tokens.All(text) {
		if len(terms) == 2*query.MaxWords {
			terms, starts = slices.Delete(terms, 0, query.MaxWords), slices.Delete(starts, 0, query.MaxWords)
		}
		r := m.read(word.Lower)
		for _, i := range r.lastWordOf {
			before := m.terms[i][:len(m.terms[i])-1]
			switch first := len(terms) - len(before); {
			case len(before) == 0:
				matches = append(matches, match{start: word.Start, end: word.End, clause: i})
			case first >= 0 && slices.Equal(terms[first:], before):
				matches = append(matches, match{start: starts[first], end: word.End, clause: i})
			}
		}
		terms, starts = append(terms, r.term), append(starts, word.Start)
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	return matches
}

// bestPassage gives the first match of the earliest passage with the greatest weight of different clauses, to which
// its section's bonus is added. A passage lies within one section.
func bestPassage(matches []match, weights []float64, bonuses map[int]float64) (best int) {
	const rounding = 1e-9
	within, weight, bestWeight, end := make([]int, len(weights)), 0.0, 0.0, 0
	for first, opening := range matches {
		limit := opening.start + snippetBytes - 2*leadBytes
		for ; end < len(matches) && matches[end].start < limit && matches[end].section == opening.section; end++ {
			within[matches[end].clause]++
			if within[matches[end].clause] == 1 {
				weight += weights[matches[end].clause]
			}
		}
		if sum := weight + bonuses[opening.section]; sum > bestWeight+rounding {
			best, bestWeight = first, sum
		}
		within[opening.clause]--
		if within[opening.clause] == 0 {
			weight -= weights[opening.clause]
		}
	}
	return best
}

// excerpt gives the text around the first match on one line, and where the matches lie in that. It starts no
// sooner than earliest.
func excerpt(text string, earliest int, matches []match) (string, [][2]int) {
	start := earliest
	if len(matches) > 0 && matches[0].start > earliest+leadBytes {
		start = breakNear(text, matches[0].start-leadBytes)
	}
	end := breakNear(text, start+snippetBytes)
	var line []byte
	if start > 0 {
		line = append(line, "… "...)
	}
	highlights, done := [][2]int{}, start
	for _, m := range matches {
		if m.start >= end {
			break
		}
		if m.start > done || len(highlights) == 0 { // else it touches the last highlight, and lengthens that
			line = appendSqueezed(line, text[done:m.start])
			highlights, done = append(highlights, [2]int{len(line)}), m.start
		}
		if stop := min(m.end, end); stop > done {
			line, done = appendSqueezed(line, text[done:stop]), stop
		}
		highlights[len(highlights)-1][1] = len(line)
	}
	snippet := strings.TrimSuffix(string(appendSqueezed(line, text[done:end])), " ")
	if end < len(text) {
		snippet += " …"
	}
	return snippet, highlights
}

// breakNear gives the first white space shortly after a place, or else the start of a character.
func breakNear(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	if space := strings.IndexAny(text[at:min(len(text), at+leadBytes/2)], " \n"); space >= 0 {
		return at + space
	}
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

func appendSqueezed(line []byte, text string) []byte {
	for _, r := range text {
		if !unicode.IsSpace(r) {
			line = utf8.AppendRune(line, r)
		} else if len(line) > 0 && line[len(line)-1] != ' ' {
			line = append(line, ' ')
		}
	}
	return line
}
