package plans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

var renderWords = []string{settings.RenderNever, settings.RenderAuto, settings.RenderAlways}

// renderWhen reads render.when, which is a word, an expression that gives one, or an expression over the URL.
func (s *settingReader) renderWhen(node *yamltree.Node) any {
	word := strings.TrimSpace(node.Text)
	if holds, isBool := node.Value.(bool); isBool {
		word = map[bool]string{true: settings.RenderAlways, false: settings.RenderNever}[holds]
	}
	if slices.Contains(renderWords, word) {
		return schema.Filter{Source: word}
	}
	if plainKey.MatchString(word) {
		return s.fail(node.At, "bad-value", fmt.Sprintf("%s cannot be %s", s.name(), quote(word)),
			text.Suggest(word, "values", renderWords))
	}
	pieces, _ := expression.Split(node.Text)
	if piece, whole := soleExpression(pieces); whole && !s.literal && !s.readsURL(piece) {
		return s.computed(s.expand(node), node.At)
	}
	return s.predicate(node)
}

func (s *settingReader) readsURL(piece expression.Piece) bool {
	parsed, fault := expression.Parse(piece.Text)
	if fault != nil {
		return false
	}
	for _, reference := range parsed.References {
		if slices.Contains(keysOf(s.filterNames()), reference.Path[0]) {
			return true
		}
	}
	return false
}

// checkRendering notes whether a new layer turns rendering on, and checks its asset filters.
func (c buildContext) checkRendering(added *layer) {
	when, _ := asValues(added.values["render"])["when"].(schema.Filter)
	if (settings.Render{When: when}).IsOn() && !c.disabled {
		c.plan.renders = true
	}
	if filters := asValues(added.values["assets"])["filters"]; filters != nil {
		// They are checked as the filters of a urls section that stands in the same place.
		asURLs := &layer{values: schema.Values{"urls": schema.Values{"filters": filters}}, places: settings.Places{}, file: added.file}
		for path, at := range added.places.Below("assets") {
			asURLs.places[strings.TrimSuffix("urls."+path, ".")] = at
		}
		asURLs.urlsDigest = digestOf(filters)
		c.chainOf([]*layer{asURLs})
	}
}

// placeRendering fills in where each asset filter stands, and whether routes name pages. That holds for the whole
// plan, so that its steps agree on a page's URL.
func (p *Plan) placeRendering(shared *settings.Shared, layers []*layer) {
	shared.URLs.Routes = p.renders
	_, from := valueAt(layers, "assets", "filters")
	for i := range shared.Assets.Filters {
		p.placePlugin(&shared.Assets.Filters[i], from, fmt.Sprintf("assets.filters.%d", i))
	}
}

func saysWhenToRender(step *Node) bool {
	_, from := valueAt(step.layers, "render", "when")
	return from != nil
}
