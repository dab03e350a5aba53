package stock

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/internal/base/javaregex"
	"github.com/crawlplan/crawlplan/internal/base/javaregex/automaton"
	"github.com/crawlplan/crawlplan/internal/base/typed"
	"github.com/crawlplan/crawlplan/plugins/sdk"
)

type regexFilter struct{ signedRules }

func (f *regexFilter) Load(setup *sdk.Setup) error {
	return f.load(setup, []string{"", ".", ".*", ".+", "^", "^.", "^.*", "^.+", "^.*$", "^.+$", ".*$"}, func(pattern string) (matcher, error) {
		return javaregex.Compile(pattern)
	})
}

type matcher interface {
	Match(text string) (bool, error)
	Expr() automaton.Expr
}

// signedRules is the format of the regex and automaton filters: the first +pattern or -pattern that matches decides.
type signedRules struct {
	ruleSource
	scopes    map[string]*ruleScope // by host or registered domain; "" is for all
	hasQuotes bool                  // they belong to the syntax of its patterns
	miss      sdk.Answer
}

// ruleScope is the rules for one host or domain, in the order of the file.
type ruleScope struct {
	rules []signedRule
	index automaton.Index
}

type signedRule struct {
	line    sdk.Rule
	pattern matcher
	order   int // among the rules of all scopes
	answer  sdk.Answer
}

// load reads the rules. No rule after one of the catchAll patterns can match.
func (s *signedRules) load(setup *sdk.Setup, catchAll []string, compile func(string) (matcher, error)) error {
	s.miss = sdk.Reject("no rule matches it").By(s.noMatchRule())
	const everything = ".*"
	type shadow struct{ scope, pattern string }
	earlier := map[shadow]sdk.Rule{}
	s.scopes = map[string]*ruleScope{"": {}}
	var scope string
	var order int
	err := s.each(setup, s.skipIndented(func(line sdk.Rule) (err error) {
		switch sign := line.Text[0]; {
		case sign == '>':
			scope, err = ruleHost(typed.CutComment(line.Text[1:]))
			return err
		case sign == '<':
			scope = ""
			return nil
		case sign != '+' && sign != '-':
			return ruleError{what: "a rule must start with + or -", fix: "write +PATTERN to accept, or -PATTERN to reject"}
		}
		line.Text = line.Text[:1] + withoutTrailingSpace(withoutComment(line.Text[1:], compile))
		source := line.Text[1:]
		rule := signedRule{line: line, order: order, answer: sdk.Accept().By(line)}
		if line.Text[0] == '-' {
			rule.answer = sdk.Reject("it matches this rule").By(line)
		}
		if rule.pattern, err = compile(source); err != nil {
			return patternError(err, 1)
		}
		if s.scopes[scope] == nil {
			s.scopes[scope] = &ruleScope{}
		}
		s.scopes[scope].rules = append(s.scopes[scope].rules, rule)
		order++

		s.checkPattern(line, source)
		if slices.Contains(catchAll, source) {
			source = everything
		}
		for _, key := range []shadow{{"", everything}, {scope, everything}, {"", source}, {scope, source}} {
			if first, ok := earlier[key]; ok {
				s.warn(line, fmt.Sprintf("this rule can never match: %s decides before it", first.Text), "move it up, or remove it")
				return nil
			}
		}
		earlier[shadow{scope, source}] = line
		return nil
	}))
	for _, scope := range s.scopes {
		scope.index = automaton.NewIndex(len(scope.rules), func(i int) automaton.Expr { return scope.rules[i].pattern.Expr() })
	}
	return err
}

func (s *signedRules) decide(url string) sdk.Answer {
	names := []string{""}
	if len(s.scopes) > 1 {
		p, _ := split(url)
		host := p.hostKey()
		domain, _ := registered(host)
		names = slices.Compact([]string{host, domain, ""})
	}
	answer, first := s.miss, math.MaxInt
	for _, name := range names {
		if rule, err := s.scopes[name].firstMatch(url, first); err != nil {
			answer, first = sdk.Fail(err).By(rule.line), rule.order
		} else if rule != nil {
			answer, first = rule.answer, rule.order
		}
	}
	return answer
}

// firstMatch gives the first rule that matches or fails, if its order is below before. A nil scope has no rules.
func (s *ruleScope) firstMatch(url string, before int) (*signedRule, error) {
	if s == nil {
		return nil, nil
	}
	for i := range s.index.Candidates(url, 0) {
		rule := &s.rules[i]
		if rule.order >= before {
			break
		}
		if matched, err := rule.pattern.Match(url); matched || err != nil {
			return rule, err
		}
	}
	return nil, nil
}

var (
	commentStart = regexp.MustCompile(`[\s\pZ]+#`)
	// literalRuns matches the parts of a pattern in which white space is meant: escapes, classes and alternatives.
	literalRuns = regexp.MustCompile(`\\.|\[(?:\\.|[^\]])*\]|[|(] [|)]| [?*]`)
	whiteSpace  = regexp.MustCompile(`[\s\pZ]`)
	freeSpacing = regexp.MustCompile(`\(\?[a-zA-Z]*x`)
)

// withoutComment drops a # comment after a whole pattern. No normalized URL has white space, so it can mean nothing else.
func withoutComment(pattern string, compile func(string) (matcher, error)) string {
	for _, found := range commentStart.FindAllStringIndex(pattern, maxCommentTries) {
		before := pattern[:found[0]]
		if _, err := compile(before); err == nil && before != "" {
			return before
		}
	}
	return pattern
}

// maxCommentTries keeps a line of many # from being compiled as often.
const maxCommentTries = 4

// checkPattern warns of a pattern that is valid, but cannot mean what it seems to.
func (s *signedRules) checkPattern(line sdk.Rule, pattern string) {
	_, rest, quoted := typed.CutQuoted(pattern)
	switch {
	case strings.TrimLeft(pattern, " \t") != pattern:
		s.warn(line, "the white space before this pattern is part of it, and no normalized URL has any", "remove the white space")
	case whiteSpace.MatchString(literalRuns.ReplaceAllString(pattern, "")) && !freeSpacing.MatchString(pattern):
		s.warn(line, "the white space in this pattern is part of it, and no normalized URL has any", "put # before a comment, or write a space as %20")
	case quoted && rest == "" && !s.hasQuotes:
		s.warn(line, "the quotes are part of this pattern", "remove them")
	default:
		s.checkEscapes(line, pattern)
	}
}

// withoutTrailingSpace drops what an editor leaves unseen at the end of a line. A space that is escaped, or is the
// whole pattern, is meant.
func withoutTrailingSpace(pattern string) string {
	trimmed := strings.TrimRightFunc(pattern, func(r rune) bool { return unicode.IsSpace(r) || typed.IsInvisible(r) })
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); trimmed == "" || backslashes%2 == 1 {
		_, size := utf8.DecodeRuneInString(pattern[len(trimmed):])
		return pattern[:len(trimmed)+size]
	}
	return trimmed
}
