package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/base/httpserver"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/runner/temporal"
)

type workerCommand struct {
	Temporal string `required:"" env:"TEMPORAL_ADDRESS" placeholder:"ADDR" group:"Temporal" help:"The address of the Temporal server."`
	temporalFlags
	Tasks        int    `default:"16" placeholder:"N" help:"The most tasks at once (${default})."`
	AllowPlugins string `type:"existingdir" placeholder:"DIR" help:"Let plans run plugin programs on this machine, with DIR in place of the plan's folder. Whoever can start a run can then run any program here."`
	logFlags
	metricsFlags
}

func (workerCommand) Help() string { return "Example:\n\n  crawlplan worker --temporal 127.0.0.1:7233" }

func (c *workerCommand) Run(ctx context.Context) error {
	if c.Tasks < 1 {
		return usageError{errors.New("--tasks must be at least 1")}
	}
	log := c.console(func(text string) string { return text }).Logger() // each run hides its own secrets
	cluster, err := c.dial(ctx, c.Temporal, log)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if _, err := browser.Find(""); err != nil {
		log.Info("this worker renders no pages, since " + err.Error())
	}
	catalog := stepSet.catalog
	worker := run.Worker{Catalog: catalog, Custom: stepSet.custom, Programs: c.AllowPlugins, Metrics: progress.NewMetrics(catalog, "tasks")}
	stop, err := c.serveMetrics(worker.Metrics)
	if err != nil {
		return err
	}
	defer stop()
	return cluster.Work(ctx, temporal.WorkerOptions{Open: worker.Open, Tasks: c.Tasks})
}

// temporalFlags has the names and environment variables of Temporal's own command.
type temporalFlags struct {
	Namespace     string `default:"default" env:"TEMPORAL_NAMESPACE" group:"Temporal" help:"The namespace."`
	TaskQueue     string `default:"crawlplan" env:"TEMPORAL_TASK_QUEUE" group:"Temporal" help:"The task queue on which runs and workers meet."`
	APIKey        string `name:"api-key" env:"TEMPORAL_API_KEY" placeholder:"KEY" group:"Temporal" help:"An API key. It turns TLS on."`
	TLS           bool   `name:"tls" env:"TEMPORAL_TLS" group:"Temporal" help:"Use TLS. Any other --tls flag turns it on too."`
	TLSCertPath   string `name:"tls-cert-path" env:"TEMPORAL_TLS_CLIENT_CERT_PATH" placeholder:"FILE" group:"Temporal" help:"A client certificate."`
	TLSKeyPath    string `name:"tls-key-path" env:"TEMPORAL_TLS_CLIENT_KEY_PATH" placeholder:"FILE" group:"Temporal" help:"Its private key."`
	TLSCAPath     string `name:"tls-ca-path" env:"TEMPORAL_TLS_SERVER_CA_CERT_PATH" placeholder:"FILE" group:"Temporal" help:"The authority that signed the server's certificate."`
	TLSServerName string `name:"tls-server-name" env:"TEMPORAL_TLS_SERVER_NAME" placeholder:"NAME" group:"Temporal" help:"The name in the server's certificate."`
}

func (f temporalFlags) dial(ctx context.Context, address string, log *slog.Logger) (*temporal.Cluster, error) {
	secure, err := f.tlsConfig()
	if err != nil {
		return nil, usageError{err}
	}
	return temporal.Dial(ctx, temporal.Connection{
		Address: address, Namespace: f.Namespace, TaskQueue: f.TaskQueue, APIKey: f.APIKey, TLS: secure, Formats: run.Formats(),
	}, log)
}

func (f temporalFlags) tlsConfig() (*tls.Config, error) {
	if !f.TLS && f.APIKey+f.TLSCertPath+f.TLSKeyPath+f.TLSCAPath+f.TLSServerName == "" {
		return nil, nil
	}
	config, err := httpserver.TLS(f.TLSCAPath, f.TLSCertPath, f.TLSKeyPath)
	if err != nil {
		return nil, fmt.Errorf("TLS for Temporal: %w", err)
	}
	config.ServerName = f.TLSServerName
	return config, nil
}
