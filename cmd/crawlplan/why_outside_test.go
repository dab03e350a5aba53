package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestWhyDoesNotCountARefusedPageAsIndexed(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": titled("Home", "Some words")})
	var accepts atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		answer := `{"errors":true,"items":[{"index":{"status":400,"error":{"type":"mapper_parsing_exception"}}}]}`
		switch {
		case !strings.HasSuffix(in.URL.Path, "_bulk"):
			answer = "{}"
		case accepts.Load():
			answer = `{"items":[{"index":{"status":201}}]}`
		}
		_, _ = io.WriteString(out, answer)
	}))
	defer server.Close()
	p := newProject(t, map[string]string{"crawl.yaml": sitePlan{seeds: []string{site.URL + "/"}}.String() +
		"\n  - {uses: index, with: {to: {type: opensearch, url: '" + server.URL + "', index: pages}}}\n"})
	p.exit(exitFailed, "run")
	assert.Contains(t, p.results(site.URL), "perhaps in the opensearch index pages: the index has not confirmed its last change; index failed", "refused 1 of 1")
	accepts.Store(true)
	p.run("run")
	assert.Equal(t, "in the opensearch index pages", p.results(site.URL))
}
