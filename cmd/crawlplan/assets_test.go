package main

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// staticFile has an ETag, and the type of its extension.
func staticFile(body string) http.HandlerFunc {
	return func(out http.ResponseWriter, in *http.Request) {
		out.Header().Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(in.URL.Path)), "application/octet-stream"))
		out.Header().Set("ETag", fmt.Sprintf(`"%x"`, md5.Sum([]byte(body))))
		http.ServeContent(out, in, "", time.Time{}, strings.NewReader(body))
	}
}

// assetPlan crawls one site every night. Its parts are YAML in flow style, less the braces.
type assetPlan struct{ seed, assets, http, recrawl, crawl, rest string }

func (p assetPlan) String() string {
	return fmt.Sprintf(`version: 1
vars: {delay: 0s}
agent: {name: testbot}
http: {delay: "${{ vars.delay }}", allow_private: [127.0.0.0/8], %s}
recrawl: {%s}
assets: {%s}
steps:
  - {uses: inject, with: {urls: ["%s/"]}}
  - {uses: crawl, with: {retries: 0, %s}}
%s`, p.http, cmp.Or(p.recrawl, "interval: 0s"), cmp.Or(p.assets, "store: true"), p.seed, p.crawl, p.rest)
}

// gallery is a site of three pages that share a style sheet, and a second host with a font and a script.
type gallery struct {
	*testProject
	site, cdn *website
	plan      assetPlan
}

func newGallery(t *testing.T, plan assetPlan) *gallery {
	g := &gallery{testProject: newProject(t, nil), site: newWebsite(t, nil), cdn: newWebsiteAt(t, "127.0.0.2", nil), plan: plan}
	const head = `<link rel=stylesheet href=/site.css>`
	g.site.change(routes{
		"/":             htmlPage(head + `<title>Home</title><img src=logo.png srcset="logo2.png 2x"><video src=film.mp4></video>` + linksTo("/a", "/b")),
		"/a":            htmlPage(head + `<title>A</title>apples<img data-src=a.png><script src="` + g.cdn.URL + `/app.js"></script>`),
		"/b":            htmlPage(head + `<title>B</title>berries<img src=old.png><img src=absent.png>`),
		"/site.css":     staticFile(`@import "css/more.css"; p{background:url(logo.png)}`),
		"/css/more.css": staticFile(`@import "../site.css"; @font-face{src:url(` + g.cdn.URL + `/f.woff)} b{background:url(dots.png)}`),
		"/css/dots.png": staticFile("dots"), "/logo.png": staticFile("logo"), "/logo2.png": staticFile("large logo"), "/a.png": staticFile("apple"),
		"/old.png": movedTo(http.StatusFound, "/b.png"), "/b.png": staticFile("berry"),
	})
	g.cdn.change(routes{"/app.js": staticFile("zugzwang()"), "/f.woff": staticFile("font")})
	g.plan.seed = g.site.URL
	return g
}

func galleryPages() []string { return []string{"/", "/a", "/b"} }

func galleryAssets() []string {
	return []string{"/site.css", "/css/more.css", "/css/dots.png", "/logo.png", "/logo2.png", "/a.png", "/old.png", "/b.png", "/absent.png"}
}

// wholeGallery is what assets gives after an ordinary night.
func wholeGallery() map[string]string {
	return map[string]string{
		"/site.css": "style", "/css/more.css": "style", "/css/dots.png": "dots", "/logo.png": "logo", "/logo2.png": "large logo", "/a.png": "apple",
		"/old.png": "(redir_temp)", "/b.png": "berry", "/absent.png": "(gone)", "cdn/app.js": "zugzwang()", "cdn/f.woff": "font",
	}
}

func (g *gallery) night() string {
	g.t.Helper()
	g.write("crawl.yaml", g.plan.String())
	printed := g.run("run")
	return printed.stdout + printed.stderr
}

func (g *gallery) assets() map[string]string { return g.assetsIn(storage.Folder(g.path(mainCrawl))) }

// assetsIn gives each asset's body, or else what became of it. A style sheet's body is left out.
func (g *gallery) assetsIn(folder storage.FS) map[string]string {
	g.t.Helper()
	ctx, found := g.t.Context(), map[string]string{}
	snapshot := assert.Must(crawl.In(folder).Latest(ctx))
	bodies := snapshot.Packs(ctx)
	defer bodies.Close()
	assert.NoError(g.t, snapshot.AssetRows(ctx, table.Query{}).Each(func(row *record.Asset) error {
		body, err := bodies.Read(row.Body)
		name := strings.NewReplacer(g.site.URL, "", g.cdn.URL, "cdn").Replace(row.URL)
		switch {
		case !row.IsStored():
			found[name] = "(" + cmp.Or(row.Refusal, row.Outcome) + ")"
		case row.Kind == "style" && len(body) > 0:
			found[name] = row.Kind
		default:
			found[name] = string(body)
		}
		return err
	}))
	return found
}

// wantAssets compares with the whole gallery, changed by pairs of a name and its value. An empty value removes it.
func (g *gallery) wantAssets(changes ...string) {
	g.t.Helper()
	want := wholeGallery()
	for i := 0; i < len(changes); i += 2 {
		want[changes[i]] = changes[i+1]
	}
	maps.DeleteFunc(want, func(_, value string) bool { return value == "" })
	assert.Equal(g.t, want, g.assets())
}

func TestAssetsOverSeveralNights(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{rest: "  - {uses: assert, with: {that: steps.crawl.complete && steps.crawl.errors == 0 && steps.crawl.assets_gone == 1}}"})
	assert.Contains(t, g.night(), "Fetched  3 pages", "Assets   9 stored, 1 missing", "assets not stored: HTTP 404")
	g.wantAssets()
	g.site.wantVisits(t, append(galleryPages(), galleryAssets()...)...)
	g.cdn.wantVisits(t, "/app.js", "/f.woff")
	g.wantStatuses(g.site, map[string]string{"/": "fetched", "/a": "fetched", "/b": "fetched"})
	assert.Contains(t, g.run("why", g.site.URL+"/css/dots.png").stdout, "is an asset, and was stored at", "/css/more.css loads it, as its image")
	assert.Contains(t, g.run("why", g.site.URL+"/b").stdout, "it loads 3 assets, of which the crawl holds 2", "/absent.png is not stored: HTTP 404")

	assert.Contains(t, g.run("plan").stdout, "it also requests 11 assets")
	assert.Contains(t, g.night(), "Assets   0 stored, 9 not modified")
	g.site.wantVisits(t, append(galleryPages(), galleryAssets()...)...)

	// The pages answer 304, but for one that is deleted.
	g.site.change(routes{"/a": nil, "/logo.png": staticFile("new logo"), "/css/more.css": staticFile(`b{background:url(stripes.png)}`), "/css/stripes.png": staticFile("stripes")})
	g.cdn.takeVisits()
	assert.Contains(t, g.night(), "Assets   3 stored, 3 not modified, 1 missing, 4 dropped")
	g.wantAssets("/logo.png", "new logo", "/css/stripes.png", "stripes", "/css/dots.png", "", "/a.png", "", "cdn/app.js", "", "cdn/f.woff", "")
	g.cdn.wantVisits(t)
	g.run("check")

	g.run("rollback")
	g.wantAssets()
	g.run("gc")
	g.run("check")
}

func TestStoringAssetsIsSwitchedOnAndOff(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{assets: "store: false", recrawl: "interval: 30d"})
	g.night()
	g.site.wantVisits(t, galleryPages()...)
	assert.Equal(t, map[string]string{}, g.assets())

	g.plan.assets = ""
	g.write("crawl.yaml", g.plan.String())
	assert.Contains(t, g.run("plan").stdout, "it also requests 7 assets of stored pages")
	g.night()
	g.site.wantVisits(t, galleryAssets()...)
	g.wantAssets()
	g.night()
	g.site.wantVisits(t)

	g.plan.assets, g.plan.recrawl = "store: false", ""
	g.site.change(routes{"/a": nil, "/logo.png": staticFile("new logo")})
	g.night()
	g.site.wantVisits(t, galleryPages()...)
	g.wantAssets("/a.png", "", "cdn/app.js", "")

	g.plan.assets, g.plan.recrawl = "", "interval: 30d"
	g.night()
	g.wantAssets("/a.png", "", "cdn/app.js", "", "/logo.png", "new logo")
}

func TestABadNightCostsNoAsset(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{})
	g.night()
	good := maps.Clone(g.site.routes)
	serveAssets := func(handler http.HandlerFunc) {
		for _, name := range slices.DeleteFunc(galleryAssets(), func(name string) bool { return good[name] == nil }) {
			g.site.change(routes{name: handler})
		}
	}
	g.site.change(routes{"/down": reply(200, "<html>Back soon")})
	for _, bad := range []struct {
		handler http.HandlerFunc
		says    string
	}{
		{reply(403, ""), "assets failed: HTTP 403"},
		{nil, "assets kept, though most of their site's seem lost"},
		{reply(200, "<!doctype html>Back soon"), "held"},
		{reply(200, "", "Content-Type", "image/png"), "held"},
		{reply(200, "<main>Back soon"), "held"},
		{reply(200, "Back soon", "Content-Type", "text/plain"), "held"},
		{movedTo(http.StatusFound, "/down"), "redirects to something that is not stored"},
		{reply(200, "half", "Content-Type", "image/png", "Content-Length", "100"), "the body was cut off"},
	} {
		serveAssets(bad.handler)
		assert.Contains(t, g.night(), bad.says)
		g.wantAssets()
	}

	assert.Contains(t, g.run("why", g.site.URL+"/a.png").stdout, "the last good answer is kept", "the next fetch with assets.store requests it")

	// They are due though no page is. A minority that is lost is believed, and so is a move.
	g.site.change(good)
	g.site.change(routes{"/a.png": nil, "/logo2.png": movedTo(http.StatusMovedPermanently, "/moved.png"), "/moved.png": staticFile("moved")})
	g.plan.recrawl = "interval: 30d"
	g.night()
	g.wantAssets("/a.png", "(gone)", "/logo2.png", "(redir_perm)", "/moved.png", "moved")
}

func TestALastingLossOfAssetsIsBelieved(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{recrawl: "interval: 0s, confirm: 1ms"})
	g.night()
	files := maps.Clone(g.cdn.routes)
	lose := func() { g.cdn.change(routes{"/app.js": nil, "/f.woff": nil}) }
	lose()
	g.night()
	g.night()
	g.wantAssets()
	g.night()
	g.wantAssets("cdn/app.js", "(gone)", "cdn/f.woff", "(gone)")

	g.cdn.change(files)
	g.night()
	g.wantAssets()
	lose()
	g.run("accept", "--host", "127.0.0.2")
	g.night()
	g.wantAssets("cdn/app.js", "(gone)", "cdn/f.woff", "(gone)")
}

func TestRulesForAssets(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{assets: `store: true, from: host, filters: [{uses: regex, with: {rules: ['-logo2', '+.']}}]`, recrawl: "interval: 30d"})
	g.site.change(routes{"/robots.txt": reply(200, "User-agent: *\nDisallow: /a.png"), "/old.png": movedTo(http.StatusFound, g.cdn.URL+"/b.png")})
	g.cdn.change(routes{"/b.png": staticFile("far berry")})
	assert.Contains(t, g.night(), "assets not requested: outside assets.from: host")
	const outside = "(outside assets.from: host)"
	rejected := g.assets()["/logo2.png"]
	assert.Contains(t, rejected, "rejected by", "regex")
	g.wantAssets("/logo2.png", rejected, "/a.png", "(denied)", "/b.png", "", "cdn/b.png", outside, "cdn/app.js", outside, "cdn/f.woff", outside)
	assert.Contains(t, g.run("why", g.cdn.URL+"/app.js").stdout, "is not requested: outside assets.from: host")
	assert.Equal(t, 0, len(g.cdn.takeVisits()))
	g.site.takeVisits()

	g.plan.assets = ""
	g.night()
	g.site.wantVisits(t, "/logo2.png")
	g.wantAssets("/a.png", "(denied)", "/b.png", "", "cdn/b.png", "far berry")
}

func TestTheAssetsOfAPageAreBounded(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{})
	var images strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&images, "<img src=%d.png>", i)
	}
	g.site.change(routes{
		"/": htmlPage(images.String() + "<link rel=stylesheet href=trap.css><link rel=icon href=loop><link rel=icon href=far>"), "/loop": movedTo(302, "/loop"),
		"*": func(out http.ResponseWriter, in *http.Request) {
			switch name := in.URL.Path; path.Ext(name) {
			case ".css":
				staticFile(fmt.Sprintf(`@import "%[1]s/a.css"; @import "%[1]s/b.css"; @import "%[1]s/c.css";`, name))(out, in)
			case "":
				movedTo(302, name+"r")(out, in)
			default:
				staticFile("image")(out, in)
			}
		},
	})
	assert.Contains(t, g.night(), "a page names more than the limit of 1,000", "style sheets name more than the limit", "round in a loop", "limit of 20 redirects")
	const robotsAndPage, hops = 2, 20
	assert.Equal(t, robotsAndPage+2000+hops, len(g.site.takeVisits()))
}

func TestAFileThatIsLinkedAndLoadedIsRequestedOnce(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{})
	g.site.change(routes{"/": htmlPage(`<a href=chart><img src=chart></a>`), "/chart": staticFile("bars")})
	for _, says := range []string{"1 stored", "1 not modified"} {
		assert.Contains(t, g.night(), says)
		g.site.wantVisits(t, "/", "/chart")
		assert.Equal(t, map[string]string{"/chart": "bars"}, g.assets())
	}
}

func TestATimeLimitLeavesAssetsDue(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{recrawl: "interval: 30d", assets: "store: false"})
	g.night()
	g.cdn.change(routes{"/app.js": neverAnswer})
	g.plan.assets, g.plan.crawl, g.plan.rest = "", "time_limit: 300ms", "  - {uses: assert, with: {that: '!steps.crawl.complete && steps.crawl.assets_left > 0'}}"
	assert.Contains(t, g.night(), "cut short by time_limit")
	g.cdn.change(routes{"/app.js": staticFile("zugzwang()")})
	g.plan.crawl, g.plan.rest = "", ""
	g.night()
	g.wantAssets()
}

func TestAssetsInRoundsAreRequestedOnce(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{})
	g.write("crawl.yaml", "assets: {store: true}\n"+sitePlan{seeds: []string{g.site.URL + "/"}, recrawl: "interval: 0s", generate: "top: 1", atTheEnd: "uses: mergesegs"}.String())
	for range 2 {
		g.run("run")
		g.site.wantVisits(t, append(galleryPages(), galleryAssets()...)...)
		g.wantAssets()
	}
}

func TestAssetsGetCredentialsOnlyOnTheirPagesHost(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{http: "hosts: {127.0.0.1: {headers: {X-Key: own}, plain_http: true}, 127.0.0.2: {headers: {X-Key: other}, plain_http: true}}"})
	var keys sync.Map
	note := func(out http.ResponseWriter, in *http.Request) {
		keys.Store(in.URL.Path, in.Header.Get("X-Key"))
		staticFile("noted")(out, in)
	}
	g.site.change(routes{"/a.png": note})
	g.cdn.change(routes{"/app.js": note})
	g.night()
	for name, want := range map[string]string{"/a.png": "own", "/app.js": ""} {
		got, _ := keys.Load(name)
		assert.Equal(t, want, got)
	}
}
