//go:build unix

package main

import (
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// stallOnce makes the first request for the font wait until its client has gone. The font is in the last wave.
func (g *gallery) stallOnce() (arrived chan struct{}) {
	arrived = make(chan struct{})
	var once sync.Once
	g.cdn.change(routes{"/f.woff": func(out http.ResponseWriter, in *http.Request) {
		once.Do(func() {
			close(arrived)
			<-in.Context().Done()
		})
		staticFile("font")(out, in)
	}})
	return arrived
}

func TestAssetsAfterAKill(t *testing.T) {
	t.Parallel()
	for _, planChanges := range []bool{false, true} {
		g := newGallery(t, assetPlan{})
		g.write("crawl.yaml", g.plan.String())
		arrived, run := g.stallOnce(), g.startLive("run")
		<-arrived
		run.kill()
		g.run("gc")
		g.run("check")
		g.site.takeVisits()
		if planChanges { // a new run, which confirms what the first has saved
			g.plan.crawl = "threads: 3"
			g.write("crawl.yaml", g.plan.String())
			assert.Contains(t, g.run("run").stdout, "not modified")
		} else {
			assert.Contains(t, g.night(), "Assets   9 stored")
			visits := g.site.takeVisits()
			assert.Equal(t, 0, len(visits["/"])+len(visits["/site.css"])+len(visits["/logo.png"]))
		}
		g.wantAssets()
	}
}

// testAssetsOnWorkers has two workers share the assets of two hosts through S3, and stops one of them.
func testAssetsOnWorkers(c temporalCluster) {
	g := newGallery(c.t, assetPlan{})
	g.testProject = c.machine(map[string]string{"crawl.yaml": g.plan.String()})
	first := c.worker(c.machine(nil))
	arrived, client := g.stallOnce(), g.startLive(c.run()...)
	<-arrived
	c.worker(c.machine(nil))
	c.worker(c.machine(nil))
	first.signal(syscall.SIGKILL)
	assert.Contains(c.t, client.exits(0), "Assets   9 stored, 1 missing")
	g.site.takeVisits()
	assert.Contains(c.t, g.run(c.run()...).stdout, "Assets   0 stored, 9 not modified")
	g.site.wantVisits(c.t, append(galleryPages(), galleryAssets()...)...)
	g.run("export", c.workspace(), "--format", "warc", "--to", "all.warc")
	assert.Equal(c.t, 13, len(g.responses("all.warc")))
}
