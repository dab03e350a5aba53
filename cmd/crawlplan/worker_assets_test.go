//go:build unix

package main

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

// stallOnce makes the first request for the font wait until its client has gone. The font is in the last wave.
func (g *gallery) stallOnce() (await func()) {
	arrived := make(chan struct{})
	var once sync.Once
	g.cdn.change(routes{"/f.woff": func(out http.ResponseWriter, in *http.Request) {
		once.Do(func() {
			close(arrived)
			<-in.Context().Done()
		})
		staticFile("font")(out, in)
	}})
	return func() {
		select {
		case <-arrived:
		case <-time.After(2 * time.Minute):
			g.t.Fatal("the font was not requested")
		}
	}
}

func TestAssetsAfterAKill(t *testing.T) {
	t.Parallel()
	for _, startsAnew := range []bool{false, true} {
		g := newGallery(t, assetPlan{})
		g.write("crawl.yaml", g.plan.String())
		await, run := g.stallOnce(), g.startLive("run")
		await()
		run.kill()
		g.run("gc")
		g.run("check")
		g.site.takeVisits()
		if startsAnew { // it confirms what the first has saved
			assert.Contains(t, g.run("run", "--new").stdout, "not modified")
		} else {
			assert.Contains(t, g.night(), "Assets   9 stored")
			visits := g.site.takeVisits()
			assert.Equal(t, 0, len(visits["/"])+len(visits["/site.css"])+len(visits["/logo.png"]))
		}
		g.wantAssets()
	}
}

// testAssetsOnWorkers has two workers share the assets of two hosts through S3, after a third was killed.
func testAssetsOnWorkers(c temporalCluster) {
	g := newGallery(c.t, assetPlan{})
	g.testProject = c.machine(map[string]string{"crawl.yaml": g.plan.String()})
	first := c.worker(c.machine(nil))
	await, client := g.stallOnce(), g.startLive(c.run()...)
	await()
	c.worker(c.machine(nil))
	c.worker(c.machine(nil))
	first.kill()
	assert.Contains(c.t, client.exits(0), "Assets   9 stored, 1 missing")
	g.site.takeVisits()
	assert.Contains(c.t, g.run(c.run()...).stdout, "Assets   0 stored, 9 not modified")
	g.site.wantVisits(c.t, append(galleryPages(), galleryAssets()...)...)
	g.run("export", c.workspace(), "--format", "warc", "--to", "all.warc")
	assert.Equal(c.t, 13, len(g.responses("all.warc")))
}
