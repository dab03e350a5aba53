package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// wantRepair flips a byte in the packs of links and bodies, in a workspace that the test can reach too.
func wantRepair(t *testing.T, p *testProject, workspace string) {
	site := newWebsite(t, routes{"/": htmlPage("<title>Home</title>apples" + linksTo("/a")), "/a": htmlPage("<title>A</title>plums")})
	p.write("crawl.yaml", "workspace: "+workspace+"\n"+sitePlan{seeds: []string{site.URL + "/"}, atTheEnd: "uses: dat\n  - uses: index"}.String())
	assert.Contains(t, p.exit(exitFailed, "repair").stderr, "there is no crawl")
	p.run("run")
	assert.Contains(t, p.run("repair").stdout, "nothing to repair")
	crawl := assert.Must(storage.At(t.Context(), workspace)).Sub("crawls/main")
	flip := func(suffix string) (name string) {
		for _, file := range assert.Must(crawl.List(t.Context(), "")) {
			if strings.HasSuffix(file.Name, suffix) {
				name = file.Name
				data := assert.Must(storage.ReadFile(t.Context(), crawl, name))
				data[len(data)/3] ^= 1
				assert.NoError(t, crawl.Remove(t.Context(), name), storage.WriteFile(t.Context(), crawl, name, data))
			}
		}
		return name
	}

	links, shard := flip(".links.zst"), flip(".seg")
	assert.Contains(t, p.exit(exitFailed, "readseg").stderr, filepath.Base(links)+" is damaged", "run crawlplan repair")
	assert.Contains(t, p.exit(exitFailed, "search", "plums").stderr, ".seg is damaged", "run crawlplan repair")
	assert.Contains(t, p.run("repair", "--dry-run").stdout, filepath.Base(shard), "nothing was changed")
	assert.Contains(t, p.exit(exitFailed, "run").stderr, "run crawlplan repair")
	assert.Contains(t, p.run("repair").stdout, "the text or links of 1 page", "the search index, with 2 pages", "no page is lost")
	assert.Contains(t, p.run("search", "plums").stdout, site.URL+"/a")

	flip(".bodies.zst")
	assert.Contains(t, p.run("repair").stdout, "lost page  "+site.URL+"/a\n", "2 pages are lost")
	p.run("check")
	site.takeVisits()
	p.run("run")
	site.wantVisits(t, "/", "/a")
	assert.Contains(t, p.run("readseg", "--body").stdout, "</title>plums")
}

func TestRepairInAFolder(t *testing.T) {
	t.Parallel()
	wantRepair(t, newProject(t, nil), t.TempDir())
}

func TestRepairInABucket(t *testing.T) {
	testenv.UseS3(t, testenv.S3(t))
	wantRepair(t, newProject(t, nil), "s3://"+testenv.S3Bucket+"/workspace")
}

func TestGCWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	assert.NoError(t, os.Mkdir(p.path(".crawlplan"), 0o755))
	onSmallDisk := func(script string) ([]byte, error) {
		command := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-ec", "mount -t tmpfs -o size=2m tmpfs .crawlplan\n"+script)
		command.Dir = p.dir
		return command.CombinedOutput()
	}
	if out, err := onSmallDisk(""); err != nil {
		t.Skipf("this system mounts no tmpfs for a user: %v %s", err, out)
	}
	site := newWebsite(t, routes{"/": htmlPage("page")})
	p.write("crawl.yaml", sitePlan{seeds: []string{site.URL + "/"}, recrawl: "interval: 0s", atTheEnd: "uses: mergesegs"}.String())
	out, err := onSmallDisk(`crawlplan run; crawlplan run; crawlplan run
		cat /dev/zero > .crawlplan/filler || echo the disk is full
		crawlplan run || echo the run fails
		crawlplan gc --keep 0
		crawlplan check
		echo there is room > .crawlplan/note`)
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	assert.Contains(t, string(out), "the disk is full", "the run fails", "deleted 2 commits", "is whole")
}

func TestAGuessedCursorDoesNotTripMaxDelete(t *testing.T) {
	t.Parallel()
	site := newWebsite(t, routes{"/": htmlPage("home" + linksTo("/a")), "/a": htmlPage("<meta name=robots content=noindex>never exported")})
	p, _ := sitePlan{
		seeds: []string{site.URL + "/"}, atTheEnd: "{uses: export, with: {to: out, changes: nightly, skip_noindex: true, max_delete: '0'}}",
	}.crawled(t)
	assert.NoError(t, os.RemoveAll(p.path(mainCrawl+"/cursors")))
	assert.Contains(t, p.run("repair").stdout, "sends every page again")
	p.run("run")
	assert.Contains(t, p.read("out/pages.jsonl"), "home")
	p.run("run")
	assert.Equal(t, "", p.read("out/changes.jsonl"))
}

func TestRepairOfTheSiteTableKeepsHeldPages(t *testing.T) {
	t.Parallel()
	paths := []string{"/1", "/2", "/3", "/4", "/5", "/6"}
	pages, missing := routes{"/": htmlPage("home" + linksTo(paths...))}, routes{"/": reply(404, "")}
	for _, path := range paths {
		pages[path], missing[path] = htmlPage("fruit number "+path), reply(404, "")
	}
	site := newWebsite(t, pages)
	p, _ := sitePlan{seeds: []string{site.URL + "/"}, recrawl: "interval: 0s", atTheEnd: "uses: index"}.crawled(t)
	site.change(missing)
	p.run("run")
	assert.NoError(t, os.RemoveAll(p.path(mainCrawl+"/sites")))
	assert.Contains(t, p.run("repair").stdout, "the bad nights of 1 site")
	p.run("check")
	p.run("run")
	assert.Contains(t, p.run("search", "fruit").stdout, "6 hits")
}
