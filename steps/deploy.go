package steps

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/crawlplan/crawlplan/internal/search/cluster"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func deployStep() step {
	return define[deploy, deployOutputs](schema.Step{
		Name:    "deploy",
		Summary: "Hand the built-in index to a search cluster.",
		Doc: "The shards go to the nodes that the master picks, and searches switch to the new version at once, when all of it is served. " +
			"Nodes are sent only the files that they lack. If the step fails, the old version goes on serving. " +
			"With an index that is deployed already, it only restores lost copies.",
		Example: "- uses: deploy\n  with:\n    etcd: [127.0.0.1:2379]\n    replicas: 2\n",
		Access:  uses([]schema.Part{schema.Index}, nil),
	}, pass(oneTask[*deploy], (*deploy).send, (*deploy).end))
}

type deploySettings struct {
	Etcd         []string      `key:"etcd" required:"true" help:"The addresses of etcd, as host:port, or as https://host:port for TLS."`
	Name         string        `key:"name" help:"The index's name in the cluster. By default the crawl's."`
	Replicas     int           `key:"replicas" default:"2" min:"1" max:"64" help:"The nodes that serve each shard. With too few nodes it deploys what it can, and warns."`
	Patience     time.Duration `key:"patience" default:"30s" min:"1s" help:"How long the step may go without progress."`
	Token        string        `key:"token" secret:"true" help:"The nodes' token."`
	CAFile       schema.File   `key:"ca_file" help:"A PEM file of the authority behind the nodes' certificates."`
	EtcdUser     string        `key:"etcd_user" secret:"true" help:"The user for etcd, as name:password."`
	EtcdCAFile   schema.File   `key:"etcd_ca_file" help:"A PEM file of the authority behind etcd's certificate."`
	EtcdCertFile string        `key:"etcd_cert_file" help:"The client certificate for etcd: an absolute path on the machine that does the step."`
	EtcdKeyFile  string        `key:"etcd_key_file" help:"Its key, likewise. It is never copied into the workspace."`
}

type deployOutputs struct {
	Version int `json:"version" key:"version" help:"The version that is searched now. It counts from 1, and grows when the index has changed."`
}

type deploy struct{ configured[deploySettings] }

func (d *deploy) send(ctx context.Context, _ whole) (cluster.Deployed, error) {
	shards, err := indexing.Shards(d.snapshot)
	if err != nil {
		return cluster.Deployed{}, err
	}
	with := d.with
	access := cluster.Access{Etcd: with.Etcd, EtcdUser: with.EtcdUser, EtcdCAFile: string(with.EtcdCAFile),
		EtcdCertFile: with.EtcdCertFile, EtcdKeyFile: with.EtcdKeyFile, Token: with.Token, CAFile: string(with.CAFile)}
	return cluster.Deploy(ctx, access, cluster.Deployment{
		Index: cmp.Or(with.Name, filepath.Base(string(d.call.Step.Crawl))), Replicas: with.Replicas,
		Crawl: d.snapshot.FS, Shards: shards, Patience: with.Patience,
		Progress: func(served, total int) {
			d.call.Report(runner.Progress{Doing: "copying shards", Done: int64(served), Total: int64(total)})
		},
	})
}

func (d *deploy) end(_ context.Context, results []cluster.Deployed) error {
	deployed := results[0]
	if deployed.Replicas < d.with.Replicas {
		d.note(runner.Note{Warning: true, Latest: true,
			Text: fmt.Sprintf("too few nodes: shards have %d of %d replicas until more join", deployed.Replicas, d.with.Replicas)})
	}
	return d.finish(deployOutputs{deployed.Version})
}
