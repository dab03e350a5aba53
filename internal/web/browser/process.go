package browser

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

// maxHeapMiB bounds the JavaScript heap of a page.
const maxHeapMiB = 512

// NoSandbox is the warning for when HasSandbox is false.
const NoSandbox = "the browser runs without its sandbox, which does not work for root: crawl as another user"

// HasSandbox tells whether pages run in the browser's sandbox.
func HasSandbox() bool { return os.Geteuid() != 0 }

// isolationFlags close the ways out that request interception does not see: WebSockets, WebTransport, speculative
// loads, preconnects, DNS and WebRTC. Each build obeys only one of the two WebRTC flags.
func isolationFlags(deadEnd net.Addr) []string {
	return []string{
		"--proxy-server=http://" + deadEnd.String(), "--proxy-bypass-list=<-loopback>", "--disable-quic",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
	}
}

var commonFlags = []string{
	"--headless", "--remote-debugging-pipe", "--no-first-run", "--no-default-browser-check", "--no-startup-window",
	"--window-size=1280,1024", "--lang=en-US", "--mute-audio", "--hide-scrollbars", "--deny-permission-prompts",
	"--block-new-web-contents", "--disable-shared-workers", "--no-pings",
	"--disable-background-networking", "--disable-component-update", "--disable-default-apps", "--disable-extensions",
	"--disable-sync", "--disable-breakpad", "--disable-crash-reporter", "--password-store=basic", "--use-mock-keychain",
	"--disable-background-timer-throttling", "--disable-renderer-backgrounding", "--disable-backgrounding-occluded-windows",
	"--disable-gpu", "--disable-software-rasterizer", "--disable-dev-shm-usage", "--disable-back-forward-cache",
	// RenderDocument builds a new frame, with its compositor, for each page. The others use the local network.
	"--disable-features=RenderDocument,MediaRouter,DialMediaRouteProvider,WebRtcHideLocalIpsWithMdns",
	fmt.Sprint("--js-flags=--max-old-space-size=", maxHeapMiB),
}

// process is a running browser. It ends by itself when its pipe closes, so not even a killed run leaves it behind.
type process struct {
	command  *exec.Cmd
	commands *os.File
	replies  *os.File
	deadEnd  net.Listener
	home     string
	stderr   lastOutput
	sweeper  *exec.Cmd
	lifeline *os.File // the sweeper waits until this is closed, here and in the browser
	ending   sync.Once
}

func startProcess(path string) (_ *process, err error) {
	p := &process{}
	defer func() {
		if err != nil {
			p.kill()
		}
	}()
	if p.home, err = os.MkdirTemp("", "crawlplan-browser-"); err != nil {
		return nil, err
	}
	if p.deadEnd, err = listenAndRefuse(); err != nil {
		return nil, err
	}
	var theirInput, theirOutput *os.File
	if theirInput, p.commands, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirInput.Close()
	if p.replies, theirOutput, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirOutput.Close()

	command := exec.Command(path, append(isolationFlags(p.deadEnd.Addr()), commonFlags...)...)
	command.Args = append(command.Args, "--user-data-dir="+filepath.Join(p.home, "profile"))
	if !HasSandbox() {
		command.Args = append(command.Args, "--no-sandbox")
	}
	command.Dir, command.Env, command.Stderr, command.WaitDelay = p.home, environment(p.home), &p.stderr, time.Second
	passPipes(command, theirInput, theirOutput)
	p.startSweeper(command)
	if err = command.Start(); err != nil {
		return nil, err
	}
	p.command = command
	return p, nil
}

// listenAndRefuse is the browser's proxy. It closes every connection.
func listenAndRefuse() (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connection.Close()
		}
	}()
	return listener, nil
}

// environment holds only what a browser needs to start, and so no secret.
func environment(home string) []string {
	variables := []string{"HOME=" + home, "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "FONTCONFIG_FILE", "TMPDIR", "TEMP", "TMP", "SystemRoot", "LocalAppData"} {
		if value, isSet := os.LookupEnv(name); isSet {
			variables = append(variables, name+"="+value)
		}
	}
	// Chromium leaves a socket in TMPDIR when it is killed, and fails if the path of that is too long.
	const longestTempDir = 60
	if len(home) <= longestTempDir {
		variables = append(variables, "TMPDIR="+home)
	}
	return variables
}

// kill ends the browser with all of its processes, and removes its files.
func (p *process) kill() {
	p.ending.Do(func() {
		_, _ = p.commands.Close(), p.replies.Close() // a nil file is only an error
		if p.command != nil {
			killGroup(p.command.Process)
			_ = p.command.Wait()
		}
		if p.deadEnd != nil {
			p.deadEnd.Close()
		}
		if p.sweeper != nil {
			killGroup(p.sweeper.Process)
			_, _ = p.sweeper.Wait(), p.lifeline.Close()
		}
		_ = os.RemoveAll(p.home)
	})
}

// lastOutput keeps the end of what is written to it.
type lastOutput struct{ tail []byte }

func (o *lastOutput) Write(data []byte) (int, error) {
	const keep = 4 << 10
	o.tail = append(o.tail, data...)
	o.tail = o.tail[max(0, len(o.tail)-keep):]
	return len(data), nil
}

// complaint gives the line in which a browser that has ended says why.
func (p *process) complaint(fallback error) error {
	lines := strings.Split(string(bytes.TrimSpace(p.stderr.tail)), "\n")
	chosen := lines[len(lines)-1]
	for _, line := range lines {
		if strings.Contains(line, "FATAL") || strings.Contains(line, "sandbox") {
			chosen = line
			break
		}
	}
	if chosen == "" {
		return fallback
	}
	return errors.New(text.Cut(chosen, 400))
}
