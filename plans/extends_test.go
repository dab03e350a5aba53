package plans_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/plans"
)

func resolved(t *testing.T, plan *plans.Plan, key string) plans.Resolved {
	t.Helper()
	step, err := plan.Resolve(plan.Node(key), plans.Scope{})
	assert.NoError(t, err)
	return step
}

func pluginsOf(list []settings.Plugin) (names []string) {
	for _, plugin := range list {
		names = append(names, plugin.Uses+" in "+plugin.Dir)
	}
	return names
}

// problemsOf gives what is said of crawl.yaml, a line for each problem.
func problemsOf(varFiles ...string) string {
	_, err := plans.Load("crawl.yaml", plans.Options{Catalog: toyCatalog(), VarFiles: varFiles})
	return fmt.Sprint(err)
}

func TestAPlanTakesItsBaseWithItsOwnValuesOverIt(t *testing.T) {
	dir := enter(t, "org/root.yaml", `
agent: {name: orgbot, contact: org@example.org}
keep: 3
workspace: elsewhere
notify: {url: "https://example.org/hook"}
urls: {filters: [{uses: regex, with: {file: rules.txt}}]}
`, "org/rules.txt", "+.", "team/base.yaml", `
extends: ../org/root.yaml
vars: {n: 1, host: a.test, limits: {low: 1, high: 2}}
http:
  delay: 5s
  allow_private: [10.0.0.0/8]
  headers: {Accept-Language: de, DNT: "1"}
  hosts: {"${{ vars.host }}": {delay: 1s, connections: 2}}
recrawl: {interval: 1d}
pages: {rules: [{fields: {a: h1}}]}
steps:
  - {id: first, uses: visit, with: {text: "${{ vars.n }} ${{ vars.limits.low }} ${{ vars.limits.high }}", file: in.txt, to: out}}
  - {id: other, uses: ./other.yaml}
`, "team/in.txt", "", "team/other.yaml", "steps: [{uses: work}]", "crawl.yaml", `
extends: team/base.yaml
vars: {n: 2, limits: {high: 9}}
agent: {name: sitebot}
notify: null
http: {allow_private: [127.0.0.0/8], headers: {accept-language: fr}, hosts: {a.test: {delay: 2s}}}
recrawl:
urls: {normalizers: [{uses: tracking}], filters: [{uses: traps}]}
pages: {rules: [{fields: {b: h2}}]}
steps:
  - {id: last, uses: work, with: {to: out}, if: steps.first.n >= 0}
`)
	plan := load(t, nil)
	first := resolved(t, plan, "first")
	assert.Equal(t, []any{"2 1 9", filepath.Join(dir, "team/in.txt"), filepath.Join(dir, "team/out"), filepath.Join(dir, "out")},
		[]any{first.With["text"], first.With["file"], first.With["to"], resolved(t, plan, "last").With["to"]})
	assert.Equal(t, []any{filepath.Join(dir, ".crawlplan"), 3, []string{"other", "first"}}, []any{plan.Workspace, plan.Keep, plan.Node("last").Needs})
	assert.Equal(t, (*plans.Notify)(nil), assert.Must(plan.Notify()))

	shared := first.Shared
	assert.Equal(t, settings.Agent{Name: "sitebot", Contact: "org@example.org"}, shared.Agent)
	assert.Equal(t, []any{5 * time.Second, 24 * time.Hour, []string{"127.0.0.0/8"}, map[string]string{"accept-language": "fr", "DNT": "1"}},
		[]any{shared.HTTP.Delay, shared.Recrawl.Interval, shared.HTTP.AllowPrivate, shared.HTTP.Headers})
	assert.Equal(t, settings.Host{Delay: new(2 * time.Second), Connections: new(2)}, shared.HTTP.Hosts["a.test"])
	assert.Equal(t, []string{"regex in org", "traps in ."}, pluginsOf(shared.URLs.Filters))
	assert.Equal(t, []string{"basic in team", "tracking in ."}, pluginsOf(shared.URLs.Normalizers))
	assert.Equal(t, []string{"team/base.yaml", "crawl.yaml"}, []string{shared.Pages.Rules[0].At.File, shared.Pages.Rules[1].At.File})
}

func TestSectionsThatAreExpressionsAddUpToo(t *testing.T) {
	enter(t, "team/base.yaml", `
vars: {urls: {follow: domain, filters: [{uses: traps}]}, more: [], delay: 1s}
agent: {name: bot}
http: {delay: "${{ vars.missing }}", headers: "${{ {DNT: '${{ 1 }}'} }}"}
urls: ${{ vars.urls }}
steps: [{uses: visit}]
`, "crawl.yaml", `
extends: team/base.yaml
vars: {more: [{uses: validator}]}
http: {delay: "${{ vars.delay }}", headers: {From: "${{ vars.delay }}"}}
urls: {filters: "${{ vars.more }}"}
`)
	shared := resolved(t, load(t, nil), "visit").Shared
	assert.Equal(t, []string{"traps in team", "validator in ."}, pluginsOf(shared.URLs.Filters))
	assert.Equal(t, []any{"domain", map[string]string{"DNT": "${{ 1 }}", "From": "1s"}}, []any{shared.URLs.Follow, shared.HTTP.Headers})
}

func TestAPathInAVarIsRelativeToThePlanThatSetsIt(t *testing.T) {
	dir := enter(t, "team/base.yaml", `
vars: {seeds: none.txt, rules: none.txt, name: base}
urls: {filters: [{uses: regex, with: {file: "${{ vars.rules }}"}}]}
steps: [{uses: work, with: {file: "${{ vars.seeds }}", to: "out/${{ vars.name }}"}}]
`, "crawl.yaml", "extends: team/base.yaml\nvars: {seeds: seeds.txt, rules: rules.txt, name: site}", "seeds.txt", "", "rules.txt", "+.")
	work := resolved(t, load(t, nil), "work")
	filter := work.Shared.URLs.Filters[0]
	assert.Equal(t, []any{filepath.Join(dir, "seeds.txt"), filepath.Join(dir, "team/out/site"), "rules.txt"},
		[]any{work.With["file"], work.With["to"], filepath.Join(filter.Dir, filter.With["file"].(string))})
}

func TestProblemsAreReportedInTheFileThatHasThem(t *testing.T) {
	const base = "vars: {wait: 1s}\nsteps:\n  - uses: work\n    with: {wait: '${{ vars.wait }}'}\n"
	for _, c := range []struct{ base, plan, want string }{
		{base + "htpp: {}", "", `base.yaml:5:1: unknown key "htpp"`},
		{base + "http: {delay: x}", "http: {timeout: 1s}", "base.yaml:5:15: http.delay must be a duration"},
		{base, "http: {delay: x}", "crawl.yaml:2:15: http.delay must be a duration"},
		{base, "vars: {wait: soon}", "crawl.yaml:2:14: wait must be a duration"},
		{base, "steps: [{uses: work}]", `crawl.yaml:2:16: the id "work" is taken by the step on line 3 of base.yaml`},
		{base + "urls: {filters: traps}", "urls: {filters: [{uses: traps}]}", "base.yaml:5:17: urls.filters must be a list"},
		{base, "steps: {uses: work}", "crawl.yaml:2:8: steps must be a list"},
		{"version: 2", "", "base.yaml:1:10: this crawlplan reads plans of version 1"},
		{"a: [", "", "base.yaml:1:"},
		{"extends: crawl.yaml", "", "base.yaml:1:10: crawl.yaml extends itself: crawl.yaml -> base.yaml -> crawl.yaml"},
		{"extends: ./base.yaml", "", "base.yaml:1:10: base.yaml extends itself: base.yaml -> base.yaml"},
		{"extends: none.yaml", "", "base.yaml:1:10: cannot read none.yaml"},
		{"extends: .", "", "base.yaml:1:10: cannot read .: it is a folder"},
		{"extends: [a.yaml, b.yaml]", "", "base.yaml:1:10: extends must be the path of one plan"},
		{"extends: ${{ vars.base }}", "", "base.yaml:1:10: extends cannot hold an expression"},
		{"extends: loop/base.yaml", "", "crawl.yaml has a chain of more than 8 bases"},
		{"steps: [{id: again, uses: ./crawl.yaml}]", "", "base.yaml:1:27: crawl.yaml includes itself"},
		{"http: {hosts: {a.test: {headers: {A: b}}}}", "http: {hosts: {a.test: {headers: '${{ fromJSON(secrets.H) }}'}}}", "crawl.yaml:2:34: "},
	} {
		enter(t, "base.yaml", c.base, "crawl.yaml", "extends: base.yaml\n"+c.plan)
		assert.NoError(t, os.Symlink(".", "loop"))
		if got := problemsOf(); !strings.Contains(got, c.want) || strings.Contains(strings.TrimSpace(got), "\n") {
			t.Errorf("got %s\nwant only %s", got, c.want)
		}
	}
}

func TestABaseAndVarFilesReachTheDigestAndCopies(t *testing.T) {
	const base = `
vars: {text: "", token: ""}
urls: {filters: [{uses: regex, with: {file: rules.txt}}, {run: [./filter.sh]}]}
steps: [{uses: work, with: {text: "${{ vars.text }}", token: "${{ vars.token }}"}}]
`
	dir := enter(t, "team/base.yaml", base, "team/rules.txt", "+.", "team/filter.sh", "", "site/crawl.yaml", "extends: ../team/base.yaml",
		"vars.yaml", "text: 1.10\ntoken: ${{ secrets.TOKEN }}")
	t.Setenv("TOKEN", "hunter2")
	loadSite := func() *plans.Plan {
		return assert.Must(plans.Load("site/crawl.yaml", plans.Options{Catalog: toyCatalog(), VarFiles: []string{"vars.yaml"}}))
	}
	original, copies := loadSite(), t.TempDir()
	recipe := viaJSON(t, assert.Must(original.StorableRecipe()))
	for _, path := range recipe.Files {
		write(t, plans.CopyPath(copies, path), string(assert.Must(os.ReadFile(path))))
	}
	digests := map[string]bool{assert.Must(original.Digest()): true}
	copied := assert.Must(plans.LoadCopy(recipe, copies, toyCatalog()))
	assert.Equal(t, true, digests[assert.Must(copied.Digest())])
	work := resolved(t, copied, "work")
	assert.Equal(t, []any{4, "1.10", "hunter2", plans.CopyPath(copies, filepath.Join(dir, "team"))},
		[]any{len(recipe.Files), work.With["text"], work.With["token"], work.Shared.URLs.Filters[1].Dir})

	for name, content := range map[string]string{"team/base.yaml": base + "keep: 1", "team/rules.txt": "-.", "team/filter.sh": "x", "vars.yaml": "text: b"} {
		write(t, name, content)
		digests[assert.Must(loadSite().Digest())] = true
	}
	assert.Equal(t, 5, len(digests))
}

func TestVarFiles(t *testing.T) {
	enter(t, "crawl.yaml", `
vars: {text: "", n: 1, ratio: 0.5, flag: false, list: [], map: {}, wait: 1s, password: ""}
steps:
  - uses: work
    with:
      wait: ${{ vars.wait }}
      token: ${{ vars.password }}
      text: ${{ vars.text }} ${{ vars.n }} ${{ vars.ratio }} ${{ vars.flag }} ${{ join(vars.list, "|") }} ${{ vars.map.k ?? "" }}
`, "a.yaml", "\ufefftext: a\r\nn: 0x10\r\nratio: 2\r\nflag: True\r\nlist:\r\n  - x, y\r\n  - z\r\nmap: {k: '<é>'}\r\npassword: hunter2!\r\n", "b.yaml", "text: b\nn: 3", "empty.yaml", "# none")
	plan := assert.Must(plans.Load("crawl.yaml", plans.Options{Catalog: toyCatalog(), VarFiles: []string{"a.yaml", "b.yaml", "empty.yaml"}, Vars: map[string]string{"n": "4"}}))
	assert.Equal(t, "b 4 2 true x, y|z <é>", resolved(t, plan, "work").With["text"])
	assert.Equal(t, "***", plan.RedactedVars()["password"])

	for content, want := range map[string]string{
		"n: 1\ntxet: a":         `wrong.yaml:2:1: crawl.yaml has no var named "txet"`,
		"n: many":               "wrong.yaml:1:4: the var n is wrong: it must be an integer",
		"text: [a]":             "wrong.yaml:1:7: the var text must be text",
		"text:":                 "wrong.yaml:1:1: the var text has no value",
		"wait: soon":            "wrong.yaml:1:7: wait must be a duration",
		"vars: {n: 1}":          "wrong.yaml:1:1: a var file has its vars at the top",
		"n=1":                   "wrong.yaml:1:1: a var file must be a map",
		"n: 1\nn: 2":            "wrong.yaml:2:1: ",
		"text: ${{ vars.n }}":   "wrong.yaml:1:",
		"n: ${{ secrets.PIN }}": "wrong.yaml:1:4: vars.n must be an integer",
	} {
		write(t, "wrong.yaml", content)
		if got := problemsOf("wrong.yaml"); !strings.HasPrefix(got, want) || strings.Contains(strings.TrimSpace(got), "\n") {
			t.Errorf("got %s\nwant only %s", got, want)
		}
	}
	assert.Contains(t, problemsOf("none.yaml"), "none.yaml: cannot read the var file")
}
