package extract_test

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/work/extract"
)

func TestMenusAreTheTextAroundTheContent(t *testing.T) {
	const body = `<nav><a href="/">Home</a></nav><main><h1>Kettle</h1><p>It boils <i>fast</i>.</p></main><footer>Imprint <b>today</b></footer>`
	for want, rule := range map[string]settings.PageRule{
		"Home\nImprint today\n":                 {},
		"Home\nIt boils fast.\nImprint today\n": {Content: "h1"},
		"Home\nImprint\n":                       {Remove: []string{"b", "i"}},
		"":                                      {Content: "all"},
	} {
		page := record.Page{Key: urlkey.Of(site), ContentType: "text/html"}
		rules := assert.Must(extract.Compile(t.Context(), nil, settings.Pages{Rules: []settings.PageRule{rule}}))
		reading := assert.Must(rules.Read(t.Context(), &page, []byte(body), "Home\nKettle\nIt boils fast.\nImprint today\nHome"))
		assert.Equal(t, want, reading.Menus)
	}
}
