package parse

import (
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestHypertextKeepsSpellingsAndIDs(t *testing.T) {
	const markup = `<title> A  page </title><base href=/b/><h1 ID="caf&eacute;">Hi</h1><a name=old></a><input name=no>
		<a href=" x#1 " rel=nofollow><img alt=Pic></a><a href="x#1">again</a><a href="x#2" rel=nofollow>Two</a>
		<a href="mailto:a@b">m</a><a href="http://">Empty</a><!-- <p id=no> --><textarea><p id=no></textarea>
		<svg><g id=shape /></svg><script>draw("<p id=no>")</script><script type=application/json>{}</script>`
	for _, extra := range []string{"", "<template></template>"} { // the second needs a tree
		page := assert.Must(ReadHypertext(t.Context(), assetPage(markup+extra)))
		assert.Equal(t, Hypertext{
			Title: "A page", IDs: []string{"café", "old", "shape"}, Scripts: []string{`draw("<p id=no>")`},
			Links: []Hyperlink{
				{URL: "http://example.org/b/x", Href: "x#1", Text: "Pic"},
				{URL: "http://example.org/b/x", Href: "x#2", Text: "Two", NoFollow: true},
				{Href: "http://", Text: "Empty"},
			},
		}, page)
	}
}

func TestHypertextOfXHTMLAndRefreshes(t *testing.T) {
	source := assetPage(`<html xmlns="http://www.w3.org/1999/xhtml"><script src="a.js"/><p id="a"/><meta http-equiv="Refresh" content="0;url=b"/></html>`)
	source.ContentType = "application/xhtml+xml"
	page := assert.Must(ReadHypertext(t.Context(), source))
	assert.Equal(t, Hypertext{IDs: []string{"a"}, Refreshes: true, Links: []Hyperlink{{URL: "http://example.org/a/b", Href: "b"}}}, page)
}

func FuzzHypertext(f *testing.F) {
	f.Add(`<a href="#a" id=a>x</a><script>1</script><svg><a href=b id=c></svg><a href="//[" <`)
	f.Fuzz(func(t *testing.T, body string) {
		source := assetPage(body)
		if !source.IsHTML() {
			return
		}
		for _, link := range assert.Must(ReadHypertext(t.Context(), source)).Links {
			if link.URL != "" && !strings.HasPrefix(link.URL, "http") || strings.Contains(link.URL, "#") {
				t.Errorf("%q gives %+v", body, link)
			}
		}
	})
}
