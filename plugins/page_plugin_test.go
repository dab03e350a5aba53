package plugins

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

func titled(titles ...string) (pages []Page) {
	for i, title := range titles {
		pages = append(pages, Page{URL: fmt.Sprint("http://s.test/", i), Title: title})
	}
	return pages
}

func (h *testHost) read(written settings.PagePlugin, pages ...Page) ([]PageEdit, error) {
	plugin, err := h.PagePlugin(h.t.Context(), written)
	if err != nil {
		return nil, err
	}
	return plugin.Read(h.t.Context(), pages, plugin.Fields())
}

func TestAPagePluginGetsOnlyWhatItAsksFor(t *testing.T) {
	t.Parallel()
	edits := assert.Must(newTestHost(t).read(fakePage("page"),
		Page{Title: "echo", ContentType: "text/html", Markdown: "# no", Body: []byte("no"), Charset: "no"},
		Page{Title: "echo", ContentType: "image/png", Markdown: "# no", Body: []byte("yes"), Charset: "koi8-r"},
		Page{Title: "skip", Content: "not\nUTF-8 \xff"}, Page{Title: "mistyped"}, Page{Title: "retitle"}, Page{Title: "other"}, Page{Title: "nan"}))
	assert.Equal(t, "||", *edits[0].Content)
	assert.Equal(t, "|yes|koi8-r", *edits[1].Content)
	assert.Equal(t, "not UTF-8 \uFFFD", edits[2].Skip)
	assert.Equal(t, `map[pid:<nil>] map[pid:"seven" is not a number]`, fmt.Sprint(edits[3].Fields, edits[3].Mistyped))
	assert.Equal(t, "two lines"+strings.Repeat("!", maxTitleBytes-9), *edits[4].Title)
	assert.Equal(t, true, edits[5].Title == nil && edits[5].Content == nil && edits[5].Markdown == nil)
	assert.Equal(t, `"NaN" is not a number`, edits[6].Mistyped["pid"])
}

func TestAPagePluginsFaultNamesThePage(t *testing.T) {
	t.Parallel()
	for title, want := range map[string][]string{
		"crash":      {`on the page "http://s.test/2"`, "5 times in a row", "exit status 7", "my last words"},
		"hang":       {`on the page "http://s.test/2"`, "gave no answer within 2s"},
		"panic":      {`"http://s.test/2": panic: at the disco`, "fake_page_test.go"},
		"fail":       {`obey_page failed on the page "http://s.test/2": no \x1b[31mluck`},
		"skip":       {"skipped the page with no reason"},
		"undeclared": {`it set the field "other", which it does not declare`},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			plugin := fakePage("page")
			if title == "hang" {
				plugin.Timeout = 2 * time.Second
			}
			_, err := newTestHost(t).read(plugin, titled("a", "b", title, "c")...)
			wantError(t, err, want...)
		})
	}
}

func TestNoPageIsLostToACrash(t *testing.T) {
	t.Parallel()
	plugin := fakePage("page")
	plugin.With, plugin.Processes = with{"dir": t.TempDir()}, 1
	edits := assert.Must(newTestHost(t).read(plugin, titled("a", "b", "crash once", "c")...))
	assert.Equal(t, false, slices.ContainsFunc(edits, func(edit PageEdit) bool { return edit.Fields["pid"] == nil }))
	assert.Equal(t, false, edits[0].Fields["pid"] == edits[3].Fields["pid"])
}

func TestASlowPagePluginGetsMoreProcessesUpToItsLimit(t *testing.T) {
	t.Parallel()
	plugin := fakePage("page")
	plugin.With, plugin.Processes, plugin.Timeout = with{"dir": t.TempDir()}, 2, time.Minute
	pids := map[any]bool{}
	for _, edit := range assert.Must(newTestHost(t).read(plugin, titled(slices.Repeat([]string{"meet"}, 20)...)...)) {
		pids[edit.Fields["pid"]] = true
	}
	assert.Equal(t, 2, len(pids))
}

func TestOneProcessServesAllSettingsOfAPagePlugin(t *testing.T) {
	t.Parallel()
	host, plugin, pids := newTestHost(t), fakePage("page"), map[any]bool{}
	for _, dir := range []string{"a", "b", "c"} {
		plugin.With = with{"dir": dir}
		pids[assert.Must(host.read(plugin, Page{}))[0].Fields["pid"]] = true
	}
	assert.Equal(t, 1, len(pids))
}

func TestBatchesOfPagesAreBoundedByBytes(t *testing.T) {
	third := &pb.Page{Body: make([]byte, maxBatchBytes/3)}
	assert.Equal(t, 3, len(nextBatch(slices.Repeat([]*pb.Page{third}, 9), maxBatchPages, pageBytes)))
	assert.Equal(t, 1, len(nextBatch([]*pb.Page{{Content: strings.Repeat("x", 2*maxBatchBytes)}, third}, maxBatchPages, pageBytes)))
}

func TestAPagePluginIsHeldToItsChecksumAndKind(t *testing.T) {
	t.Parallel()
	host, plugin := newTestHost(t), fakePage("page")
	plugin.SHA256 = strings.Repeat("0", 64)
	_, err := host.read(plugin)
	wantError(t, problemsOf(t, err), "sha256 does not match")
	_, err = host.read(fakePage("obey"))
	assert.Equal(t, "the program serves no page plugin: move it to urls.filters", problemsOf(t, err)[0].What+": "+problemsOf(t, err)[0].Fix)
	assert.Equal(t, "move it to pages.plugins", problemsOf(t, host.failure(filters(fake("page"))))[0].Fix)
}

// fromTheFuture also serves a kind that no release knows, with settings of an unknown type.
type fromTheFuture struct{ pb.URLPluginServer }

func (f fromTheFuture) Describe(ctx context.Context, request *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	response, err := f.URLPluginServer.Describe(ctx, request)
	response.Plugins = append(response.Plugins, &pb.Description{Kind: 99, Settings: []*pb.Setting{{Key: "k", Type: "colour"}}})
	return response, err
}

func TestAnUnknownKindIsIgnored(t *testing.T) {
	t.Parallel()
	assert.Equal(t, false, newTestHost(t).decide(filters(fake("future")), "bad")[0].Accepted)
}

func TestValuesAreHeldToTheirFieldsTypes(t *testing.T) {
	fields := declaredFields([]*pb.PageField{
		{Name: "text"}, {Name: "number", Type: "number"}, {Name: "date", Type: "date"}, {Name: "url", Type: "url"}, {Name: "bool", Type: "bool"},
		{Name: "items", List: true, Fields: []*pb.PageField{{Name: "n", Type: "number"}}},
	}, settings.Field{}.At)
	assert.Equal(t, "[text number date url bool items]", fmt.Sprint(fields.Names()))
	for name, values := range map[string]map[string]bool{
		"text":   {`""`: true, `null`: true, `1`: false, `["a"]`: false},
		"number": {`-1.5`: true, `"1"`: false, `true`: false},
		"date":   {`"2026-03-03"`: true, `"2026-03-03T10:00:00.5+01:00"`: true, `"2026-03-03T10:00:00"`: true, `"3 March"`: false},
		"url":    {`"https://example.org/"`: true, `"/a"`: false},
		"bool":   {`false`: true, `0`: false},
		"items":  {`[]`: true, `[{"n": 1}, {}]`: true, `{"n": 1}`: false, `[null]`: false, `[{"n": "x"}]`: false, `[{"m": 1}]`: false, `[[]]`: false},
	} {
		for encoded, fits := range values {
			var value any
			assert.NoError(t, json.Unmarshal([]byte(encoded), &value))
			if err := checkValue(fields[name], value); (err == nil) != fits {
				t.Errorf("%s as %s: %v", encoded, name, err)
			}
		}
	}
	for want, description := range map[string]*pb.Description{
		"cannot be the name":  {Fields: []*pb.PageField{{Name: "a.b"}}},
		"declared twice":      {Fields: []*pb.PageField{{Name: "a"}, {Name: "a"}}},
		`of type "integer"`:   {Fields: []*pb.PageField{{Name: "a", Fields: []*pb.PageField{{Name: "b", Type: "integer"}}}}},
		"is not a media type": {BodyTypes: []string{".rtf"}},
	} {
		description.Name = "p"
		wantError(t, checkDescriptions([]*pb.Description{description}), want)
	}
}

func TestTheCheckFindsAPagePluginThatDependsOnItsProcess(t *testing.T) {
	t.Parallel()
	var failed []string
	newTestHost(t).Check(t.Context(), fake("page"), nil, func(outcome Outcome) {
		if outcome.Err != nil {
			failed = append(failed, outcome.Check)
		}
	})
	assert.Equal(t, "[same answer twice]", fmt.Sprint(failed))
}

func TestThePythonSDKReadsPages(t *testing.T) {
	t.Parallel()
	host, plugin := newTestHost(t), settings.PagePlugin{
		Run: []string{testenv.PluginPython(t), filepath.Join(testenv.Repository(t), "plugins", "testdata", "pages.py")},
		Env: map[string]string{"PYTHONPATH": filepath.Join(testenv.Repository(t), "plugins", "sdk", "python"), "PYTHONDONTWRITEBYTECODE": "1"},
	}
	started := assert.Must(host.PagePlugin(t.Context(), plugin))
	known := started.Fields()
	assert.Equal(t, "date, a list of {url: url, weight: number}", known["day"].Shape()+", "+known["links"].Shape())
	known["kept"], known["dropped"], known["tags"] = settings.Field{Type: "text"}, settings.Field{Type: "text"}, settings.Field{Type: "text", All: true}
	edits := assert.Must(started.Read(t.Context(), []Page{
		{Title: "fields", Fields: with{"kept": "a", "dropped": "b", "tags": []any{"x"}}},
		{Title: "echo", ContentType: "text/rtf", Content: "gone", Markdown: "# é", Body: []byte("\xff")},
		{Title: "skip"}, {Title: "nan"},
	}, known))
	assert.Equal(t, `{"day":"2026-03-03","dropped":null,"links":[{"url":"https://example.org/","weight":0.5}],"tags":["x","y"]}`, text.JSON(edits[0].Fields))
	assert.Equal(t, `# é b'\xff'||true`, fmt.Sprint(*edits[1].Title, "|", *edits[1].Content, "|", edits[1].Markdown == nil))
	assert.Equal(t, "on request", edits[2].Skip)
	assert.Equal(t, `"nan" is not a date in ISO 8601`, edits[3].Mistyped["day"])
	for title, want := range map[string]string{"raise": "ZeroDivisionError", "return": "must change the page in place", "none": "page.content must be a str"} {
		_, err := host.read(plugin, titled("a", title, "b")...)
		wantError(t, err, `"http://s.test/1"`, want)
	}
}
