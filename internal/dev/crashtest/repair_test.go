package crashtest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/repair"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/steps"
)

// library is a site with validators, which notes the requests of each agent. On the second night one page is edited
// and one is deleted.
type library struct {
	*httptest.Server
	mutex sync.Mutex
	asked map[string][]string // by the agent's name
}

const libraryPages = 8

func newLibrary(t *testing.T) *library {
	l := &library{asked: map[string][]string{}}
	l.Server = httptest.NewServer(l)
	t.Cleanup(l.Close)
	return l
}

func (l *library) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	agent, _, _ := strings.Cut(in.UserAgent(), " ")
	later, name := agent != "first", in.URL.Path
	if name != "/robots.txt" {
		l.mutex.Lock()
		l.asked[agent] = append(l.asked[agent], l.URL+name+in.Header.Get("If-None-Match"))
		l.mutex.Unlock()
	}
	tag := fmt.Sprintf(`"%t"`, later && name == "/1")
	switch {
	case name == "/robots.txt" || name == "/missing" || later && name == "/2":
		http.NotFound(out, in)
	case name == "/moved":
		http.Redirect(out, in, "/3", http.StatusMovedPermanently)
	case in.Header.Get("If-None-Match") == tag:
		out.WriteHeader(http.StatusNotModified)
	default:
		out.Header().Set("ETag", tag)
		fmt.Fprintf(out, `<title>Page %s</title><p>the text of page %[1]s, edition %s</p><a href=/moved>moved</a><a href=/missing>missing</a>`, name, tag)
		for n := range libraryPages {
			fmt.Fprintf(out, "<a href=/%d>link</a>", n)
		}
	}
}

func (l *library) askedBy(agent, except string) []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Sorted(slices.Values(slices.DeleteFunc(l.asked[agent], func(url string) bool { return url == except })))
}

const libraryPlan = `version: 1
vars: {agent: first, interval: 30d, pass: true}
agent: {name: "${{ vars.agent }}"}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
recrawl: {interval: "${{ vars.interval }}"}
urls: {filters: [{uses: prefix, with: {rules: ["http://127."]}}]}
keep: 2
steps:
  - {uses: inject, with: {urls: [%q]}}
  - id: crawl
    repeat: {max: 20, until: steps.generate.urls == 0}
    steps: [{uses: generate}, {uses: fetch}, {uses: updatedb}]
  - uses: mergesegs
  - uses: dat
  - {uses: index, with: {shards: 1}}
  - {uses: export, with: {format: markdown, to: corpus, changes: nightly}}
  - {uses: assert, with: {that: vars.pass}}
`

func (l *library) firstNight(t *testing.T) project {
	p := project(t.TempDir())
	assert.NoError(t, os.WriteFile(filepath.Join(string(p), "crawl.yaml"), fmt.Appendf(nil, libraryPlan, l.URL+"/0"), 0o644))
	assert.NoError(t, p.run(t.Context(), nil))
	return p
}

// recrawl is a night on which every page is due.
func (p project) recrawl(t *testing.T) project {
	assert.NoError(t, p.run(t.Context(), map[string]string{"agent": "second", "interval": "0s"}))
	return p
}

// repair gives the lines of the report, by kind.
func (p project) repair(ctx context.Context, dryRun bool) (map[repair.Kind][]string, error) {
	plan := assert.Must(plans.Load(filepath.Join(string(p), "crawl.yaml"), plans.Options{Catalog: steps.Catalog()}))
	report := map[repair.Kind][]string{}
	_, err := repair.Crawl(ctx, p.store(), repair.Options{
		Shared: assert.Must(plan.Shared("main")), DryRun: dryRun, Progress: func(int64, int64) {},
		Report: func(kind repair.Kind, text string) { report[kind] = append(report[kind], text) },
	})
	return report, err
}

// results gives what a user takes from the crawl: the statuses, the pages, the hits and the exported files.
func (p project) results(t *testing.T) string {
	ctx, commit := t.Context(), assert.Must(p.store().Latest(t.Context()))
	var out strings.Builder
	assert.NoError(t, commit.Entries(ctx, table.Query{}).Each(func(e *record.Entry) error {
		_, err := fmt.Fprintf(&out, "%s %s %d %.6g\n", e.URL, e.Status, e.Depth, e.Score)
		return err
	}), commit.EachFullPage(ctx, commit.Pages(ctx, table.Query{}), true, func(p *record.FullPage) error {
		_, err := fmt.Fprintf(&out, "%s %s %q %q %q\n", p.URL, p.Outcome, p.BodyBytes, p.PlainText, p.EncodedLinks)
		return err
	}), writeHits(ctx, &out, commit))
	corpus := os.DirFS(filepath.Join(string(p), "corpus"))
	for _, name := range assert.Must(fs.Glob(corpus, "*/*.md")) {
		fmt.Fprintf(&out, "%s %q\n", name, assert.Must(fs.ReadFile(corpus, name)))
	}
	return out.String()
}

func (p project) fileNames(t *testing.T) (names []string) {
	for _, file := range assert.Must(p.store().FS().List(t.Context(), "")) {
		names = append(names, file.Name)
	}
	return names
}

// kindsOfFile gives the largest file of each kind in the newest commit, by names such as "packs.links.zst".
func (p project) kindsOfFile(t *testing.T) map[string]string {
	commit := assert.Must(p.store().Latest(t.Context()))
	kinds := map[string]string{
		"commits.json": fmt.Sprintf("commits/%012d.json", commit.Number), "commits.copy": fmt.Sprintf("commits/%012d.copy", commit.Number),
	}
	for _, file := range slices.SortedFunc(slices.Values(commit.Files()), func(a, b datafile.File) int { return int(a.Size - b.Size) }) {
		_, extension, _ := strings.Cut(file.Name, ".")
		kinds[path.Dir(file.Name)+"."+extension] = file.Name
	}
	return kinds
}

var harms = map[string]func(path string) error{
	"flipped": func(path string) error {
		data := assert.Must(os.ReadFile(path))
		data[min(60, len(data)/2)] ^= 1
		return os.WriteFile(path, data, 0o644)
	},
	"cut":     func(path string) error { return os.Truncate(path, assert.Must(os.Stat(path)).Size()-5) },
	"missing": os.Remove,
}

func (p project) harm(t *testing.T, harm string, names ...string) {
	for _, name := range names {
		assert.NoError(t, harms[harm](p.store().FS().Location(name)))
	}
}

// wantRepaired repairs and runs, and checks that only the lost pages are fetched unconditionally. It returns their URLs.
func (l *library) wantRepaired(t *testing.T, p project, want string) (lost []string) {
	t.Helper()
	files := p.fileNames(t)
	foreseen := assert.Must(p.repair(t.Context(), true))
	assert.Equal(t, files, p.fileNames(t))
	report := assert.Must(p.repair(t.Context(), false))
	assert.Equal(t, foreseen, report)
	wantWhole(t, p)
	p.content(t) // all of it reads, and the index answers

	agent := strings.Map(func(r rune) rune { return 'a' + r%26 }, datafile.NewName("*"))
	assert.NoError(t, p.run(t.Context(), map[string]string{"agent": agent}))
	deleted := l.URL + "/2" // is asked once more, with or without damage
	assert.Equal(t, report[repair.LostPage], l.askedBy(agent, deleted))
	assert.Equal(t, want, p.results(t))
	wantWhole(t, p)
	return report[repair.LostPage]
}

func TestRepairMendsEachKindOfFile(t *testing.T) {
	site := newLibrary(t)
	start := site.firstNight(t).recrawl(t)
	want, kinds := start.results(t), start.kindsOfFile(t)
	if len(kinds) < 13 {
		t.Fatalf("the crawl has only %v", kinds)
	}
	for i, kind := range slices.Sorted(maps.Keys(kinds)) {
		for j, harm := range slices.Sorted(maps.Keys(harms)) {
			if kind == "commits.copy" && harm == "missing" || !testenv.Full() && i%len(harms) != j {
				continue
			}
			t.Run(kind+" "+harm, func(t *testing.T) {
				t.Parallel()
				p := start.clone(t)
				p.harm(t, harm, kinds[kind])
				if damage := p.damagedFiles(t)[kinds[kind]]; damage == nil || !strings.HasSuffix(damage.Error(), "run crawlplan repair") {
					t.Errorf("check found %v", damage)
				}
				lost := site.wantRepaired(t, p, want)
				switch {
				case kind == "segments.parquet": // the night before has all but the edit
					assert.Equal(t, []string{site.URL + "/1"}, lost)
				case (kind == "packs.bodies.zst" && harm != "cut") != (lost != nil):
					t.Errorf("lost: %v", lost)
				}
			})
		}
	}
}

func TestRepairMendsManyFilesAtOnce(t *testing.T) {
	site := newLibrary(t)
	start := site.firstNight(t).recrawl(t)
	want, kinds := start.results(t), start.kindsOfFile(t)
	below := func(folders ...string) []string {
		return slices.DeleteFunc(start.fileNames(t), func(name string) bool { return !slices.Contains(folders, path.Dir(name)) })
	}
	for name, c := range map[string]struct {
		harm  string
		files []string
		lost  int
	}{
		"the newest manifest and its copy": {"flipped", []string{kinds["commits.json"], kinds["commits.copy"]}, 0},
		"every manifest":                   {"missing", below("commits"), 0},
		"every db file":                    {"missing", below("db"), 0},
		"all that is derived":              {"flipped", below("db", "scores", "links", "index", "cursors"), 0},
		"every pack":                       {"missing", below("packs"), libraryPages - 1},
		"every segment":                    {"missing", below("segments"), libraryPages - 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start.clone(t)
			p.harm(t, c.harm, c.files...)
			if lost := site.wantRepaired(t, p, want); len(lost) != c.lost {
				t.Errorf("lost: %v", lost)
			}
		})
	}
}

func TestALostCursorStillDeletesWhatHasGone(t *testing.T) {
	site := newLibrary(t)
	p := site.firstNight(t)
	want := p.clone(t).recrawl(t).results(t)
	p.harm(t, "missing", p.kindsOfFile(t)["cursors.parquet"])
	if err := p.run(t.Context(), map[string]string{"agent": "second", "interval": "0s"}); !strings.Contains(fmt.Sprint(err), "is missing; run crawlplan repair") {
		t.Fatalf("got %v", err)
	}
	site.wantRepaired(t, p, want)
}

func TestRepairDropsADamagedCheckpoint(t *testing.T) {
	site := newLibrary(t)
	p := site.firstNight(t)
	store, list := p.store(), ""
	commit := assert.Must(store.Commit(t.Context(), 0, crawl.Origin{Step: "generate"}, func(m *crawl.Manifest) error {
		list = m.AddSegment(crawl.Segment{Stage: crawl.Generated, Stored: crawl.Stored{Rows: m.Segments[0].Rows}})
		return nil
	}))
	for range 2 {
		assert.NoError(t, crawl.SaveCheckpoint(t.Context(), commit.FS, list, "run", commit.Segments[0].Stored))
	}
	p.harm(t, "flipped", assert.Must(commit.FS.List(t.Context(), "checkpoints"))[0].Name)
	if _, err := commit.Progress(t.Context(), list); !datafile.IsDamage(err) {
		t.Fatalf("got %v", err)
	}
	assert.Must(p.repair(t.Context(), false))
	wantWhole(t, p)
	assert.Equal(t, commit.Segments[0].Stored, assert.Must(commit.Progress(t.Context(), list)))
}

func TestNoRunSucceedsOverADamagedIndex(t *testing.T) {
	start := newLibrary(t).firstNight(t)
	for _, kind := range []string{"index.seg", "index.facts"} {
		p, name := start.clone(t), start.kindsOfFile(t)[kind]
		p.harm(t, "flipped", name)
		if err := p.run(t.Context(), nil); !strings.Contains(fmt.Sprint(err), name+" is damaged: its checksum does not match; run crawlplan repair") {
			t.Errorf("with %s damaged: %v", kind, err)
		}
	}
}

func TestRepairSurvivesFaults(t *testing.T) {
	start := newLibrary(t).firstNight(t).recrawl(t)
	kinds := start.kindsOfFile(t)
	for _, kind := range []string{"commits.json", "db.parquet", "packs.bodies.zst", "packs.links.zst", "index.seg", "cursors.parquet"} {
		start.harm(t, "flipped", kinds[kind])
	}
	survives(t, start, func(ctx context.Context, p project) error {
		_, err := p.repair(ctx, false)
		return err
	}, 8)
}

func TestFailedRunsLevelOffAndSpareTheLastGoodOne(t *testing.T) {
	p := newLibrary(t).firstNight(t)
	good := assert.Must(p.store().Latest(t.Context()))
	var counts []int
	for night := range 5 {
		if p.run(t.Context(), map[string]string{"agent": "night" + strings.Repeat("s", night), "interval": "0s", "pass": "false"}) == nil {
			t.Fatal("the run succeeded")
		}
		counts = append(counts, len(p.fileNames(t)))
	}
	if counts[4] != counts[3] {
		t.Errorf("files after each night: %v", counts)
	}
	assert.Must(p.store().At(t.Context(), good.Number))
}

func TestARunWithAGapInItsJournalIsNotResumed(t *testing.T) {
	p := newLibrary(t).firstNight(t)
	failing := map[string]string{"pass": "false"}
	_ = p.run(t.Context(), failing)
	batches := assert.Must(filepath.Glob(filepath.Join(string(p), ".crawlplan/runs/*/journal/00000002.jsonl")))
	assert.NoError(t, os.Remove(batches[len(batches)-1]))
	if err := p.run(t.Context(), failing); !strings.Contains(fmt.Sprint(err), "vars.pass") {
		t.Errorf("the run did not come to its last step: %v", err)
	}
}
