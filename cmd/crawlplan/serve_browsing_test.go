//go:build unix

package main

import (
	"net/url"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// These parts of TestConsoleInABrowser look at the crawl that its runs have made.

func (v *consoleVisit) listURLs() {
	v.visit("/urls?limit=6")
	v.shows("#total", "15 URLs 1 to 6")
	v.shows("#rows", "Home", "Puffin "+hostileMarkup)
	v.click("[rel=next]")
	v.shows("#total", "7 to 12")
	second := v.value(`document.querySelector("#rows a").href`)
	v.click("[rel=next]")
	v.shows("#total", "15 URLs 13 to 15")
	v.click("[rel=prev]")
	v.shows("#total", "7 to 12")
	assert.Equal(v.t, second, v.value(`document.querySelector("#rows a").href`))

	v.visit("/urls")
	v.looksRight("urls")
	v.do(chromedp.SendKeys(chromedp.CSS("[name=host]"), v.site.URL+"/"), chromedp.SendKeys(chromedp.CSS("[name=text]"), "чайник\r"))
	v.shows("#total", "1 URL")
	v.shows("#rows a", v.site.URL+"/Чайник")
	v.await(`document.querySelector("#rows .title").matches(":dir(rtl)")`)

	v.visit("/urls?where=" + url.QueryEscape(`depth < 3 && retries == 0 && url contains "日本" && status == "Gone"`))
	v.shows("[role=alert].bad:not([hidden])", "its values are unfetched, fetched, gone")
	v.shows(".expression mark", `"Gone"`)
	v.looksRight("where")
}

func (v *consoleVisit) readPages() {
	v.visit("/url?url=" + v.site.URL + "/Чайник")
	v.shows(".facts", "/Чайник")
	v.await(`["#title", "#inlinks q", "#text"].every((part) => document.querySelector(part).matches(":dir(rtl)"))`)
	v.await(`!document.body.innerText.includes("u200f")`)
	v.looksRight("right-to-left")

	for path, text := range map[string]string{
		"crawl": "By depth", "broken": hostileMarkup, "top": hostileMarkup, "cluster": "No cluster", "url?url=javascript:alive=1": "rejected",
	} {
		v.visit("/" + path)
		v.shows("main", text)
		name, _, _ := strings.Cut(path, "?")
		v.looksRight(name)
	}
}

func (v *consoleVisit) compareVersions() {
	v.site.change(routes{"/kettle": kettleCosting(25)})
	v.project.run("run")
	v.visit("/url?url=" + v.site.URL + "/kettle")
	v.shows("#changed", "Last changed")
	v.shows("#content", "it costs 25 euros")
	v.shows("#fields", "price25", "missing")
	v.looksRight("page")
	v.click("#versions tr:last-child a")
	v.shows(".facts", "as it was at")
	v.shows("#text", "it costs 20 euros")
	v.looksRight("version")
	body, header := v.console.send(200, "GET "+v.value(`document.querySelector("[href^='/api/body']").getAttribute("href")`))
	assert.Contains(v.t, body, ">20<")
	assert.Equal(v.t, "attachment; filename=kettle.html", header.Get("Content-Disposition"))

	v.visit("/url?url=" + v.site.URL + "/kettle")
	v.click(".compare button")
	v.shows("#changes del", "20")
	v.shows("#changes ins", "25")
	v.looksRight("compare")
	v.click(".tabs a:last-child")
	v.shows("#changes", "<span class=price>2025</span>")
}

func (v *consoleVisit) emptyScreens() {
	for _, path := range []string{"/?offset=100", "/urls?offset=100", "/search?q=puffin&offset=100"} {
		v.visit(path)
		v.shows(".empty", "past the end")
	}
	v.visit("/urls?host=127.0.0.1:1")
	v.shows(".empty", "No URL matches")
}
