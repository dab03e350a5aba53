package audit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

// style is how a report for people is marked up. plain and code get text with no control characters.
type style struct {
	title, heading, item, subitem string
	plain, code                   func(string) string
}

func (r *Result) writeText(ctx context.Context, out io.Writer, _ []string) error {
	asIs := func(s string) string { return s }
	return r.writeProse(ctx, out, style{item: "  ", subitem: "    ", plain: asIs, code: asIs}, Faults())
}

func (r *Result) writeMarkdown(ctx context.Context, out io.Writer, _ []string) error {
	markdown := style{title: "# Audit\n\n", heading: "## ", item: "- ", subitem: "  - ", plain: escapeMarkdown, code: codeSpan}
	return r.writeProse(ctx, out, markdown, append(Faults(), Unchecked))
}

// writeProse lists each target once, with the links to it below.
func (r *Result) writeProse(ctx context.Context, out io.Writer, s style, kinds []string) error {
	plain := func(words string) string { return s.plain(text.Escape(words)) }
	code := func(words string) string { return s.code(text.Escape(words)) }
	url := func(address string) string { return code(urlkey.Readable(address)) }
	headline := r.Headline()
	fmt.Fprintf(out, "%s%s.\n", s.title, plain(strings.ToUpper(headline[:1])+headline[1:]))
	for _, kind := range kinds {
		if r.Counts[kind] == 0 {
			continue
		}
		heading := fmt.Sprintf("\n%s%s\n\n", s.heading, Count(kind, r.Counts[kind]))
		if kind == Unchecked {
			heading = "\n" + s.heading + "The unchecked links that were asked for\n\n"
			r.writeReasons(out, s, plain)
		}
		var last Finding
		err := r.Each(ctx, []string{kind}, func(f *Finding) error {
			if f.isNotAsked() {
				return nil
			}
			fmt.Fprint(out, heading)
			heading = ""
			if f.FailedURL != last.FailedURL || f.Reason != last.Reason {
				fmt.Fprintf(out, "%s%s: %s%s\n", s.item, url(f.FailedURL), plain(f.Reason), asOf(f.Checked))
			}
			last = *f
			if !f.isOfPage() {
				fmt.Fprintf(out, "%son %s as %s%s\n", s.subitem, url(f.Source), code(cmp.Or(f.Href, `""`)), plain(f.remarks()))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if kinds[len(kinds)-1] != Unchecked {
		r.writeReasons(out, s, plain)
	}
	return nil
}

func (r *Result) writeReasons(out io.Writer, s style, plain func(string) string) {
	if r.Counts[Unchecked] > 0 {
		fmt.Fprintf(out, "\n%s%s\n\n", s.heading, Count(Unchecked, r.Counts[Unchecked]))
	}
	for _, line := range r.Unchecked.Lines() {
		fmt.Fprintf(out, "%s%s, such as %s: %s\n", s.item, text.Plural(line.Count, "link"), s.code(text.Escape(urlkey.Readable(line.Example))), plain(line.Reason))
	}
}

// Headline sums up the audit in one line.
func (r *Summary) Headline() string {
	if r.Futile != "" {
		return "nothing could be checked: " + r.Futile
	}
	return fmt.Sprintf("checked %s on %s, and found %s", text.Plural(r.Checked, "link"), text.Plural(r.Pages, "page"), cmp.Or(Describe(r.Counts, Faults()), "no faults"))
}

// isNotAsked tells the links for which no request was made. They may be most links, so reports only count them.
func (f *Finding) isNotAsked() bool { return f.Kind == Unchecked && f.Checked == 0 }

func (f *Finding) remarks() (remarks string) {
	if f.Anchor != "" {
		remarks = `, "` + f.Anchor + `"`
	}
	if f.IsRedirected() && f.Kind != RedirectChain {
		remarks += ", which redirects there"
	}
	return remarks
}

func asOf(checked Time) string {
	if checked == 0 {
		return ""
	}
	return " (as of " + checked.Time().Format(time.DateTime) + " UTC)"
}

// markdownSyntax matches what could start markup, a bare link or a mention within a line.
var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$@]|://|(?i:www)\\.")

func escapeMarkdown(words string) string {
	return markdownSyntax.ReplaceAllStringFunc(words, func(syntax string) string {
		if strings.HasSuffix(syntax, ".") {
			return strings.TrimSuffix(syntax, ".") + `\.`
		}
		return `\` + syntax
	})
}

func codeSpan(code string) string {
	if !strings.Contains(code, "`") {
		return "`" + code + "`"
	}
	fence := "``"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	return fence + " " + code + " " + fence
}
