// Package console is the web console: pages rendered on the server, a JSON API with the same answers, and the
// requests that control runs and deploys.
package console

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/app/console/control"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/app/metrics"
	"github.com/crawlplan/crawlplan/internal/search/cluster"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
)

//go:embed templates static
var files embed.FS

// Options is what a console shows, and what it may do.
type Options struct {
	Catalog   schema.Catalog
	Workspace storage.FS
	Crawl     schema.Crawl // the one that pages show unless they name another of the plan's
	Rules     *browse.Rules
	Launcher  *control.Launcher // nil: runs are only watched
	Cluster   *cluster.Client   // nil: searches are local
	Deployer  *control.Deployer // nil: a notification deploys nothing
	Token     string            // that the listener asks for, if it does
	Hosts     []string          // the names, beside localhost, by which it is reached
	Log       *slog.Logger
}

// Console answers requests. It relies on its listener to ask for the token.
type Console struct {
	http.Handler
	options       Options
	background    context.Context
	runs          *runs.Watcher
	notifications prometheus.Counter

	mutex sync.Mutex
	views map[schema.Crawl]*crawlView
}

// crawlView is the console with one crawl selected. Handlers are its methods.
type crawlView struct {
	*Console
	name      schema.Crawl
	crawl     *browse.Crawl
	templates *template.Template
}

// New returns a console whose work in the background ends with the context.
func New(ctx context.Context, options Options) (*Console, error) {
	c := &Console{options: options, background: ctx, runs: runs.NewWatcher(options.Catalog, options.Workspace), views: map[schema.Crawl]*crawlView{}}
	if _, err := c.viewOf(""); err != nil {
		return nil, err
	}
	registry := metrics.New()
	registry.MustRegister(collector{c})
	c.notifications = registry.NewCounter(prometheus.CounterOpts{Name: "notifications_total", Help: "Notifications received from runs."})

	mux, all := http.NewServeMux(), routes()
	for _, route := range all {
		if route.page != "" {
			mux.HandleFunc(route.method+" "+route.page, c.pageHandler(route))
		}
		mux.HandleFunc(route.method+" "+route.api, c.apiHandler(route))
	}
	description := describeAPI(all)
	mux.HandleFunc("GET /api/openapi.json", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, description) })
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.Handle("GET /metrics", registry.Handler())
	mux.HandleFunc("GET /healthz", c.health)
	mux.HandleFunc("GET /runs", toHistory)
	mux.HandleFunc("GET /runs/{$}", toHistory)
	mux.HandleFunc("GET /api/", c.apiHandler(unknownRoute()))
	mux.HandleFunc("GET /", c.pageHandler(unknownRoute()))
	c.Handler = c.guard(registry.Time(mux))
	return c, nil
}

// toHistory is for those who cut the id off a run's address.
func toHistory(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, (&url.URL{Path: "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
}

// Run runs the deployer until ctx ends. It then cancels the run that the console started and waits for it, so the
// console must still be serving: that run may post a notification.
func (c *Console) Run(ctx context.Context) {
	if c.options.Deployer != nil {
		c.options.Deployer.Run(ctx)
	}
	<-ctx.Done()
	if c.options.Launcher != nil {
		c.options.Launcher.Close(context.WithoutCancel(ctx))
	}
}

// Close frees the crawls, once requests have ended.
func (c *Console) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, v := range c.views {
		v.crawl.Close()
	}
}

// crawls lists the crawls that may be shown, so that a request cannot name any other folder or bucket.
func (c *Console) crawls() []schema.Crawl {
	names := []schema.Crawl{c.options.Crawl}
	if plan := c.options.Rules.Plan(); plan != nil {
		names = append(names, plan.Written()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Console) viewOf(name schema.Crawl) (*crawlView, error) {
	name = cmp.Or(name, c.options.Crawl)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if known := c.views[name]; known != nil {
		return known, nil
	}
	if !slices.Contains(c.crawls(), name) {
		return nil, httpError{http.StatusNotFound, fmt.Errorf("the plan has no crawl %q", name)}
	}
	store, err := crawl.Open(c.background, c.options.Workspace, name)
	if err != nil {
		return nil, err
	}
	v := &crawlView{Console: c, name: name, crawl: browse.Open(c.background, name, store, c.options.Rules)}
	v.templates = template.Must(template.New("").Funcs(formats()).Funcs(v.functions()).ParseFS(files, "templates/*.html"))
	c.views[name] = v
	return v, nil
}

// health needs no token, so the cause of a failure goes only to the log.
func (c *Console) health(w http.ResponseWriter, r *http.Request) {
	if _, err := c.runs.History(r.Context(), 0, 0); err != nil {
		c.options.Log.Warn("the health check failed: " + err.Error())
		http.Error(w, "the workspace cannot be read", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
