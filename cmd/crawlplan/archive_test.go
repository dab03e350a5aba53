package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nlnwa/gowarc/v3"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

const bothArchives = "  - {id: warc, uses: export, with: {format: warc, to: out}}\n  - {id: wacz, uses: export, with: {format: wacz, to: out/site.wacz}}\n"

// responses validates a WARC, and gives the status and URL of each response, sorted.
func (g *gallery) responses(warc string) []string {
	g.t.Helper()
	reader := assert.Must(gowarc.NewWarcFileReader(g.path(warc), 0, gowarc.WithStrictValidation()))
	defer reader.Close()
	found := []string{}
	for next, err := range reader.Records() {
		assert.NoError(g.t, err)
		if block, isResponse := next.WarcRecord.Block().(gowarc.HttpResponseBlock); isResponse {
			url := next.WarcRecord.WarcHeader().Get("WARC-Target-URI")
			found = append(found, fmt.Sprint(block.HttpStatusCode(), " ", strings.NewReplacer(g.site.URL, "", g.cdn.URL, "cdn").Replace(url)))
		}
		assert.NoError(g.t, next.Close())
	}
	slices.Sort(found)
	return found
}

// unpack checks a WACZ against its manifest, and puts its files in the folder "unpacked".
func (p *testProject) unpack(wacz string) {
	p.t.Helper()
	files := assert.Must(zip.OpenReader(p.path(wacz)))
	defer files.Close()
	type resource struct {
		Path, Hash string
		Bytes      int
	}
	var packed []resource
	for _, file := range files.File {
		content := assert.Must(fs.ReadFile(files, file.Name))
		p.write("unpacked/"+file.Name, string(content))
		packed = append(packed, resource{file.Name, fmt.Sprintf("sha256:%x", sha256.Sum256(content)), len(content)})
		assert.Equal(p.t, strings.HasSuffix(file.Name, ".gz"), file.Method == zip.Store)
	}
	manifest := decoded[struct {
		Profile   string
		Version   string `json:"wacz_version"`
		Resources []resource
	}](p.t, p.read("unpacked/datapackage.json"))
	assert.Equal(p.t, "data-package 1.1.1", manifest.Profile+" "+manifest.Version)
	assert.Equal(p.t, packed[:len(packed)-2], manifest.Resources)
	assert.Equal(p.t, resource{Path: "datapackage.json", Hash: packed[len(packed)-2].Hash}, decoded[resource](p.t, p.read("unpacked/datapackage-digest.json")))
}

// indexEntries gives what both we and warcio put in a CDXJ line.
func indexEntries(t *testing.T, cdxj string) (entries []string) {
	for line := range strings.Lines(cdxj) {
		parts := strings.SplitN(line, " ", 3)
		fields := decoded[map[string]any](t, parts[2])
		digest := strings.TrimPrefix(fmt.Sprint(fields["digest"]), "sha1:")
		entries = append(entries, fmt.Sprintln(parts[0], parts[1][:14], fields["url"], fields["status"], digest, fields["offset"], fields["length"], fields["requestBody"]))
	}
	slices.Sort(entries)
	return entries
}

func (p *testProject) warcioIndex(warc string) []string {
	p.t.Helper()
	warcio := filepath.Join(testenv.NodeModules(p.t, "warcio"), "warcio", "dist", "cli.js")
	return indexEntries(p.t, p.shell("", testenv.Program(p.t, "node"), warcio, "cdx-index", warc))
}

func TestArchivesHoldAssetsAndRedirects(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{rest: bothArchives})
	g.site.change(routes{
		"/a": htmlPage(`<title>A</title><img src="a.png?w=2&H=1">` + linksTo("/was-b", "/now")), "/a.png?w=2&H=1": staticFile("apple"),
		"/was-b": movedTo(http.StatusMovedPermanently, "/b"), "/now": movedTo(http.StatusFound, "/"),
	})
	assert.Contains(t, g.night(), "3 pages and 8 assets")
	want := []string{
		"200 /", "200 /a", "200 /a.png?w=2&H=1", "200 /b", "200 /b.png", "200 /css/dots.png", "200 /css/more.css", "200 /logo.png", "200 /logo2.png",
		"200 /site.css", "200 cdn/f.woff", "301 /was-b", "302 /now", "302 /old.png",
	}
	g.unpack("out/site.wacz")
	assert.Equal(t, want, g.responses("out/pages.warc.gz"))
	assert.Equal(t, want, g.responses("unpacked/archive/data.warc.gz"))
	assert.Contains(t, g.read("unpacked/datapackage.json"), `"title":"Home","mainPageUrl":"`+g.site.URL+`/"`)
	pages := slices.Collect(strings.Lines(g.read("unpacked/pages/pages.jsonl")))
	assert.Equal(t, 4, len(pages))
	assert.Contains(t, pages[2], `"url":"`+g.site.URL+`/a","ts":"20`, `"title":"A"`)

	g.site.change(routes{"/now": reply(503, ""), "/was-b": reply(503, "")})
	g.night()
	assert.Equal(t, want, g.responses("out/pages.warc.gz"))

	g.step(`{uses: export, with: {format: warc, to: b.warc, where: title == "B"}, assets: {from: host}}`)
	assert.Equal(t, []string{"200 /b", "200 /b.png", "200 /css/dots.png", "200 /css/more.css", "200 /logo.png", "200 /site.css", "302 /old.png"}, g.responses("b.warc"))

	index := g.read("unpacked/indexes/index.cdx")
	assert.Equal(t, true, slices.IsSorted(strings.Split(strings.TrimSpace(index), "\n")))
	assert.Equal(t, g.warcioIndex("unpacked/archive/data.warc.gz"), indexEntries(t, index))
	assert.Equal(t, len(want), len(g.warcioIndex("out/pages.warc.gz")))
}

func TestAnArchiveWithoutStoredAssets(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{assets: "store: false", rest: bothArchives})
	assert.Contains(t, g.night(), "wacz: warning: the archive has no styles")
	assert.Equal(t, []string{"200 /", "200 /a", "200 /b"}, g.responses("out/pages.warc.gz"))
}

func TestArchivesOfChanges(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{rest: "  - {id: warc, uses: export, with: {format: warc, to: warc, changes: a}}\n  - {id: wacz, uses: export, with: {format: wacz, to: wacz, changes: b}}\n"})
	g.night()
	assert.Equal(t, 13, len(g.responses("warc/pages.warc.gz")))
	g.night()
	assert.Equal(t, []string{}, g.responses("warc/pages.warc.gz"))

	g.site.change(routes{"/logo2.png": staticFile("new logo")})
	g.night()
	assert.Equal(t, []string{"200 /logo2.png"}, g.responses("warc/pages.warc.gz"))
	assert.Equal(t, "", g.read("warc/changes.jsonl"))

	g.site.change(routes{"/b": htmlPage("<title>B</title>berries<img src=old.png>")})
	g.night()
	assert.Equal(t, []string{"200 /b"}, g.responses("warc/pages.warc.gz"))
	g.unpack("wacz/pages.wacz")
	assert.Equal(t, []string{"200 /b", "200 /b.png", "302 /old.png"}, g.responses("unpacked/archive/data.warc.gz"))
}

// manyImages is a home page that links to pages which together have more images than one block of an index holds.
func manyImages() routes {
	pages := routes{"*": staticFile("image")}
	for page := range 4 {
		var images strings.Builder
		for i := range 800 {
			fmt.Fprintf(&images, "<img src=%d-%d.png>", page, i)
		}
		pages[fmt.Sprint("/album", page)] = htmlPage(images.String())
	}
	pages["/albums"] = htmlPage(linksTo(slices.DeleteFunc(slices.Sorted(maps.Keys(pages)), func(name string) bool { return name == "*" })...))
	return pages
}

func TestTheIndexOfALargeWACZIsInBlocks(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{rest: "  - {uses: export, with: {format: wacz, to: site.wacz}}"})
	g.site.change(manyImages())
	g.site.change(routes{"/": htmlPage(linksTo("/albums"))})
	g.night()
	g.unpack("site.wacz")
	var lines []string
	blocks := slices.Collect(strings.Lines(g.read("unpacked/indexes/index.idx")))
	assert.Equal(t, 3, len(blocks))
	for _, line := range blocks[1:] {
		key, fields, _ := strings.Cut(line, "{")
		place := decoded[struct{ Offset, Length int }](t, "{"+fields)
		block := []byte(g.read("unpacked/indexes/index.cdx.gz"))[place.Offset:][:place.Length]
		plain := string(assert.Must(io.ReadAll(assert.Must(gzip.NewReader(bytes.NewReader(block))))))
		assert.Equal(t, key, plain[:len(key)])
		lines = slices.AppendSeq(lines, strings.Lines(plain))
	}
	assert.Equal(t, 6+3200, len(lines))
	assert.Equal(t, true, slices.IsSorted(lines))
}
