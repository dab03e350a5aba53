package console

import (
	"net/http"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
)

func (v *crawlView) overview(r *http.Request, _ none) (browse.Overview, error) {
	return v.crawl.Overview(r.Context())
}

func (v *crawlView) top(r *http.Request, _ none) (browse.Ranking, error) {
	return v.crawl.Ranking(r.Context())
}

func (v *crawlView) urls(r *http.Request, filter browse.Filter) (browse.Listing, error) {
	return v.crawl.URLs(r.Context(), filter)
}

func (v *crawlView) broken(r *http.Request, query browse.BrokenQuery) (browse.BrokenLinks, error) {
	return v.crawl.Broken(r.Context(), query)
}

type urlParameters struct {
	URL   string `key:"url" required:"true" help:"Any URL, whether the crawl knows it or not."`
	Links string `key:"links" enum:"stored,all" default:"stored" help:"With all, a large crawl whose link table is out of date has every page's links read."`
}

func (v *crawlView) url(r *http.Request, p urlParameters) (browse.Page, error) {
	return v.crawl.Page(r.Context(), p.URL, p.Links == "all")
}

type versionParameters struct {
	URL     string `key:"url" required:"true" help:"The URL, as the crawl spells it."`
	Segment string `key:"segment" help:"The segment that holds the version. By default the newest version is taken."`
}

func (v *crawlView) version(r *http.Request, p versionParameters) (browse.Version, error) {
	return v.crawl.Version(r.Context(), p.URL, p.Segment)
}

func (v *crawlView) body(r *http.Request, p versionParameters) (browse.Download, error) {
	return v.crawl.Body(r.Context(), p.URL, p.Segment)
}

func (v *crawlView) dom(r *http.Request, p versionParameters) (browse.Download, error) {
	return v.crawl.DOM(r.Context(), p.URL, p.Segment)
}

type compareParameters struct {
	URL  string `key:"url" required:"true" help:"The URL, as the crawl spells it."`
	Old  string `key:"old" required:"true" help:"The segment that holds one version."`
	New  string `key:"new" required:"true" help:"The segment that holds the other."`
	Part string `key:"part" enum:"text,source" default:"text" help:"What to compare."`
}

func (v *crawlView) compare(r *http.Request, p compareParameters) (browse.Comparison, error) {
	return v.crawl.Compare(r.Context(), p.URL, p.Old, p.New, p.Part == "source")
}
