package plans

import (
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// placePagePlugins fills in where each plugin stands, and the fields that the plan expects of them.
func (p *Plan) placePagePlugins(list []settings.PagePlugin, layers []*layer) {
	_, from := valueAt(layers, "pages", "plugins")
	for i := range list {
		p.placePagePlugin(&list[i], from, i)
	}
	if len(list) > 0 {
		list[0].NamedFields = from.pluginFields
	}
}

func (p *Plan) placePagePlugin(plugin *settings.PagePlugin, from *layer, index int) {
	program := plugin.Program()
	p.placePlugin(&program, from, fmt.Sprintf("pages.plugins.%d", index))
	plugin.Dir, plugin.Places = program.Dir, program.Places
}

// checkPagePlugins checks what can be checked without starting them, and notes their files.
func (c buildContext) checkPagePlugins(added *layer) {
	items, _ := asValues(added.values["pages"])["plugins"].([]any)
	for i, item := range items {
		values := asValues(item)
		plugin, err := schema.Decode[settings.PagePlugin](asValues(zeroed(item)))
		if err != nil || values["run"] == nil || dependenciesOf([]any{values["run"], values["sha256"]}) != 0 {
			continue // a wrong value has been reported
		}
		c.plan.placePagePlugin(&plugin, added, i)
		for _, problem := range plugins.PreviewProgram(plugin.Program()) {
			c.add(problem)
		}
		c.noteProgramFiles(plugin.Program())
	}
}

// pluginLayer gives the layer whose page plugins are in force, or nil if there are none.
func pluginLayer(layers []*layer) *layer {
	value, from := valueAt(layers, "pages", "plugins")
	if items, isList := value.([]any); isList && len(items) == 0 {
		return nil
	}
	return from
}

// leaveFieldToPlugins notes a field that no page rule has. Only the plugins can say whether they have it, so it is
// checked when they start.
func (c buildContext) leaveFieldToPlugins(name string, at schema.Position) {
	from := pluginLayer(c.layers)
	if named := (settings.NamedField{Name: name, At: at}); !c.disabled && !slices.Contains(from.pluginFields, named) {
		from.pluginFields = append(from.pluginFields, named)
	}
}
