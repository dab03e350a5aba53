//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

// browserTab is a tab of a headless Chromium, which reaches only the servers that a test has opened in it.
type browserTab struct {
	t       *testing.T
	ctx     context.Context
	allowed *sync.Map // by host and port
}

func openBrowser(t *testing.T) browserTab {
	allowed := &sync.Map{}
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, ErrorLog: log.New(io.Discard, "", 0)}
	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if _, found := allowed.Load(in.URL.Host); !found {
			http.Error(out, "the test has not opened this server", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(out, in)
	}))
	t.Cleanup(proxy.Close)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium-headless-shell")),
		chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute))
	for flag, value := range map[string]any{
		"no-sandbox": os.Geteuid() == 0, "proxy-server": proxy.URL, "proxy-bypass-list": "<-loopback>", "disable-quic": true,
		"host-resolver-rules":       "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"webrtc-ip-handling-policy": "disable_non_proxied_udp", "force-webrtc-ip-handling-policy": "disable_non_proxied_udp",
	} {
		options = append(options, chromedp.Flag(flag, value))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browserTab{t, ctx, allowed}
}

func (b browserTab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	assert.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

func (b browserTab) open(address string) {
	b.t.Helper()
	b.allowed.Store(assert.Must(url.Parse(address)).Host, true)
	b.do(chromedp.Navigate(address))
}

func (b browserTab) click(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)", selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// value gives a JavaScript expression as a string.
func (b browserTab) value(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	assert.NoError(b.t, err)
	return value
}

// await waits for a condition in JavaScript. One that fails, as while a page loads, does not hold.
func (b browserTab) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+condition+")"))
		if err == nil && holds {
			return
		}
	}
	b.t.Fatalf("waited in vain until %s, at %s", condition, b.value(`location + "\n" + document.body.innerText`))
}

// shows waits for texts in an element, with each run of white space as one space. It checks that no markup of the
// crawled site has come alive.
func (b browserTab) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf(`document.querySelector(%q).textContent.replace(/\s+/g, " ").includes(%q)`, selector, text))
	}
	b.await(`!window.alive && !document.querySelector(".crawled, main script, [href^=javascript]")`)
}

// layoutFaults lists what is cut off or must be scrolled sideways, and the words of a table that are broken over two lines.
const layoutFaults = `(() => {
	const faults = document.documentElement.scrollWidth > innerWidth ? ["the page is too wide"] : [];
	for (const box of document.querySelectorAll(".card, .notice, .tall, .tiles > div")) {
		if (box.scrollWidth > box.clientWidth + 1) faults.push("too wide: " + box.innerText.slice(0, 30));
	}
	const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
	for (let node; (node = walker.nextNode()); ) {
		if (!node.parentElement.closest("td, th, dt")) continue;
		for (const word of node.data.matchAll(/(?<!\S)[\w.:]{2,20}(?!\S)/g)) {
			const range = new Range();
			range.setStart(node, word.index);
			range.setEnd(node, word.index + word[0].length);
			if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) faults.push("broken: " + word[0]);
		}
	}
	return faults;
})()`

// looksRight checks the page's layout on a phone and on a desktop. If CRAWLPLAN_TEST_SCREENSHOTS names a folder, it
// saves both there.
func (b browserTab) looksRight(name string) {
	b.t.Helper()
	for _, width := range []int64{360, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		if faults := b.value(layoutFaults); faults != "" {
			b.t.Errorf("%s at a width of %d: %s", name, width, faults)
		}
		if folder := os.Getenv("CRAWLPLAN_TEST_SCREENSHOTS"); folder != "" {
			picture := assert.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
			assert.NoError(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o644))
		}
	}
}
