package api_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/runner/api"
	"github.com/crawlplan/crawlplan/schema"
)

// site serves pages that a test may change. The home page links to all.
type site struct {
	*httptest.Server
	pages sync.Map
}

func newSite(t *testing.T, names ...string) *site {
	s := &site{}
	for _, name := range names {
		s.pages.Store("/"+name, "<nav>Menu</nav><h1>About "+name+"</h1>")
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := s.pages.Load(r.URL.Path)
		switch {
		case r.URL.Path == "/":
			page = `<a href="` + strings.Join(append(names, "moved"), `">link</a> <a href="`) + `">link</a>`
		case r.URL.Path == "/moved":
			http.Redirect(w, r, names[0], http.StatusMovedPermanently)
			return
		case !found:
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, page)
	}))
	t.Cleanup(s.Close)
	return s
}

// planFor crawls a site anew in each run, and then does more steps.
func planFor(url, steps string) string {
	return `version: 1
agent: {name: examplebot}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
urls: {filters: [{uses: regex, with: {rules: ['+^http://127\.0\.0\.1']}}]}
steps:
- {uses: inject, with: {urls: ["` + url + `/"]}}
- uses: crawl
` + steps
}

func loadPlan(t *testing.T, text string, steps ...api.Step) (*api.Plan, error) {
	path := filepath.Join(t.TempDir(), "crawl.yaml")
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return api.Load(path, api.Options{Steps: steps})
}

type none = struct{}

func TestSettingsAndOutputsAreChecked(t *testing.T) {
	t.Parallel()
	step := api.NewStep("resize", "Resize.", func(context.Context, resizeSettings) (resizeOutputs, error) { return resizeOutputs{}, nil })
	for steps, want := range map[string]string{
		"{uses: resize}": "missing-key",
		"{uses: resize, with: {width: 1, widht: 2}}":                                            "unknown-key",
		"{uses: resize, with: {width: wide}}":                                                   "wrong-type",
		"{uses: resize, with: {width: 0}}":                                                      "at least 1",
		"{uses: resize, with: {width: 1, wait: soon}}":                                          "soon",
		"{uses: resize, with: {width: 13}}":                                                     "13 is unlucky",
		"{uses: resize, with: {width: 1, pages: {}}}":                                           "unknown-key",
		"{uses: resize, with: {width: 1}}, {uses: assert, with: {that: steps.resize.aera > 1}}": "area",
	} {
		_, err := loadPlan(t, "version: 1\nsteps: ["+steps+"]\n", step)
		problems, _ := errors.AsType[schema.Problems](err)
		if !slices.ContainsFunc(problems, func(p schema.Problem) bool { return p.At.Line == 2 && strings.Contains(p.Code+p.What+p.Fix, want) }) {
			t.Errorf("%s: got %#v, want %q", steps, err, want)
		}
	}
	for _, name := range []string{"resize", "fetch", "import"} {
		twin := api.NewStep(name, "", func(context.Context, none) (none, error) { return none{}, nil })
		if _, err := api.Load("testdata/crawl.yaml", api.Options{Steps: []api.Step{step, twin}}); err == nil {
			t.Errorf("a second step named %s was taken", name)
		}
	}
}

func TestWarningsDoNotStopAPlan(t *testing.T) {
	t.Parallel()
	plan := assert.Must(loadPlan(t, "version: 1\nsteps: [{uses: inject, with: {urls: ['http://127.0.0.1/']}}, {uses: crawl}]\nagent: {name: bot}\n"))
	assert.Contains(t, plan.Warnings().Error(), "crawl.yaml:2")
}

type resizeSettings struct {
	Width int           `key:"width" required:"true" min:"1"`
	Wait  time.Duration `key:"wait" default:"2s"`
}

func (s *resizeSettings) Check() error {
	if s.Width == 13 {
		return errors.New("13 is unlucky")
	}
	return nil
}

type resizeOutputs struct {
	Area int    `key:"area"`
	Wait string `key:"wait"`
}

func TestAWrongDefinitionPanicsWithItsCause(t *testing.T) {
	t.Parallel()
	type untagged struct{ Width int }
	type list struct {
		Names []string `key:"pages"`
	}
	for want, define := range map[string]func(){
		"cannot name a step": func() { api.NewStep[none, none]("My step", "", nil) },
		"needs a tag":        func() { api.NewStep[untagged, none]("a", "", nil) },
		"is not a struct":    func() { api.NewStep[none, int]("a", "", nil) },
		"must be a bool":     func() { api.NewStep[none, list]("a", "", nil) },
		"named pages":        func() { api.NewPageStep[list, none]("a", "", nil) },
	} {
		func() {
			defer func() { assert.Contains(t, fmt.Sprint(recover()), want) }()
			define()
		}()
	}
}

func TestOutputsReachLaterStepsAndFailuresAreReported(t *testing.T) {
	t.Setenv("API_TEST_TOKEN", "hunter2hunter2")
	resize := api.NewStep("resize", "", func(_ context.Context, with resizeSettings) (resizeOutputs, error) {
		return resizeOutputs{with.Width * with.Width, with.Wait.String()}, nil
	})
	type token struct {
		Token string `key:"token" secret:"true"`
	}
	calls := 0
	flaky := api.NewStep("flaky", "", func(_ context.Context, with token) (none, error) {
		calls++
		if calls == 1 {
			panic("refused " + with.Token)
		}
		return none{}, nil
	})
	plan := assert.Must(loadPlan(t, `version: 1
steps:
- {id: first, uses: resize, with: {width: 3}}
- {uses: flaky, with: {token: "${{ secrets.API_TEST_TOKEN }}"}}
- {id: second, uses: resize, with: {width: "${{ steps.first.area }}"}}
`, resize, flaky))
	var events []string
	result, err := plan.Run(t.Context(), api.RunOptions{OnEvent: func(e api.Event) { events = append(events, e.Type+" "+e.Step+" "+e.State) }})
	if err == nil || result.State != "failed" || !strings.Contains(err.Error(), "refused") || strings.Contains(fmt.Sprint(err, result), "hunter2") {
		t.Errorf("got %+v and %v", result, err)
	}
	assert.Contains(t, strings.Join(events, ","), "run_started  ,step_started first ,step_ended first succeeded,step_started flaky ,step_ended flaky failed", "run_ended  failed")

	resumed, err := plan.Run(t.Context(), api.RunOptions{Resume: true})
	if err != nil || resumed.ID != result.ID || resumed.Outputs["first"]["area"] != 9 || resumed.Outputs["second"]["area"] != 81 || resumed.Outputs["second"]["wait"] != "2s" {
		t.Errorf("got %#v and %v", resumed, err)
	}
}

func TestACancelledRunHoldsItsLockAndIsResumed(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	var plan *api.Plan
	var locked error
	plan = assert.Must(loadPlan(t, planFor(newSite(t, "a").URL, "- uses: wait\n"), api.NewStep("wait", "", func(step context.Context, _ none) (none, error) {
		if ctx.Err() != nil {
			return none{}, nil
		}
		_, locked = plan.Run(t.Context(), api.RunOptions{New: true})
		cancel()
		<-step.Done()
		return none{}, step.Err()
	})))
	first, err := plan.Run(ctx, api.RunOptions{})
	if !errors.Is(err, context.Canceled) || first.State != "interrupted" || !errors.Is(locked, api.ErrLocked) {
		t.Fatalf("got %+v, %v, and from a second run %v", first, err, locked)
	}
	if second, err := plan.Run(t.Context(), api.RunOptions{}); err != nil || second.ID != first.ID || second.Pages != first.Pages {
		t.Errorf("got %+v and %v after %+v", second, err, first)
	}
}

func TestAPageStepsCursorMovesOnlyWhenItHasTakenAll(t *testing.T) {
	t.Parallel()
	site := newSite(t, "a", "b", "c", "d", "e")
	var seen []string
	var failure error
	most := 1
	load := api.NewPageStep("load", "", func(_ context.Context, _ none, pages iter.Seq2[api.Page, error]) (none, error) {
		for page := range pages {
			seen = append(seen, fmt.Sprint(strings.TrimPrefix(page.URL, site.URL), " ", page.Deleted, " ", page.Markdown))
			if len(seen) == most {
				break
			}
		}
		return none{}, failure
	})
	plan := assert.Must(loadPlan(t, planFor(site.URL, "- {uses: load, with: {pages: {changes: db, where: depth > 0}}}\n"), load))
	night := func(wantError string, wantPages int) {
		t.Helper()
		seen = nil
		if _, err := plan.Run(t.Context(), api.RunOptions{}); !strings.Contains(fmt.Sprint(err), wantError) || len(seen) != wantPages {
			t.Fatalf("got %v and %q", err, seen)
		}
	}
	night("has not read all of its pages", 1)
	most, failure = 100, errors.New("the database is down")
	night("the database is down", 5)
	failure = nil
	night("<nil>", 5)
	site.pages.Store("/b", "<h1>Edited</h1>")
	site.pages.Delete("/c")
	night("<nil>", 2)
	if want := []string{"/c true ", "/b false # Edited"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestReadingSeesEachCommitAndChangesNothing(t *testing.T) {
	t.Parallel()
	site, workspace := newSite(t, "a", "b"), t.TempDir()
	path := filepath.Join(t.TempDir(), "crawl.yaml")
	assert.NoError(t, os.WriteFile(path, []byte(planFor(site.URL, "pages: {rules: [{fields: {name: h1}}]}\n")), 0o644))
	plan := assert.Must(api.Load(path, api.Options{Workspace: workspace, Memory: 1 << 20}))
	crawl := assert.Must(plan.Open(t.Context(), "main"))
	defer crawl.Close()
	if _, err := crawl.Page(t.Context(), site.URL); !errors.Is(err, api.ErrNoCrawl) {
		t.Errorf("before a run: %v", err)
	}
	assert.Must(plan.Run(t.Context(), api.RunOptions{}))
	before := filesIn(workspace)

	var names []any
	for page, err := range crawl.Pages(t.Context()) {
		assert.NoError(t, err)
		names = append(names, assert.Must(crawl.Page(t.Context(), page.URL)).Fields["name"])
	}
	if got := fmt.Sprint(names); got != "[<nil> About a About b]" {
		t.Errorf("got %s", got)
	}
	for _, url := range []string{site.URL + "/moved", strings.ToUpper(site.URL) + "/x/../a#top"} {
		if page, err := crawl.Page(t.Context(), url); err != nil || page.Markdown != "# About a" || page.Text != "Menu\nAbout a" {
			t.Errorf("%s: got %+v and %v", url, page, err)
		}
	}
	_, noPage := crawl.Page(t.Context(), site.URL+"/z")
	_, noIndex := crawl.Search(t.Context(), api.Query{Text: "a"})
	if !errors.Is(noPage, api.ErrNoPage) || !errors.Is(noIndex, api.ErrNoIndex) || !slices.Equal(filesIn(workspace), before) {
		t.Errorf("got %v and %v, and the files %q after %q", noPage, noIndex, filesIn(workspace), before)
	}

	site.pages.Store("/a", "<h1>Edited</h1>")
	assert.Must(plan.Run(t.Context(), api.RunOptions{}))
	if page := assert.Must(crawl.Page(t.Context(), site.URL+"/a")); page.Content != "Edited" {
		t.Errorf("after a second run: %+v", page)
	}
}

func filesIn(folder string) (names []string) {
	assert.Must(0, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
