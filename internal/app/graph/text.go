// Package graph draws a plan's steps: as indented text, or for Mermaid or Graphviz.
package graph

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plans"
)

// box is a step as the plan's author sees it: a Repeat and its body are one.
type box struct {
	name     string
	origin   string
	needs    []string
	traits   []string // how it runs: "up to 20 rounds"
	settings []plans.Setting
	inside   []*box
	isGroup  bool
}

func boxOf(plan *plans.Plan, node *plans.Node, name string) *box {
	b := &box{name: name, origin: node.Origin(), needs: node.Needs}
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
	"item": "item %s", "if": "if %s", "repeat.max": "up to %s rounds", "repeat.until": "until %s", "retry.max": "retries %s",
	"retry.delay": "retry delay %s", "timeout": "within %s", "continue_on_error": "may fail", "crawl": "crawl %s",
}

// Text prints a line for each step, with what it waits for and how it runs.
func Text(w io.Writer, plan *plans.Plan) error { return writeText(w, plan, false) }

// Detailed is Text with the settings of the plan and of each step, defaults included.
func Detailed(w io.Writer, plan *plans.Plan) error { return writeText(w, plan, true) }

func writeText(w io.Writer, plan *plans.Plan, detailed bool) error {
	var table strings.Builder
	out := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	withOrigins := detailed && plan.IsComposed()
	var print func(b *box, indent string)
	print = func(b *box, indent string) {
		notes := b.traits
		if len(b.needs) > 0 {
			notes = slices.Insert(slices.Clone(notes), 0, "after "+strings.Join(b.needs, " and "))
		}
		if withOrigins {
			notes = append(slices.Clip(notes), "from "+b.origin)
		}
		fmt.Fprintf(out, "%s%s\t%s\n", indent, b.name, text.Escape(strings.Join(notes, "; ")))
		if detailed {
			printSettings(out, "\t  ", b.settings, withOrigins)
		}
		for _, inner := range b.inside {
			print(inner, indent+"  ")
		}
	}
	root, indent := boxOf(plan, plan.Root, ""), ""
	if detailed {
		fmt.Fprintln(out, "Settings")
		printSettings(out, "  ", root.settings, withOrigins)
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

const (
	width    = 100
	maxItems = 20
)

// printSettings returns a line to each value that the plan sets, and packs the defaults after them.
func printSettings(w io.Writer, indent string, settings []plans.Setting, withOrigins bool) {
	var defaults []string
	for _, setting := range settings {
		isMixed := false
		if withOrigins && !setting.Default {
			setting, isMixed = addOrigins(setting)
		}
		key := text.Escape(strings.TrimPrefix(setting.Key, "with."))
		entry := key + ": " + text.Escape(setting.Value)
		switch last := len(defaults) - 1; {
		case isMixed, len(entry) > width && setting.Items != nil:
			printList(w, indent, key, setting.Items)
		case !setting.Default:
			fmt.Fprintln(w, indent+entry)
		case last >= 0 && len(defaults[last])+len(entry) < width:
			defaults[last] += ", " + entry
		default:
			defaults = append(defaults, entry)
		}
	}
	for _, line := range defaults {
		fmt.Fprintf(w, "%sby default %s\n", indent, line)
	}
}

// addOrigins puts after a value, and after each of its items, where it was set. It tells whether that is in several files.
func addOrigins(setting plans.Setting) (_ plans.Setting, isMixed bool) {
	const format = "%s  (%s)"
	setting.Value, setting.Items = fmt.Sprintf(format, setting.Value, setting.From), slices.Clone(setting.Items)
	fileOf := func(origin string) string { return strings.TrimRight(origin, ":0123456789") }
	for i, from := range setting.ItemsFrom {
		setting.Items[i] = fmt.Sprintf(format, setting.Items[i], from)
		isMixed = isMixed || fileOf(from) != fileOf(setting.From)
	}
	return setting, isMixed
}

func printList(w io.Writer, indent, key string, items []string) {
	fmt.Fprintf(w, "%s%s:\n", indent, key)
	for _, item := range items[:min(len(items), maxItems)] {
		fmt.Fprintf(w, "%s  - %s\n", indent, text.Escape(item))
	}
	if len(items) > maxItems {
		fmt.Fprintf(w, "%s  and %d more\n", indent, len(items)-maxItems)
	}
}
