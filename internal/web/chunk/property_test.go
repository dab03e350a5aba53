package chunk

import (
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/web/content"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

var gfm = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(renderer.WithUnsafe()))

// shown is a character that a reader sees.
type shown struct {
	rune
	inCode bool // in a block of code
}

// show renders Markdown. It gives what is seen but white space, and whether all tags are closed in order.
func show(markdown string) (seen []shown, balanced bool) {
	var rendered strings.Builder
	assert.Must(0, gfm.Convert([]byte(markdown), &rendered))
	var open []string
	for tokens := html.NewTokenizer(strings.NewReader(rendered.String())); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case slices.Contains([]string{"br", "hr", "img"}, token.DataAtom.String()):
		case token.Type == html.StartTagToken:
			open = append(open, token.Data)
		case token.Type == html.EndTagToken && (len(open) == 0 || open[len(open)-1] != token.Data):
			return seen, false
		case token.Type == html.EndTagToken:
			open = open[:len(open)-1]
		case token.Type == html.TextToken:
			inCode := slices.Contains(open, "pre")
			for _, r := range token.Data {
				if !unicode.IsSpace(r) {
					seen = append(seen, shown{r, inCode})
				}
			}
		}
	}
	return seen, len(open) == 0
}

// checkChunks requires that the chunks, each rendered alone, show all that the page does, in order, and code as code.
func checkChunks(t *testing.T, name, markdown string, size int) {
	t.Helper()
	missing, _ := show(markdown)
	for _, text := range texts(markdown, size) {
		seen, balanced := show(text)
		after, _ := show(text + "\n\nZ")
		if utf8.RuneCountInString(text) > size || !balanced || after[len(after)-1].inCode {
			t.Fatalf("%s: a chunk is longer than %d, or leaves something open:\n%s", name, size, text)
		}
		for _, character := range seen {
			if len(missing) > 0 && missing[0] == character {
				missing = missing[1:]
			}
		}
	}
	if len(missing) > 0 {
		var lost []rune
		for _, character := range missing {
			lost = append(lost, character.rune)
		}
		t.Fatalf("%s: at size %d, no chunk goes on with %.60q", name, size, string(lost))
	}
}

// renewed counts the chunks that only the second version has.
func renewed(before, after []string) (count int) {
	had := map[string]int{}
	for _, text := range before {
		had[text]++
	}
	for _, text := range after {
		had[text]--
		if had[text] < 0 {
			count++
		}
	}
	return count
}

// writer makes up pages.
type writer struct{ *rand.Rand }

func (w writer) word() string {
	odd := []string{"-", "1.", "#", ">", "*", "a|b", "`", "[x]", "_y_", "~~~", "&amp;", "&lt;b>", "===", "\\", "naïve", "日本語。"}
	if w.IntN(12) == 0 {
		return odd[w.IntN(len(odd))]
	}
	return fmt.Sprintf("w%x", w.IntN(1<<16))
}

func (w writer) words(count int) string {
	var text strings.Builder
	for range count {
		text.WriteString(w.word() + []string{". ", " ", " ", " ", " ", " ", " ", ", "}[w.IntN(8)])
	}
	return text.String()
}

// length is mostly short, and now and then longer than a chunk.
func (w writer) length(typical int) int {
	return 1 + int(w.ExpFloat64()*w.ExpFloat64()*float64(typical))
}

func (w writer) repeat(count int, write func() string) string {
	var text strings.Builder
	for range count {
		text.WriteString(write())
	}
	return text.String()
}

func (w writer) inline() string {
	return w.repeat(w.length(2), func() string {
		patterns := []string{"%s", "%s", "%s<br>", "<b>%s</b>", "<i>%s</i>", "<code>%s</code>", `<a href="/a(b)">%s</a>`}
		return fmt.Sprintf(patterns[w.IntN(len(patterns))], w.words(w.length(5))) + " "
	})
}

func (w writer) block(depth int) string {
	inner := func() string { return w.repeat(1+w.IntN(2), func() string { return w.block(depth + 1) }) }
	table := func(cell func() string) string {
		return "<table><tr><th>A<th>" + w.words(w.length(2)) + w.repeat(w.length(3), func() string { return "<tr><td>" + w.word() + "<td>" + cell() }) + "</table>"
	}
	switch kind := w.IntN(12 - 2*depth); kind {
	case 0:
		return "<pre>" + w.repeat(w.length(8), func() string { return "  " + w.words(w.length(4)-1) + "\n" }) + "</pre>"
	case 1:
		return fmt.Sprintf("<h%d>%s</h%[1]d>", 1+w.IntN(4), w.words(w.length(3)))
	case 2:
		return table(w.inline)
	case 6, 7:
		return fmt.Sprintf("<%s>%s</%[1]s>", []string{"ul", "ol"}[kind%2], w.repeat(1+w.IntN(3), func() string { return "<li>" + inner() }))
	case 8:
		return "<blockquote>" + inner() + "</blockquote>"
	case 9:
		return table(inner)
	}
	return "<p>" + w.inline() + "</p>"
}

func readPage(t testing.TB, body []byte, choose func(*html.Node) content.Content) content.Written {
	root, release, err := parse.Tree(t.Context(), parse.Source{URL: "http://s.test/", ContentType: "text/html; charset=utf-8", Body: body})
	assert.NoError(t, err)
	defer release()
	return assert.Must(choose(root).Write())
}

func TestChunksOfMadeUpPagesAreValidAndLoseNothing(t *testing.T) {
	for seed := range cases(100, 2500) {
		w := writer{rand.New(rand.NewPCG(uint64(seed), 1))}
		page := readPage(t, []byte(w.repeat(6, func() string { return w.block(0) })), content.Whole)
		checkChunks(t, fmt.Sprint("seed ", seed), page.Markdown, []int{MinSize, 200, 500, 2000}[seed%4])
	}
}

func TestAnEditedParagraphRenewsAtMostThreeChunks(t *testing.T) {
	for seed := range cases(200, 2000) {
		w := writer{rand.New(rand.NewPCG(uint64(seed), 2))}
		size, typical := []int{500, 1000, 2000}[seed%3], 5+w.IntN(40)
		paragraph := func() string { return content.Escape(strings.TrimSpace(w.words(1 + w.IntN(typical)))) }
		paragraphs := []string{"# Title"}
		for range 5 + w.IntN(100) {
			paragraphs = append(paragraphs, paragraph())
		}
		before, at := texts(strings.Join(paragraphs, "\n\n"), size), 1+w.IntN(len(paragraphs)-1)
		for kind, edited := range map[string]string{
			"prefixed": "New " + paragraphs[at], "lengthened": paragraphs[at] + " And one more sentence follows here.",
			"rewritten": paragraph(), "removed": "", "inserted": "A new paragraph.\n\n" + paragraphs[at],
		} {
			after := texts(strings.Join(slices.Replace(slices.Clone(paragraphs), at, at+1, edited), "\n\n"), size)
			if count := renewed(before, after); count > 3 {
				t.Errorf("seed %d: a paragraph that is %s renews %d of %d chunks", seed, kind, count, len(after))
			}
		}
	}
}

func TestAParagraphThatNearlyFillsAChunkSeldomRenewsAFourth(t *testing.T) {
	const edits = 400
	fourths := 0
	for seed := range edits {
		random := rand.New(rand.NewPCG(uint64(seed), 5))
		paragraph := func(length int) string {
			return fmt.Sprintf("w%x%s.", random.Uint32(), strings.Repeat(" word", length/5))
		}
		paragraphs := make([]string, 40)
		for i := range paragraphs {
			paragraphs[i] = paragraph(random.IntN(400))
		}
		before := texts(strings.Join(paragraphs, "\n\n"), 2000)
		paragraphs = slices.Insert(paragraphs, random.IntN(len(paragraphs)), paragraph(1200+random.IntN(750)))
		count := renewed(before, texts(strings.Join(paragraphs, "\n\n"), 2000))
		if count > 4 {
			t.Errorf("seed %d: %d chunks are renewed", seed, count)
		}
		fourths += count / 4
	}
	if fourths > edits/50 {
		t.Errorf("%d of %d edits renew a fourth chunk", fourths, edits)
	}
}

func TestRepeatedTextFillsChunksAndIsStable(t *testing.T) {
	const dull = "All work and no play makes Jack a dull boy."
	random := rand.New(rand.NewPCG(1, 4))
	for name, paragraph := range map[string]func(int) string{
		"one paragraph":     func(int) string { return dull },
		"three in turn":     func(i int) string { return []string{dull, "Yes.", "No, not at all."}[i%3] },
		"three in no order": func(int) string { return []string{dull, "Yes, of course.", "No, not at all."}[random.IntN(3)] },
	} {
		paragraphs := make([]string, 600)
		for i := range paragraphs {
			paragraphs[i] = paragraph(i)
		}
		before := texts(strings.Join(paragraphs, "\n\n"), 2000)
		for at := 0; at < len(paragraphs); at += 67 {
			for kind, edited := range map[string]string{"lengthened": paragraphs[at] + " Indeed.", "removed": "", "inserted": "News.\n\n" + paragraphs[at]} {
				after := texts(strings.Join(slices.Replace(slices.Clone(paragraphs), at, at+1, edited), "\n\n"), 2000)
				if count := renewed(before, after); len(after) > 30 || count > 3 {
					t.Errorf("%s: with paragraph %d %s, %d of %d chunks are renewed", name, at, kind, count, len(after))
				}
			}
		}
	}
}

func TestManuals(t *testing.T) {
	for _, folder := range []string{testenv.PostgresManual(t), testenv.PythonManual(t), testenv.SQLiteManual(t), testenv.JDKDocs(t)} {
		var paths []string
		assert.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".html") && assert.Must(entry.Info()).Size() < 300<<10 {
				paths = append(paths, path)
			}
			return err
		}))
		random := rand.New(rand.NewPCG(1, 3))
		for i := range cases(10, 200) {
			path := paths[random.IntN(len(paths))]
			page, size := readPage(t, assert.Must(os.ReadFile(path)), content.Main), []int{2000, 500}[i%2]
			checkChunks(t, path, page.Markdown, size)
			checkSections(t, path, page)
			checkEdits(t, path, page.Markdown, size, random)
		}
	}
}

// checkSections requires that the outline's offsets are those at which headings are found.
func checkSections(t *testing.T, path string, page content.Written) {
	chunks := Split(page.Markdown, page.Outline, math.MaxInt32)
	if last := len(page.Outline) - 1; last >= 0 && page.Outline[last].Fragment != "" && !strings.Contains(page.Markdown, "<table>") {
		if got := chunks[len(chunks)-1].Fragment; got != page.Outline[last].Fragment {
			t.Errorf("%s: the last chunk has the fragment %q, want %q", path, got, page.Outline[last].Fragment)
		}
	}
}

// checkEdits adds a sentence to some of a page's paragraphs, one at a time.
func checkEdits(t *testing.T, path, markdown string, size int, random *rand.Rand) {
	before, paragraphs := texts(markdown, size), strings.SplitAfter(markdown, ".\n\n")
	for range min(len(paragraphs)-1, 5) {
		edited, at := slices.Clone(paragraphs), random.IntN(len(paragraphs)-1)
		edited[at] = strings.TrimSuffix(edited[at], "\n\n") + " This has changed in the newest release.\n\n"
		if count := renewed(before, texts(strings.Join(edited, ""), size)); count > 3 {
			t.Errorf("%s: at size %d, %d chunks are renewed by an edit of:\n%s", path, size, count, edited[at])
		}
	}
}

func cases(usual, full int) int {
	if testenv.Full() {
		return full
	}
	return usual
}
