package cli

import (
	"github.com/crawlplan/crawlplan/internal/search/cluster"
)

// clusterFlags is for every command that reaches etcd or search nodes.
type clusterFlags struct {
	etcdFlags
	Token string `group:"Cluster" env:"CRAWLPLAN_NODE_TOKEN" help:"The nodes' token."`
}

// etcdFlags is clusterFlags without --token, for a command that has a --token of its own.
type etcdFlags struct {
	Etcd         []string `group:"Cluster" placeholder:"ADDR" help:"The cluster's etcd, as host:port or https://host:port. Separate several with commas."`
	CAFile       string   `group:"Cluster" name:"ca-file" placeholder:"FILE" help:"The authority behind the nodes' certificates."`
	EtcdUser     string   `group:"Cluster" env:"CRAWLPLAN_ETCD_USER" placeholder:"NAME:PASSWORD" help:"The user for etcd."`
	EtcdCAFile   string   `group:"Cluster" name:"etcd-ca-file" placeholder:"FILE" help:"The authority behind etcd's certificate."`
	EtcdCertFile string   `group:"Cluster" placeholder:"FILE" help:"The client certificate for etcd."`
	EtcdKeyFile  string   `group:"Cluster" placeholder:"FILE" help:"Its key."`
}

func (f etcdFlags) access(token string) cluster.Access {
	return cluster.Access{Etcd: f.Etcd, EtcdUser: f.EtcdUser, EtcdCAFile: f.EtcdCAFile, EtcdCertFile: f.EtcdCertFile, EtcdKeyFile: f.EtcdKeyFile,
		Token: token, CAFile: f.CAFile}
}
