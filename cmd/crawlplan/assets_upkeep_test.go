package main

import (
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

func TestPurgeRemovesAssets(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{})
	g.night()
	g.night()
	other := newProject(t, nil)
	other.shell("", "cp", "-r", g.dir+"/.", ".")

	assert.Contains(t, g.run("purge", "--domain", "127.0.0.2").stdout, "2 assets")
	assert.Equal(t, []string{}, g.filesHolding("zugzwang"))
	g.cdn.takeVisits()
	g.night()
	g.wantAssets("cdn/app.js", "", "cdn/f.woff", "")
	assert.Equal(t, 0, len(g.cdn.takeVisits()))
	g.run("check")

	// What only the purged pages loaded goes with them, from any host.
	g.testProject = other
	g.run("purge", "--domain", "127.0.0.1")
	assert.Equal(t, map[string]string{}, g.assets())
	assert.Equal(t, []string{}, append(g.filesHolding("zugzwang"), g.filesHolding("logo")...))
}

func TestRepairOfAssets(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{recrawl: "interval: 30d", rest: "  - {uses: export, with: {format: warc, to: out, changes: archive}}"})
	g.night()
	for _, kind := range []struct{ folder, suffix, says string }{
		{"packs", ".assets.zst", "9 assets, which the next fetch"},
		{"assets", ".lists.parquet", "the lists of the pages' assets"},
		{"assets", ".parquet", "11 assets, which the next fetch"},
		{"cursors", ".parquet", "so its next delivery sends"},
	} {
		for _, name := range g.files(mainCrawl + "/" + kind.folder) {
			if strings.HasSuffix(name, kind.suffix) {
				g.write(name, "damaged")
			}
		}
		g.exit(exitFailed, "check")
		assert.Contains(t, g.run("repair").stdout, kind.says, "no page is lost")
		g.run("check")
		g.night()
		g.wantAssets()
	}
}

func TestMergesKeepAssetsWithTheirPages(t *testing.T) {
	t.Parallel()
	g := newGallery(t, assetPlan{})
	g.night()
	merge := "{uses: mergedb, crawl: all, with: {from: [main]}}, {uses: mergesegs, crawl: all, with: {from: [main]}}"
	merged := storage.Folder(g.path(".crawlplan/crawls/all"))
	g.step(merge)
	assert.Equal(t, wholeGallery(), g.assetsIn(merged))
	g.site.change(routes{"/a.png": staticFile("new apple")})
	g.night()
	g.step(merge)
	assert.Equal(t, g.assets(), g.assetsIn(merged))
	g.run("check", "--crawl", "all")

	g.step(`{uses: mergesegs, with: {filter: true}, urls: {filters: [{uses: regex, with: {rules: ['-/a$', '+.']}}]}}`)
	g.wantAssets("/a.png", "", "cdn/app.js", "")
}
