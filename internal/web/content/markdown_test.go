package content

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

func mainOf(t testing.TB, markup string) Content {
	return Main(treeOf(t, parse.Source{URL: "http://s.test/d/page", ContentType: "text/html; charset=utf-8", Body: []byte(markup)}))
}

// render gives the HTML that GitHub's parser makes of Markdown.
func render(t testing.TB, markdown string) string {
	cmark := exec.CommandContext(t.Context(), testenv.Program(t, "cmark-gfm"), "--unsafe", "-e", "table", "-e", "strikethrough")
	cmark.Stdin = strings.NewReader(markdown)
	return string(assert.Must(cmark.Output()))
}

func TestMarkdown(t *testing.T) {
	const fenced = "```go\nif a {\n\n  b|c\n}\n```"
	for _, test := range []struct{ name, markup, want string }{
		{"links", `<base href=/b/><a href="x#y">one</a> <a href="javascript:f()">two</a> <img src=i.png alt=I><img src="data:,x">`,
			"[one](http://s.test/b/x#y) two ![I](http://s.test/b/i.png)"},
		{"a link around blocks", `<a href=/a><h2>Tea</h2><p>Hot</p></a>`, "## [Tea](http://s.test/a)\n\n[Hot](http://s.test/a)"},
		{"emphasis", `<b>a </b><i>b</i> <b>c:</b>d <s>e</s> <code>f` + "`" + `</code>`, "**a** *b* c:d ~~e~~ `` f` ``"},
		{"lists", `<ol start=9><li>a<ul><li>b<li>c</ul><li><p>d<pre>e</pre></ol><p>f`, "9. a\n   - b\n   - c\n10. d\n\n    ```\n    e\n    ```\n\nf"},
		{"a logo", `<div><a href=/><img src=logo.png></a><div class=menu>Up</div></div><p><img src=/i.png><p>Tea`, "![](http://s.test/i.png)\n\nTea"},
		{"quotes", `<p>a<blockquote><p>b<br>c<p>d</blockquote>`, "a\n\n> b  \n> c\n>\n> d"},
		{"text stays text", `<p>&lt;script>x [a](b) &amp;lt;<p># no heading<p>1. no list`, "&lt;script>x \\[a\\](b) &amp;lt;\n\n\\# no heading\n\n1\\. no list"},
		{"exponents", `10<sup>6</sup> 2<sup>-3</sup> e<sup>n+1</sup> x<sup>2</sup>y 1<sup>st</sup> H<sub>2</sub>O 101<sub>2</sub> a<sup>[1]</sup>`,
			`10^6 2^-3 e^(n+1) x^(2)y 1st H2O 101_2 a\[1\]`},
		{"formulas", `<math><semantics><mi>x</mi><annotation encoding="application/x-tex">x^2</annotation></semantics></math>`, "`x^2`"},
		{"ruby", `<ruby>天<rp>(</rp><rt>てん</rt><rp>)</rp>気<rt>き</rt></ruby>`, "天気"},
		{"permalinks", `<h2>Tea<a class=headerlink href=#tea>¶</a></h2><h2><a href=#c>#</a> C#</h2>`, "## Tea\n\n## C\\#"},
		{"languages", `<div class="highlight-python3 notranslate"><div class=highlight><pre>a</pre></div></div><pre><code class=language-c++>b</code></pre>`,
			"```python3\na\n```\n\n```c++\nb\n```"},
		{"a fence in code", "<pre>```\n &lt;b></pre>", "````\n```\n <b>\n````"},
		{"a gutter", "<div class=highlight-go><table><tr><td><pre>1\n2\n3\n4</pre><td><pre>if a {\n\n  b|c\n}</pre></table></div>", fenced},
		{"a gutter in code", "<pre><code class=language-go><table><tr><td class=gutter><pre>1\n2</pre><td><pre>if a {\n\n  b|c\n}</pre></table></code></pre>", fenced},
		{"a row for each line", `<table data-lang=go><tr><td class=blob-num><td>if a {<tr><td><td><tr><td><td>  b|c<tr><td><td>}</table>`, fenced},
		{"numbers in lines", "<pre lang=x class=lang-go><span class=linenos>1</span>if a {\n\n<span class=ln>3</span>  b|c\n}</pre>", fenced},
		{"a table that counts", `<table><tr><td>1<td>a<tr><td>2<td>b</table>`, "| 1 | a |\n|---|---|\n| 2 | b |"},
		{"spans", `<table><caption>T</caption><tr><th colspan=2>k<th>v<tr><td rowspan=2>1<td>2<td><code>a|b</code><tr><td>3<td>4</table>`,
			"T\n\n| k |  | v |\n|---|---|---|\n| 1 | 2 | `a\\|b` |\n|  | 3 | 4 |"},
		{"blocks in cells", `<table><tr><th>k<th>v<tr><td><p>a<p>b<td><ul><li><p>c<li>d</ul></table>`, "| k | v |\n|---|---|\n| a<br />b | - c<br />- d |"},
		{"code in cells", "<table><tr><th>k<th>v<tr><td>a<td><pre class=lang-go>if a {\n\n  b|c\n}</pre></table>",
			"<table><tr><th>\n\nk\n\n</th><th>\n\nv\n\n</th></tr><tr><td>\n\na\n\n</td><td>\n\n" + fenced + "\n\n</td></tr></table>"},
		{"a table for layout", `<table><tr><td><h2>a</h2><td><p>b</table>`, "## a\n\nb"},
		{"a vast table", `<table>` + strings.Repeat(`<tr><td colspan=99999999 rowspan=99999999>a<td>`, 200) + `</table>`, strings.Repeat("\n\na", 200)[2:]},
	} {
		if got, err := mainOf(t, test.markup).Markdown(); got != test.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", test.name, got, err, test.want)
		}
	}
}

func TestText(t *testing.T) {
	got := mainOf(t, "<h1>*Tea*</h1><p>10<sup>6</sup> <b>cups</b><img src=a alt=no><ul><li><ruby>天<rt>てん</rt>気</ruby></ul>"+
		"<table><tr><th>k<th>v<tr><td>1<td>2</table><pre>a\n  b</pre>").Text()
	assert.Equal(t, "*Tea*\n10^6 cups\n天気\nk\tv\n1\t2\na\n  b", got)
}

func TestACellKeepsItsCodeAndItsTable(t *testing.T) {
	markdown := assert.Must(mainOf(t, "<ul><li><table><tr><th>k<th>v<tr><td>a<td><pre>b\n\n  c</pre></table></ul>").Markdown())
	assert.Contains(t, render(t, markdown), "<td>\n<pre><code>b\n\n  c\n</code></pre>\n</td></tr></table>\n</li>")
}

func TestEscape(t *testing.T) {
	const text = "# a <b>\n*c* [d](e) &lt; _f_\n1. g\n---"
	assert.Equal(t, "<p>"+html.EscapeString(text)+"</p>\n", render(t, Escape(text)))
}

// visible returns the characters of a tree's text, less white space.
func visible(markup string) string {
	var text strings.Builder
	for node := range assert.Must(html.Parse(strings.NewReader(markup))).Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), "")
}

// Whatever the text and however it is nested, rendering the Markdown shows that text, and nothing else.
func TestMarkdownShowsThePagesText(t *testing.T) {
	pieces := strings.Split("<b>,</b>,<i>,</i>,<s>,</s>,<code>,</code>,<a href='/a(b'>,</a>,<br>,<p>,<h2>,</h2>,<ul><li>,<ol><li>,<li>,</ul>,"+
		"<blockquote>,</blockquote>,<pre>,</pre>,<hr>,<img src=i>, , ,\n,a,a,é,天,1,.,),*,_,`,~,[,],(,!,#,-,+,=,|,:,\\,&lt;,>,&amp;,amp;,“,€", ",")
	random := rand.New(rand.NewPCG(1, 2))
	rounds := 1000
	if testenv.Full() {
		rounds = 50_000
	}
	const divider = "\n\nDIVIDER\n\n"
	var pages, written []string
	for range rounds {
		page := []string{"", "<table><tr><th>k<th>v<tr><td>a<td>"}[random.IntN(4)/3]
		inCell := page != ""
		for range 14 {
			if piece := pieces[random.IntN(len(pieces))]; !inCell || !strings.HasSuffix(piece, "<li>") {
				page += piece
			}
		}
		all := Content{root: assert.Must(html.Parse(strings.NewReader(page)))}
		pages, written = append(pages, page), append(written, assert.Must(all.Markdown()))
	}
	for i, rendered := range strings.Split(render(t, strings.Join(written, divider)), "<p>DIVIDER</p>") {
		if got, want := visible(rendered), visible(pages[i]); got != want {
			t.Fatalf("%q became %q, which shows %q, not %q", pages[i], written[i], got, want)
		}
	}
}

func TestAPageThatWouldSwellIsRefused(t *testing.T) {
	for name, page := range map[string]func(n int) string{
		"spans": func(n int) string {
			return strings.Repeat("<table><tr><td colspan=999>x<td>y"+strings.Repeat("<tr>", 90)+"</table>", n/100+1)
		},
		"quoted code": func(n int) string {
			return strings.Repeat("<blockquote>", 100) + "<pre>" + strings.Repeat("x\n", 10*n)
		},
		"a link around blocks": func(n int) string {
			return "<a href=/" + strings.Repeat("x", 4000) + "><div>" + strings.Repeat("<p>x</p>", n)
		},
	} {
		for n, converts := range map[int]bool{10: true, 10_000: false} {
			if _, err := mainOf(t, page(n)).Markdown(); (err == nil) != converts {
				t.Errorf("%s, %d times: %v", name, n, err)
			}
		}
	}
}

func (c Content) Markdown() (string, error) {
	written, err := c.Write()
	return written.Markdown, err
}
