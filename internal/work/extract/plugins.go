package extract

import (
	"context"
	"fmt"
	"maps"

	"github.com/expr-lang/expr/vm"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// pagePlugin is a plugin at its place in a plan.
type pagePlugin struct {
	*plugins.PagePlugin
	where    schema.Filter
	compiled *vm.Program // of where
	label    string      // its name and its line
	declared settings.Fields
	settable settings.Fields // those, and the fields of the rules and of the plugins before it
}

// startPlugins adds the plugins and their fields to the rules.
func (r *Rules) startPlugins(ctx context.Context, host *plugins.Host, written []settings.PagePlugin) error {
	var problems schema.Problems
	for _, entry := range written {
		started, err := host.PagePlugin(ctx, entry)
		if err != nil {
			return err
		}
		at := settings.Places(entry.Places).Nearest("")
		plugin := &pagePlugin{PagePlugin: started, where: entry.Where, declared: started.Fields()}
		plugin.label = fmt.Sprintf("%s (%s)", text.Escape(started.Name()), schema.Position{File: at.File, Line: at.Line})
		if plugin.compiled, err = compileWhere(entry.Where); err != nil {
			return fmt.Errorf("where of the plugin %s: %w", plugin.label, err)
		}
		problems = append(problems, r.addFields(plugin, at)...)
		plugin.settable = maps.Clone(r.fields)
		r.plugins = append(r.plugins, plugin)
	}
	for _, entry := range written {
		problems = append(problems, r.unknownFields(entry.NamedFields)...)
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

func (r *Rules) addFields(plugin *pagePlugin, at schema.Position) (problems schema.Problems) {
	for _, name := range plugin.declared.Names() {
		field := plugin.declared[name]
		earlier, seen := r.fields[name]
		if !seen {
			r.fields[name] = field
		} else if field.Shape() != earlier.Shape() {
			problems = append(problems, schema.Problem{
				At: at, Code: "conflicting-keys", Fix: "a field is one column of an export: give both the same type, or rename one",
				What: fmt.Sprintf("the field %s is %s in this plugin, and %s at %s:%d", name, field.Shape(), earlier.Shape(), earlier.At.File, earlier.At.Line),
			})
		}
	}
	return problems
}

func (r *Rules) unknownFields(named []settings.NamedField) (problems schema.Problems) {
	for _, field := range named {
		if _, known := r.fields[field.Name]; known {
			continue
		}
		fix := "declare it in the plugin, or add it under fields in a rule of pages"
		if len(r.fields) > 0 {
			fix = text.Suggest(field.Name, "fields", r.fields.Names())
		}
		problems = append(problems, schema.Problem{At: field.At, Code: "unknown-name", Fix: fix,
			What: fmt.Sprintf("no page rule or plugin has the field %q", field.Name)})
	}
	return problems
}
