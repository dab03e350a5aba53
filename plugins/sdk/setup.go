package sdk

import (
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crawlplan/crawlplan/schema"
)

// Loader is a settings struct with work to do before the first URL or page. An error is reported as a mistake in the plan.
type Loader interface {
	Load(*Setup) error
}

// Setup gives a [Loader] its files, and takes the problems that it finds.
type Setup struct {
	files    map[string][]byte
	problems []Problem
}

// File gives the content of a setting of type [schema.File]. The host has read it: the plugin may be running on
// a machine that does not have the file.
func (s *Setup) File(name schema.File) []byte { return s.files[string(name)] }

// Report notes a problem. Unless it is a warning, the run does not start.
func (s *Setup) Report(problem Problem) { s.problems = append(s.problems, problem) }

// Problem is a mistake in a plugin's settings or in one of its files.
type Problem struct {
	Rule    Rule
	Column  int // from 1, in characters; 0 is unknown
	Message string
	Fix     string
	Warning bool
}

// Lines gives each line of a file setting's content, with no byte-order mark or line end.
func Lines(setting string, content []byte) iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content) // bad bytes become U+FFFD
		number := 0
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
			number++
			if !yield(Rule{Text: strings.TrimSuffix(line, "\n"), Setting: setting, Line: number}) {
				return
			}
		}
	}
}
