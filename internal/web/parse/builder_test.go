package parse_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// dump spells out a tree. The library sorts the attributes of some elements, so all are sorted.
func dump(out *strings.Builder, node *html.Node) *strings.Builder {
	attributes := slices.SortedFunc(slices.Values(node.Attr), func(a, b html.Attribute) int { return strings.Compare(a.Key, b.Key) })
	fmt.Fprintf(out, "(%d %d %s %q %q\n", node.Type, node.DataAtom, node.Namespace, node.Data, attributes)
	for child := range node.ChildNodes() {
		dump(out, child)
	}
	out.WriteString(")")
	return out
}

// builds tells whether the builder takes a page, and fails if its tree is not the library's.
func builds(t *testing.T, markup, name string) bool {
	t.Helper()
	built := parse.Build([]byte(markup))
	if built == nil {
		return false
	}
	parsed := assert.Must(html.ParseWithOptions(strings.NewReader(markup), html.ParseOptionEnableScripting(false)))
	if want, got := dump(new(strings.Builder), parsed).String(), dump(new(strings.Builder), built).String(); want != got {
		t.Fatalf("%.2000q: -want +got:\n%s", name, cmp.Diff(want, got))
	}
	return true
}

func TestTheBuilderGivesTheLibrarysTreeOfRealPages(t *testing.T) {
	nth := 60
	if testenv.Full() {
		nth = 3
	}
	sites := map[string][]parse.Source{}
	for _, folder := range []string{testenv.PostgresManual(t), testenv.JDKDocs(t), testenv.PythonManual(t), testenv.SQLiteManual(t)} {
		sites[folder] = realPages(t, folder, nth)
	}
	for folder, pages := range sites {
		built := 0
		for _, page := range pages {
			if builds(t, string(page.Body), page.URL) {
				built++
			}
		}
		t.Logf("%s: %d of %d", folder, built, len(pages))
		if 2*built < len(pages) {
			t.Errorf("%s: only %d of %d pages were built", folder, built, len(pages))
		}
	}
}

func TestTheBuilderGivesTheLibrarysTreeOfTheWeb(t *testing.T) {
	testenv.FullOnly(t)
	built, pages := 0, servedPages(t)
	for name, page := range pages {
		if builds(t, string(page.Body), name) {
			built++
		}
	}
	t.Logf("%d of %d", built, len(pages))
}

// nestedPage is a page whose tags mostly nest, with an end tag missing or astray here and there.
func nestedPage(random *rand.Rand) string {
	names := strings.Fields(`a b p p p div div span ul ol li li dl dd dt table table tr td th tbody thead caption colgroup col
		select option optgroup datalist form button noscript h1 h2 pre hr br input ruby rt legend dialog address section
		head body html title meta script textarea svg g X-y`)
	rare := strings.Fields(`article aside blockquote center details dir fieldset figcaption figure footer header hgroup main menu nav
		search summary tfoot video source label iframe noembed embed area param rb rtc font u link style base img math mi`)
	names = slices.DeleteFunc(names, func(string) bool { return random.IntN(4) > 0 })
	names = append(names, "p", rare[random.IntN(len(rare))], rare[random.IntN(len(rare))])
	page, open := []string{"", "<!doctype html>", "<!DOCTYPE html><body>", "<table><tr><td>"}[random.IntN(4)], []string{}
	for range random.IntN(16) {
		switch name, choice := names[random.IntN(len(names))], random.IntN(12); {
		case choice < 6:
			page, open = page+"<"+name+[]string{">", ">", " A=1 a='2' b>"}[random.IntN(3)], append(open, name)
		case choice < 9 && len(open) > 0:
			last := max(len(open)-1-random.IntN(3)/2, 0)
			page, open = page+"</"+open[last]+">", open[:last]
		case choice == 9:
			page += "</" + name + ">"
		default:
			page += []string{"x", " ", "\nx", " x", "<!--c-->", "&#13;", "a&lt;b&amp;lt;"}[random.IntN(7)]
		}
	}
	return page
}

func TestTheBuilderGivesTheLibrarysTreeOrGivesUp(t *testing.T) {
	pages := 10_000
	if testenv.Full() {
		pages = 200_000
	}
	random, built := rand.New(rand.NewPCG(17, 8)), 0
	for range pages {
		for _, markup := range []string{damagedPage(random), nestedPage(random)} {
			if builds(t, markup, markup) {
				built++
			}
		}
	}
	if built < pages/4 {
		t.Errorf("only %d of %d pages were built", built, 2*pages)
	}
}

func FuzzBuilder(f *testing.F) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 20 {
		f.Add(nestedPage(random))
	}
	f.Fuzz(func(t *testing.T, markup string) { builds(t, markup, markup) })
}
