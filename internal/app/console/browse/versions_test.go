package browse

import (
	"errors"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
)

func marked(pieces []Piece) string {
	var all strings.Builder
	for _, piece := range pieces {
		before, after, _ := strings.Cut(map[string]string{"removed": "[ ]", "added": "{ }", "omitted": "… "}[piece.Kind], " ")
		all.WriteString(before + piece.Text + after)
	}
	return all.String()
}

func TestVersionsOpenAndCompare(t *testing.T) {
	const url, latin1 = "https://example.org/tea", "text/html; charset=iso-8859-1"
	c, segments := crawlOf(t, []testcrawl.Answer{{URL: url, Body: "<p>Th\xe9 costs 120 euros", ContentType: latin1}},
		[]testcrawl.Answer{{URL: url, Body: "<b>Thé costs 125 euros"}})
	first, second := segments[0].Name, segments[1].Name
	assert.Equal(t, "Thé costs 120 euros", assert.Must(c.Version(t.Context(), url, first)).Text)
	assert.Equal(t, Download{"tea.html", []byte("<b>Thé costs 125 euros")}, assert.Must(c.Body(t.Context(), url, "")))
	assert.Equal(t, "Thé costs [120]{125} euros", marked(assert.Must(c.Compare(t.Context(), url, first, second, false)).Pieces))
	assert.Equal(t, "<[p]{b}>Thé costs [120]{125} euros", marked(assert.Must(c.Compare(t.Context(), url, first, second, true)).Pieces))
	assert.Equal(t, "", marked(assert.Must(c.Compare(t.Context(), url, first, first, true)).Pieces))
	_, err := c.Version(t.Context(), url, "merged away")
	assert.Equal(t, true, errors.Is(err, ErrNoBody))
}

func TestAChangeIsFoundAnywhereInALongText(t *testing.T) {
	start := strings.Repeat(strings.Repeat("x", 999)+" ", 2*maxCompared/1000)
	pieces, cut := compareTexts(start+"今日は晴れです", start+"今日は曇れです")
	shown := marked(pieces)
	assert.Equal(t, []bool{true, false, true}, []bool{strings.HasSuffix(shown, "今日は[晴]{曇}れです"), cut, len(shown) < maxCompared/10})
}

func TestADownloadIsNamedForItsURLAndType(t *testing.T) {
	for _, c := range [][3]string{
		{"/", "text/html; charset=utf-8", "index.html"}, {"/docs/", "text/html", "docs.html"}, {"/a.php?x=1", "text/html", "a.php.html"},
		{"/A.PDF", "application/pdf", "A.PDF"}, {"/get", "application/pdf", "get.pdf"}, {"/notes.md", "text/plain", "notes.md"},
		{"/a.tar", "", "a.tar"}, {"/%D1%87%0A", "text/plain", "ч_n.txt"}, {"/v1.2", "application/json", "v1.2.json"},
	} {
		assert.Equal(t, c[2], fileName("https://example.org"+c[0], c[1]))
	}
}
