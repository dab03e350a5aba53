package extract

import (
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/store/record"
)

// FieldNames lists the fields that the rules and plugins look for on a page, without reading it. A name may come twice.
func (r *Rules) FieldNames(page *record.Page) (names []string, err error) {
	recipe, err := r.recipeFor(page)
	if err != nil || recipe.skip {
		return nil, err
	}
	for _, i := range recipe.rules {
		names = slices.AppendSeq(names, maps.Keys(r.rules[i].Fields))
	}
	for _, plugin := range recipe.plugins {
		names = slices.AppendSeq(names, maps.Keys(plugin.declared))
	}
	return names, nil
}
