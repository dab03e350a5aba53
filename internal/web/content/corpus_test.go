package content

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/net/html"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// labelled is a page of the outside data: either with its whole content, or with snippets that it must have and lack.
type labelled struct {
	File, URL, Type, Content string
	With, Without            []string
	heldOut                  bool // the model is not trained on it
}

const bySnippets = "snippets"

func gunzip(path string) []byte {
	return assert.Must(io.ReadAll(assert.Must(gzip.NewReader(bytes.NewReader(assert.Must(os.ReadFile(path)))))))
}

// corpus lists the labelled pages. Every third of each type is held out.
func corpus(t testing.TB) (pages []labelled) {
	seen := map[string]int{}
	for _, set := range []string{"wcxb", bySnippets} {
		folder := testenv.Conformance(t, "content/"+set)
		for line := range bytes.Lines(gunzip(filepath.Join(folder, "expected.jsonl.gz"))) {
			page := labelled{Type: set}
			assert.NoError(t, json.Unmarshal(line, &page))
			seen[page.Type]++
			page.File, page.heldOut = filepath.Join(folder, page.File), seen[page.Type]%3 == 0
			pages = append(pages, page)
		}
	}
	return pages
}

func (l labelled) source() parse.Source {
	source := parse.Source{URL: l.URL, ContentType: "text/html", Body: gunzip(l.File)}
	if l.Type != bySnippets {
		source.ContentType += "; charset=utf-8"
	}
	return source
}

func treeOf(t testing.TB, source parse.Source) *html.Node {
	t.Helper()
	root, release, err := parse.Tree(t.Context(), source)
	if err != nil {
		t.Logf("%s: %v", source.URL, err)
		return &html.Node{Type: html.DocumentNode}
	}
	defer release()
	return copyOf(root)
}

// copyOf gives a tree that outlives the release of the original.
func copyOf(node *html.Node) *html.Node {
	copied := &html.Node{Type: node.Type, DataAtom: node.DataAtom, Data: node.Data, Namespace: node.Namespace, Attr: slices.Clone(node.Attr)}
	for child := range node.ChildNodes() {
		copied.AppendChild(copyOf(child))
	}
	return copied
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

// shared counts the words that two bags have in common.
func shared(got, want []string) (count int) {
	bag := map[string]int{}
	for _, word := range want {
		bag[word]++
	}
	for _, word := range got {
		if bag[word] > 0 {
			bag[word]--
			count++
		}
	}
	return count
}

// score sums up pages of one type: the mean F1 of their words, or one F1 over all their snippets.
type score struct{ sum, count float64 }

func (s score) f1() float64 { return s.sum / s.count }

type scores map[string]score

func (s scores) add(page labelled, text string) {
	add := func(kind string, sum, count float64) { s[kind] = score{s[kind].sum + sum, s[kind].count + count} }
	if page.Type != bySnippets {
		got, want := words(text), words(page.Content)
		f1 := 2 * float64(shared(got, want)) / float64(max(len(got)+len(want), 1))
		add(page.Type, f1, 1)
		add("seven types", f1, 1)
		return
	}
	text = foldSpace(text, true)
	for _, snippet := range page.With {
		if strings.Contains(text, foldSpace(snippet, true)) {
			add(bySnippets, 2, 2)
		} else {
			add(bySnippets, 0, 1)
		}
	}
	for _, snippet := range page.Without {
		if strings.Contains(text, foldSpace(snippet, true)) {
			add(bySnippets, 0, 1)
		}
	}
}
