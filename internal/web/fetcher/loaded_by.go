package fetcher

import (
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

const publicPageReason = "a public page loads nothing from a private address"

// admit adds a request. One that a page of another origin loads gets the limits that Turn.Load would give it.
func (r *fetch) admit(request Request) {
	if request.LoadedBy == "" {
		r.add(request)
		return
	}
	origin, _ := splitURL(request.URL)
	pageOrigin, _ := splitURL(request.LoadedBy)
	asset, assetErr := r.route(origin)
	page, pageErr := r.route(pageOrigin)
	if assetErr == nil && (pageErr != nil || page.origin() != asset.origin()) {
		request.Anonymous, request.publicOnly = true, pageErr != nil || !r.isPrivate(page.host)
	}
	if request.publicOnly && r.isPrivate(asset.host) {
		r.deliver(&Response{Request: request, Outcome: outcomes.Retry, Code: outcomes.CodePrivateAddress, Reason: publicPageReason, Time: time.Now()})
		return
	}
	r.add(request)
}

// withoutPrivate gives a fetcher that reaches no private address, whatever http.allow_private says.
func (f *Fetcher) withoutPrivate() (*Fetcher, error) {
	if len(f.config.AllowPrivate) == 0 {
		return f, nil
	}
	config := f.config
	config.AllowPrivate = nil
	public, err := f.hosts.network(config)
	return &Fetcher{hosts: f.hosts, agent: f.agent, config: config, header: f.header, special: f.special, network: public}, err
}

func (r *fetch) requestPublic(j *job, wanted bodyRule) (*attempt, error) {
	client, err := r.withoutPrivate()
	if err != nil {
		return &attempt{broken: true}, err
	}
	return client.request(r.ctx, j.lane.route.anonymous(), j.Request, wanted)
}

// continuesTurn tells whether a lane's next request is for the same page as its queue's last, and so needs no delay.
// A site that has stated a Crawl-delay gets it all the same.
func (l *lane) continuesTurn() bool {
	isNext := len(l.robotsJobs) == 0 && l.head.LoadedBy != "" && l.head.LoadedBy == l.queue.lastPage
	return isNext && (l.route.ignoresRobots || l.site.rules != nil && l.site.rules.CrawlDelay == 0)
}
