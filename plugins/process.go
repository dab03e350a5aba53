package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

// exitGrace is how long a plugin may take to exit once it is told to, or once its connection has broken.
const exitGrace = 2 * time.Second

// process is one run of a program, from its start to its exit. It is go-plugin's runner.Runner, which gives it control of the standard
// streams and the process group.
type process struct {
	child
	name   string
	stdin  io.Closer // never written: its end tells the plugin that the host is gone
	output *output
	client *plugin.Client
	rpc    pb.URLPluginClient
	exited chan struct{}

	handshakeReader *io.PipeReader
	handshakeWriter *io.PipeWriter
}

// startProcess runs the command and connects to it. An error that wraps errCrashed is worth another try.
func startProcess(ctx context.Context, c command, timeout time.Duration, log *slog.Logger) (*process, error) {
	p := &process{child: child{cmd: exec.Command(c.path, c.args...), watched: c.code != ""}, name: c.name, exited: make(chan struct{})}
	p.handshakeReader, p.handshakeWriter = io.Pipe()
	p.output = &output{log: log, handshakeTo: p.handshakeWriter}
	var socketDir string
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  wire.Handshake(),
		Plugins:          wire.PluginSet(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		StartTimeout:     timeout,
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       p.output.stream(false),
		SyncStderr:       p.output.stream(false),
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketParent()},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithIdleTimeout(0), grpc.WithWriteBufferSize(wire.Buffer),
			grpc.WithStaticStreamWindowSize(wire.Window), grpc.WithStaticConnWindowSize(wire.Window),
		},
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, dir string) (runner.Runner, error) {
			socketDir, p.cmd.Dir = dir, c.dir
			p.cmd.Env = slices.Concat(handshake.Env, c.env)
			return p, nil
		},
	})
	// The connection outlives its socket's file, and a host that is killed then leaves nothing behind.
	defer func() { _ = os.RemoveAll(socketDir) }()

	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	connected := make(chan error, 1)
	go func() { connected <- p.connect() }()
	var err error
	select {
	case err = <-connected:
	case <-limited.Done():
		p.handshakeWriter.Close() // go-plugin gives up, and kills the process
		if p.output.handshakeLine() != "" {
			p.kill()
		}
		err = errors.Join(<-connected, limited.Err())
	}
	if err == nil {
		return p, nil
	}
	p.kill()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, p.whyNotStarted(err, limited.Err() != nil, timeout)
}

// socketParent keeps a socket's path under the system's limit of about a hundred bytes.
func socketParent() string {
	if runtime.GOOS != "windows" && len(os.TempDir()) > 60 {
		return "/tmp"
	}
	return ""
}

func (p *process) connect() error {
	protocol, err := p.client.Client()
	if err != nil {
		return err
	}
	service, err := protocol.Dispense(wire.PluginName)
	p.rpc, _ = service.(pb.URLPluginClient)
	return err
}

func (p *process) whyNotStarted(err error, timedOut bool, timeout time.Duration) error {
	fields := strings.Split(p.output.handshakeLine(), "|")
	switch {
	case p.cmd.Process == nil:
		return p.errorf("cannot be started: %w", err)
	case len(fields) > 1:
		if version, _ := strconv.Atoi(fields[1]); version > wire.Version {
			return p.errorf("speaks protocol %d, which is newer than this crawlplan's (%d): upgrade crawlplan", version, wire.Version)
		}
		if !timedOut {
			return p.errorf("made a handshake that cannot be used: %w", err)
		}
		fallthrough
	case timedOut:
		return p.errorf("hangs, or is not a crawlplan plugin: it made no handshake within %s", timeout)
	case !p.cmd.ProcessState.Exited():
		return p.errorf("%w while starting (%s)", errCrashed, p.cmd.ProcessState)
	}
	return p.errorf("is not a crawlplan plugin, or could not start: it ended (%s) with no handshake", p.cmd.ProcessState)
}

// errorf names the plugin, and adds the last of what it printed.
func (p *process) errorf(format string, args ...any) error {
	return fmt.Errorf("plugin %s %w%s", p.name, fmt.Errorf(format, args...), p.output.tail())
}

// awaitExit tells whether the process ends by itself within exitGrace.
func (p *process) awaitExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// stop asks the plugin to exit, and kills it if it does not.
func (p *process) stop() {
	overdue := time.AfterFunc(exitGrace, func() { _ = p.Kill(context.Background()) })
	defer overdue.Stop()
	p.client.Kill()
}

func (p *process) kill() {
	_ = p.Kill(context.Background())
	p.client.Kill()
}

func (p *process) Start(context.Context) (err error) {
	stdout, stderr := p.output.stream(true), p.output.stream(false)
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	return p.start(func() {
		stdout.flush()
		stderr.flush()
		close(p.exited)
		p.handshakeWriter.Close()
	})
}

func (p *process) Kill(context.Context) error {
	select {
	case <-p.exited:
	default:
		if p.cmd.Process != nil {
			killGroup(p.cmd.Process)
		}
	}
	return nil
}

func (p *process) Wait(context.Context) error { <-p.exited; return nil }

func (p *process) ID() string {
	if p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) Name() string                    { return p.name }
func (p *process) Stdout() io.ReadCloser           { return p.handshakeReader }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (p *process) Diagnose(context.Context) string { return "" }

func (p *process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
