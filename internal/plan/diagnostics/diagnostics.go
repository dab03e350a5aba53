// Package diagnostics prints the problems of plans, for people and for tools.
package diagnostics

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// The codes of problems whose source lines are never shown.
const (
	Withheld    = "outside-repository"
	ClearSecret = "clear-secret"
)

// NoSteps is the code of a warning that does not hold for a plan that others extend.
const NoSteps = "no-steps"

const (
	maxQuotedFile = 16 << 20
	excerptWidth  = 120 // characters of a line on each side of a problem
)

// Finding is a problem with the line that it is on.
type Finding struct {
	schema.Problem
	Source string // empty if the line is not known, or not to be shown
}

// Quote reads the source line of each problem. It shows no line that holds a password.
func Quote(problems schema.Problems) []Finding {
	files := map[string][]string{}
	hidden := map[schema.Position]bool{}
	lineOf := func(p schema.Problem) schema.Position { return schema.Position{File: p.At.File, Line: p.At.Line} }
	for _, problem := range problems {
		hidden[lineOf(problem)] = hidden[lineOf(problem)] || problem.Code == Withheld || problem.Code == ClearSecret
	}
	findings := make([]Finding, len(problems))
	for i, problem := range problems {
		problem.What, problem.Fix = credential.Hide(problem.What), credential.Hide(problem.Fix)
		findings[i].Problem = problem
		if problem.At.Line == 0 || hidden[lineOf(problem)] {
			continue
		}
		lines, read := files[problem.At.File]
		if !read {
			lines = readLines(problem.At.File)
			files[problem.At.File] = lines
		}
		if problem.At.Line > len(lines) {
			continue
		}
		if line := lines[problem.At.Line-1]; !holdsPassword(line) {
			findings[i].Source = line
		}
	}
	return findings
}

// holdsPassword also knows the line of a var file, in which a password may well be spelled out.
func holdsPassword(line string) bool {
	name, value, _ := strings.Cut(line, ":")
	isSpelled := strings.TrimSpace(value) != "" && !strings.Contains(value, "${{")
	return credential.Hide(line) != line || isSpelled && (credential.IsName(name) || credential.IsFormSecret(name))
}

// readLines gives nothing for a file that cannot be read again: its problems are then printed without their lines.
func readLines(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxQuotedFile {
		return nil
	}
	content, _ := os.ReadFile(path)
	return yamltree.Lines(yamltree.Text(content))
}

func (f Finding) severity() string {
	if f.Warning {
		return "warning"
	}
	return "error"
}

// excerpt gives the source line around the problem, safe for a terminal, and a line that underlines the problem.
func (f Finding) excerpt() (line, underline string) {
	source := []rune(strings.ReplaceAll(f.Source, "\t", " "))
	start := min(max(f.At.Column-1, 0), len(source))
	end := min(start+max(f.At.Length, 1), start+excerptWidth, len(source))
	before := text.Escape(string(source[max(start-excerptWidth, 0):start]))
	marked := text.Escape(string(source[start:end]))
	after := text.Escape(string(source[end:min(end+excerptWidth, len(source))]))
	underline = strings.Repeat(" ", runewidth.StringWidth(before)) + "^" + strings.Repeat("~", max(runewidth.StringWidth(marked)-1, 0))
	return before + marked + after, underline
}

// Text prints each finding as file:line:column: message, with its line and its fix.
func Text(w io.Writer, findings []Finding) error {
	out := bufio.NewWriter(w)
	for _, f := range findings {
		what := f.What
		if f.Warning {
			what = "warning: " + what
		}
		fmt.Fprintln(out, text.Escape(strings.TrimPrefix(fmt.Sprintf("%s: %s [%s]", f.At, what, f.Code), ": ")))
		if strings.TrimSpace(f.Source) != "" {
			line, underline := f.excerpt()
			fmt.Fprintf(out, "%5d | %s\n", f.At.Line, line)
			if f.At.Column > 0 {
				fmt.Fprintf(out, "%5s | %s\n", "", underline)
			}
		}
		if f.Fix != "" {
			fmt.Fprintf(out, "  fix: %s\n", text.Escape(f.Fix))
		}
	}
	return out.Flush()
}
