package audit

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

type testCase struct {
	XMLName xml.Name    `xml:"testcase"`
	Class   string      `xml:"classname,attr"`
	Name    string      `xml:"name,attr"`
	Failure *testResult `xml:"failure"`
	Skipped *testResult `xml:"skipped"`
	Output  string      `xml:"system-out,omitempty"`
}

type testResult struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Details string `xml:",chardata"`
}

// writeJUnit writes a suite for each kind. A finding is a failed test if its kind fails the audit, and otherwise a
// skipped one. The first suite has one test, which fails if nothing could be checked.
func (r *Result) writeJUnit(ctx context.Context, out io.Writer, failOn []string) error {
	overall, failures := testCase{Class: "audit", Name: "links can be checked", Output: text.Escape(r.Headline())}, 0
	if r.Futile != "" {
		overall.Failure, failures = &testResult{Message: overall.Output}, 1
	}
	tests, allFailures := 1+len(r.Unchecked), failures
	for _, kind := range Faults() {
		tests += r.Counts[kind]
		if slices.Contains(failOn, kind) {
			allFailures += r.Counts[kind]
		}
	}
	fmt.Fprintf(out, "%s<testsuites name=\"crawlplan audit\" tests=\"%d\" failures=\"%d\">\n", xml.Header, tests, allFailures)
	err := writeSuite(out, "audit", 1, failures, 0, func(write func(testCase) error) error { return write(overall) })
	for _, kind := range Faults() {
		if err == nil {
			err = r.writeFaults(ctx, out, kind, slices.Contains(failOn, kind))
		}
	}
	if err != nil {
		return err
	}
	err = writeSuite(out, Unchecked, len(r.Unchecked), 0, len(r.Unchecked), func(write func(testCase) error) error {
		for _, line := range r.Unchecked.Lines() {
			message := text.Escape(fmt.Sprintf("%s, such as %s", text.Plural(line.Count, "link"), line.Example))
			if err := write(testCase{Class: Unchecked, Name: text.Escape(line.Reason), Skipped: &testResult{Message: message}}); err != nil {
				return err
			}
		}
		return nil
	})
	fmt.Fprintln(out, "</testsuites>")
	return err
}

func (r *Result) writeFaults(ctx context.Context, out io.Writer, kind string, fails bool) error {
	failures := 0
	if fails {
		failures = r.Counts[kind]
	}
	return writeSuite(out, kind, r.Counts[kind], failures, r.Counts[kind]-failures, func(write func(testCase) error) error {
		return r.Each(ctx, []string{kind}, func(f *Finding) error {
			test := testCase{Class: text.Escape(f.Source), Name: text.Escape(kind + " " + f.Href)}
			if f.isOfPage() {
				test.Name = kind
			}
			if fails {
				test.Failure = &testResult{Message: text.Escape(f.cause()), Type: kind, Details: text.Escape(f.URL + f.remarks() + asOf(f.Checked))}
			} else {
				test.Skipped = &testResult{Message: text.Escape(f.cause())}
			}
			return write(test)
		})
	})
}

func writeSuite(out io.Writer, name string, tests, failures, skipped int, each func(write func(testCase) error) error) error {
	if tests == 0 {
		return nil
	}
	fmt.Fprintf(out, "<testsuite name=%q tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n", name, tests, failures, skipped)
	err := each(func(test testCase) error {
		encoded, err := xml.Marshal(test)
		fmt.Fprintf(out, "  %s\n", encoded)
		return err
	})
	fmt.Fprintln(out, "</testsuite>")
	return err
}
