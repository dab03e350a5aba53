package plans

import (
	"fmt"
	"maps"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// IsComposed tells whether a base or a var file has a part in the plan, so that a setting's origin is worth showing.
func (p *Plan) IsComposed() bool { return len(p.bases)+len(p.varFiles) > 0 }

// Origin gives the file and line at which a node stands.
func (n *Node) Origin() string { return originOf(n.At) }

func originOf(at schema.Position) string {
	if at.Line == 0 {
		return at.File
	}
	return fmt.Sprintf("%s:%d", at.File, at.Line)
}

// placesOf tells where the settings of a node stand.
func (p *Plan) placesOf(node *Node) settings.Places {
	places := settings.Places{"": node.At}
	for _, layer := range node.ownLayers {
		maps.Copy(places, layer.places)
	}
	maps.Copy(places, node.places)
	if node != p.Root {
		return places
	}
	var add func(path string, value *yamltree.Node)
	add = func(path string, value *yamltree.Node) {
		name, isVar := strings.CutPrefix(path, "vars.")
		if _, isGiven := p.recipe.Vars[name]; isVar && isGiven {
			places[path] = schema.Position{File: "--var"}
			if at, inFile := p.givenAt[name]; inFile {
				places[path] = at
			}
		} else if value != nil {
			places[path] = value.At
			for _, entry := range value.Entries {
				add(path+"."+entry.Key.Text, entry.Value)
			}
		}
	}
	for _, key := range []string{"vars", "workspace", "keep", "notify"} {
		add(key, p.source.Get(key))
	}
	return places
}

// origin gives where a setting stands.
func (d *describer) origin(key string) string {
	if d.item != "" {
		key = d.item
	}
	return originOf(d.places.Nearest(key))
}

// inItem describes a plugin or a page rule, whose settings go by other keys than their places do.
func (d *describer) inItem(list string, index int, describe func()) {
	d.item = fmt.Sprintf("%s.%d", list, index)
	describe()
	d.item = ""
}
