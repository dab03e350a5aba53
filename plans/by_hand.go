package plans

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// ResolveCommand checks the settings that a command gives a step, as if the step stood in the plan, which may be nil.
// If they are wrong, the error is a [schema.Problems] whose positions have the setting's flag for their file.
func ResolveCommand(plan *Plan, catalog schema.Catalog, uses string, crawl schema.Crawl, with schema.Values) (Resolved, error) {
	l := newLoader(Recipe{}, catalog)
	l.getenv = os.Getenv
	c := buildContext{loader: l, document: &document{}, crawl: crawl}
	if plan != nil {
		l.plan.secrets, c.vars, c.layers = plan.secrets, plan.vars, plan.pageLayersOf(crawl)
	}
	source, err := yamltree.From(schema.Values{"uses": uses, "with": schema.Values{}}, schema.Position{File: uses})
	if err != nil {
		return Resolved{}, err
	}
	written := source.Get("with")
	for _, key := range slices.Sorted(maps.Keys(with)) {
		flag, err := yamltree.From(schema.Values{key: with[key]}, schema.Position{File: "--" + strings.ReplaceAll(key, "_", "-")})
		if err != nil {
			return Resolved{}, err
		}
		written.Entries = append(written.Entries, flag.Entries...)
	}
	step := c.buildCatalogStep(&Node{Uses: uses, Crawl: crawl}, source)
	if l.failed() {
		return Resolved{}, l.sorted()
	}
	return l.plan.Resolve(step, Scope{})
}

// SharedForPage gives the sections under which one page of a crawl is read. If it is to be fetched, the secrets of
// http must be set.
func (p *Plan) SharedForPage(crawl schema.Crawl, fetches bool) (settings.Shared, error) {
	shared, err := p.shared(p.layersOf(crawl), Scope{}, requiredSecrets{http: fetches, urls: true})
	if err != nil {
		return shared, err
	}
	reading, err := p.shared(p.pageLayersOf(crawl), Scope{}, requiredSecrets{pages: true})
	shared.Pages = reading.Pages
	return shared, err
}

// pageLayersOf gives the sections of a crawl's first step that reads pages under rules or plugins, or else those of the crawl.
func (p *Plan) pageLayersOf(crawl schema.Crawl) []*layer {
	for _, step := range p.Root.Steps() {
		_, from := valueAt(step.layers, "pages", "rules")
		if (from != nil || pluginLayer(step.layers) != nil) && !step.disabled && step.spec.Role.Has(schema.ReadsContent) && p.canonicalCrawl(step.Crawl) == p.canonicalCrawl(crawl) {
			return step.layers
		}
	}
	return p.layersOf(crawl)
}
