package console

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/steps"
)

func TestMain(m *testing.M) {
	plugins.ServeStockIfAsked()
	m.Run()
}

func TestAPageShowsItsContentAndFields(t *testing.T) {
	t.Chdir(t.TempDir())
	assert.NoError(t, os.WriteFile("crawl.yaml", []byte(`pages:
  rules:
    - {content: main, fields: {name: h1, stock: {css: .stock, type: number}, price: .price}}
    - {where: 'title == "Print"', skip: true}
steps: [{uses: extract}]
`), 0o600))
	load := func() (*plans.Plan, error) { return plans.Load("crawl.yaml", plans.Options{Catalog: steps.Catalog()}) }
	plan, workspace := assert.Must(load()), t.TempDir()
	built := testcrawl.New(t)
	built.FS = storage.Folder(filepath.Join(workspace, "crawls", "main"))
	testcrawl.Crawl(t, built,
		testcrawl.Answer{URL: "https://example.org/a", Body: "<h1>&lt;img src=x&gt;</h1><p class=stock>0</p><main>Boils &lt;b&gt;fast</main>"},
		testcrawl.Answer{URL: "https://example.org/print", Body: "<title>Print</title>Boils"})
	compiled := assert.Must(extract.Compile(t.Context(), nil, assert.Must(plan.Shared("main")).Pages))
	extracts, _ := compiled.Join(built, []extract.Part{assert.Must(compiled.Refresh(t.Context(), built, urlkey.Range{}, func() {}))})
	built.SetExtracts(extracts)
	testcrawl.Commit(t, built)

	for skipper, rules := range map[string]*browse.Rules{"<code>crawl.yaml:4</code>": browse.NewRules(plan, load), "A page rule": browse.NewRules(nil, nil)} {
		t.Cleanup(rules.Close)
		console := assert.Must(New(t.Context(), Options{
			Catalog: steps.Catalog(), Workspace: storage.Folder(workspace), Crawl: "main", Rules: rules, Log: slog.New(slog.DiscardHandler),
		}))
		t.Cleanup(console.Close)
		get := func(path string, want ...string) []byte {
			response := httptest.NewRecorder()
			console.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
			for _, phrase := range want {
				if !strings.Contains(response.Body.String(), phrase) {
					t.Errorf("no %q in %s", phrase, response.Body)
				}
			}
			return response.Body.Bytes()
		}
		var page browse.Page
		assert.NoError(t, json.Unmarshal(get("/api/url?url=https://example.org/a"), &page))
		assert.Equal(t, "Boils <b>fast", page.Content)
		assert.Equal(t, map[string]any{"name": "<img src=x>", "stock": 0.0, "price": nil}, page.Fields)
		assert.Equal(t, "price", page.Why.Reading.Missing[0].Field)
		get("/url?url=https://example.org/a", `id="content" tabindex="0" dir="auto">Boils &lt;b&gt;fast<`, "<dt>name<dd><bdi>&lt;img src=x&gt;",
			"<dt>stock<dd><bdi>0", `<dt>price<dd><span class="badge missing">`, "the field price is missing: ")
		get("/url?url=https://example.org/print", skipper+" skips this page")
	}
}
