package browser

import (
	"cmp"
	"context"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// sharedPool spares each test the start of a browser, and shows that no page harms the next.
var sharedPool = NewPool("", 2, slog.New(slog.DiscardHandler))

func TestMain(m *testing.M) {
	code := m.Run()
	sharedPool.Close()
	os.Exit(code)
}

func needBrowser(t *testing.T) string {
	t.Helper()
	program, err := Find("")
	if err != nil {
		testenv.Missing(t, "Chromium")
	}
	return program
}

// site answers from memory, by path. The body "hang" is never answered.
type site struct {
	files map[string]string

	mu    sync.Mutex
	asked []Request
}

func (s *site) load(ctx context.Context, request Request) *Response {
	s.mu.Lock()
	s.asked = append(s.asked, request)
	s.mu.Unlock()
	address, _ := url.Parse(request.URL)
	body, found := s.files[address.Path]
	switch {
	case !found:
		return &Response{Status: http.StatusNotFound}
	case body == "hang":
		<-ctx.Done()
		return nil
	}
	mediaType := cmp.Or(mime.TypeByExtension(path.Ext(address.Path)), "text/html")
	return &Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {mediaType}}, Body: []byte(body)}
}

func (s *site) urls() (urls []string) {
	for _, request := range s.asked {
		urls = append(urls, request.URL)
	}
	return slices.Compact(slices.Sorted(slices.Values(urls)))
}

// page is the site's page at /, with a script.
func (s *site) page(body, script string) Page {
	markup := "<!DOCTYPE html><body>" + body + "<script>const say = (text) => document.body.append(text + ' ');" + script + "</script>"
	return Page{
		URL: "http://localhost/", Load: s.load, UserAgent: "tester (crawlplan)", Timeout: 2 * time.Minute, MaxDOM: 1 << 20,
		Response: &Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, Body: []byte(markup)},
	}
}

var markup = regexp.MustCompile(`(?s)<script.*?</script>|<style.*?</style>|<[^>]*>`)

func textOf(dom []byte) string {
	return strings.Join(strings.Fields(markup.ReplaceAllString(string(dom), " ")), " ")
}
