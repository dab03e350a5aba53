package preview

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

// maxExampleBytes keeps the examples of a crawl within the size of comment that code hosts take.
const maxExampleBytes = 20_000

// finding is one kind of difference, as a sentence with its examples.
type finding struct {
	sentence string
	examples []PageExample
}

func (p *PageChanges) headline() string {
	switch {
	case p.Pages == 0:
		return "Its page rules change, and it holds no page to try them on."
	case p.Changed == 0:
		return fmt.Sprintf("The new page rules read its %s as the old ones do.", text.Plural(p.Pages, "page"))
	}
	return fmt.Sprintf("The new page rules change %s of its %s.", text.Number(p.Changed), text.Plural(p.Pages, "page"))
}

// findings puts losses first. A field's name is an identifier, so no sentence holds markup.
func (p *PageChanges) findings() (found []finding) {
	add := func(subject, kind string, count, of int, examples []PageExample) {
		if count > 0 {
			examples = slices.DeleteFunc(slices.Clone(examples), func(e PageExample) bool { return e.Kind != kind })
			found = append(found, finding{fmt.Sprintf("%s %s of %s", subject, text.Number(count), text.Plural(of, "page")), examples})
		}
	}
	ofPages := func(kind, subject string) { add(subject, kind, *p.counts()[kind], p.Pages, p.Examples) }
	ofFields := func(kind, verb string) {
		for _, name := range slices.Sorted(maps.Keys(p.Fields)) {
			field := p.Fields[name]
			add(name+" "+verb, kind, *field.counts()[kind], field.Pages, field.Examples)
		}
	}
	ofFields(fieldLost, "is lost on")
	ofPages(emptied, "the content becomes empty on")
	ofPages(skipped, "the rules now skip")
	ofFields(fieldChanged, "changes on")
	ofPages(contentChanged, "the content changes on")
	ofPages(titleChanged, "the title changes on")
	ofFields(fieldGained, "is gained on")
	ofFields(fieldMissing, "is new, and missing on")
	ofPages(unskipped, "the rules no longer skip")
	return found
}

// details gives an example's labels and values, less those that it lacks.
func (e PageExample) details() (details [][2]string) {
	if e.Step != "" {
		details = append(details, [2]string{"step", e.Step})
	}
	if e.Old != nil {
		details = append(details, [2]string{"was", text.JSON(e.Old)})
	}
	if e.New != nil {
		details = append(details, [2]string{"now", text.JSON(e.New)})
	}
	if e.Why != "" {
		details = append(details, [2]string{"why", e.Why})
	}
	return details
}

func (p *PageChanges) writeText(w lineWriter) {
	if p.SameRules {
		return
	}
	w.heading("  " + p.headline())
	for _, finding := range p.findings() {
		w.heading("  " + finding.sentence)
		for _, example := range finding.examples {
			w.line("    " + example.URL)
			for _, detail := range example.details() {
				w.line("      "+detail[0], detail[1])
			}
		}
	}
}

func (p *PageChanges) writeMarkdown(w io.Writer) {
	if p.SameRules {
		return
	}
	fmt.Fprintf(w, "\n%s\n\n", p.headline())
	written := 0
	for _, finding := range p.findings() {
		fmt.Fprintf(w, "- **%s**\n", finding.sentence)
		for _, example := range finding.examples {
			line := "  - " + code(example.URL)
			for _, detail := range example.details() {
				line += ", " + detail[0] + ": " + code(detail[1])
			}
			written += len(line)
			if written <= maxExampleBytes {
				fmt.Fprintln(w, line)
			}
		}
	}
}
