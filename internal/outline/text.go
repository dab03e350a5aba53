// Package outline draws a plan's steps: as indented text, or for Mermaid or Graphviz.
package outline

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/crawlplan/crawlplan/internal/display"
	"github.com/crawlplan/crawlplan/plans"
)

// box is a step as the plan's author sees it: a Repeat and its body are one.
type box struct {
	name     string
	needs    []string
	traits   []string // how it runs: "up to 20 rounds"
	settings []plans.Setting
	inside   []*box
	isGroup  bool
}

func boxOf(plan *plans.Plan, node *plans.Node, name string) *box {
	b := &box{name: name, needs: node.Needs}
	settings := plan.Settings(node)
	if node.Kind == plans.Repeat {
		node = node.Children[0]
		settings = append(settings, plan.Settings(node)...)
	}
	if node.Uses != "" && node.Uses != node.ID {
		b.traits = append(b.traits, "uses "+node.Uses)
	}
	if node.Kind == plans.Foreach {
		b.traits = append(b.traits, fmt.Sprintf("for each of %d", len(node.Children)))
	}
	for _, setting := range settings {
		if phrase, isTrait := traitPhrases[setting.Key]; isTrait {
			b.traits = append(b.traits, strings.ReplaceAll(phrase, "%s", setting.Value))
		} else {
			b.settings = append(b.settings, setting)
		}
	}
	b.isGroup = len(node.Children) > 0
	for i, child := range node.Children {
		name := child.ID
		if node.Kind == plans.Foreach {
			name = fmt.Sprintf("%s[%d]", name, i+1)
		}
		b.inside = append(b.inside, boxOf(plan, child, name))
	}
	return b
}

var traitPhrases = map[string]string{
	"item": "item %s", "if": "if %s", "repeat.max": "up to %s rounds", "repeat.until": "until %s", "retry.max": "up to %s retries",
	"retry.delay": "%s apart", "timeout": "within %s", "continue_on_error": "may fail", "crawl": "crawl %s",
}

// Text prints a line for each step, with what it waits for and how it runs.
func Text(w io.Writer, plan *plans.Plan) error { return text(w, plan, false) }

// Detailed is Text with the settings of the plan and of each step, defaults included.
func Detailed(w io.Writer, plan *plans.Plan) error { return text(w, plan, true) }

func text(w io.Writer, plan *plans.Plan, detailed bool) error {
	var table strings.Builder
	out := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	var print func(b *box, indent string)
	print = func(b *box, indent string) {
		notes := b.traits
		if len(b.needs) > 0 {
			notes = slices.Insert(slices.Clone(notes), 0, "after "+strings.Join(b.needs, " and "))
		}
		fmt.Fprintf(out, "%s%s\t%s\n", indent, b.name, display.Text(strings.Join(notes, "; ")))
		if detailed {
			printSettings(out, "\t  ", b.settings)
		}
		for _, inner := range b.inside {
			print(inner, indent+"  ")
		}
	}
	root, indent := boxOf(plan, plan.Root, ""), ""
	if detailed {
		fmt.Fprintln(out, "Settings")
		printSettings(out, "  ", root.settings)
		fmt.Fprintln(out, "\nSteps")
		indent = "  "
	}
	for _, b := range root.inside {
		print(b, indent)
	}
	out.Flush()
	for line := range strings.Lines(table.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// printSettings gives a line to each value that the plan sets, and packs the defaults after them.
func printSettings(w io.Writer, indent string, settings []plans.Setting) {
	const longestValue, width = 300, 100
	var defaults []string
	for _, setting := range settings {
		value := []rune(setting.Value)
		if len(value) > longestValue {
			value = append(value[:longestValue], []rune("...")...)
		}
		entry := display.Text(strings.TrimPrefix(setting.Key, "with.") + ": " + string(value))
		if last := len(defaults) - 1; !setting.Default {
			fmt.Fprintln(w, indent+entry)
		} else if last >= 0 && len(defaults[last])+len(entry) < width {
			defaults[last] += ", " + entry
		} else {
			defaults = append(defaults, entry)
		}
	}
	for _, line := range defaults {
		fmt.Fprintf(w, "%sby default %s\n", indent, line)
	}
}
