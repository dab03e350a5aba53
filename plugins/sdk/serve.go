package sdk

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
)

// Serve answers crawlplan until it is told to stop. A program serves at most one plugin of each kind.
// What it prints goes to crawlplan's log.
func Serve(plugins ...Plugin) {
	handshake := wire.Handshake()
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		fmt.Fprintf(os.Stderr, "This is a crawlplan plugin. Name it under run: in a plan, or try: crawlplan plugin check -- %s\n", os.Args[0])
		os.Exit(2)
	}
	go exitWithHost()
	// With next to nothing on its heap, a plugin would collect garbage every few batches. These pages are never touched.
	ballast := make([]byte, 8<<20)
	defer runtime.KeepAlive(ballast)

	// go-plugin swaps the standard streams for pipes of its own, which lose what a crashing plugin prints last.
	stdout, stderr := os.Stdout, os.Stderr
	restoreStreams := sync.OnceFunc(func() { os.Stdout, os.Stderr = stdout, stderr })
	beforeCall := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		restoreStreams()
		return handle(ctx, request)
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         wire.PluginSet(Service(plugins...)),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr, DisableTime: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(wire.MaxMessage), grpc.UnaryInterceptor(beforeCall),
				grpc.ReadBufferSize(wire.Buffer), grpc.StaticStreamWindowSize(wire.Window), grpc.StaticConnWindowSize(wire.Window))...)
		},
	})
}

// exitWithHost waits for the end of standard input, which the host holds open for as long as it lives.
func exitWithHost() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}
