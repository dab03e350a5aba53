package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// scriptedApp is an empty shell with two routes, which a module draws from a GET and a POST.
func scriptedApp() routes {
	return routes{
		"/app/": htmlPage(`<!doctype html><title>App</title><div id=app></div><script type=module src=main.js></script>`),
		"/app/main.js": staticFile(`const {draw} = await import("./draw.js");
			const drink = location.hash.slice(2) || "tea";
			const words = await (await fetch("words.json")).json();
			const price = await fetch("price", {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({of: {drink}, sizes: [1, 2.5]})});
			draw(words.text + ", and " + await price.text());`),
		"/app/draw.js": staticFile(`export function draw(text) {
			document.querySelector("#app").innerHTML = "<link rel=stylesheet href=drawn.css><p id=shown>" + text + "</p><img src=drawn.svg><a href='#/coffee'>Coffee</a>" }`),
		"/app/words.json": staticFile(`{"text": "Drawn from data"}`),
		"/app/drawn.css":  staticFile(`p { color: rgb(4, 5, 6) }`),
		"/app/drawn.svg":  picture(14),
		"/app/price": func(out http.ResponseWriter, in *http.Request) {
			var asked struct{ Of struct{ Drink string } }
			_ = json.NewDecoder(in.Body).Decode(&asked)
			fmt.Fprint(out, "the price of ", asked.Of.Drink)
		},
	}
}

func picture(width int) http.HandlerFunc {
	return staticFile(fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="5"/>`, width))
}

func TestWhatRenderingLoadsIsStored(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium-headless-shell")
	g := newGallery(t, assetPlan{rest: bothArchives + "render: {when: auto}\n"})
	g.site.change(scriptedApp())
	g.site.change(routes{"/": htmlPage(`<script>location.replace("/app/")</script>`)})
	asked := []string{"/", "/app/", "/app/", "/app/main.js", "/app/draw.js", "/app/drawn.css", "/app/drawn.svg", "/app/words.json", "/app/words.json", "/app/price", "/app/price"}
	assert.Contains(t, g.night(), "Assets   7 stored")
	g.site.wantVisits(t, asked...)
	assert.Equal(t, []string{
		"200 /app/", "200 /app/draw.js", "200 /app/drawn.css", "200 /app/drawn.svg", "200 /app/main.js", "200 /app/price", "200 /app/price", "200 /app/words.json", "302 /",
	}, g.responses("out/pages.warc.gz"))

	// The scripts now come from the crawl, after a 304, and draw the new data.
	g.site.change(routes{"/app/words.json": staticFile(`{"text": "New words"}`)})
	assert.Contains(t, g.night(), "Assets   1 stored, 6 not modified")
	assert.Contains(t, g.stored(g.site.URL+"/app/").Text, "New words")
	good := g.assets()

	// A rendering that fails leaves the data that drew the stored page.
	g.site.change(routes{"/app/words.json": staticFile(`{"text": "Wrong words"}`), "/app/price": reply(http.StatusServiceUnavailable, "")})
	g.night()
	assert.Equal(t, good, g.assets())

	g.unpack("out/site.wacz")
	assert.Contains(t, g.read("unpacked/pages/pages.jsonl"), `/app/#/coffee"`)
	assert.Equal(t, g.warcioIndex("unpacked/archive/data.warc.gz"), indexEntries(t, g.read("unpacked/indexes/index.cdx")))
}
