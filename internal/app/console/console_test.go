package console

import (
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/steps"
)

func TestAnEmptyWorkspaceIsServedAndBadRequestsAreRefused(t *testing.T) {
	rules := browse.NewRules(nil, nil)
	defer rules.Close()
	console := assert.Must(New(t.Context(), Options{
		Catalog: steps.Catalog(), Workspace: storage.Folder(t.TempDir()), Crawl: "main", Rules: rules, Log: slog.New(slog.DiscardHandler),
	}))
	defer console.Close()
	for _, test := range []struct {
		method, url string
		status      int
		text        string
	}{
		{"GET", "http://localhost/", 200, "<title>Runs"},
		{"GET", "http://localhost/api/runs", 200, `{"runs":[],"more":false}`},
		{"GET", "http://localhost/metrics", 200, "crawlplan_workspace_readable 1"},
		{"GET", "http://localhost/api/urls?limit=0", 400, "limit must be a whole number from 1 to 1000"},
		{"GET", "http://localhost/api/urls?colour=red", 400, "there is no parameter"},
		{"GET", "http://localhost/api/crawl?crawl=other", 404, "the plan has no crawl"},
		{"GET", "http://example.org/", 403, "does not answer to the name"},
		{"POST", "http://localhost/api/runs", 403, "must come from the console's own pages"},
	} {
		response := httptest.NewRecorder()
		console.ServeHTTP(response, httptest.NewRequest(test.method, test.url, nil))
		if response.Code != test.status || !strings.Contains(response.Body.String(), test.text) {
			t.Errorf("%s %s: want %d with %q, got %d: %s", test.method, test.url, test.status, test.text, response.Code, response.Body)
		}
	}
}

func TestQuotedSourceIsKeptApartFromTheLinesThatWrap(t *testing.T) {
	assert.Equal(t, []paragraph{{"crawl.yaml:3:1: unknown key\n", "    3 | colour: red\n      | ^^^^^^\n"}, {Line: "  fix: remove it"}},
		paragraphs("crawl.yaml:3:1: unknown key\n    3 | colour: red\n      | ^^^^^^\n  fix: remove it"))
}

func TestCrawledTextKeepsItsMarksOfDirectionAndCannotReorderLetters(t *testing.T) {
	assert.Equal(t, "\u200fשלום gpj.exe\\x1b", inert("\u200fשלום \u202egpj.exe\x1b"))
}
