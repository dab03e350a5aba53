// Package javaregex runs regular expressions written for java.util.regex.
package javaregex

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// SyntaxError is a mistake in a pattern.
type SyntaxError struct {
	Offset  int // in bytes
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

// Pattern is a compiled expression.
type Pattern struct {
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

// Compile reads a pattern.
func Compile(source string) (*Pattern, error) {
	if linear, err := regexp.Compile(source); err == nil {
		return &Pattern{linear: linear}, nil
	}
	backtracking, err := regexp2.Compile(source)
	if err != nil {
		return nil, &SyntaxError{Message: err.Error()}
	}
	backtracking.MatchTimeout = time.Second
	return &Pattern{backtracking: backtracking}, nil
}

// Match tells whether the pattern is found anywhere in text.
func (p *Pattern) Match(text string) (bool, error) {
	if p.linear != nil {
		return p.linear.MatchString(text), nil
	}
	return p.backtracking.MatchString(text)
}
