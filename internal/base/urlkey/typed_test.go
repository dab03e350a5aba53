package urlkey

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestTypedURLs(t *testing.T) {
	for text, want := range map[string]string{
		" localhost:8000/x.html\n":     "http://localhost:8000/x.html", //nolint:gocritic // as it is pasted
		"127.0.0.1":                    "http://127.0.0.1",
		"[::1]:81?q":                   "http://[::1]:81?q",
		"example.org/?to=http://a.org": "https://example.org/?to=http://a.org",
		"//bücher.example":             "https://bücher.example",
		"HTTP://example.org":           "HTTP://example.org",
		"mailto:a@example.org":         "mailto:a@example.org",
		"/a/b":                         "/a/b",
	} {
		assert.Equal(t, want, Typed(text)[0])
	}
}
