package dedup_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/dedup"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

const site = "http://s.test/"

type answer = testcrawl.Answer

func at(path, body string) answer { return answer{URL: site + path, Body: body} }

func naming(path, canonical string) answer {
	return at(path, fmt.Sprintf("<link rel=canonical href=%q>page %s", canonical, path))
}

func moved(path, outcome, to string) answer {
	return answer{URL: site + path, Outcome: outcome, Redirect: site + to}
}

// run finds and applies the marks, and gives them as "duplicate>keeper". The filters reject paths under /private.
func run(ctx context.Context, t *testing.T, snapshot *crawl.Snapshot, by string, order ...string) (marks string, changed int64) {
	t.Helper()
	chain, problems := plugins.Preview(settings.URLs{
		Normalizers: []settings.Plugin{{Uses: "basic"}},
		Filters:     []settings.Plugin{{Uses: "regex", With: schema.Values{"rules": []any{"-/private", "+."}}}},
	}, nil)
	if chain == nil {
		t.Fatal(problems)
	}
	assert.Must(extract.RefreshAll(ctx, snapshot, nil, settings.Pages{}))
	result, err := dedup.Find(ctx, snapshot, dedup.Options{By: by, Order: order, Similarity: 0.85, Canonical: true, Chain: chain})
	if err != nil {
		t.Fatal(err)
	}
	snapshot.DB = append(snapshot.DB, result.Changed)
	var found []string
	err = snapshot.Entries(ctx, table.Query{}).Each(func(entry *record.Entry) error {
		if entry.Status != record.Duplicate {
			return nil
		}
		found = append(found, strings.ReplaceAll(entry.URL+">"+entry.DuplicateOf, site, ""))
		keeper, err := snapshot.Entry(ctx, entry.DuplicateOf)
		if err == nil && (keeper.Status != record.Fetched || keeper.Signature != entry.DuplicateSignature) {
			t.Errorf("%s names %+v", entry.URL, keeper)
		}
		return err
	})
	if err != nil || int64(len(found)) != result.Duplicates {
		t.Fatalf("%d marks, %d counted: %v", len(found), result.Duplicates, err)
	}
	return strings.Join(found, " "), result.Changed.Rows()
}

func TestGroups(t *testing.T) {
	for _, test := range []struct {
		name, by, want string
		answers        []answer
	}{
		{"a full tie", "", "b>a c>a", []answer{at("c", "x"), at("a", "x"), at("b", "x"), at("d", "y")}},
		{"other markup", "", "", []answer{at("a", "<p>x<p>y"), at("b", "<b>x</b> y")}},
		{"the same text", dedup.ByText, "b>a", []answer{at("a", "<p>x<p>y"), at("b", "<b>x</b> y"), at("c", "x z")}},
		{"no text", dedup.ByNear, "c>a", []answer{at("a", "<img src=1>"), at("b", "<img src=2>"), at("c", "<img src=1>")}},
		{"no body", "", "", []answer{at("a", ""), at("b", "")}},
		{"cut off", "", "", []answer{at("a", "x"), {URL: site + "b", Body: "x", Truncated: true}}},
		{"filtered", "", "z>y", []answer{at("private", "x"), at("y", "x"), at("z", "x")}},
		{"noindex", dedup.ByText, "a>b", []answer{at("a", "<meta name=robots content=noindex>x"), at("b", "x")}},

		{"names itself", "", "", []answer{naming("a", site+"a"), naming("b", "b#top"), naming("c", "")}},
		{"names another", "", "a>b", []answer{naming("a", "HTTP://S.test:80/%62"), at("b", "other")}},
		{"a chain", "", "a>c b>c", []answer{naming("a", "b"), naming("b", "c"), naming("c", "c")}},
		{"a circle", "", "a>b c>b d>b", []answer{naming("a", "c"), naming("b", "c"), naming("c", "d"), naming("d", "b")}},
		{"names one that redirects back", "", "", []answer{naming("a", "b"), moved("b", outcomes.RedirPerm, "a")}},
		{"names one that has moved", "", "a>d",
			[]answer{naming("a", "b"), moved("b", outcomes.RedirPerm, "c"), moved("c", outcomes.RedirPerm, "d"), at("d", "x")}},
		{"names a redirect loop", "", "", []answer{naming("a", "b"), moved("b", outcomes.RedirPerm, "b")}},
		{"names a login", "", "", []answer{naming("a", "b"), moved("b", outcomes.RedirTemp, "c"), at("c", "x")}},
		{"names what cannot stand in", "", "", []answer{
			naming("a", "unknown"), naming("b", "gone"), {URL: site + "gone", Outcome: outcomes.Gone},
			naming("c", "private"), at("private", "x"), naming("d", "e"), at("e", "<meta name=robots content=noindex>")}},
		{"the named copy stays", "", "a>c b>c", []answer{naming("a", "c"), at("b", "x"), at("c", "x")}},
	} {
		snapshot := testcrawl.New(t)
		testcrawl.Crawl(t, snapshot, test.answers...)
		if got, _ := run(t.Context(), t, snapshot, cmp.Or(test.by, dedup.ByContent)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestOrder(t *testing.T) {
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot, answer{URL: site + "best", Body: "x", Score: 2}, at("s", "x"), answer{URL: "https://s.test/tls", Body: "x"})
	testcrawl.Crawl(t, snapshot, at("newest", "x"))
	for order, keeper := range map[string]string{
		"score": "best", "url_length score": "s", "httpsOverHttp": "https://s.test/tls", "depth fetchTime": "newest",
	} {
		if got, _ := run(t.Context(), t, snapshot, dedup.ByContent, strings.Fields(order)...); strings.Count(got+" ", ">"+keeper+" ") != 3 {
			t.Errorf("%s: got %s", order, got)
		}
	}
}

func TestMarksAreDecidedAnew(t *testing.T) {
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot, at("a", "x"), at("b", "x"), at("c", "x"))
	run(t.Context(), t, snapshot, dedup.ByContent)
	if got, changed := run(t.Context(), t, snapshot, dedup.ByContent); got != "b>a c>a" || changed != 0 {
		t.Errorf("again: got %q, with %d entries written", got, changed)
	}
	testcrawl.Crawl(t, snapshot, at("a", "edited"))
	if got, _ := run(t.Context(), t, snapshot, dedup.ByContent); got != "c>b" {
		t.Errorf("after an edit: got %q", got)
	}
}

func words(random *rand.Rand, count int) []string {
	text := make([]string, count)
	for i := range text {
		text[i] = fmt.Sprint("w", random.IntN(5000))
	}
	return text
}

// The pages all share a menu that is half of their text. Each has a copy with one word changed, and the memory is so
// small that every sort spills.
func TestNearDuplicates(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	menu := words(random, 150)
	var answers []answer
	var want []string
	for i := range 300 {
		text, separator := slices.Concat(menu, words(random, 150)), " "
		if i%10 == 0 { // as Chinese
			for j := range text {
				text[j], separator = string(rune(0x4E00+random.IntN(3000))), ""
			}
		}
		name := fmt.Sprintf("%03d", i)
		answers = append(answers, at(name, strings.Join(text, separator)))
		text[random.IntN(len(text))] = "Edited"
		answers = append(answers, at(name+"copy", strings.ToUpper(strings.Join(text, separator))))
		want = append(want, name+"copy>"+name)
	}
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot, answers...)
	if got, _ := run(memory.WithBudget(t.Context(), 64<<10), t, snapshot, dedup.ByNear); got != strings.Join(want, " ") {
		t.Errorf("got %s", got)
	}
}

func TestSmallDifferencesDoNotAddUp(t *testing.T) {
	text := words(rand.New(rand.NewPCG(3, 4)), 600)
	var answers []answer
	for i := range 30 { // each is 0.93 like the one before, and the ends share nothing
		answers = append(answers, at(fmt.Sprintf("%02d", i), strings.Join(text[10*i:][:300], " ")))
	}
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot, answers...)
	got, _ := run(t.Context(), t, snapshot, dedup.ByNear)
	marks := strings.Fields(got)
	for _, mark := range marks {
		var duplicate, keeper int
		if _, err := fmt.Sscanf(mark, "%d>%d", &duplicate, &keeper); err != nil || duplicate-keeper > 4 {
			t.Errorf("%s are far apart (%v)", mark, err)
		}
	}
	if len(marks) < 12 {
		t.Errorf("only %q are marked", marks)
	}
}
