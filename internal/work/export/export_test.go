package export_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nlnwa/gowarc/v3"
	"gopkg.in/yaml.v3"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

const site = "http://s.test/"

var formats = []string{export.JSONLines, export.CSV, export.Parquet, export.WARC, export.Markdown}

type answer = testcrawl.Answer

func at(path, body string) answer { return answer{URL: site + path, Body: body} }

func ended(path, outcome string) answer { return answer{URL: site + path, Outcome: outcome} }

func crawled(t *testing.T, answers ...answer) *crawl.Snapshot {
	snapshot := testcrawl.New(t)
	testcrawl.Crawl(t, snapshot, answers...)
	return snapshot
}

// write exports with so little memory that the sorts spill, and keeps the cursor in options.
func write(t *testing.T, snapshot *crawl.Snapshot, options *export.Options) export.Result {
	t.Helper()
	if options.To == "" {
		options.To = filepath.Join(t.TempDir(), "out")
	}
	options.Rules = noFilters(t)
	assert.Must(extract.RefreshAll(t.Context(), snapshot, nil, settings.Pages{Rules: []settings.PageRule{{Fields: options.Fields}}}))
	result, err := export.Write(memory.WithBudget(t.Context(), 16<<10), snapshot, *options)
	if err != nil {
		t.Fatal(err)
	}
	options.Last = result.Delivered
	return result
}

// hosts has one for each test, since starting the stock plugins takes longer than a small export.
var hosts sync.Map

func noFilters(t *testing.T) urlrules.Rules {
	stored, isOld := hosts.LoadOrStore(t, plugins.NewHost(nil))
	host := stored.(*plugins.Host)
	if !isOld {
		t.Cleanup(host.Close)
	}
	return urlrules.Rules{Chain: assert.Must(host.Chain(t.Context(), settings.URLs{}))}
}

func read(folder, name string) string {
	return string(assert.Must(os.ReadFile(filepath.Join(folder, name))))
}

func files(folder string) (names []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names
}

// column gives some fields of each JSON line, without the site.
func column(lines string, fields ...string) string {
	var values []string
	for line := range strings.Lines(lines) {
		var object map[string]any
		assert.Must(0, json.Unmarshal([]byte(line), &object))
		for _, field := range fields {
			values = append(values, strings.TrimPrefix(fmt.Sprint(object[field]), site))
		}
	}
	return strings.Join(values, " ")
}

func TestNewestVersions(t *testing.T) {
	snapshot := crawled(t, at("edited", "old"), at("kept", "good"), at("gone", "x"), at("moved", "x"),
		at("hidden", "<meta name=robots content=noindex>secret"))
	testcrawl.Crawl(t, snapshot, at("edited", "new"), ended("kept", outcomes.Retry), ended("gone", outcomes.Gone), ended("moved", outcomes.RedirPerm))
	testcrawl.Fetch(t, snapshot, at("unapplied", "fresh"))
	where := assert.Must(record.CompileWhere(schema.Filter{Source: `retries == 0 && host == "s.test"`}, settings.Recrawl{}))
	for want, options := range map[string]export.Options{
		"edited new hidden secret kept good unapplied fresh": {},
		"edited new unapplied fresh":                         {Where: where, SkipNoIndex: true},
	} {
		options.Format = export.JSONLines
		result := write(t, snapshot, &options)
		if got := column(read(options.To, "pages.jsonl"), "url", "text"); got != want || int(result.Pages) != len(strings.Fields(want))/2 {
			t.Errorf("got %q and %+v, want %q", got, result, want)
		}
	}
}

func TestDuckDBReadsEachTable(t *testing.T) {
	duckdb := testenv.Program(t, "duckdb")
	snapshot := crawled(t, at("b", "other"), at("a", `<title>"Tea", é</title><meta name=author content=Ann><p>one<p><a href=b>two</a>`))
	const common = "url, title, text, year(fetched::timestamp) > 2000"
	for format, test := range map[string]struct{ columns, want string }{
		export.JSONLines: {"meta.author, links[1].anchor", "Ann|two"},
		export.Parquet:   {"meta['author'], links[1].anchor", "Ann|two"},
		export.CSV:       {"meta", `{"author":"Ann"}`},
	} {
		options := export.Options{Format: format, To: filepath.Join(t.TempDir(), "new", "docs."+format)}
		write(t, snapshot, &options)
		query := fmt.Sprintf("select %s, %s from '%s' limit 1", common, test.columns, options.To)
		got, err := exec.Command(duckdb, "-list", "-noheader", "-c", query).CombinedOutput()
		if want := site + "a|\"Tea\", é|one\ntwo|true|" + test.want + "\n"; err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", format, got, err)
		}
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	var answers []answer
	for i, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\u2003=1", "\u200B=1", "＝1"} {
		answers = append(answers, answer{URL: fmt.Sprint(site, i), Body: "<title>" + text + "</title>" + text})
	}
	options := export.Options{Format: export.CSV}
	write(t, crawled(t, append(answers, at("plain", "<title>a=b</title>"))...), &options)
	rows := assert.Must(csv.NewReader(strings.NewReader(read(options.To, "pages.csv"))).ReadAll())
	title, text := slices.Index(rows[0], "title"), slices.Index(rows[0], "text")
	for _, row := range rows[1 : 1+len(answers)] {
		if row[title][0] != '\'' || row[text][0] != '\'' {
			t.Errorf("%q and %q are not marked as text", row[title], row[text])
		}
	}
	if got := rows[len(rows)-1][title]; got != "a=b" {
		t.Errorf("a harmless title became %q", got)
	}
}

func TestWARCIsValidAndHoldsEachBody(t *testing.T) {
	answers := []answer{
		at("page", "<p>caf\xe9\r\n\r\nWARC/1.1\r\n"), at("empty", ""), at("large", strings.Repeat("0123456789", 300_000)),
		{URL: site + "image", ContentType: "image/png\r\nInjected: 1", Body: "\x89PNG\x00\xff"},
		{URL: site + "cut", Body: "half", Truncated: true},
	}
	snapshot := crawled(t, answers...)
	for _, name := range []string{"a.warc", "a.warc.gz"} {
		options := export.Options{Format: export.WARC, To: filepath.Join(t.TempDir(), name)}
		write(t, snapshot, &options)
		archive := assert.Must(gowarc.NewWarcFileReader(options.To, 0, gowarc.WithStrictValidation()))
		defer archive.Close()
		responses := 0
		for entry, err := range archive.Records() {
			if err != nil || len(entry.Validation) > 0 {
				t.Fatal(err, entry.Validation)
			}
			if block, ok := entry.WarcRecord.Block().(gowarc.HttpResponseBlock); ok {
				header := entry.WarcRecord.WarcHeader()
				want := answers[slices.IndexFunc(answers, func(a answer) bool { return a.URL == header.Get("WARC-Target-URI") })]
				if body := assert.Must(io.ReadAll(assert.Must(block.PayloadBytes()))); string(body) != want.Body ||
					header.Has("WARC-Truncated") != want.Truncated || block.HttpHeader().Get("Injected") != "" {
					t.Errorf("%s came back as %.40q with %v", want.URL, body, block.HttpHeader())
				}
				responses++
			}
			if problems, err := entry.WarcRecord.ValidateDigest(); err != nil || len(problems) > 0 {
				t.Error(err, problems)
			}
		}
		if responses != len(answers) {
			t.Errorf("%s has %d responses", name, responses)
		}
	}
}

func TestMarkdownFiles(t *testing.T) {
	const title = `Tea: "hot" --- #1`
	snapshot := crawled(t, at("Docs/Tea%20Pot.html?v=2", "<title>"+title+"</title><nav>Menu</nav><h1>Tea</h1><a href=cup>Cup</a>"),
		answer{URL: site, ContentType: "text/plain", Body: "# plain"}, answer{URL: site + "logo", ContentType: "image/png", Body: "PNG"})
	options := export.Options{Format: export.Markdown}
	write(t, snapshot, &options)
	names := files(options.To)
	if want := []string{"s.test/docs/tea-pot-a52d79dc87fe.md", "s.test/index-bcb86b54f1a5.md"}; !slices.Equal(names, want) {
		t.Fatalf("got %q, want %q", names, want)
	}
	front, content, _ := strings.Cut(read(options.To, names[0]), "\n---\n\n")
	var matter struct{ URL, Title string }
	if err := yaml.Unmarshal([]byte(front), &matter); err != nil || matter.Title != title || content != "# Tea\n\n[Cup]("+site+"Docs/cup)\n" {
		t.Errorf("got %+v, %q, %v", matter, content, err)
	}
	if got := read(options.To, names[1]); !strings.HasSuffix(got, "\n\\# plain\n") {
		t.Errorf("got %q", got)
	}

	assert.Must(0, os.WriteFile(filepath.Join(options.To, "mine.md"), nil, 0o644))
	testcrawl.Crawl(t, snapshot, ended("Docs/Tea%20Pot.html?v=2", outcomes.Gone))
	result := write(t, snapshot, &options)
	if got := files(options.To); !slices.Equal(got, []string{"mine.md", names[1]}) || result.Pages != 1 || result.Deleted != 1 {
		t.Errorf("after a page has gone: %q, %+v", got, result)
	}
}

func TestEveryURLGetsAFileOfItsOwnInside(t *testing.T) {
	answers := []answer{{URL: "http://../x"}, {URL: "http://changes.jsonl/"}, {URL: "http://[::1]:80"}, {URL: "http://u:p@con.test/nul/aux"}}
	for _, path := range []string{
		"../../x", "%2e%2e/%2e%2e%2fx", `..\..\x`, "/etc/x", "C:/x", "a", "A", "a/", "a/b", "a?b", "a.md", "a.md/b", "%00", "\xff", ".git/config",
		strings.Repeat("𠀀", 300), strings.Repeat("deep/", 1000),
	} {
		answers = append(answers, at(path, "text"))
	}
	parent := t.TempDir()
	write(t, crawled(t, answers...), &export.Options{Format: export.Markdown, To: filepath.Join(parent, "a", "out"), Changes: true})
	names := files(parent)
	for _, name := range names {
		if !strings.HasPrefix(name, "a/out/") || strings.Contains(name, "/.") || name != strings.ToLower(name) || strings.ContainsAny(name, `:\?`) {
			t.Errorf("wrote %q", name)
		}
	}
	if len(names) != len(answers)+1 {
		t.Errorf("%d files for %d pages", len(names), len(answers))
	}
}

func TestChanges(t *testing.T) {
	for _, format := range formats {
		snapshot := crawled(t, at("a", "1"), at("b", "2"), at("c", "3"), at("z", "4"))
		options := export.Options{Format: format, Changes: true}
		expect := func(want string, pages, deleted int64) {
			t.Helper()
			result := write(t, snapshot, &options)
			lines := read(options.To, "changes.jsonl")
			if got := column(lines, "url", "op"); got != want || result.Pages != pages || result.Deleted != deleted {
				t.Errorf("%s: got %q and %+v, want %q", format, got, result, want)
			}
			for line := range strings.Lines(lines) {
				if exists := slices.Contains(files(options.To), column(line, "path")); exists == (column(line, "op") == "delete") {
					t.Errorf("%s: the file of %s exists: %v", format, line, exists)
				}
			}
		}
		expect("a add b add c add z add", 4, 0)
		expect("", 0, 0)
		testcrawl.Crawl(t, snapshot, ended("a", outcomes.Gone), at("b", "edited"), at("c", "3"), at("d", "new"), ended("z", outcomes.Denied))
		expect("a delete b update d add z delete", 2, 2)
		testcrawl.Crawl(t, snapshot, at("a", "1"), ended("b", outcomes.NotModified), ended("c", outcomes.Retry))
		expect("a add", 1, 0)
	}
}

func TestADamagedCrawlLeavesTheOutputAsItWas(t *testing.T) {
	for _, format := range formats {
		snapshot, options := crawled(t, at("a", "text")), export.Options{Format: format}
		write(t, snapshot, &options)
		names := files(options.To)
		before := read(options.To, names[0])
		for _, pack := range slices.Concat(snapshot.Segments[0].Packs, snapshot.Extracts[0].Packs) {
			assert.Must(0, os.Truncate(snapshot.FS.Location(pack.Name), 10))
		}
		options.Rules, options.Last = noFilters(t), nil
		_, err := export.Write(t.Context(), snapshot, options)
		if err == nil || !strings.Contains(err.Error(), ".zst") || !slices.Equal(files(options.To), names) || read(options.To, names[0]) != before {
			t.Errorf("%s: got %v, and the files %q", format, err, files(options.To))
		}
	}
}
