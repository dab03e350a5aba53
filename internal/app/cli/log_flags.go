package cli

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
)

// logFlags is for commands that keep a log on standard error.
type logFlags struct {
	Quiet     bool   `short:"q" help:"Log only warnings and errors."`
	LogFormat string `default:"text" enum:"text,json" help:"The log's format: text or json."`
}

func (f logFlags) console(redact func(string) string) *progress.Console {
	return progress.NewConsole(os.Stderr, progress.Style{Quiet: f.Quiet, JSON: f.LogFormat == "json"}, redact)
}

// metricsFlags is for commands that do steps.
type metricsFlags struct {
	Metrics string `placeholder:"ADDR" help:"Serve /metrics for Prometheus, and /healthz, at this address."`
}

func (f metricsFlags) serveMetrics(metrics *progress.Metrics) (stop func(), err error) {
	if f.Metrics == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", f.Metrics)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	return serveInBackground(listener, metrics.Handler()), nil
}

func serveInBackground(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it returns when it is closed
	return func() { _ = server.Close() }
}

// pluginHost returns a plugin host that logs to standard error, with the plan's secrets hidden.
func pluginHost(plan *plans.Plan) *plugins.Host {
	redact := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return slog.String(attr.Key, plan.Redact(attr.Value.String()))
	}
	return plugins.NewHost(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: redact})))
}
