package console

import (
	"errors"
	"net/http"
	"reflect"
)

// routes lists every endpoint except static files, /metrics, /healthz and the OpenAPI document.
func routes() []route {
	const post = http.MethodPost
	return []route{
		define(routeSpec{name: "runs", page: "/{$}", api: "/api/runs", title: "Runs", takesCrawl: true,
			summary: "List the workspace's runs, newest first."}, (*crawlView).history),
		define(routeSpec{name: "run", page: "/runs/{id}", api: "/api/runs/{id}", title: "Run", takesCrawl: true,
			summary: "Show a run: its graph, its steps and its speed."}, (*crawlView).run),
		define(routeSpec{name: "fetching", page: "/fetching", api: "/api/fetching", title: "Fetching", takesCrawl: true,
			summary: "Show a run's speed and status lines, and its slow and failing hosts."}, (*crawlView).fetching),
		define(routeSpec{name: "crawl", page: "/crawl", api: "/api/crawl", title: "Crawl", takesCrawl: true,
			summary: "Count the crawl's URLs by status, host and depth."}, (*crawlView).overview),
		define(routeSpec{name: "urls", page: "/urls", api: "/api/urls", title: "URLs", takesCrawl: true, concurrency: 4,
			summary: "List the URLs that a filter takes."}, (*crawlView).urls),
		define(routeSpec{name: "url", page: "/url", api: "/api/url", title: "URL", takesCrawl: true, concurrency: 4,
			summary: "Explain any URL, with its versions, content, fields, text and links."}, (*crawlView).url),
		define(routeSpec{name: "version", page: "/version", api: "/api/version", title: "Version", takesCrawl: true, concurrency: 4,
			summary: "Show one stored version of a URL."}, (*crawlView).version),
		define(routeSpec{name: "compare", page: "/compare", api: "/api/compare", title: "Changes", takesCrawl: true, concurrency: 2,
			summary: "Compare two stored versions of a URL."}, (*crawlView).compare),
		define(routeSpec{name: "body", api: "/api/body", takesCrawl: true, concurrency: 2,
			summary: "Download the stored body of a version of a URL."}, (*crawlView).body),
		define(routeSpec{name: "dom", api: "/api/dom", takesCrawl: true, concurrency: 2,
			summary: "Download the DOM of a rendered version of a URL."}, (*crawlView).dom),
		define(routeSpec{name: "broken", page: "/broken", api: "/api/broken", title: "Broken links", takesCrawl: true,
			summary: "List the broken links, anchors and assets, or the links that could not be checked."}, (*crawlView).broken),
		define(routeSpec{name: "top", page: "/top", api: "/api/top", title: "Top pages", takesCrawl: true,
			summary: "List the pages with the best scores."}, (*crawlView).top),
		define(routeSpec{name: "search", page: "/search", api: "/api/search", title: "Search", takesCrawl: true, concurrency: 8,
			summary: "Search the crawl's index, here or on the cluster."}, (*crawlView).search),
		define(routeSpec{name: "cluster", page: "/cluster", api: "/api/cluster", title: "Cluster", takesCrawl: true,
			summary: "Show the search cluster's nodes and shards, and this console's deploys."}, (*crawlView).cluster),
		define(routeSpec{name: "start", method: post, page: "/runs", api: "/api/runs", title: "The run was not started",
			summary: "Start a run of the plan, or resume one that was interrupted."}, (*crawlView).start),
		define(routeSpec{name: "cancel", method: post, page: "/runs/{id}/cancel", api: "/api/runs/{id}/cancel", title: "The run was not cancelled",
			summary: "Ask a run of the plan to save its work and stop."}, (*crawlView).cancel),
		define(routeSpec{name: "notify", method: post, api: "/api/notifications", body: reflect.TypeFor[Notification](),
			summary: "Take a plan's notify post, and deploy the run's index if the console is set to."}, (*crawlView).notify),
	}
}

func unknownRoute() route {
	return define(routeSpec{name: "failure", title: "Not found"}, func(*crawlView, *http.Request, none) (none, error) {
		return none{}, httpError{http.StatusNotFound, errors.New("there is nothing at this address")}
	})
}

type none struct{}
