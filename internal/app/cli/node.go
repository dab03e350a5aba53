package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/crawlplan/crawlplan/internal/app/metrics"
	"github.com/crawlplan/crawlplan/internal/base/httpserver"
	"github.com/crawlplan/crawlplan/internal/search/cluster"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/search/node"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
)

type nodeCommand struct {
	crawlFlags
	clusterFlags
	Listen     string `default:"127.0.0.1:7700" placeholder:"ADDR" help:"The address to listen on (${default}). Beyond loopback it needs --token."`
	Data       string `placeholder:"DIR" help:"The folder for this node's copies of shards. Without --etcd it may be left out, or be the crawl to serve."`
	CertFile   string `and:"tls" placeholder:"FILE" help:"A certificate, to serve with TLS."`
	KeyFile    string `and:"tls" placeholder:"FILE" help:"Its key."`
	Advertise  string `group:"Cluster" placeholder:"ADDR" help:"The host:port at which others reach this node. By default the one that it listens on."`
	ReadCrawls bool   `group:"Cluster" help:"Take files that no other node has straight from the crawl's location, on S3 or in a shared folder."`
}

func (nodeCommand) Help() string {
	return "With --etcd the node joins a cluster, and serves the shards that it is given. Without, it serves the newest index of one crawl.\n\n" +
		"Examples:\n\n  crawlplan node --listen 127.0.0.1:7701 --data node1 --etcd 127.0.0.1:2379\n  crawlplan node --listen 127.0.0.1:7700"
}

func (c *nodeCommand) Run(ctx context.Context) error {
	switch {
	case len(c.Etcd) > 0 && c.Data == "":
		return usageError{errors.New("a node in a cluster needs --data")}
	case len(c.Etcd) == 0 && (c.Advertise != "" || c.ReadCrawls):
		return usageError{errors.New("--advertise and --read-crawls need --etcd")}
	}
	listener, err := httpserver.Config{Address: c.Listen, Token: c.Token, CertFile: c.CertFile, KeyFile: c.KeyFile}.Listen()
	if errors.Is(err, httpserver.ErrNeedsToken) {
		return usageError{fmt.Errorf("%w: give --token, or set CRAWLPLAN_NODE_TOKEN", err)}
	} else if err != nil {
		return err
	}
	defer listener.Close()
	var store *crawl.Store
	if c.Data != "" && len(c.Etcd) == 0 { // --data may name the crawl itself, as in Nutch's "server PORT CRAWL"
		if store, err = indexing.CrawlAt(ctx, c.Data); err != nil {
			return err
		}
	}
	var disk *node.Disk
	if c.Data != "" && store == nil {
		if disk, err = node.OpenDisk(ctx, c.Data); err != nil {
			return err
		}
		defer disk.Close()
	}
	if store == nil && len(c.Etcd) == 0 {
		opened, err := c.locate(ctx)
		if err != nil {
			return err
		}
		store = opened.store
	}
	server, log := node.NewServer(), slog.New(slog.NewTextHandler(os.Stderr, nil))
	defer server.Close()
	var updateShards func(context.Context)
	if len(c.Etcd) > 0 {
		updateShards, err = cluster.Node{Access: c.access(c.Token), URL: listener.URL(c.advertised(listener)), Disk: disk, ReadCrawls: c.ReadCrawls, Log: log}.Join(server)
	} else {
		follower := &node.Follower{Server: server, Disk: disk, Log: log, Crawl: store.FS(), Newest: indexing.NewestShards(store)}
		updateShards, err = follower.Follow, follower.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	log.Info("listening", "url", listener.URL(listener.Addr().String()))
	return listener.ServeWhile(ctx, withMetrics(server), updateShards)
}

func withMetrics(server *node.Server) http.Handler {
	registry := metrics.New()
	registry.Mount(&server.ServeMux)
	registry.NewGaugeFunc(prometheus.GaugeOpts{Name: "node_shards", Help: "Shards that the node serves."},
		func() float64 { return float64(len(server.Catalog().Serving)) })
	return registry.Time(&server.ServeMux)
}

// advertised returns the address for other nodes to use. A wildcard address is replaced by the machine's name.
func (c *nodeCommand) advertised(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(c.Listen)
	if address.IP.IsUnspecified() {
		host, _ = os.Hostname()
	}
	return cmp.Or(c.Advertise, net.JoinHostPort(cmp.Or(host, address.IP.String()), fmt.Sprint(address.Port)))
}
