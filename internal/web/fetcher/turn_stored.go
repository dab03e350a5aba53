package fetcher

import (
	"net/http"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

// StoredResource answers a GET with a body that the crawl holds.
func StoredResource(url string, header http.Header, body []byte) *Resource {
	response := Response{Request: Request{URL: url}, Outcome: outcomes.Success, Status: http.StatusOK, Header: header, Body: body, Time: time.Now()}
	return &Resource{Response: response, Method: http.MethodGet, unmaskedHeader: header, unmaskedBody: body}
}
