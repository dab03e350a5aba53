package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/crawlplan/crawlplan/internal/app/console"
	"github.com/crawlplan/crawlplan/internal/app/console/control"
	"github.com/crawlplan/crawlplan/internal/base/httpserver"
	"github.com/crawlplan/crawlplan/internal/search/cluster"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

type serveCommand struct {
	crawlFlags
	logFlags
	Listen   string   `default:"127.0.0.1:8080" placeholder:"ADDR" help:"The address to listen on (${default}). Beyond loopback it needs --token."`
	Token    string   `env:"CRAWLPLAN_TOKEN" help:"The token that every request must have: as a bearer token or, in a browser, as the password."`
	Host     []string `placeholder:"NAME" help:"Another name by which the console is reached, as through a proxy. It needs --token."`
	CertFile string   `and:"tls" placeholder:"FILE" help:"A certificate, to serve with TLS."`
	KeyFile  string   `and:"tls" placeholder:"FILE" help:"Its key."`
	ReadOnly bool     `xor:"runs" help:"Let nobody start or cancel a run."`
	Temporal string   `xor:"runs" placeholder:"ADDR" help:"Hand the runs that are started here to this Temporal server. Its other settings are the TEMPORAL_ variables."`

	etcdFlags
	NodeToken string `group:"Cluster" env:"CRAWLPLAN_NODE_TOKEN" placeholder:"TOKEN" help:"The nodes' token."`
	Index     string `group:"Cluster" placeholder:"NAME" help:"The index's name in the cluster. By default the crawl's."`
	Deploy    bool   `group:"Cluster" help:"Deploy the index of each run that succeeds and notifies /api/notifications. It needs --token."`
	Replicas  *int   `group:"Cluster" placeholder:"N" help:"The nodes that serve each shard of such a deploy (2)."`
}

func (serveCommand) Help() string {
	return "Examples:\n\n  crawlplan serve\n  crawlplan serve --token \"$TOKEN\" --etcd 127.0.0.1:2379 --deploy"
}

// Validate is called by kong after parsing.
func (c *serveCommand) Validate() error {
	_, _, err := net.SplitHostPort(c.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("--listen: %w", err)
	case len(c.Etcd) == 0 && (c.Deploy || c.Index != ""):
		return errors.New("--deploy and --index need --etcd")
	case c.Token == "" && (c.Deploy || len(c.Host) > 0):
		return errors.New("--deploy and --host need --token, or CRAWLPLAN_TOKEN")
	case c.Replicas != nil && (!c.Deploy || *c.Replicas < 1):
		return errors.New("--replicas needs --deploy, and must be at least 1")
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context, line *commandLine) error {
	selected, err := c.resolve()
	if err != nil {
		return err
	}
	located, err := c.defaultCrawl(ctx, selected.Plan)
	if err != nil {
		return err
	}
	listener, err := httpserver.Config{Address: c.Listen, Token: c.Token, CertFile: c.CertFile, KeyFile: c.KeyFile}.Listen()
	if errors.Is(err, httpserver.ErrNeedsToken) {
		return usageError{fmt.Errorf("%w: give --token, or set CRAWLPLAN_TOKEN", err)}
	} else if err != nil {
		return fmt.Errorf("%w (--listen sets another address)", err)
	}
	defer listener.Close()

	common := c.commonOptions(ctx, selected.Plan)
	defer common.Rules.Close()
	if len(c.Etcd) > 0 {
		c.Index = cmp.Or(c.Index, filepath.Base(string(located.selected.Crawl)))
		if common.Cluster, err = cluster.Open(ctx, c.access(c.NodeToken), c.Index); err != nil {
			return err
		}
		defer common.Cluster.Close()
	}
	server, err := console.NewServer(ctx, common.Rules, func(plan *plans.Plan) (console.Options, error) {
		return c.optionsFor(ctx, plan, common, line.Memory)
	})
	if err != nil {
		return err
	}
	defer server.Close()
	common.Log.Info("the console is at " + listener.URL(listener.Addr().String()))
	return listener.ServeWhile(ctx, server, server.Run)
}

// defaultCrawl locates the crawl to show for a plan, which may be nil. If main neither exists nor is written by the
// plan, that is the plan's first crawl.
func (c *serveCommand) defaultCrawl(ctx context.Context, plan *plans.Plan) (openCrawl, error) {
	selected := selection{Plan: plan, Workspace: cmp.Or(c.Workspace, defaultWorkspace), Crawl: schema.Crawl(c.Crawl)}
	if plan == nil {
		return selected.locate(ctx)
	}
	selected.Workspace = cmp.Or(c.Workspace, plan.Workspace)
	located, err := selected.locate(ctx)
	written := plan.Written()
	if err != nil || c.Crawl != "main" || len(written) == 0 || slices.Contains(written, "main") {
		return located, err
	}
	if _, err := located.store.Existing(ctx); !errors.Is(err, crawl.ErrNoCrawl) {
		return located, nil
	}
	selected.Crawl = written[0]
	return selected.locate(ctx)
}

// commonOptions gives the options that no edit of the plan changes.
func (c *serveCommand) commonOptions(ctx context.Context, plan *plans.Plan) console.Options {
	rules := c.followPlan(plan, func(plan *plans.Plan) error {
		_, err := c.defaultCrawl(ctx, plan) // a workspace that cannot be opened is a mistake like any other
		return err
	})
	listened, _, _ := net.SplitHostPort(c.Listen)
	machine, _ := os.Hostname()
	return console.Options{
		Catalog: stepSet.catalog, Rules: rules, Token: c.Token, Hosts: append(c.Host, listened, machine), Log: c.console(rules.Redact).Logger(),
	}
}

// optionsFor adds the options that follow from one version of the plan.
func (c *serveCommand) optionsFor(ctx context.Context, plan *plans.Plan, options console.Options, memory memorySize) (console.Options, error) {
	located, err := c.defaultCrawl(ctx, plan)
	if err != nil {
		return options, err
	}
	options.Workspace, options.Crawl = located.workspace, located.selected.Crawl
	if c.Deploy {
		options.Deployer = control.NewDeployer(located.workspace, control.Target{
			Crawl: options.Crawl, Store: located.store, Access: c.access(c.NodeToken), Index: c.Index, Replicas: *cmp.Or(c.Replicas, new(2)),
		}, options.Log)
	}
	options.Launcher, err = c.launcher(located, memory, options.Log)
	return options, err
}

// launcher returns nil if no run may be started.
func (c *serveCommand) launcher(located openCrawl, memory memorySize, log *slog.Logger) (*control.Launcher, error) {
	if located.selected.Plan == nil && c.Temporal != "" {
		return nil, usageError{errors.New("--temporal needs a plan")}
	}
	if located.selected.Plan == nil || c.ReadOnly {
		return nil, nil
	}
	plan, planErr := filepath.Abs(located.selected.Plan.Path)
	program, programErr := os.Executable()
	args := []string{
		"run", located.selected.Plan.Path, "--json", "--quiet", "--log-format=" + c.LogFormat, "--workspace=" + located.selected.Workspace,
		fmt.Sprintf("--memory=%dB", memory), "--temporal=" + c.Temporal,
	}
	for name, value := range c.Vars {
		args = append(args, "--var="+name+"="+value)
	}
	for _, file := range c.VarFiles {
		args = append(args, "--var-file="+file)
	}
	return &control.Launcher{Plan: plan, Workspace: located.workspace, Log: log, Command: func() *exec.Cmd {
		command := exec.Command(program, args...)
		command.Stderr = os.Stderr
		return command
	}}, errors.Join(planErr, programErr)
}
