package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestRequestsAreCountedByPatternUnderThePrefix(t *testing.T) {
	registry, routes := New(), http.NewServeMux()
	registry.Mount(routes)
	routes.HandleFunc("GET /runs/{id}", http.NotFound)
	handler := registry.Time(routes)
	get(handler, "/runs/1")
	get(handler, "/runs/2")
	assert.Equal(t, http.StatusOK, get(handler, "/healthz").Code)

	scraped := get(handler, "/metrics").Body.String()
	assert.Contains(t, scraped, `crawlplan_http_request_duration_seconds_count{code="404",route="GET /runs/{id}"} 2`, "crawlplan_goroutines ")
	for line := range strings.Lines(scraped) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "crawlplan_") {
			t.Errorf("a metric lacks the prefix: %s", line)
		}
	}
}

func TestAFigureThatCannotBeReadIsLeftOut(t *testing.T) {
	registry := New()
	registry.NewCounter(prometheus.CounterOpts{Name: "pages_total"}).Add(3)
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		out <- prometheus.NewInvalidMetric(prometheus.NewDesc("unreadable", "", nil, nil), http.ErrServerClosed)
	}))
	response := get(registry.Handler(), "/metrics")
	assert.Equal(t, http.StatusOK, response.Code)
	assert.Contains(t, response.Body.String(), "crawlplan_pages_total 3")
}
