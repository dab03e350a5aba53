package chunk

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crawlplan/crawlplan/internal/base/document"
)

func texts(markdown string, size int) (texts []string) {
	for _, chunk := range Split(markdown, nil, size) {
		texts = append(texts, chunk.Text)
	}
	return texts
}

// numbered repeats a pattern, with a number in each.
func numbered(pattern string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, pattern, i)
	}
	return text.String()
}

func TestChunksBreakAtHeadings(t *testing.T) {
	const markdown = "Intro\n\n# Tea\n\n## `Green` &amp; [white](http://s.test/)\n\nLeaves\n\n### Sencha\n\n```sh\n# no heading\n```\n\n" +
		"## Empty\n\n- ## Black\n\n  Strong\n\n  - ### Assam\n\n    Malty"
	outline := document.Outline{
		{Fragment: "tea", Markdown: strings.Index(markdown, "# Tea")},
		{Fragment: "green", Markdown: strings.Index(markdown, "## `Green")},
		{Fragment: "assam", Markdown: strings.Index(markdown, "  - ### Assam")},
	}
	want := []Chunk{
		{[]string{}, "", "Intro"},
		{[]string{"Tea", "Green & white"}, "green", "# Tea\n\n## `Green` &amp; [white](http://s.test/)\n\nLeaves"},
		{[]string{"Tea", "Green & white", "Sencha"}, "green", "### Sencha\n\n```sh\n# no heading\n```"},
		{[]string{"Tea", "Empty"}, "tea", "## Empty"},
		{[]string{"Tea", "Black"}, "tea", "- ## Black\n\n  Strong"},
		{[]string{"Tea", "Black", "Assam"}, "assam", "- ### Assam\n\n  Malty"},
	}
	if diff := cmp.Diff(want, Split(markdown, outline, 2000)); diff != "" {
		t.Error(diff)
	}
}

func TestEachPartOfALongBlockRepeatsItsFrame(t *testing.T) {
	const htmlHeader = "<table><tr><th>\n\nName\n\n</th><th>\n\nUse\n\n</th></tr>"
	const htmlRow = "<tr><td>\n\nf%d\n\n</td><td>\n\n```\na\nb\n```\n\n</td></tr>"
	for name, test := range map[string]struct{ head, body, tail string }{
		"code":             {"````go\n", numbered("x%d := \"```\"\n", 200), "````"},
		"a line of code":   {"```\n", strings.Repeat("é", 2000) + "\n", "```"},
		"a table":          {"| Name | Use |\n|---|:-:|\n", numbered("| f%d | a \\| b |\n", 200), ""},
		"a long row":       {"| Name | Use |\n|---|---|\n", "| f | " + numbered("Does `a \\| %d`. ", 200) + "|\n", ""},
		"a table of code":  {htmlHeader, numbered(htmlRow, 50), "</table>"},
		"a long HTML cell": {htmlHeader, "<tr><td>\n\nf\n\n</td><td>\n\n```\n" + numbered("line %d\n", 200) + "```\n\n</td></tr>", "</table>"},
		"a quote":          {"> ", numbered("Sentence %d goes on. ", 200), ""},
	} {
		markdown := test.head + test.body + test.tail
		parts := texts(markdown, 300)
		for _, part := range parts {
			if len(parts) < 2 || !strings.HasPrefix(part, test.head) || !strings.HasSuffix(part, test.tail) {
				t.Fatalf("%s: one of %d parts is:\n%s", name, len(parts), part)
			}
		}
		checkChunks(t, name, markdown, 300)
	}
}

func TestABlockThatFitsIsNeverDivided(t *testing.T) {
	code := "```\n" + strings.Repeat("abcdefgh\n", 32) + "```"
	if got := texts("# Title\n\nBefore:\n\n"+code+"\n\nAfter", len(code)); !strings.Contains(strings.Join(got, "\x00"), "\x00"+code+"\x00") {
		t.Errorf("got %q", got)
	}
}

func TestALongParagraphBreaksBetweenSentences(t *testing.T) {
	for end, sentence := range map[string]string{
		"it.": "See [part %d. of the guide](http://s.test/a\\(b\\)) and **all. of** `a. b` it. ",
		"。":   "これは%d番目の文で、終わります。",
	} {
		for _, part := range texts(numbered(sentence, 100), 300) {
			if !strings.HasSuffix(part, end) {
				t.Fatalf("a part is %q", part)
			}
		}
	}
}

func TestAPageServedAsMarkdown(t *testing.T) {
	got := texts("---\r\ntitle: Tea\r\n---\r\nTea\r\n===\r\n\r\n    code\r\n\r\n* a\r\nlazy\r\n\r\n~~~ sh x\r\nunclosed", 2000)
	if diff := cmp.Diff([]string{"```yaml\ntitle: Tea\n```", "# Tea\n\n```\ncode\n```\n\n* a\n  lazy\n\n```sh\nunclosed\n```"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPageOfManyWindows(t *testing.T) {
	code := "```\n" + strings.Repeat("# x\n\n", 100) + "```\n\n"
	markdown := "# Top\n\n" + strings.Repeat("a\n\n", windowLines/2-10) + code + "b\n\n## End\n\nc"
	chunks := Split(markdown, document.Outline{{Fragment: "end", Markdown: strings.Index(markdown, "## End")}}, 2000)
	want := []Chunk{{[]string{"Top"}, "", "b"}, {[]string{"Top", "End"}, "end", "## End\n\nc"}}
	if diff := cmp.Diff(want, chunks[len(chunks)-2:]); diff != "" || !strings.HasSuffix(chunks[len(chunks)-3].Text+"\n\n", code) {
		t.Errorf("after %q: %s", chunks[len(chunks)-3].Text, diff)
	}
}

func FuzzSplit(f *testing.F) {
	for _, unit := range []string{
		"a", "> ", "- ", "1. a\n", "`", "```\n", "`a``", "[", "[a](", "*a ", "<a ", "|", "| a\n|-\n", "\\", "&", " ", "\n", "# a\n", "\xff", "_", "a:\n\n",
		"<table><tr><td>\n\n", "<table><tr><td>\n\na\n\n</td></tr></table>\n\n", "<table>\n\n</table>\n\n", "<!--\n",
	} {
		f.Add(unit, 100)
	}
	f.Fuzz(func(t *testing.T, unit string, size int) {
		size = min(max(size, MinSize), 1000)
		for _, text := range texts(strings.Repeat(unit, 20_000/(1+len(unit))), size) {
			if length := len([]rune(text)); length > size || length == 0 {
				t.Fatalf("a chunk has %d characters: %q", length, text)
			}
		}
	})
}
