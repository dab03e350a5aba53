package content

import (
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

const (
	dressing = `<title>All about tea</title><meta property=og:title content="All about tea">`
	question = "My kettle leaves a film on green tea, whatever water I use. Does anyone know how to be rid of it, short of a new kettle?"
)

func TestOnlyThreadsAndShopsLoseRepeatedText(t *testing.T) {
	body := `<main><h1>All about tea</h1><article><p>` + question + `<p>` + prose + `<p>` + question + `<p>Boil vinegar in it. ` + prose
	for kind, want := range map[string]int{"DiscussionForumPosting": 1, "Product": 1, "TechArticle": 2} {
		text := mainOf(t, dressing+`<script type=application/ld+json>{"@type":"`+kind+`"}</script>`+body).Text()
		if got := strings.Count(text, question); got != want {
			t.Errorf("%s: the question is there %d times, want %d, in %q", kind, got, want, text)
		}
	}
}

func TestAHiddenCopyDoesNotReplaceTheOneShown(t *testing.T) {
	page := dressing + `<meta property=og:type content=product><main><h1>All about tea</h1><article><p hidden>` + question +
		`<p>` + prose + `<p>` + question + `<p>Boil vinegar in it. ` + prose
	assert.Contains(t, mainOf(t, page).Text(), question)
}

func TestALongDialogDoesNotOutweighThePage(t *testing.T) {
	terms := strings.Repeat("<p>We may pass what we know of you to our partners, who may use it as their own terms allow, for ever.", 200)
	page := dressing + `<div><h1>All about tea</h1><p>` + prose + `<p>` + question + `</div><div aria-modal=true>` + terms + `</div>`
	assert.Equal(t, "All about tea\n"+prose+"\n"+question, mainOf(t, page).Text())
}

func TestMetadataStandsInForAnEmptyPage(t *testing.T) {
	description := `<meta name=description content="` + question + `">`
	article := `<script type=application/ld+json>{"articleBody": "` + prose + `\n*Hot* \"tea\". ` + prose + `"}</script>`
	for _, test := range []struct{ name, markup, want string }{
		{"a description", description + `<div id=app>Loading</div>`, "Loading\n" + question},
		{"an article", description + article + `<div id=app></div>`, prose + "\n*Hot* \"tea\". " + prose},
		{"a slogan", `<meta name=description content="The best tea."><p>Sold out`, "Sold out"},
		{"a page with text", description + `<p>` + prose, prose},
	} {
		if got := mainOf(t, test.markup).Text(); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
	assert.Contains(t, assert.Must(mainOf(t, article).Markdown()), "\n\n\\*Hot\\*")
}

func TestLabelsThatTouchStayApart(t *testing.T) {
	for markup, want := range map[string]string{
		`<a href=/g>Green tea</a><a href=/b>Black tea</a>`:     "Green tea Black tea",
		`<span>Ann</span><time>3 May</time>`:                   "Ann 3 May",
		`<span>T</span><span>ea in 20</span><span>24</span>`:   "Tea in 2024",
		`<code><span>brew</span><span>Tea</span></code>`:       "brewTea",
		`<pre><span>brew</span><span>Tea</span><span>2</span>`: "brewTea2",
	} {
		assert.Equal(t, want, mainOf(t, markup).Text())
	}
}

func TestAnApplicationsFrameIsNoContent(t *testing.T) {
	page := `<title>Harbour</title><main role=presentation><aside><h1><a href=/>Harbour</a></h1></aside><article role=main>
		<h1 id=tides><a href="#/tides?id=tides">Tides</a></h1><p>Twice a day.<h2 id=é><a href="#%C3%A9">Ebb</a></h2>
		<h2 id=more><a href="http://other.test/#else">More</a></h2>`
	assert.Equal(t, "# Tides\n\nTwice a day.\n\n## Ebb\n\n## [More](http://other.test/#else)", assert.Must(mainOf(t, page).Markdown()))
}
