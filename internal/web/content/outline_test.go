package content

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

func TestOutlinePlacesEachHeadingInBothForms(t *testing.T) {
	const page = `<h1 id="own">Kettles</h1><p>Intro
<h2><a name="inside"></a>Boiling <em>fast</em></h2><p>One
<p><a name="before"></a></p> <h2>Before</h2>
<section id="section"><span id="former"></span><div><h3>In a section</h3></div><p>Two<h4>No id</h4></section>
<h2 id="image"><img src="a.png" alt=""></h2>
<blockquote><p>Quote<h2 id="é 1">Quoted</h2></blockquote>`
	written := assert.Must(Whole(treeOf(t, parse.Source{URL: "http://127.0.0.1/", ContentType: "text/html; charset=utf-8", Body: []byte(page)})).Write())
	var got []string
	for _, h := range written.Outline {
		line, _, _ := strings.Cut(written.Markdown[h.Markdown:], "\n")
		got = append(got, fmt.Sprintf("%d|%s|%s|%s", h.Level, h.Fragment, written.Text[h.Start:h.End], line))
	}
	assert.Equal(t, []string{
		"1|own|Kettles|# Kettles", "2|inside|Boiling fast|## Boiling *fast*", "2|before|Before|## Before",
		"3|section|In a section|### In a section", "4||No id|#### No id", "2|é 1|Quoted|> ## Quoted",
	}, got)
}
