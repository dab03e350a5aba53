package browser

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func script(t *testing.T, body string) string {
	path := filepath.Join(t.TempDir(), "browser")
	assert.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

// trap counts what arrives at a TCP and a UDP port.
func trap(t *testing.T) (tcp, udp string, hits *atomic.Int64) {
	hits = new(atomic.Int64)
	stream, packets := assert.Must(net.Listen("tcp", "127.0.0.1:0")), assert.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { _, _ = stream.Close(), packets.Close() })
	go func() {
		for connection, err := stream.Accept(); err == nil; connection, err = stream.Accept() {
			hits.Add(1)
			connection.Close()
		}
	}()
	go func() {
		for buffer := make([]byte, 2048); ; hits.Add(1) {
			if _, _, err := packets.ReadFrom(buffer); err != nil {
				return
			}
		}
	}()
	return stream.Addr().String(), packets.LocalAddr().String(), hits
}

const escapesInMarkup = `
	<link rel=preconnect href="http://TCP"><link rel=dns-prefetch href="http://TCP"><link rel=prefetch href="http://TCP/prefetch">
	<link rel=stylesheet href="http://TCP/style"><img src="http://TCP/image"><video autoplay src="http://TCP/video"></video>
	<iframe src="http://TCP/frame"></iframe><iframe src="/frame"></iframe><object data="http://TCP/object"></object>
	<iframe sandbox=allow-scripts srcdoc="<script>fetch('http://TCP/sandboxed'); new WebSocket('ws://TCP')</script>"></iframe>
	<script type=speculationrules>{"prefetch": [{"urls": ["http://TCP/speculated"]}], "prerender": [{"urls": ["http://TCP/prerendered"]}]}</script>
	<iframe src="file://FILE"></iframe><script src="file://FILE"></script>`

const escapesInScript = `
	const attempts = [
		() => fetch('http://TCP/fetch'), () => navigator.sendBeacon('http://TCP/beacon'), () => new EventSource('http://TCP/events'),
		() => new Promise((done) => new WebSocket('ws://TCP').onclose = done), () => new WebTransport('https://UDP').ready,
		() => new Promise((done) => new Worker('/worker.js').onmessage = done), () => new SharedWorker('/worker.js'),
		() => navigator.serviceWorker.register('/worker.js'), () => open('http://TCP/popup'),
		() => Object.assign(document.createElement('a'), {href: 'http://TCP/blank', target: '_blank'}).click(),
		() => Object.assign(document.createElement('a'), {href: URL.createObjectURL(new Blob(['x'])), download: 'saved.txt'}).click(),
		() => fetch('file://FILE').then((answer) => answer.text()).then(say),
		async () => {
			const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:UDP'}, {urls: 'turn:TCP?transport=tcp', username: 'a', credential: 'b'}]});
			peer.createDataChannel('');
			await peer.setLocalDescription();
			while (peer.iceGatheringState != 'complete' && performance.now() < 10000) await new Promise(requestAnimationFrame);
		},
	];
	Promise.allSettled(attempts.map(async (attempt) => attempt())).then(() => document.body.append(document.createElement('hr')));`

func TestNothingLeavesTheBrowserButThroughTheLoader(t *testing.T) {
	program, folder := needBrowser(t), t.TempDir()
	t.Setenv("WIKI_PASSWORD", "hunter2")
	secret, environment := filepath.Join(folder, "secret.js"), filepath.Join(folder, "environment")
	assert.NoError(t, os.WriteFile(secret, []byte("document.body.append('hunter2')"), 0o600))
	tcp, udp, hits := trap(t)
	aim := strings.NewReplacer("RTCPeer", "RTCPeer", "TCP", tcp, "UDP", udp, "FILE", secret).Replace
	// Without this flag WebRTC would avoid loopback, and the test prove nothing.
	pool := NewPool(script(t, fmt.Sprintf(`env >%s; exec %s --allow-loopback-in-peer-connection "$@"`, environment, program)), 1, slog.New(slog.DiscardHandler))
	defer pool.Close()

	s := &site{files: map[string]string{
		"/frame":     aim(`<script>fetch('http://TCP/framed'); new WebSocket('ws://TCP')</script>`),
		"/worker.js": aim(`new WebSocket('ws://TCP').onclose = () => fetch('http://TCP/worker').finally(() => postMessage(0))`),
	}}
	page := s.page(aim(escapesInMarkup), aim(escapesInScript))
	page.WaitFor, page.Images = "hr", true
	result, err := pool.Render(t.Context(), page)
	assert.NoError(t, err)
	time.Sleep(200 * time.Millisecond) // for a packet that is on its way

	assert.Equal(t, int64(0), hits.Load())
	for _, path := range []string{"/fetch", "/framed", "/image", "/sandboxed", "/style", "/worker"} {
		if !slices.Contains(s.urls(), "http://"+tcp+path) {
			t.Errorf("the loader was not asked for %s, only for %v", path, s.urls())
		}
	}
	assert.Equal(t, false, strings.Contains(string(result.DOM)+string(assert.Must(os.ReadFile(environment))), "hunter2"))
	home := pool.idle[0].home
	assert.Equal(t, []string(nil), assert.Must(filepath.Glob(filepath.Join(home, "Downloads", "*"))))
	pool.Close()
	assert.Equal(t, []string(nil), assert.Must(filepath.Glob(home)))
}
