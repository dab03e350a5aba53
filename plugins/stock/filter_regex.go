package stock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/javaregex"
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
}

// signedRules is the format of the regex and automaton filters: the first +pattern or -pattern that matches decides.
type signedRules struct {
	ruleSource
	rules  []signedRule
	scoped bool
	miss   sdk.Answer
}

type signedRule struct {
	line    sdk.Rule
	pattern matcher
	scope   string // a host or registered domain; empty for all
	answer  sdk.Answer
}

// load reads the rules. No rule after one of the catchAll patterns can match.
func (s *signedRules) load(setup *sdk.Setup, catchAll []string, compile func(string) (matcher, error)) error {
	s.miss = sdk.Reject("no rule matches it").By(s.whole())
	const everything = ".*"
	type shadow struct{ scope, pattern string }
	earlier := map[shadow]sdk.Rule{}
	var scope string
	return s.each(setup, func(line sdk.Rule) (err error) {
		switch sign := line.Text[0]; {
		case s.skipsIndented(line):
			return nil
		case sign == '>':
			scope, err = ruleHost(strings.TrimSpace(line.Text[1:]))
			s.scoped = true
			return err
		case sign == '<':
			scope = ""
			return nil
		case sign != '+' && sign != '-':
			return ruleError{what: "a rule must start with + or -", fix: "write +PATTERN to accept, or -PATTERN to reject"}
		}
		line.Text = line.Text[:1] + withoutTrailingSpace(line.Text[1:])
		source := line.Text[1:]
		rule := signedRule{line: line, scope: scope, answer: sdk.Accept().By(line)}
		if line.Text[0] == '-' {
			rule.answer = sdk.Reject("it matches " + line.Text).By(line)
		}
		if rule.pattern, err = compile(source); err != nil {
			return patternError(err, 1)
		}
		s.rules = append(s.rules, rule)

		if strings.TrimLeft(source, " \t") != source {
			s.warn(line, "the white space before this pattern is part of it, and no normalized URL has any", "remove the white space")
		}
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
	})
}

func (s *signedRules) decide(url string) sdk.Answer {
	var host, domain string
	if s.scoped {
		host = hostOf(url)
		domain, _ = registered(host)
	}
	for i := range s.rules {
		rule := &s.rules[i]
		if rule.scope != "" && rule.scope != host && rule.scope != domain {
			continue
		}
		if matched, err := rule.pattern.Match(url); err != nil {
			return sdk.Fail(err).By(rule.line)
		} else if matched {
			return rule.answer
		}
	}
	return s.miss
}

// withoutTrailingSpace drops what an editor leaves unseen at the end of a line. A space that is escaped, or is the
// whole pattern, is meant.
func withoutTrailingSpace(pattern string) string {
	trimmed := strings.TrimRight(pattern, " \t")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); trimmed == "" || backslashes%2 == 1 {
		return pattern[:min(len(pattern), len(trimmed)+1)]
	}
	return trimmed
}
