package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		`Red fox, red`:                    "[red]x2 [fox] pairs[[0 1] [1 0]]",
		`a "b c" -d +e`:                   "[a] +[b c] -[d] +[e]",
		`-"b c" "open`:                    "-[b c] [open]",
		`well-known --x - y`:              "[well] [known] [x] [y] pairs[[0 1] [1 2] [2 3]]",
		`a* ab* -cd* e*f`:                 "[a] [ab]* -[cd]* [e] [f] pairs[[3 4]]",
		`pg_class 1.5 end.Start`:          "[pg class] [1 5] [end] [start] pairs[[2 3]]",
		`東京都 京 x語`:                        "[東 京] [京 都] [東 京 都] [京] [x] [語] pairs[[3 4] [4 5]]",
		`site:Bücher.de, -site:[::1]:8/p`: "in[{xn--bcher-kva.de  }] out[{::1 8 p}]",
		`site: title:x`:                   "[site] [title] [x] pairs[[0 1] [1 2]]",
		"\xff\x00 ()":                     "",
	} {
		parsed, err := Parse(text)
		if got := describe(parsed); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestFilters(t *testing.T) {
	for text, want := range map[string]string{
		`a LANG:de, -type:text/html`:       "[a] [{lang de false 0} {type text/html false 2}] []",
		`+tags:"b c" Tags.name:de* d`:      "[d] [{tags b c false 1} {tags.name de true 0}] []",
		`tags:"open end`:                   "[end] [{tags open false 0}] []",
		`error:timeout`:                    "[error] [timeout] pairs[[0 1]] [] [error]",
		`type: x tags::y`:                  "[type] [x] [tags] [y] pairs[[0 1] [1 2] [2 3]] [] []",
		`"lang:de" tags://host site:a.org`: "+[lang de] [tags] [host] pairs[[1 2]] in[{a.org  }] [] []",
	} {
		parsed, err := Parse(text, "tags", "site")
		if got := fmt.Sprint(describe(parsed), " ", parsed.Filters, parsed.UnknownFields); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func describe(q Query) string {
	var parts []string
	for _, c := range q.Clauses {
		part := fmt.Sprint([]string{"", "+", "-"}[c.Role], c.Words)
		if c.Prefix {
			part += "*"
		}
		parts = append(parts, part+strings.TrimPrefix(fmt.Sprint("x", c.Times), "x1"))
	}
	for _, part := range []string{fmt.Sprint("pairs", q.Pairs), fmt.Sprint("in", q.Sites), fmt.Sprint("out", q.NotSites)} {
		if !strings.HasSuffix(part, "[]") {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " ")
}

func TestLimits(t *testing.T) {
	for unit, most := range map[string]int{"a": MaxBytes, "a ": MaxWords, "京": MaxWords, "ab* ": MaxPrefixes} {
		if _, err := Parse(strings.Repeat(unit, most)); err != nil {
			t.Errorf("%d times %q: %v", most, unit, err)
		}
		if _, err := Parse(strings.Repeat(unit, most+1)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d times %q: %v", most+1, unit, err)
		}
	}
}
