package shard

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/search"
)

// sectionedPage takes a line such as "##id Words" for a heading of level 2 with that fragment, which may be empty.
func sectionedPage(url, title string, lines ...string) Document {
	page := Document{URL: url, Title: title}
	for _, line := range lines {
		if rest := strings.TrimLeft(line, "#"); rest != line {
			heading := document.Heading{Level: len(line) - len(rest), Start: len(page.Text)}
			heading.Fragment, line, _ = strings.Cut(rest, " ")
			heading.End = heading.Start + len(line)
			page.Outline = append(page.Outline, heading)
		}
		page.Text += line + "\n"
	}
	return page
}

func ask(t *testing.T, index Set, query string) search.Result {
	return assert.Must(index.Search(t.Context(), search.Request{Query: query, Limit: 10}))
}

// found gives the ends of the hits' URLs, best first.
func found(t *testing.T, index Set, query string) (names []string) {
	for _, hit := range ask(t, index, query).Hits {
		names = append(names, path.Base(hit.URL))
	}
	return names
}

func TestMenusCountForLittleAndMakeNoSnippet(t *testing.T) {
	pages := []Document{
		textPage("http://a.org/1", "", "", "Apples grow here."),
		textPage("http://a.org/2", "", "", strings.Repeat("filler ", 300)+"pricing"),
		textPage("http://a.org/3", "", "", "Pears do too."),
	}
	plain := ask(t, build(t, 2, pages...).open(t), "pricing").Hits[0]
	for i := range pages {
		pages[i].Menus = "Pricing\nPricing plans\n"
	}
	pages[2].Menus += "Imprint pg_class\n"
	index := build(t, 2, pages...).open(t)

	hits := ask(t, index, "pricing").Hits
	assert.Equal(t, plain, hits[0]) // the menus make the word no more common
	if len(hits) != 3 || hits[1].Score > hits[0].Score/100 {
		t.Errorf("hits: %+v", hits)
	}
	only := ask(t, index, "imprint")
	assert.Equal(t, "[Pears do too. [] ]", fmt.Sprint([]any{only.Hits[0].Snippet, only.Hits[0].Highlights, only.Suggestion}))
	for query, want := range map[string][]string{"+imprint": {"3"}, "pg_class": {"3"}, "impr*": {"3"}, "apples -pricing": {"1"}} {
		assert.Equal(t, want, found(t, index, query))
	}
}

func TestAWordInAHeadingCountsForMore(t *testing.T) {
	index := build(t, 2,
		sectionedPage("http://a.org/1", "One", "#a Other small things", "Mending the engine"),
		sectionedPage("http://a.org/2", "Two", "#a Mending the engine", "Other small things"),
	).open(t)
	assert.Equal(t, []string{"2", "1"}, found(t, index, "engine"))
}

func TestAHeadingThatRepeatsTheTitleChangesNoScore(t *testing.T) {
	score := func(first string) float64 {
		return ask(t, build(t, 1, sectionedPage("http://a.org/1", "Wing flutter", first, "Flutter at speed")).open(t), "flutter").Hits[0].Score
	}
	assert.Equal(t, score("Wing flutter"), score("#top Wing flutter"))
}

func TestAPageIsFoundByItsName(t *testing.T) {
	filler := strings.Repeat("filler ", 200)
	index := build(t, 3,
		textPage("http://a.org/1", "", "Kettle (The Shop 2 & Co)", "A kettle. "+filler),
		textPage("http://a.org/2", "", "Uses of kettle (The Shop 2 & Co)", strings.Repeat("kettle kettles toaster mixer oven ", 9)),
		textPage("http://a.org/3", "", "Kettles | The Shop", "Some kettles. "+filler),
		textPage("http://a.org/4", "", "4.2 Toaster", "A toaster. "+filler),
		sectionedPage("http://a.org/5", "Other things", "#m 3.1. Mixer", "A mixer. A mixer."),
		textPage("http://a.org/6", "", "", "It is an oven.", "Oven"),
	).open(t)
	for query, want := range map[string]string{"kettle": "1", "KETTLES": "3", "toaster": "4", "mixer": "5", "oven": "6"} {
		assert.Equal(t, want, found(t, index, query)[0])
	}
}

func TestHeadingsAndNamesScoreAsDocumented(t *testing.T) {
	index := build(t, 1,
		sectionedPage("http://127.0.0.1/fox", "", "#a Foxes", "a fox", "#b Other small things"),
		sectionedPage("http://127.0.0.1/hen", "", "#a Hens", "red"),
	).open(t)
	f := 2/(0.25+0.75*6/4.0) + 1 + 0.5/(0.7+0.3*4/2.5)
	want := math.Log(2) * (2.5*f/(f+1.5) + 0.25 + 0.5/2)
	if got := ask(t, index, "fox").Hits[0].Score; math.Abs(got-want) > 1e-12 {
		t.Errorf("score %v, want %v", got, want)
	}
}

func TestAHitLinksToItsSection(t *testing.T) {
	lines := []string{
		"#top Kettle", "An introduction, which mentions descaling.",
		"##care Care", "Wipe the kettle.", "### Note", "Unplug it first.",
		"##50%ü<b> Descaling", "Use vinegar.", "## Repairs", "Call us.",
	}
	index := build(t, 1, sectionedPage("http://a.org/k", "Kettle | Shop", lines...)).open(t)
	for query, want := range map[string]string{
		"wipe":         "/k#care | Care | … Care Wipe",
		"wipe kettle":  "/k#care | Care | … Care Wipe",
		"unplug":       "/k#care | Care | … Note Unplug",
		"descaling":    "/k#50%25%C3%BC%3Cb%3E | Descaling | … Descaling Use",
		"call":         "/k | Repairs | … Repairs Call",
		"introduction": "/k |  | Kettle An",
		"kettle":       "/k |  | Kettle An",
		"site:a.org":   "/k |  | Kettle An",
	} {
		hit := ask(t, index, query).Hits[0]
		assert.Equal(t, "http://a.org/k", hit.URL)
		assert.Contains(t, hit.Link+" | "+hit.Section+" | "+hit.Snippet, "http://a.org"+want)
	}
	titled := ask(t, build(t, 1, sectionedPage("http://a.org/t", "Green\u00a0tea", "#top Green tea", "Steep it")).open(t), "steep").Hits[0]
	assert.Equal(t, "http://a.org/t#top, ", titled.Link+", "+titled.Section)
	routed := build(t, 1, sectionedPage("http://a.org/#/k", "", lines...)).open(t)
	assert.Equal(t, "http://a.org/#/k", ask(t, routed, "wipe").Hits[0].Link)
}

func TestFiltersByLanguageTypeAndField(t *testing.T) {
	page := func(name, language, mediaType, fields string) Document {
		return Document{URL: "http://a.org/" + name, Text: "thing " + name, Language: language, MediaType: mediaType, Fields: fields}
	}
	index := build(t, 3,
		page("a", "en-GB", "text/html", `{"Brand": "Acme Café Ltd", "price": 7.99, "stock": true, "tags": ["hot water", "steel"], "posted": "2026-03-03T10:00:00Z"}`),
		page("b", "en", "application/pdf", `{"Brand": "Ltd Acme", "price": 7, "stock": false, "tags": ["steel"], "posted": "2026-03-04", "type": "manual"}`),
		page("c", "de", "application/xhtml+xml", `{"price": null, "reviews": [{"stars": 5, "text": "fine"}, {"stars": 1}]}`),
		page("timeout", "", "application/vnd.openxmlformats-officedocument.wordprocessingml.document", ""),
	).open(t)
	for query, want := range map[string]string{
		"thing lang:en": "a b", "lang:EN_gb": "a", "lang:de lang:en-gb": "a c", "thing -lang:en": "c timeout", "lang:fr": "", "-lang:de": "",
		"type:html": "a c", "type:PDF": "b", "type:application/pdf": "b", "type:docx": "timeout", "type:manual": "b", "type:html lang:en": "a",
		"brand:acme": "a b", `brand:"acme cafe"`: "a", "brand:ca*": "a", "brand:thing": "", "thing -brand:café": "b c timeout",
		"price:7": "b", "price:7.990": "a", "price:99": "", "stock:true": "a",
		"tags:steel tags:hot": "a b", "+tags:steel +tags:hot": "a", `tags:"water steel"`: "",
		"posted:2026-03": "a b", "posted:2026-03-03": "a", "reviews.stars:5": "c", "reviews.text:fine": "c",
		"acme": "", "error:timeout": "timeout", "error:timeout price:7": "",
	} {
		if got := strings.Join(slices.Sorted(slices.Values(found(t, index, query))), " "); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
	assert.Equal(t, ask(t, index, "thing").Hits[0].Score, ask(t, index, "thing price:7.99").Hits[0].Score)
}

func TestDidYouMean(t *testing.T) {
	pages := []Document{
		textPage("http://a.org/1", "", "", "Vacuum the tables. Configuring a table is a fact, as is the pg_class factor."),
		textPage("http://a.org/2", "", "", "A cable, a table and a fact."),
		textPage("http://a.org/3", "de", "", "Die Häuser"),
		textPage("http://a.org/4", "ru", "", "Новая книга"),
	}
	pages[0].Menus = "Gable"
	built := build(t, 3, append(pages, textPage("http://a.org/5", "", "", "vacum zeppelin"))...)
	built.update(t, pages...)
	index := built.open(t)
	for query, want := range map[string]string{
		"vacum": "vacuum", "Vaccum FULL tabel": "vacuum FULL table", "+“vacum the” -tabel site:a.org": `+"vacuum the" -tabel site:a.org`, //nolint:misspell // they are to be corrected
		"pg_clas": "pg_class", "configuirng": "configuring", "factr": "factor", "hable": "table", "avcuum": "vacuum", "acuum": "vacuum", //nolint:misspell // they are to be corrected
		"häusr": "häuser", "кнга": "книга", "tags:tabel vacum": "tags:tabel vacuum",
		"vacuums": "", "gable": "", "zepelin": "", "vacum*": "", "xqzzt": "", "tw": "", `"table vacuum"`: "",
	} {
		if got := ask(t, index, query).Suggestion; got != want {
			t.Errorf("%s suggests %q, want %q", query, got, want)
		}
	}
}
