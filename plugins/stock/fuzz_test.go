package stock_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/crawlplan/crawlplan/schema"
)

func FuzzRuleFiles(f *testing.F) {
	for format, file := range ruleFiles {
		f.Add(uint8(format), file.rules, strings.TrimLeft(strings.Fields(file.cases)[0], "+-"))
	}
	f.Fuzz(func(t *testing.T, format uint8, file, url string) {
		name := ruleFiles[int(format)%len(ruleFiles)].plugin
		chain, problems := load(t, name, "file: rules", file)
		if refused := slices.ContainsFunc(problems, func(p schema.Problem) bool { return !p.Warning }); refused != (chain == nil) {
			t.Fatalf("%s has the problems %v, and the chain %v", name, problems, chain)
		}
		if chain == nil {
			return
		}
		want, err := chain.Explain(t.Context(), url)
		if err != nil || !utf8.ValidString(file) || strings.ContainsAny(file, "\r\x00\ufeff") { // past a limit, or not a plain file
			return
		}
		saved, problems := load(t, name, "file: rules", "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n"))
		if saved == nil {
			t.Fatalf("%s refuses the file as Windows saves it: %v", name, problems)
		}
		if got, err := saved.Explain(t.Context(), url); err == nil && (got.Accepted != want.Accepted || got.URL != want.URL) {
			t.Errorf("%s gives %+v for the file as Windows saves it, and otherwise %+v", name, got, want)
		}
	})
}
