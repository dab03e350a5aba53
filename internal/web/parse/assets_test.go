package parse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func listAssets(assets []Asset) string {
	var lines []string
	for _, asset := range assets {
		lines = append(lines, fmt.Sprint(asset.Kind, " ", strings.TrimPrefix(asset.URL, "http://example.org/a/")))
	}
	return strings.Join(lines, ", ")
}

func assetPage(markup string) Source {
	return Source{URL: "http://example.org/a/page", ContentType: "text/html", Body: []byte(markup)}
}

func TestPageAssets(t *testing.T) {
	for markup, want := range map[string]string{
		`<LINK REL="Alternate StyleSheet" href=s.css><link rel=next href=2><link rel=prefetch href=3>`:            "style s.css",
		`<link rel="shortcut icon" href=i.ico><link rel=apple-touch-icon href=t.png><link rel=manifest href=m>`:   "icon i.ico, icon t.png, data m",
		`<link rel=preload as=font href=f.woff2><link rel=preload href=x><link rel=modulepreload href=m.js>`:      "font f.woff2, script m.js",
		`<link rel=preload as=image imagesrcset="1.png 1x, 2.png 2x">`:                                            "image 1.png, image 2.png",
		`<script src=a.js></script><script type=module src=b.js></script><script type=text/plain src=c></script>`: "script a.js, script b.js",
		`<script>"<img src=no.png>"</script><!-- <img src=no.png> --><textarea><img src=no.png></textarea>`:       "",
		`<img src=a.png srcset="w_1,h_2/b.png 100w,c.png, d.png 2x , data:image/png;base64,AA 3x">`:               "image a.png, image w_1,h_2/b.png, image c.png, image d.png",
		`<picture><source srcset=a.avif><source data-srcset="b.webp 2x"><img src=c.jpg></picture>`:                "image a.avif, image b.webp, image c.jpg",
		`<img src="data:," data-src=a.png data-lazy=true data-original="{{x}}.png"><noscript><img src=b.png>`:     "image a.png, image b.png",
		`<p data-bg=a.jpg><p data-bg="url('b.jpg')"><p data-background="rgba(0,0,0,.5)"><p data-bg=dark>`:         "image a.jpg, image b.jpg",
		`<video poster=p.jpg src=v.mp4><source src=v.webm><track src=v.vtt></video>`:                              "image p.jpg, media v.mp4, media v.webm, media v.vtt",
		`<p style="background:url(&quot;a.png&quot;)"><style>@import "b.css"; p{background:url(c.png)}</style>`:   "image a.png, style b.css, image c.png",
		`<svg><title/><use href="s.svg#i"/><use href="#own"/><image xlink:href="i.png"/></svg><img src=s.svg#j>`:  "image s.svg, image i.png",
		`<template><img src=no.png><template></template><img src=no.png></template><img src=a.png>`:               "image a.png",
		`<template shadowrootmode=open><img src=a.png></template>`:                                                "image a.png",
		`<input type=IMAGE src=a.png><input src=no.png><body background=b.gif><object type=image/svg+xml data=c>`: "image a.png, image b.gif, image c",
		`<iframe src=page.html></iframe><iframe srcdoc="<img src=a.png>"></iframe><embed src=doc.pdf>`:            "image a.png",
		`<img src=a.png><base href=b/><base href=c/>`:                                                             "image b/a.png",
		`<img src=""><img src=" "><img src=javascript:x><img src="//u:p@cdn.example/é.png?a&amp;b#!c">`:           "image http://cdn.example/%C3%A9.png?a&b",
		"<meta charset=iso-8859-1><img src='\xe9.png?\xe9'>":                                                      "image %C3%A9.png?%E9",
	} {
		assert.Equal(t, want, listAssets(PageAssets(assetPage(markup))))
	}
}

func TestAnAssetKeepsItsFirstSpelling(t *testing.T) {
	got := PageAssets(assetPage(`<img src="../a/x.png#top"><img src=x.png>`))
	assert.Equal(t, []Asset{{URL: "http://example.org/a/x.png", Href: "../a/x.png#top", Kind: AssetImage}}, got)
}

func TestOnlyPagesHaveAssets(t *testing.T) {
	source := assetPage(`<html xmlns="http://www.w3.org/1999/xhtml"><script src="a.js"/><img src="b.png"/></html>`)
	source.ContentType = "application/xhtml+xml"
	assert.Equal(t, "script a.js, image b.png", listAssets(PageAssets(source)))
	source.ContentType = "text/plain"
	assert.Equal(t, "", listAssets(PageAssets(source)))
}

func TestStyleAssets(t *testing.T) {
	for sheet, want := range map[string]string{
		`@import "a.css" screen; @IMPORT url(b.css) layer(x) supports(content: "no"); @import url( 'c.css' );`:          "style a.css, style b.css, style c.css",
		`@font-face{src:url(f.eot?#iefix) format("eot"),local("F"),url("f.woff")} p{background:URL(a.png)}`:             "font f.eot?, font f.woff, image a.png",
		`/* url(no.png) */ p{content:"url(no.png)"; fill:url(#own); background:url(), url(data:image/gif;base64,AA)}`:   "",
		`@namespace svg url(http://www.w3.org/2000/svg); @supports (background:url(no.png)){p{cursor:url(a.cur),auto}}`: "image a.cur",
		`p{background:-webkit-image-set("a.png" 1x type("image/png"), url(b.png) 2x); content:"no"}`:                    "image a.png, image b.png",
		`p{background:url(a\ b\(1\).png), url("\63 .png"), url(bad one.png), url(../d.png)}`:                            "image a%20b(1).png, image c.png, image http://example.org/d.png",
		"\uFEFF@charset \"utf-8\";@import'a.css';@media print{p{background:url(b.png":                                   "style a.css, image b.png",
	} {
		assert.Equal(t, want, listAssets(StyleAssets(Source{URL: "http://example.org/a/s.css", Body: []byte(sheet)})))
	}
}

func FuzzAssets(f *testing.F) {
	f.Add(`<style>@import url("\26 a");p{b:image-set("a" 1x)}</style><img srcset="a, b 2x"><svg><use href=a#b />`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, asset := range append(PageAssets(assetPage(body)), StyleAssets(assetPage(body))...) {
			if !strings.HasPrefix(asset.URL, "http") || strings.Contains(asset.URL, "#") || asset.Href == "" {
				t.Errorf("%q gives %+v", body, asset)
			}
		}
	})
}
