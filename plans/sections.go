package plans

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// layer is the sections that one plan or step sets. A step sees a stack of them, in which later ones override earlier ones.
type layer struct {
	values   schema.Values
	places   settings.Places
	file     file // the plan that holds it
	ofStep   bool // it stands on a step, and not at the top of a plan
	disabled bool
	unused   map[string]string // by the key of each setting that has no effect: why

	pluginFields []settings.NamedField // those that its page plugins must declare
	urlsDigest   [sha256.Size]byte
}

// withSections adds the sections that a plan or step has.
func (c buildContext) withSections(source *yamltree.Node, of schema.Field) buildContext {
	added := &layer{
		values: schema.Values{}, places: settings.Places{}, unused: map[string]string{},
		file: c.document.file, ofStep: source != c.document.root, disabled: c.disabled,
	}
	for _, section := range []struct {
		key     string
		allowed dependencies
	}{{"agent", 0}, {"http", onRun}, {"recrawl", onRun}, {"urls", 0}, {"pages", 0}, {"render", 0}, {"assets", 0}} {
		if _, has := member(of, section.key); has {
			s := &settingReader{buildContext: c, field: of, allowed: section.allowed, places: added.places}
			if value := s.entry(source, section.key); value != nil {
				added.values[section.key] = value
			}
		}
	}
	if _, named := valueAt(c.layers, "agent", "name"); named != nil {
		delete(added.values, "agent") // an included plan crawls under its caller's name
	}
	if len(added.values) == 0 {
		return c
	}
	added.urlsDigest = digestOf(added.values["urls"])
	c.layers = append(slices.Clip(c.layers), added)
	if added.values["urls"] != nil && !c.disabled {
		c.plan.chains = append(c.plan.chains, c.layers)
	}
	c.checkSections(added)
	return c
}

func digestOf(value any) [sha256.Size]byte { return sha256.Sum256([]byte(formatValue(value))) }

// valueAt finds what a stack says for a key, and the layer that says it. The layer is nil if none does.
func valueAt(layers []*layer, path ...string) (any, *layer) {
	for _, layer := range slices.Backward(layers) {
		var value any = layer.values
		for _, key := range path {
			if _, later := value.(*deferred); !later {
				value = asValues(value)[key]
			}
		}
		if value != nil {
			return value, layer
		}
	}
	return nil, nil
}

// overlay sets the keys of over in a copy of base. Maps are merged, and all else is replaced.
func overlay(base, over schema.Values) schema.Values {
	merged := schema.Values{}
	maps.Copy(merged, base)
	for key, value := range over {
		if entries, isMap := value.(schema.Values); isMap {
			value = overlay(asValues(merged[key]), entries)
		}
		merged[key] = value
	}
	return merged
}

// requiredSecrets tells which sections must have their secrets. From the others, what needs a secret that is not set is left out.
type requiredSecrets struct{ http, urls, pages bool }

func (p *Plan) shared(layers []*layer, scope Scope, needs requiredSecrets) (settings.Shared, error) {
	var merged schema.Values
	for _, layer := range layers {
		merged = overlay(merged, layer.values)
	}
	if dependenciesOf(merged) != 0 {
		var err error
		if merged, err = p.evaluateLayers(layers, merged, scope, needs); err != nil {
			return settings.Shared{}, err
		}
	}
	shared, err := schema.Decode[settings.Shared](merged)
	if err != nil {
		return shared, fmt.Errorf("%s: %w", p.Path, err)
	}
	for name, value := range shared.HTTP.Headers { // those that only the run could compute
		if credential.IsHeader(name, value) {
			_, from := valueAt(layers, "http", "headers", name)
			return shared, schema.Problems{sharedCredential(name, from.places.Nearest("http.headers."+name))}
		}
	}
	p.placeURLs(&shared.URLs, layers)
	placePages(&shared.Pages, layers)
	p.placePagePlugins(shared.Pages.Plugins, layers)
	p.placeRendering(&shared, layers)
	return shared, nil
}

// evaluateLayers computes the deferred values of merged. One that stands for a whole map takes no part in the merging
// until it is computed, so the layers are then merged again.
func (p *Plan) evaluateLayers(layers []*layer, merged schema.Values, scope Scope, needs requiredSecrets) (schema.Values, error) {
	for key, value := range merged {
		needed := (key == "http" || key == "assets") && needs.http || key == "urls" && needs.urls || key == "pages" && needs.pages
		if _, err := (&evaluation{scope, p.secrets, !needed}).evaluate(schema.Values{key: value}); err != nil {
			return nil, err
		}
	}
	merged = nil
	for _, layer := range layers {
		values, err := (&evaluation{scope, p.secrets, true}).evaluate(layer.values)
		if err != nil {
			return nil, err
		}
		merged = overlay(merged, asValues(values))
	}
	return merged, nil
}

// placeURLs fills in what decoding cannot: the default normalizer, and where each plugin and test stands.
func (p *Plan) placeURLs(urls *settings.URLs, layers []*layer) {
	for key, list := range map[string][]settings.Plugin{"normalizers": urls.Normalizers, "filters": urls.Filters} {
		_, from := valueAt(layers, "urls", key)
		for i := range list {
			p.placePlugin(&list[i], from, fmt.Sprintf("urls.%s.%d", key, i))
		}
	}
	if urls.Normalizers == nil {
		urls.Normalizers = settings.DefaultNormalizers()
	}
	_, from := valueAt(layers, "urls", "tests")
	for i := range urls.Tests {
		urls.Tests[i].At = from.places.Nearest(fmt.Sprintf("urls.tests.%d.url", i))
	}
}

// folderOf gives the folder in which the programs that a plan's file names are found and started.
func (p *Plan) folderOf(plan file) string {
	if p.copies == "" {
		return filepath.Dir(plan.name)
	}
	return p.localPath(filepath.Dir(plan.path))
}

func (p *Plan) placePlugin(plugin *settings.Plugin, from *layer, path string) {
	plugin.Places = from.places.Below(path)
	holder := p.fileOfPlace(plugin.Places[""], from.file)
	plugin.Dir = p.folderOf(holder)
	// A base may take a rule file's name from a var that another plan sets.
	name, _ := plugin.With["file"].(string)
	if namer := p.fileOfPlace(plugin.Places["with.file"], holder); namer != holder && name != "" && !filepath.IsAbs(name) {
		if relative, err := filepath.Rel(filepath.Dir(holder.path), namer.locate(name).path); err == nil {
			plugin.With = overlay(plugin.With, schema.Values{"file": relative})
		}
	}
	if p.copies == "" {
		return
	}
	for key, value := range plugin.With {
		if name, ok := value.(string); ok && filepath.IsAbs(name) && settings.IsRegularFile(p.localPath(name)) {
			plugin.With[key] = p.localPath(name)
		}
	}
}
