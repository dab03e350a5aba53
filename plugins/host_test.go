package plugins

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

func regexRules(rules ...string) settings.Plugin {
	return settings.Plugin{Uses: "regex", With: with{"rules": rules}}
}

func line(number int) schema.Position {
	return schema.Position{File: "crawl.yaml", Line: number, Column: 9}
}

func TestNormalizersRunInOrderAndThenAllFiltersMustAccept(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "rules.txt", "# archives\n-\\.zip$\n+.\n")
	urls := settings.URLs{
		Normalizers: []settings.Plugin{{Uses: "basic"}, {Uses: "tracking", Places: map[string]schema.Position{"": line(4)}}},
		Filters:     []settings.Plugin{{Uses: "regex", With: with{"file": "rules.txt"}, Dir: dir}, fake("obey")},
	}
	host := newTestHost(t)
	want := []Verdict{
		{URL: "http://a.example/b", Accepted: true, By: "obey"},
		{URL: "http://a.example/bad.zip", By: `regex -\.zip$ (` + filepath.Join(dir, "rules.txt") + ":2)", Reason: "it matches this rule"},
		{URL: "http://a.example/bad", By: "obey", Reason: "it holds bad"},
		{URL: "nonsense", By: "basic malformed URL", Reason: "it does not start with a scheme such as https://"},
	}
	got := host.decide(urls, "HTTP://A.example/x/../b#c", "http://a.example/bad.%7Aip?gclid=1", "http://a.example/bad", "nonsense")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	explained, err := host.chain(urls).Explain(t.Context(), "http://A.example/b?%67clid=1")
	rewrites := []Rewrite{{"http://a.example/b?gclid=1", "basic"}, {"http://a.example/b", "tracking (crawl.yaml:4)"}}
	if diff := cmp.Diff(Explanation{want[0], rewrites}, explained); diff != "" || err != nil {
		t.Error(diff, err)
	}

	for stages, want := range map[Stages]Verdict{Normalize: {URL: "http://a.example/a.zip", Accepted: true}, Filter: {URL: "http://a.example/a.zip#x", Accepted: true, By: "obey"}} {
		if got, err := host.chain(urls).Decide(t.Context(), []string{"http://a.example/a.zip#x"}, stages); err != nil || got[0] != want {
			t.Errorf("stages %d: got %+v, %v", stages, got, err)
		}
	}
}

func TestBatchesOfAnySizeAndAnyBytes(t *testing.T) {
	urls := append(numberedURLs(0, 20_000, 300), "bad\xff", strings.Repeat("x", 5<<20), "")
	host := newTestHost(t)
	for i, verdict := range host.decide(filters(fake("obey")), urls...) {
		if verdict.URL != urls[i] || verdict.Accepted == (i == 20_000) {
			t.Fatalf("URL %d: got %.80v", i, verdict)
		}
	}
	if got := host.decide(filters(fake("obey"))); len(got) != 0 {
		t.Errorf("no URLs gave %v", got)
	}
}

func TestChainsShareOneStockChildAndReadAFileOnce(t *testing.T) {
	host := newTestHost(t)
	reads := 0
	host.readFile = func(string) ([]byte, error) { reads++; return []byte("http://a.example/\n"), nil }
	prefix := settings.Plugin{Uses: "prefix", With: with{"file": "list.txt"}}
	first := host.chain(filters(prefix))
	host.chain(settings.URLs{Filters: []settings.Plugin{prefix, regexRules("+.")}})
	if again := host.chain(filters(prefix)); again != first || reads != 1 || len(host.programs) != 1 {
		t.Errorf("same chain: %t, reads: %d, programs: %d", again == first, reads, len(host.programs))
	}
}

func TestAUsersSettingsAreCheckedAtTheirLines(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "loud.txt", "\ufeffa\r\n!\r\n")
	if err := os.Truncate(writeFile(t, dir, "huge.txt", ""), 1<<40); err != nil {
		t.Fatal(err)
	}
	host := newTestHost(t)
	for _, c := range []struct {
		key   string
		value any
		want  string
	}{
		{"wrod", "x", `crawl.yaml:7:9: obey has no setting "wrod"`},
		{"word", 404, "crawl.yaml:7:9: word of obey must be of type string"},
		{"limit", "many", "limit of obey must be of type integer"},
		{"limit", 1.5, "must be of type integer"},
		{"limit", 0, "must be at least 1"},
		{"limit", 10, "must be at most 9"},
		{"mode", "fats", `cannot be "fats"`},
		{"pause", 5, "is not a duration"},
		{"list", "absent.txt", "crawl.yaml:7:9: the file " + filepath.Join(dir, "absent.txt") + " does not exist"},
		{"list", "huge.txt", "huge.txt is larger than the limit of 256MiB"},
		{"list", "loud.txt", "loud.txt:2:1: obey: no shouting"},
	} {
		plugin := fake("obey")
		plugin.With, plugin.Dir, plugin.Places = with{c.key: c.value}, dir, map[string]schema.Position{"": line(5), "with." + c.key: line(7)}
		wantError(t, problemsOf(t, host.failure(filters(plugin))), c.want)
	}
}

func TestMistakesInAnEntry(t *testing.T) {
	host := newTestHost(t)
	for want, urls := range map[string]settings.URLs{
		"needs either uses or run":          filters(settings.Plugin{}),
		`no stock filter named "regexp"`:    filters(settings.Plugin{Uses: "regexp"}),
		"basic is a normalizer, not a filt": filters(settings.Plugin{Uses: "basic"}),
		"env goes with run":                 filters(settings.Plugin{Uses: "traps", Env: map[string]string{"A": "b"}}),
		"the program serves no normalizer":  normalizers(fake("obey")),
		"cannot run ./absent":               filters(settings.Plugin{Run: []string{"./absent"}}),
		"64 hexadecimal digits":             filters(settings.Plugin{Run: []string{"x"}, SHA256: "abc"}),
	} {
		wantError(t, problemsOf(t, host.failure(urls)), want)
	}
}

func TestPreviewStartsNothingAndJudgesByTheStockFilters(t *testing.T) {
	absent := settings.Plugin{Run: []string{"./absent"}}
	chain, problems := Preview(filters(absent, regexRules("+.", "-x")), os.ReadFile)
	if chain == nil || len(problems) != 1 || !problems[0].Warning {
		t.Fatalf("got %v, %v", chain, problems)
	}
	if got, err := chain.Decide(t.Context(), []string{"x", ""}, Filter); err != nil || !got[0].Accepted || got[1].Accepted {
		t.Errorf("got %+v, %v", got, err)
	}
	if chain, _ := Preview(normalizers(absent), os.ReadFile); chain != nil {
		t.Error("it guessed what a user's normalizer does")
	}
}

func TestDigestFollowsContentAndNotPaths(t *testing.T) {
	digest := func(fileName, rules, script string, limit any) string {
		dir := t.TempDir()
		writeFile(t, dir, fileName, rules)
		program := fake("obey")
		program.Run = append(program.Run, writeFile(t, dir, "argument", script))
		program.With = with{"limit": limit}
		return newTestHost(t).chain(filters(settings.Plugin{Uses: "regex", With: with{"file": fileName}, Dir: dir}, program)).Digest()
	}
	base := digest("a.txt", "+.", "v1", 1)
	if digest("b.txt", "+.", "v1", 1.0) != base {
		t.Error("the digest depends on a path, or on how a number came")
	}
	for _, other := range []string{digest("a.txt", "-.", "v1", 1), digest("a.txt", "+.", "v2", 1), digest("a.txt", "+.", "v1", 2)} {
		if other == base {
			t.Error("a change left the digest as it was")
		}
	}
}

func TestThePluginSeesOnlyTheEnvironmentThatThePlanGivesIt(t *testing.T) {
	t.Setenv("WIKI_TOKEN", "hush")
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), strings.Repeat("too-long-for-a-socket", 5)))
	plugin := fake("obey")
	plugin.Env = map[string]string{"GIVEN": "yes"}
	if env := newTestHost(t).decide(filters(plugin), "env")[0].Reason; strings.Contains(env, "hush") || !strings.Contains(env, "GIVEN=yes") {
		t.Errorf("got %s", env)
	}
}

func TestWhatAPluginPrintsIsLoggedUnderItsName(t *testing.T) {
	host := newTestHost(t)
	host.decide(filters(fake("obey")), "print")
	wantError(t, errors.New(host.closeAndReadLog()), `msg="a greeting with no line end 4"`, `msg="hello \\x1b[31m"`, fakeFlag+` obey"`)
}

func TestAdmitDecidesWhetherAUsersProgramRuns(t *testing.T) {
	host := newTestHost(t)
	host.Admit = func(settings.Plugin) (string, error) { return "", errors.New("not on this worker") }
	wantError(t, host.failure(filters(fake("obey"))), "not on this worker")
	host.chain(filters(regexRules("+.")))
}

func TestSmallCallsAndSlowChainsAreCachedWithinABound(t *testing.T) {
	host := newTestHost(t)
	chain := host.chain(filters(fake("forgetful")))
	ask := func(url string) Verdict {
		verdicts, err := chain.Decide(t.Context(), []string{url}, Filter)
		if err != nil {
			t.Fatal(err)
		}
		return verdicts[0]
	}
	first := ask("a")
	if again := ask("a"); again != first {
		t.Errorf("it asked twice: %v, %v", first, again)
	}
	chain.cache.perURL.Store(int64(time.Second))
	host.decide(filters(fake("forgetful")), numberedURLs(0, cacheEntries+1, 0)...)
	if again := ask("a"); again == first || chain.cache.verdicts.Len() > cacheEntries {
		t.Errorf("the cache holds %d verdicts, the oldest among them", chain.cache.verdicts.Len())
	}
}
