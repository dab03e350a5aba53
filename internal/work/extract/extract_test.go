package extract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testcrawl"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/schema"
)

const site = "http://s.test/"

func where(source string) schema.Filter { return schema.Filter{Source: source} }

func TestRulesApplyInOrder(t *testing.T) {
	const body = `<title>Kettle</title><nav><a href="/">Home</a></nav><main><h1>Kettle</h1><p class=buy>Buy now</p>` +
		`<p>See <a href="/item/pot">the pot</a>.</p></main><footer>Imprint <b>7.99</b></footer>`
	yes, no := true, false
	for want, rules := range map[string][]settings.PageRule{
		"Kettle|Buy now|See the pot. map[]":                   nil,
		"Kettle|See the pot. map[ad:Buy now]":                 {{Remove: []string{".buy"}, Fields: settings.Fields{"ad": {CSS: ".buy"}}}},
		"Home|Kettle|Buy now|See the pot.|Imprint 7.99 map[]": {{Content: "h1"}, {Content: "all"}},
		"Kettle|7.99 map[]":                                   {{Content: "footer b, h1"}, {Where: where(`title != "Kettle"`), Content: "all"}},
		"the pot map[]":                                       {{Content: `a[href^="/item/"]`}},
		"See the pot. map[]":                                  {{Remove: []string{"h1"}}, {Remove: []string{".buy"}, Content: "main, p"}},
		" map[n:7.99 t:Kettle]": {
			{Content: "#absent", Skip: &yes, Fields: settings.Fields{"n": {CSS: "h1"}, "t": {CSS: "h1"}}},
			{Where: where(`content_type == "text/html"`), Skip: &no, Fields: settings.Fields{"n": {CSS: "b"}}},
		},
		" map[]": {{Where: where(`host == "s.test" && url endsWith "kettle"`), Skip: &yes}},
	} {
		page := record.Page{Key: urlkey.Of(site + "kettle"), ContentType: "Text/HTML; charset=utf-8", Parse: record.Parse{Title: "Kettle"}}
		reading := assert.Must(assert.Must(extract.Compile(t.Context(), nil, settings.Pages{Rules: rules})).Read(t.Context(), &page, []byte(body), "all text"))
		assert.Equal(t, want, fmt.Sprint(strings.ReplaceAll(reading.Content, "\n", "|"), " ", reading.Fields))
		if strings.Contains(want, "pot") {
			assert.Contains(t, reading.Markdown, "[the pot]("+site+"item/pot)")
		}
	}
}

func TestXHTMLHasATree(t *testing.T) {
	page := record.Page{Key: urlkey.Of(site), ContentType: "application/xhtml+xml"}
	body := `<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a.js"/></head><body><h1>One</h1><p>a<br/>b</p></body></html>`
	rules := assert.Must(extract.Compile(t.Context(), nil, settings.Pages{Rules: []settings.PageRule{{Fields: settings.Fields{"h": {CSS: "h1"}}}}}))
	reading := assert.Must(rules.Read(t.Context(), &page, []byte(body), ""))
	assert.Equal(t, "One\na\nb map[h:One]", fmt.Sprint(reading.Content, " ", reading.Fields))
}

func TestNoReadingHoldsALinksPassword(t *testing.T) {
	rules := assert.Must(extract.Compile(t.Context(), nil, settings.Pages{Rules: []settings.PageRule{{Fields: settings.Fields{
		"all": {CSS: "a", Type: "url", All: true}, "wrong": {CSS: "a", Attr: "href", Type: "date"},
	}}}}))
	page := record.Page{Key: urlkey.Of(site), ContentType: "text/html"}
	reading := fmt.Sprint(assert.Must(rules.Read(t.Context(), &page, []byte(`<p>See <a href="http://bob:hunter2@s.test/a">this</a>`), "")))
	assert.Contains(t, reading, "all:[http://s.test/a]")
	assert.Equal(t, false, strings.Contains(reading, "hunter2"))
}

func contents(t *testing.T, s *crawl.Snapshot) (all []string) {
	packs := s.Packs(t.Context())
	defer packs.Close()
	assert.NoError(t, s.Extracted(t.Context(), table.Query{}).Each(func(row *record.Extract) error {
		content, err := packs.Read(row.Content)
		all = append(all, string(content))
		return err
	}))
	return all
}

func TestOnlyWhatChangedIsRead(t *testing.T) {
	s := testcrawl.New(t)
	testcrawl.Crawl(t, s, testcrawl.Answer{URL: site + "a", Body: "<h1>A</h1><p>one"}, testcrawl.Answer{URL: site + "b", Body: "<h1>B</h1><p>two"})
	onlyB := settings.Pages{Rules: []settings.PageRule{{Where: where(`url endsWith "b"`), Content: "h1"}}}
	refresh := func(pages settings.Pages) string {
		return fmt.Sprintf("%d %q", assert.Must(extract.RefreshAll(t.Context(), s, nil, pages)), contents(t, s))
	}
	assert.Equal(t, `2 ["A\none" "B\ntwo"]`, refresh(settings.Pages{}))
	assert.Equal(t, `1 ["A\none" "B"]`, refresh(onlyB))
	assert.Equal(t, `0 ["A\none" "B\ntwo"]`, refresh(settings.Pages{}))
	testcrawl.Crawl(t, s, testcrawl.Answer{URL: site + "a", Body: "<p>three"}, testcrawl.Answer{URL: site + "b", Body: "<h1>B</h1><p>two"})
	assert.Equal(t, `1 ["three" "B"]`, refresh(onlyB))
}

func TestPacksStayFewAndFullOverManyNights(t *testing.T) {
	s := testcrawl.New(t)
	var want []string
	for night := range 40 {
		want = append(want, fmt.Sprint("page ", night))
		testcrawl.Crawl(t, s, testcrawl.Answer{URL: fmt.Sprintf("%s%02d", site, night), Body: want[night]})
		assert.Equal(t, 1, assert.Must(extract.RefreshAll(t.Context(), s, nil, settings.Pages{})))
		if packs := len(s.Extracts[0].Packs); packs > 36 {
			t.Fatalf("night %d leaves %d packs", night, packs)
		}
	}
	assert.Equal(t, fmt.Sprint(want), fmt.Sprint(contents(t, s)))
}
