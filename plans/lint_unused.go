package plans

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// checkUse warns of the settings of a section that have no effect. One that a foreach or an included
// plan brings in many times has an effect if it has one anywhere.
func (l *loader) checkUse(steps []*Node) {
	below := map[*layer][]*Node{}
	for _, step := range steps {
		for _, layer := range step.layers {
			below[layer] = append(below[layer], step)
		}
	}
	type finding struct {
		layer *layer
		key   string
		at    schema.Position
		why   string
	}
	var findings []finding
	used := map[schema.Position]bool{}
	l.plan.Root.Walk(func(node *Node) {
		for _, layer := range node.ownLayers {
			for _, path := range layer.settingPaths() {
				key := strings.Join(path, ".")
				at := layer.places.Nearest(key)
				if why := whyUnused(layer, path, readersOf(path[0], below[layer])); why == "" || layer.disabled {
					used[at] = true
				} else {
					findings = append(findings, finding{layer, key, at, why})
				}
			}
		}
	})
	for _, f := range findings {
		if used[f.at] {
			continue
		}
		f.layer.unused[f.key] = fmt.Sprintf("%s on line %d %s", f.key, f.at.Line, f.why)
		fix := "remove it, or move it to the steps that it is meant for"
		if f.key == "urls.filters" || f.key == "urls.normalizers" {
			fix = "a list further in replaces this one whole: put all of the rules in one list, on the steps that they are meant for"
		}
		if strings.HasPrefix(f.key, "render.") {
			fix = "set render.when on the plan or on a step that fetches, or remove it"
		}
		l.warn(f.at, "unused-setting", fmt.Sprintf("%s has no effect: it %s", f.key, f.why), fix)
	}
}

// settingPaths lists the values that a layer sets. Tests are no setting, and each list of them is run.
func (l *layer) settingPaths() (paths [][]string) {
	var add func(path []string, value any)
	add = func(path []string, value any) {
		entries, isMap := value.(schema.Values)
		if !isMap && (len(path) != 2 || path[1] != "tests") {
			paths = append(paths, path)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			add(append(slices.Clip(path), key), entries[key])
		}
	}
	for _, section := range []string{"http", "recrawl", "urls", "pages", "render", "assets"} {
		if l.values[section] != nil {
			add([]string{section}, l.values[section])
		}
	}
	return paths
}

// readersOf picks the steps by which a section's use is judged. Where pages are crawled, it is there for that: a
// filter that only inject or index sees keeps no page from being fetched.
func readersOf(section string, steps []*Node) []*Node {
	var crawling, others []*Node
	for _, step := range steps {
		switch {
		case section == "pages" && !step.spec.Role.Has(schema.ReadsContent):
		case section == "render" && !step.spec.Fetches:
		case section == "pages", section == "render", section == "http" && step.spec.Fetches:
			crawling = append(crawling, step)
		case section == "http" && !step.spec.Role.Has(schema.MergesSegments): // which slices by queue_by
		case section != "http" && step.spec.Role.Has(schema.PicksURLs|schema.FetchesLists|schema.FollowsLinks):
			crawling = append(crawling, step)
		case len(step.access()) > 0:
			others = append(others, step)
		}
	}
	if len(crawling) > 0 {
		return crawling
	}
	return others
}

// whyUnused gives "" for a setting that has an effect. The top of a plan also serves commands, so it needs no step.
func whyUnused(in *layer, path []string, readers []*Node) string {
	if len(readers) == 0 {
		if in.ofStep {
			return "stands where no step reads " + path[0]
		}
		return ""
	}
	if path[0] == "render" && !slices.ContainsFunc(readers, saysWhenToRender) {
		return "needs render.when, which is never by default"
	}
	own, _ := valueAt([]*layer{in}, path...)
	var override *layer
	for _, step := range readers {
		value, from := valueAt(step.layers, path...)
		if from == in || from == nil || dependenciesOf(value)&unknowable != 0 || subsumes(value, own, from, in) {
			return ""
		}
		override = from
	}
	at := override.places.Nearest(strings.Join(path, "."))
	return fmt.Sprintf("is overridden at %s:%d", at.File, at.Line)
}

// subsumes tells whether an inner layer's value says all that an outer one's does.
func subsumes(inner, outer any, innerLayer, outerLayer *layer) bool {
	innerItems, _ := inner.([]any)
	outerItems, isList := outer.([]any)
	if !isList {
		return formatValue(inner) == formatValue(outer)
	}
	sameFolder := filepath.Dir(innerLayer.file.path) == filepath.Dir(outerLayer.file.path)
	for _, item := range outerItems {
		namesFile := asValues(item)["run"] != nil || asValues(asValues(item)["with"])["file"] != nil
		if namesFile && !sameFolder || !slices.ContainsFunc(innerItems, func(other any) bool { return formatValue(other) == formatValue(item) }) {
			return false
		}
	}
	return true
}

// markUnusedTests notes which tests are about rules that have no effect.
func markUnusedTests(tests []settings.URLTest, layers []*layer) {
	whyUnused := func(list string) string {
		if _, from := valueAt(layers, "urls", list); from != nil {
			return from.unused["urls."+list]
		}
		return ""
	}
	for i, test := range tests {
		if test.Becomes != "" && test.Expect == "accept" {
			tests[i].Unused = whyUnused("normalizers")
		} else {
			tests[i].Unused = whyUnused("filters")
		}
	}
}
