package shard

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crawlplan/crawlplan/internal/base/memory"
	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/query"
	"github.com/crawlplan/crawlplan/internal/store/datafile"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

type testIndex struct {
	fs     storage.Folder
	shards []Info
	memory int64
	held   map[string]Document
}

func build(t testing.TB, shards int, pages ...Document) *testIndex {
	x := &testIndex{fs: storage.Folder(t.TempDir()), memory: memory.Default}
	for number := range shards {
		x.shards = append(x.shards, Info{Format: Format, Number: number, RankWeight: 0.5, Fields: []string{"Brand", "posted", "price", "reviews", "stock", "tags", "type"}})
	}
	x.update(t, pages...)
	return x
}

// update makes the index hold just these pages.
func (x *testIndex) update(t testing.TB, pages ...Document) {
	var updates []*Update
	for _, info := range x.shards {
		updates = append(updates, assert.Must(StartUpdate(t.Context(), x.fs, info)))
	}
	before := x.held
	x.held = map[string]Document{}
	for _, p := range pages {
		update := updates[Of(p.URL, len(updates))]
		old, known := before[p.URL]
		x.held[p.URL], old.Rank = p, p.Rank
		if known && cmp.Equal(old, p) {
			assert.Must(0, update.SetRank(p.URL, p.Rank))
			continue
		}
		if known {
			assert.Must(0, update.Delete(p.URL))
		}
		assert.Must(0, update.Add(memory.WithBudget(t.Context(), x.memory), p))
	}
	for url := range before {
		if _, kept := x.held[url]; !kept {
			assert.Must(0, updates[Of(url, len(updates))].Delete(url))
		}
	}
	for number, update := range updates {
		x.shards[number] = assert.Must(update.Finish(t.Context()))
		assert.Must(0, update.Close())
	}
}

func (x *testIndex) open(t testing.TB) Set {
	set := assert.Must(OpenSet(t.Context(), x.fs, x.shards))
	t.Cleanup(func() { _ = set.Close() })
	return set
}

func textPage(url, language, title, text string, anchors ...string) Document {
	doc := Document{URL: url, Language: language, Title: title, Text: text}
	for _, anchor := range anchors {
		doc.Anchors += Anchor("a.org", anchor)
	}
	return doc
}

func samplePages() []Document {
	return []Document{
		textPage("http://a.org/run", "en-GB", "Running", "She runs every day. The configuration of pg_stat_activity is read-only in 3.14."),
		textPage("http://www.a.org/docs/walk", "", "Walks", "Every good day has a walk; activity, stat and pg. Only read. Café", "slow pace", "hill"),
		textPage("http://sub.b.org:8080/marathon-guide.html", "en", "Guide", "A day of configuring. Day every 14.3"),
		textPage("http://de.c.org/de", "de", "Häuser", "Die Häuser an der Stra\u00adße"),
		textPage("http://c.org/es", "es", "", "Toda la información"),
		textPage("http://c.org/ru", "ru", "", "Новые книги"),
		textPage("http://c.org/ja", "ja", "", "東京都のﾃﾞｰﾀベースを検索します"),
		textPage("http://c.org/zh", "zh-Hans", "", "我们在北京大学学习PostgreSQL数据库。京东"),
	}
}

func TestWhatAQueryFinds(t *testing.T) {
	index := build(t, 3, samplePages()...).open(t)
	for text, want := range map[string]string{
		"RUN":                      "run",
		"walking nowhere":          "walk",
		"marathon":                 "marathon-guide.html",
		"html org www http":        "",
		"pace":                     "walk",
		`"slow pace"`:              "walk",
		`"pace hill"`:              "",
		`"every day"`:              "run",
		`“every day” walk`:         "run",
		`day -"every day"`:         "marathon-guide.html walk",
		"day -walks -running":      "marathon-guide.html",
		"day +walk":                "walk",
		"day -read-only":           "marathon-guide.html walk",
		"-day":                     "",
		"configurat*":              "run",
		"conf*":                    "marathon-guide.html run",
		"day -conf*":               "walk",
		"pg_stat_activity":         "run",
		"pg_stat_act*":             "run walk",
		"3.14":                     "run",
		"day site:a.org":           "run walk",
		"day SITE:B.org":           "marathon-guide.html",
		"day site:b.org:9":         "",
		"day -site:a.org":          "marathon-guide.html",
		"site:https://a.org/do":    "walk",
		"site:de.c.org site:b.org": "de marathon-guide.html",
		`(walk) AND "pace ^~ - `:   "walk",
		"--walk":                   "walk",
		`"" * : -`:                 "",
		"cafe":                     "walk",
		"haus":                     "de",
		"strasse":                  "de",
		"informaciones":            "es",
		"informacion":              "es", //nolint:misspell // it is Spanish
		"книга":                    "ru",
		"東京":                       "ja",
		"京":                        "ja zh",
		"データベース":                   "ja",
		"北京的大学":                    "zh",
		"postgresql":               "zh",
	} {
		result := assert.Must(index.Search(t.Context(), search.Request{Query: text, Limit: 10}))
		var got []string
		for _, hit := range result.Hits {
			got = append(got, hit.URL[strings.LastIndex(hit.URL, "/")+1:])
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want || result.Total != len(got) {
			t.Errorf("%s finds %v (total %d), want %s", text, got, result.Total, want)
		}
	}
}

func TestScoreIsTheDocumentedFormula(t *testing.T) {
	first := textPage("http://127.0.0.1/1", "", "red fox den", "a red fox and a fox")
	first.Rank = 3
	index := build(t, 2, first, textPage("http://127.0.0.1/2", "", "hen", "red hen")).open(t)
	red, fox := math.Log(1+0.5/2.5), math.Log(2)
	title, text := 2/(0.25+0.75*3/2.0), 1/(0.25+0.75*6/4.0)
	level := func(f float64) float64 { return f * 2.5 / (f + 1.5) }
	want := (red*level(title+text) + fox*level(title+2*text) + 0.3*red*level(title+text) + 0.5*(red+fox)*2/3) * (1 + 0.5*3/4)
	if got := assert.Must(index.Search(t.Context(), search.Request{Query: "red fox", Limit: 1})).Hits[0].Score; math.Abs(got-want) > 1e-12 {
		t.Errorf("score %v, want %v", got, want)
	}
}

func TestSnippetsMarkTheBestPassage(t *testing.T) {
	filler := strings.Repeat("lorem ipsum ", 40)
	long := textPage("http://d.org/", "", "Alone", "Apples first. "+filler+"Then apples\n\tand <b>pears</b>. "+filler)
	index := build(t, 1, append(samplePages(), long)...).open(t)
	for text, want := range map[string]string{
		"apple pear":      "… ipsum lorem ipsum lorem ipsum Then [apples] and <b>[pears]</b>. lorem ipsum",
		"a configuration": "A day of [configuring]",
		"alone":           "Apples first. lorem",
		`"every day"`:     "She runs [every day]. The",
		"configurat*":     "The [configuration] of",
		"北京大学":            "我们在[北京大学]学习",
	} {
		hit := assert.Must(index.Search(t.Context(), search.Request{Query: text, Limit: 1})).Hits[0]
		got := hit.Snippet
		for _, span := range slices.Backward(hit.Highlights) {
			got = got[:span[0]] + "[" + got[span[0]:span[1]] + "]" + got[span[1]:]
		}
		if !strings.Contains(got, want) || len(hit.Snippet) > snippetBytes+leadBytes {
			t.Errorf("%s: snippet %q, want %q in it", text, got, want)
		}
	}
}

func randomWords(random *rand.Rand, most int) string {
	vocabulary := strings.Fields("the cat cats dog running runs haus häuser été ete fish 東 京 alpha beta gamma delta")
	var text []string
	for range random.IntN(most + 1) {
		text = append(text, vocabulary[random.IntN(1+random.IntN(len(vocabulary)))])
	}
	return strings.Join(text, " ")
}

func TestHistoryAndShardsChangeNoAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	pages, updated := map[string]Document{}, build(t, 2)
	updated.memory = 100 << 10 // a page or two to a run, so that builds spill
	for round := range 12 {
		for range 200/(round*round+1) + 3 {
			url := fmt.Sprintf("http://h%d.org/%d", random.IntN(4), random.IntN(60))
			language := []string{"en", "en", "de", "fr"}[random.IntN(2+round%3)]
			switch old, known := pages[url]; {
			case known && random.IntN(3) == 0:
				delete(pages, url)
			case known && random.IntN(2) == 0:
				old.Rank = random.Float64()
				pages[url] = old
			default:
				page := sectionedPage(url, randomWords(random, 3), "#one "+randomWords(random, 2), randomWords(random, 20), "##two "+randomWords(random, 2), randomWords(random, 9))
				page.Language, page.Anchors, page.Menus = language, Anchor("a.org", randomWords(random, 2)), randomWords(random, 5)
				page.Fields = fmt.Sprintf(`{"tags": [%q]}`, randomWords(random, 2))
				pages[url] = page
			}
		}
		updated.update(t, slices.Collect(maps.Values(pages))...)
		sharded, whole := updated.open(t), build(t, 1, slices.Collect(maps.Values(pages))...).open(t)
		for range 25 {
			extras := []string{"", "", "", ` "the cat"`, " -dog", " ca*", " site:h1.org", " lang:en", " -tags:cat", " catz", " hausr delte"}
			text := randomWords(random, 3) + extras[random.IntN(len(extras))]
			request := search.Request{Query: text, Offset: random.IntN(5), Limit: 1 + random.IntN(8), PerSite: random.IntN(4)}
			want := pageOf(assert.Must(whole.Search(t.Context(), search.Request{Query: text, Limit: 1000})), request)
			if diff := cmp.Diff(want, assert.Must(sharded.Search(t.Context(), request))); diff != "" {
				t.Fatalf("round %d, %+v:\n%s", round, request, diff)
			}
		}
	}
}

// pageOf applies a request's limits to all of its hits.
func pageOf(all search.Result, request search.Request) search.Result {
	seen := map[search.Site]int{}
	hits := slices.DeleteFunc(all.Hits, func(hit search.Hit) bool {
		seen[search.SiteOf(hit.URL)]++
		return request.PerSite > 0 && seen[search.SiteOf(hit.URL)] > request.PerSite
	})
	end := request.Offset + request.Limit
	return search.Result{Total: all.Total, Suggestion: all.Suggestion, Hits: hits[min(request.Offset, len(hits)):min(end, len(hits))], More: len(hits) > end}
}

func TestAnUpdateWritesOnlyWhatChanged(t *testing.T) {
	pages := samplePages()
	index := build(t, 1, pages...)
	first := index.shards[0]
	pages[0].Rank = 9
	index.update(t, pages...)
	if !slices.Equal(first.Segments, index.shards[0].Segments) || first.ID() == index.shards[0].ID() {
		t.Errorf("with a new rank: %+v", index.shards[0])
	}
	pages[0].Text = "edited"
	index.update(t, pages[:7]...)
	if index.shards[0].Segments[0] != first.Segments[0] || index.shards[0].Documents != 7 {
		t.Errorf("with an edit and a deletion: %+v", index.shards[0])
	}
	index.update(t)
	if index.shards[0].Files() != nil {
		t.Errorf("with no pages: %+v", index.shards[0])
	}
}

func TestSegmentsStayFew(t *testing.T) {
	var pages []Document
	index := build(t, 1)
	for n := range 64 {
		pages = append(pages, textPage(fmt.Sprint("http://a.org/", n), "", "", "text"))
		index.update(t, pages...)
		if len(index.shards[0].Segments) > 5 {
			t.Fatalf("%d segments after %d updates", len(index.shards[0].Segments), n+1)
		}
	}
}

func TestWithoutLeavesNoTraceEvenOfDeletedPages(t *testing.T) {
	pages := samplePages()
	pages[1].Anchors += Anchor("secret.org", "zqxjkvw")
	index := build(t, 1, append(pages, textPage("http://secret.org/", "", "", "zqxjkvw"))...)
	index.update(t, pages...)
	holds := func() bool {
		return slices.ContainsFunc(index.shards[0].Files(), func(file datafile.File) bool {
			data := assert.Must(os.ReadFile(index.fs.Location(file.Name)))
			return bytes.Contains(data, []byte("secret.org")) || bytes.Contains(data, []byte("zqxjkvw"))
		})
	}
	request := search.Request{Query: "day pace zqxjkvw", Limit: 5}
	held, want := holds(), assert.Must(build(t, 1, samplePages()...).open(t).Search(t.Context(), request))
	index.shards[0] = assert.Must(Without(t.Context(), index.fs, index.shards[0], func(host string) bool { return host == "secret.org" }))
	if got := assert.Must(index.open(t).Search(t.Context(), request)); !held || holds() || !cmp.Equal(got, want) {
		t.Errorf("held before: %v, after: %v; hits %v, want %v", held, holds(), got, want)
	}
}

func TestDamageIsAnError(t *testing.T) {
	index := build(t, 1, samplePages()...)
	for _, file := range index.shards[0].Files() {
		path := index.fs.Location(file.Name)
		data := assert.Must(os.ReadFile(path))
		assert.Must(0, os.WriteFile(path, append([]byte{data[0] ^ 1}, data[1:]...), 0o644))
		if _, err := OpenVerified(t.Context(), index.fs, index.shards[0]); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("opening with %s damaged: %v", file.Name, err)
		}
		assert.Must(0, os.WriteFile(path, data, 0o644))
	}
	open := index.open(t)
	assert.Must(0, os.Truncate(index.fs.Location(index.shards[0].Segments[0].Name), 0))
	if _, err := open[0].Count(t.Context(), search.Call{Query: "day"}); !errors.Is(err, ErrDamaged) {
		t.Errorf("searching a file that was cut short: %v", err)
	}
}

// elsewhere is a file system that is not a local folder.
type elsewhere struct{ storage.FS }

func TestAServerReadsARemoteShardFromACopyThatCloseRemoves(t *testing.T) {
	index, temporary := build(t, 1, samplePages()...), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	set := Set{assert.Must(OpenVerified(t.Context(), elsewhere{index.fs}, index.shards[0]))}
	assert.Must(0, os.RemoveAll(string(index.fs)))
	total := assert.Must(set.Search(t.Context(), search.Request{Query: "day"})).Total
	if err := set.Close(); err != nil || total != 3 || len(assert.Must(os.ReadDir(temporary))) > 0 {
		t.Errorf("%d hits; closing: %v; left: %v", total, err, assert.Must(os.ReadDir(temporary)))
	}
}

func FuzzAnyTextIsAPageAndAQuery(f *testing.F) {
	for _, p := range samplePages() {
		f.Add(p.Text, p.Language, `"`+p.Title+` site:a.org/ -x* +京 lang:en tags:"a b" `+p.Text)
	}
	f.Add(strings.Repeat("é", 400)+"\xff ½ ﬁ", "tr", "éé* 1 fi")
	f.Fuzz(func(t *testing.T, text, language, typed string) {
		page := sectionedPage("http://a.org/", text, "#id "+text, text)
		page.Language, page.Menus, page.MediaType = language, text, language
		result, err := build(t, 1, page).open(t).Search(t.Context(), search.Request{Query: typed, Limit: 1})
		if err != nil && !errors.Is(err, query.ErrTooLarge) {
			t.Fatal(err)
		}
		for _, hit := range result.Hits {
			end := 0
			for _, span := range hit.Highlights {
				if span[0] < end || span[1] < span[0] || span[1] > len(hit.Snippet) {
					t.Fatalf("highlights %v in %q", hit.Highlights, hit.Snippet)
				}
				end = span[1]
			}
			if !(hit.Score > 0) || math.IsInf(hit.Score, 0) {
				t.Fatalf("score %v", hit.Score)
			}
		}
	})
}
