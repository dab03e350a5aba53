package audit

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

// writers is by the extension of the report's file.
var writers = map[string]func(*Result, context.Context, io.Writer, []string) error{
	".md": (*Result).writeMarkdown, ".txt": (*Result).writeText, ".json": (*Result).writeJSON, ".csv": (*Result).writeCSV, ".xml": (*Result).writeJUnit,
}

// Extensions lists those that a report's file may have.
func Extensions() []string { return slices.Sorted(maps.Keys(writers)) }

// IsReportName tells whether a file's name has one of the Extensions.
func IsReportName(name string) bool { return writers[strings.ToLower(path.Ext(name))] != nil }

// Write writes a report in the format that the name of its file stands for. failOn lists the kinds that fail the audit.
// Some formats leave it to out to remember an error, as a bufio.Writer does.
func (r *Result) Write(ctx context.Context, out io.Writer, name string, failOn []string) error {
	return writers[strings.ToLower(path.Ext(name))](r, ctx, out, failOn)
}

// eachFault visits the findings kind by kind.
func (r *Result) eachFault(ctx context.Context, visit func(*Finding) error) error {
	for _, kind := range Faults() {
		if err := r.Each(ctx, []string{kind}, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) writeJSON(ctx context.Context, out io.Writer, _ []string) error {
	fmt.Fprintln(out, "[")
	separator := " "
	err := r.eachFault(ctx, func(finding *Finding) error {
		fmt.Fprint(out, separator)
		separator = ","
		return text.WriteJSON(out, finding)
	})
	fmt.Fprintln(out, "]")
	return err
}

func (r *Result) writeCSV(ctx context.Context, out io.Writer, _ []string) error {
	rows := csv.NewWriter(out)
	if err := rows.Write([]string{"kind", "source", "url", "href", "anchor", "reason", "failed_url", "http_status", "checked"}); err != nil {
		return err
	}
	err := r.eachFault(ctx, func(f *Finding) error {
		cells := []string{f.Kind, f.Source, f.URL, f.Href, f.Anchor, f.Reason, f.FailedURL, "", ""}
		if f.HTTPStatus != 0 {
			cells[7] = strconv.Itoa(int(f.HTTPStatus))
		}
		if f.Checked != 0 {
			cells[8] = f.Checked.Time().Format(time.RFC3339)
		}
		for i, cell := range cells {
			cells[i] = text.EscapeFormula(text.Escape(cell))
		}
		return rows.Write(cells)
	})
	rows.Flush()
	if err != nil {
		return err
	}
	return rows.Error()
}

// Count words a number of findings of one kind.
func Count(kind string, n int) string {
	if kind == Unchecked {
		return text.Plural(n, "unchecked link")
	}
	return text.Plural(n, strings.ReplaceAll(kind, "_", " "))
}

// Describe counts the findings of some kinds, or gives "" if there are none.
func Describe(counts map[string]int, kinds []string) string {
	var parts []string
	for _, kind := range Faults() {
		if counts[kind] > 0 && slices.Contains(kinds, kind) {
			parts = append(parts, Count(kind, counts[kind]))
		}
	}
	return strings.Join(parts, ", ")
}

// String gives a finding in one line.
func (f *Finding) String() string {
	if f.isOfPage() {
		return f.Source + ": " + f.Reason
	}
	return fmt.Sprintf("%s links to %s: %s", f.Source, f.Href, f.cause())
}

func (f *Finding) isOfPage() bool {
	return f.Kind == DuplicateTitle || f.Kind == MissingTitle || f.Kind == Orphan
}

// cause is the reason, with the redirects that lead to it.
func (f *Finding) cause() string {
	if !f.IsRedirected() || f.Kind == RedirectChain {
		return f.Reason
	}
	return fmt.Sprintf("it redirects to %s: %s", f.FailedURL, f.Reason)
}
