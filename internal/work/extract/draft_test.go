package extract

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

func TestNothingIsLeftOfReplacedContent(t *testing.T) {
	const body = `<nav>secret menu</nav><main><h1 id=a>Title</h1><p>A secret, and More<h2 id=b>The secret</h2><p>x<h2 id=c>More</h2><p>y</main>`
	rules := assert.Must(Compile(t.Context(), nil, settings.Pages{Rules: []settings.PageRule{{Content: "main"}}}))
	page := record.Page{Key: urlkey.Of("http://s.test/"), ContentType: "text/html"}
	mask := func(text string) *string { return new(strings.ReplaceAll(text, "secret", "*")) }

	both := assert.Must(rules.draft(t.Context(), &page, []byte(body), "secret menu"))
	both.replaceContent(mask(both.Content), mask(both.Markdown))
	var headings []string
	for _, heading := range both.Outline {
		line, _, _ := strings.Cut(both.Markdown[heading.Markdown:], "\n")
		headings = append(headings, fmt.Sprintf("%s:%q:%s", heading.Fragment, both.Content[heading.Start:heading.End+2], line))
	}
	assert.Equal(t, `[a:"Title\nA":# Title c:"More\ny":## More]`, fmt.Sprint(headings))

	plain := assert.Must(rules.draft(t.Context(), &page, []byte(body), "secret menu"))
	plain.replaceContent(mask(plain.Content), nil)
	assert.Equal(t, 0, len(plain.Outline))
	assert.Equal(t, false, strings.Contains(fmt.Sprint(both.Reading, plain.Reading), "secret"))
}
