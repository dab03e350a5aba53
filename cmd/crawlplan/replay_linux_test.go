package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// replayViewer is ReplayWeb.page in a browser that can reach nothing but the viewer's own files.
type replayViewer struct {
	t   *testing.T
	ctx context.Context
	url string
}

func openReplayViewer(t *testing.T, archives string) replayViewer {
	tool := http.FileServer(http.Dir(filepath.Join(testenv.NodeModules(t, "replaywebpage"), "replaywebpage")))
	files := http.NewServeMux()
	files.Handle("/replay/", http.StripPrefix("/replay", tool))
	files.Handle("/archives/", http.StripPrefix("/archives", http.FileServer(http.Dir(archives))))
	files.HandleFunc("/view", func(out http.ResponseWriter, in *http.Request) {
		fmt.Fprintf(out, `<!doctype html><script src=/replay/ui.js></script><replay-web-page style="height:90vh" embed=replayonly replayBase=/replay/ source=%q url=%q>`,
			"/archives/"+in.FormValue("archive"), in.FormValue("url"))
	})
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.Host != server.Listener.Addr().String() { // it is the browser's proxy too
			http.Error(out, "", http.StatusForbidden)
			return
		}
		files.ServeHTTP(out, in)
	})
	server.Start()
	t.Cleanup(server.Close)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium-headless-shell")), chromedp.WSURLReadTimeout(time.Minute))
	for flag, value := range map[string]any{
		"no-sandbox": true, "disable-quic": true, "proxy-server": server.URL, "proxy-bypass-list": "<-loopback>", "host-resolver-rules": "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"webrtc-ip-handling-policy": "disable_non_proxied_udp", "force-webrtc-ip-handling-policy": "disable_non_proxied_udp",
	} {
		options = append(options, chromedp.Flag(flag, value))
	}
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return replayViewer{t, ctx, server.URL}
}

// describeReplayed looks through the viewer's frames and shadow roots for the archived page, and says what that shows.
const describeReplayed = `(function search(root) {
	const shown = root.querySelector("#shown");
	if (shown) {
		const widths = [...root.images].map(image => image.naturalWidth);
		return [shown.innerText, root.defaultView.getComputedStyle(shown).color, ...widths].join(" | ");
	}
	for (const element of root.querySelectorAll("*")) {
		const inner = element.shadowRoot || element.contentDocument;
		const found = inner && search(inner);
		if (found) return found;
	}
	return "";
})(document)`

// shows waits until the replayed page has this text, colour and widths of images.
func (v replayViewer) shows(archive, url, want string) {
	v.t.Helper()
	assert.NoError(v.t, chromedp.Do(v.ctx, chromedp.Navigate(v.url+"/view?archive="+archive+"&url="+strings.ReplaceAll(url, "#", "%23"))))
	var got string
	for deadline := time.Now().Add(3 * time.Minute); got != want; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.t.Fatalf("from %s, %s shows %q, want %q", archive, url, got, want)
		}
		got, _ = chromedp.Run(v.ctx, chromedp.Evaluate[string](describeReplayed)) // it fails while a page loads
	}
}

func TestArchivesReplayAfterTheSiteHasStopped(t *testing.T) {
	t.Parallel()
	if !testenv.Offline(t) {
		return
	}
	p, cdn := newProject(t, nil), newWebsiteAt(t, "127.0.0.2", routes{"/far.svg": picture(13)})
	site := &website{visits: map[string][]time.Time{}, routes: routes{
		"/": htmlPage(`<!doctype html><title>Home</title><link rel=stylesheet href=site.css><p id=shown>A page of plain markup</p>` +
			`<img src=old.svg><picture><source srcset=wide.svg><img src=logo.svg></picture><img src="` + cdn.URL + `/far.svg">` + linksTo("/start", "/app/", "/albums")),
		"/site.css": staticFile(`@import "colours.css";`), "/colours.css": staticFile(`p { color: rgb(1, 2, 3) }`),
		"/old.svg": movedTo(http.StatusMovedPermanently, "/logo.svg"), "/logo.svg": picture(11), "/wide.svg": picture(12),
		"/start": movedTo(http.StatusFound, "/"),
	}}
	site.change(scriptedApp())
	if testenv.Full() { // for an index in blocks
		site.change(manyImages())
	}
	server := httptest.NewServer(site)
	p.write("crawl.yaml", assetPlan{seed: server.URL, rest: bothArchives + "render: {when: auto}\n"}.String())
	p.run("run")
	server.Close()

	viewer := openReplayViewer(t, p.path("out"))
	const static = "A page of plain markup | rgb(1, 2, 3) | 11 | 12 | 13"
	viewer.shows("site.wacz", server.URL+"/start", static)
	viewer.shows("site.wacz", server.URL+"/app/", "Drawn from data, and the price of tea | rgb(4, 5, 6) | 14")
	viewer.shows("site.wacz", server.URL+"/app/#/coffee", "Drawn from data, and the price of coffee | rgb(4, 5, 6) | 14")
	viewer.shows("pages.warc.gz", server.URL+"/app/", "Drawn from data, and the price of tea | rgb(4, 5, 6) | 14")
	viewer.shows("pages.warc.gz", server.URL+"/", static)
}
