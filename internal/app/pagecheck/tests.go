package pagecheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// maxShownValue keeps a failure's message short when a selector has caught half the page.
const maxShownValue = 500

// Results is what came of a plan's page tests. A test that fails has a failure for each expectation that it misses.
type Results struct {
	Tests, Failed int
	Failures      schema.Problems
}

// Test reads the file of each of a plan's pages.tests under the rules that are in force where the test stands.
func Test(ctx context.Context, host *plugins.Host, plan *plans.Plan) (results Results, err error) {
	if err := startPlugins(ctx, host, plan); err != nil {
		return results, err
	}
	suites, err := plan.PageSuites()
	if err != nil || len(suites) == 0 {
		return results, err
	}
	reader, err := NewReader(ctx, host, plan, "main", false)
	if err != nil {
		return results, err
	}
	for _, suite := range suites {
		reader.shared.Pages = suite
		if reader.rules, err = extract.Compile(ctx, host, suite); err != nil {
			return results, err
		}
		for _, test := range suite.Tests {
			failures := reader.test(ctx, test)
			results.Tests++
			results.Failed += min(len(failures), 1)
			results.Failures = append(results.Failures, failures...)
		}
	}
	return results, ctx.Err()
}

// startPlugins has the page plugins of every step check their settings, and the names that the plan gives their fields.
func startPlugins(ctx context.Context, host *plugins.Host, plan *plans.Plan) error {
	for _, step := range plan.ContentReaders() {
		shared, err := plan.Sections(step)
		if err == nil {
			_, err = extract.Compile(ctx, host, shared.Pages)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) test(ctx context.Context, test settings.PageTest) (failures schema.Problems) {
	fail := func(key, what, fix string) {
		failures = append(failures, schema.Problem{At: test.Places.Nearest(key), Code: "test-failed", What: what, Fix: fix})
	}
	name := filepath.Base(string(test.File))
	if test.Unused != "" {
		fail("file", name+" is tested against rules that have no effect: "+test.Unused, "move the rules and their tests to where they hold")
		return failures
	}
	page, err := r.File(ctx, string(test.File), test.URL, test.ContentType)
	switch {
	case err != nil:
		fail("file", err.Error(), "correct that, or remove the test")
	case page.reading.Skip && !test.Skip:
		fail("url", fmt.Sprintf("%s should be read, but %s", name, page.whySkipped()), "change that rule, or add skip: true to the test")
	case test.Skip && !page.reading.Skip:
		fail("skip", name+" should be skipped, but no rule skips it", "add a rule with skip: true, or change the test")
	case page.isUnread() && !test.Skip:
		fail("file", name+": "+page.row.Note(), "save the page as the site sends it, or give the test its content_type")
	}
	if len(failures) > 0 {
		return failures
	}

	for _, field := range slices.Sorted(maps.Keys(test.Fields)) {
		if want, got := test.Fields[field], page.reading.Fields[field]; !equal(want, got) {
			what := fmt.Sprintf("%s of %s should be %s, but is %s", field, name, describe(want), describe(got))
			if reasons := page.reasons(field); len(reasons) > 0 {
				what += ": " + strings.Join(reasons, "; ")
			}
			fail("fields."+field, what, fieldFix(page.rules.Fields()[field], want, got))
		}
	}
	content := collapse(page.reading.Content)
	for i, phrase := range test.Contains {
		if !strings.Contains(content, collapse(phrase)) {
			fail(fmt.Sprintf("contains.%d", i), fmt.Sprintf("the content of %s should contain %q, but %s", name, phrase, page.whereIs(phrase)),
				"change content or remove in its rules, or the test")
		}
	}
	for i, phrase := range test.Lacks {
		if strings.Contains(content, collapse(phrase)) {
			fail(fmt.Sprintf("lacks.%d", i), fmt.Sprintf("the content of %s should lack %q, but has it", name, phrase),
				"add its element to remove in a rule, or change the test")
		}
	}
	slices.SortStableFunc(failures, func(a, b schema.Problem) int { return cmp.Or(a.At.Line-b.At.Line, a.At.Column-b.At.Column) })
	return failures
}

// whereIs tells a phrase that the rules left out from one that the page never had.
func (p *Page) whereIs(phrase string) string {
	if strings.Contains(collapse(p.row.PlainText), collapse(phrase)) {
		return "that is in a part of the page that is left out"
	}
	return "that is nowhere in the page's text"
}

func collapse(words string) string { return strings.Join(strings.Fields(words), " ") }

func describe(value any) string {
	if value == nil {
		return "missing"
	}
	return text.Cut(text.JSON(value), maxShownValue)
}

func fieldFix(field settings.Field, want, got any) string {
	if field.Type == settings.TypeDate && want != nil && got != nil {
		return "change the field's rule, or the test, which must write a date as YYYY-MM-DD"
	}
	_, wantsNumber := settings.Number[float64](want)
	if _, isText := got.(string); isText && wantsNumber {
		return "give the field type: number, or put the test's value in quotes"
	}
	return "change the field's rule, or the test"
}

// equal compares a value of a test with a field's. A key that an item lacks is as good as null, and so is an empty list.
func equal(want, got any) bool {
	switch want := want.(type) {
	case []any:
		items, isList := got.([]any)
		return (isList || got == nil) && slices.EqualFunc(want, items, equal)
	case map[string]any:
		members, isItem := got.(map[string]any)
		names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(members))
		return isItem && !slices.ContainsFunc(names, func(name string) bool { return !equal(want[name], members[name]) })
	case string:
		words, isText := got.(string)
		return isText && (want == words || isSameTime(want, words))
	case nil:
		items, isList := got.([]any)
		return got == nil || isList && len(items) == 0
	}
	if wanted, isNumber := settings.Number[float64](want); isNumber {
		number, isNumber := settings.Number[float64](got)
		return isNumber && number == wanted
	}
	return want == got
}

// isSameTime lets a test spell a time as YAML does, with a space for the T, and in any zone.
func isSameTime(want, got string) bool {
	want = strings.Replace(want, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		wanted, wantErr := time.Parse(layout, want)
		found, gotErr := time.Parse(layout, got)
		if wantErr == nil && gotErr == nil {
			return wanted.Equal(found)
		}
	}
	return false
}
