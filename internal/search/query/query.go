// Package query reads what people type into a search box. No text is a syntax error.
package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/search/tokens"
)

// The limits of a query.
const (
	MaxBytes    = 4096
	MaxWords    = 512
	MaxPrefixes = 8
)

// ErrTooLarge is behind the error for a query that is past a limit.
var ErrTooLarge = errors.New("the query is too large")

// Role is how a clause decides which pages are hits.
type Role int

// The roles of a clause.
const (
	Optional Role = iota
	Required
	Excluded
)

// Clause is a word, a prefix, or words that must follow one another.
type Clause struct {
	Words  []string // in lower case
	Prefix bool
	Role   Role
	Times  int // how often the query has it
}

// Word is a word that a query asks for.
type Word struct {
	Lower      string
	Start, End int // in Query.Text, in bytes
}

// Query is a parsed query.
type Query struct {
	Text    string // with plain quotes
	Clauses []Clause
	// Pairs are the single words that stand side by side, as indexes into Clauses.
	Pairs           [][2]int
	Words           []Word // of the clauses that are not excluded, as they were typed
	Sites, NotSites []Site
	Filters         []Filter
	// UnknownFields are the names before a colon that were read as words, as they are no fields. They are in lower case.
	UnknownFields []string
}

// IsListing tells whether a query has no words to rank by, and asks for all pages of some sites or filters.
func (q Query) IsListing() bool {
	return len(q.Words) == 0 && (len(q.Sites) > 0 || slices.ContainsFunc(q.Filters, func(f Filter) bool { return f.Role != Excluded }))
}

type parser struct {
	Query
	fields          []string
	previous        int // the clause that the next word would pair with, or -1
	words, prefixes int
}

var plainQuotes = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`)

// Parse fails only for a query that is past a limit. The fields, in lower case, are the page fields that it may name.
func Parse(text string, fields ...string) (Query, error) {
	if len(text) > MaxBytes {
		return Query{}, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, len(text), MaxBytes)
	}
	text = plainQuotes.Replace(text)
	p := parser{Query: Query{Text: text}, fields: fields, previous: -1}
	for text != "" {
		text = p.item(strings.TrimLeftFunc(text, unicode.IsSpace))
	}
	switch {
	case p.words > MaxWords:
		return Query{}, fmt.Errorf("%w: it has %d words, and the limit is %d", ErrTooLarge, p.words, MaxWords)
	case p.prefixes > MaxPrefixes:
		return Query{}, fmt.Errorf("%w: it has %d prefixes, and the limit is %d", ErrTooLarge, p.prefixes, MaxPrefixes)
	}
	return p.Query, nil
}

// item reads one phrase or one run without spaces, and gives the rest.
func (p *parser) item(text string) (rest string) {
	role, text := sign(text)
	if inner, opened := strings.CutPrefix(text, `"`); opened {
		phrase, rest, closed := strings.Cut(inner, `"`)
		if !closed {
			return inner
		}
		words := slices.Concat(p.groups(phrase)...)
		p.noteWords(words, inner, role)
		p.add(Clause{Words: lowerOf(words), Role: max(role, Required)})
		return rest
	}
	if rest, isFilter := p.filter(text, role); isFilter {
		return rest
	}
	end := endOfRun(text)
	site, isSite := parseSite(text[:end])
	switch {
	case isSite && role == Excluded:
		p.NotSites = append(p.NotSites, site)
	case isSite:
		p.Sites = append(p.Sites, site)
	default:
		groups := p.groups(text[:end])
		p.noteWords(slices.Concat(groups...), text, role)
		p.run(text[:end], groups, role)
	}
	return text[end:]
}

// endOfRun gives the place of the first space or quote.
func endOfRun(text string) int {
	if end := strings.IndexFunc(text, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }); end >= 0 {
		return end
	}
	return len(text)
}

// noteWords takes words whose places count from the start of rest, which is an end of the query.
func (p *parser) noteWords(words []tokens.Word, rest string, role Role) {
	if role == Excluded {
		return
	}
	offset := len(p.Text) - len(rest)
	for _, word := range words {
		p.Words = append(p.Words, Word{string(word.Lower), offset + word.Start, offset + word.End})
	}
}

// sign takes a leading - or + off a word or phrase. Elsewhere, as in "--help" or "a - b", they are punctuation.
func sign(text string) (Role, string) {
	if len(text) > 1 && (text[0] == '-' || text[0] == '+') {
		if next, _ := utf8.DecodeRuneInString(text[1:]); next == '"' || unicode.IsLetter(next) || unicode.IsNumber(next) {
			if text[0] == '-' {
				return Excluded, text[1:]
			}
			return Required, text[1:]
		}
	}
	return Optional, text
}

func (p *parser) run(text string, groups [][]tokens.Word, role Role) {
	if role != Optional && len(groups) > 1 { // -read-only excludes the two words together
		groups = [][]tokens.Word{slices.Concat(groups...)}
	}
	for _, group := range groups {
		lower, last := lowerOf(group), group[len(group)-1]
		starred := strings.HasPrefix(text[last.End:], "*") && !last.Unspaced && utf8.RuneCount(last.Lower) > 1
		switch {
		case starred && (len(group) == 1 || role == Optional):
			p.prefixes++
			p.add(Clause{Words: lower[:len(lower)-1], Role: role})
			p.add(Clause{Words: lower[len(lower)-1:], Prefix: true, Role: role})
		case last.Unspaced && role == Optional && len(group) > 2:
			// Where the words end is unknown, so any two neighbours may be one.
			for i := range lower[1:] {
				p.add(Clause{Words: lower[i : i+2]})
			}
			fallthrough
		default:
			p.add(Clause{Words: lower, Role: role})
		}
	}
}

// groups gives the words of a text, with those together that are read as one: pg_class, 3.14, 東京.
func (p *parser) groups(text string) (groups [][]tokens.Word) {
	var last tokens.Word
	for word := range tokens.All(text) {
		p.words++
		word.Lower = slices.Clone(word.Lower)
		if len(groups) == 0 || !joined(last, text[last.End:word.Start], word) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], word)
		last = word
	}
	return groups
}

func joined(left tokens.Word, between string, right tokens.Word) bool {
	if left.Unspaced || right.Unspaced {
		return left.Unspaced && right.Unspaced && between == ""
	}
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	return between == "_" || between == "." && isDigit(left.Lower[len(left.Lower)-1]) && isDigit(right.Lower[0])
}

func lowerOf(group []tokens.Word) (lower []string) {
	for _, word := range group {
		lower = append(lower, string(word.Lower))
	}
	return lower
}

func (p *parser) add(clause Clause) {
	if len(clause.Words) == 0 {
		return
	}
	at := slices.IndexFunc(p.Clauses, func(c Clause) bool {
		return c.Role == clause.Role && c.Prefix == clause.Prefix && slices.Equal(c.Words, clause.Words)
	})
	if at < 0 {
		at, p.Clauses = len(p.Clauses), append(p.Clauses, clause)
	}
	p.Clauses[at].Times++
	if len(clause.Words) > 1 || clause.Prefix || clause.Role == Excluded {
		at = -1
	}
	if at >= 0 && p.previous >= 0 {
		p.Pairs = append(p.Pairs, [2]int{p.previous, at})
	}
	p.previous = at
}
