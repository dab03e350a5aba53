package parse

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestLinksKeepTheirRoutes(t *testing.T) {
	const links = `<a href="#/"></a><a href="#/a b#top"></a><a href="#/item?id=5"></a><a href="x#/c"></a><a href="x#c"></a>`
	for body, want := range map[string][]string{
		links: {"http://a.test/", "http://a.test/#/a%20b", "http://a.test/#/item?id=5", "http://a.test/x#/c", "http://a.test/x"},
		`<article class="markdown-section"><a href="#/item?id=heading"></a><a href="http://b.test/?id=5"></a>`: {"http://a.test/#/item", "http://b.test/?id=5"},
	} {
		var got []string
		for _, link := range assert.Must(Parse(t.Context(), Source{URL: "http://a.test/#/here", ContentType: "text/html", Body: []byte(body)})).Links {
			got = append(got, link.URL)
		}
		assert.Equal(t, want, got)
	}
}
