package console

import (
	"errors"
	"net/http"
	"time"

	"github.com/crawlplan/crawlplan/internal/app/console/control"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/cluster"
)

type searchParameters struct {
	Query   string `key:"q" help:"Words, \"a phrase\", +required, -excluded, prefix*, site:example.org, lang:de, type:pdf and FIELD:value."`
	In      string `key:"in" enum:"local,cluster" help:"Where to search. By default the cluster, if serve was given one for this crawl."`
	Offset  int    `key:"offset" min:"0" help:"The hits to skip."`
	Limit   int    `key:"limit" default:"10" min:"1" max:"100" help:"The most hits."`
	PerSite int    `key:"per_site" min:"0" help:"The most hits from one site."`
}

// Found is one page of a search's hits.
type Found struct {
	search.Result
	In      string  `json:"in"`
	Seconds float64 `json:"seconds"`
}

func (v *crawlView) onCluster() bool { return v.options.Cluster != nil && v.name == v.options.Crawl }

func (v *crawlView) search(r *http.Request, p searchParameters) (found Found, err error) {
	request := search.Request{Query: p.Query, Offset: p.Offset, Limit: p.Limit, PerSite: p.PerSite}
	if err := request.Check(); err != nil {
		return found, httpError{http.StatusBadRequest, err}
	}
	began := time.Now()
	switch {
	case p.In != "local" && v.onCluster():
		request.Partial, found.In = true, "cluster"
		if found.Result, err = v.options.Cluster.Search(r.Context(), request); err != nil {
			err = httpError{http.StatusServiceUnavailable, err}
		}
	case p.In == "cluster":
		err = httpError{http.StatusBadRequest, errors.New("this crawl has no cluster: start serve with --etcd")}
	default:
		found.In = "local"
		found.Result, err = v.crawl.Search(r.Context(), request)
	}
	found.Seconds = time.Since(began).Seconds()
	return found, err
}

// Cluster is the search cluster, and what the console has done to it.
type Cluster struct {
	Report      *cluster.Report  `json:"report"`                // nil without --etcd, and while etcd is away
	Unreachable string           `json:"unreachable,omitempty"` // why etcd cannot be asked
	Deploys     []control.Deploy `json:"deploys"`               // nil without --deploy
}

func (v *crawlView) cluster(r *http.Request, _ none) (state Cluster, err error) {
	if client := v.options.Cluster; client != nil {
		if err := client.Reach(r.Context()); err != nil {
			state.Unreachable = err.Error()
		} else {
			state.Report = new(client.Report())
		}
	}
	if v.options.Deployer != nil {
		state.Deploys, err = v.options.Deployer.Deploys(r.Context())
	}
	return state, err
}
