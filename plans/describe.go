package plans

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// Setting is one value of a plan, as text that may be shown. What is not known before the run is spelled as in the plan.
type Setting struct {
	Key       string // such as with.top, or urls.filters.regex.with.rules
	Value     string
	Items     []string // of a list
	Default   bool     // the plan does not set it
	Late      bool     // it reads steps or round
	From      string   // the file and line that set it, or --var
	ItemsFrom []string // the same for each of Items

	exact string // Value before anything in it was hidden
	rule  int    // the number of the page rule that it is part of, or 0
}

// Settings lists what a node itself sets, and the defaults of a Step. For the Root it lists the top of the plan.
func (p *Plan) Settings(node *Node) []Setting {
	d := describer{plan: p, places: p.placesOf(node)}
	if node == p.Root {
		d.add("vars", anything, p.vars)
		for _, key := range []string{"workspace", "keep", "notify"} {
			field, _ := member(planField, key)
			value := map[string]any{"workspace": p.Workspace, "keep": p.Keep, "notify": p.notify}[key]
			if value != nil {
				d.add(key, field, value)
				last := &d.settings[len(d.settings)-1]
				last.Default = last.Value == field.Default
			}
		}
	}
	d.control(node)
	if node.Kind == Step {
		d.add("with", object(node.spec.Settings), node.with)
	} else {
		d.add("with", anything, node.vars)
	}
	d.sections(node)
	return d.settings
}

type describer struct {
	plan       *Plan
	settings   []Setting
	places     settings.Places
	item       string // the path of the plugin or page rule that is being described
	noDefaults bool
	hide       bool
}

func (d *describer) control(node *Node) {
	if node.item != nil {
		d.single("item", anything, node.item)
	}
	for _, entry := range []struct {
		key   string
		value any
		isSet bool
	}{
		{"if", node.condition, node.condition != nil},
		{"repeat.max", node.Max, node.Kind == Repeat},
		{"repeat.until", node.until, node.until != nil},
		{"retry.max", node.Retry.Max, node.Retry.Max > 0},
		{"retry.delay", node.Retry.Delay, node.Retry.Max > 0},
		{"timeout", node.Timeout, node.Timeout > 0},
		{"continue_on_error", true, node.ContinueOnError},
	} {
		if entry.isSet {
			d.add(entry.key, anything, entry.value)
		}
	}
	if node.Kind == Step && node.Crawl != "main" {
		d.add("crawl", schema.Field{Kind: schema.KindCrawl}, string(node.Crawl))
	}
}

func (d *describer) sections(node *Node) {
	var merged schema.Values
	for _, layer := range node.ownLayers {
		merged = overlay(merged, layer.values)
	}
	d.noDefaults = node != d.plan.Root
	for _, field := range sharedFields {
		d.add(field.Key, field, merged[field.Key])
	}
	if _, from := valueAt(node.ownLayers, "urls", "normalizers"); from == nil && !d.noDefaults {
		d.list("urls.normalizers", anything, []any{settings.DefaultNormalizers()[0].Uses})
		d.settings[len(d.settings)-1].Default = true
	}
}

func (d *describer) add(key string, field schema.Field, value any) {
	isPlugins := key == "urls.filters" || key == "urls.normalizers" || key == "pages.plugins" || key == "assets.filters"
	defer func(hide bool) { d.hide = hide }(d.hide)
	d.hide = d.hide || field.Secret || credential.IsName(key[strings.LastIndexByte(key, '.')+1:])
	entries, isMap := value.(schema.Values)
	items, isList := value.([]any)
	switch {
	case field.Kind == schema.KindObject && (isMap || value == nil):
		for _, member := range field.Fields {
			if member.Kind != schema.KindObject || entries[member.Key] != nil {
				d.add(key+"."+member.Key, member, entries[member.Key])
			}
		}
	case isMap:
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			d.add(key+"."+name, itemField(field), entries[name])
		}
	case isList && isPlugins:
		d.plugins(key, items)
	case isList && key == "pages.rules":
		d.pageRules(itemField(field), items)
	case isList && key == "pages.tests":
		d.pageTests(items)
	case isList:
		d.list(key, itemField(field), items)
	case value != nil:
		d.single(key, field, value)
	case !d.noDefaults && (field.Default != "" || field.Kind == schema.KindBool):
		text := field.Default
		if parsed, _ := field.Parse(text); text == "" || parsed != nil {
			text = formatValue(parsed)
		}
		d.settings = append(d.settings, Setting{Key: key, Value: text, Default: true, exact: text})
	}
}

func (d *describer) single(key string, field schema.Field, value any) {
	shown, exact := d.format(field, value)
	d.settings = append(d.settings, Setting{Key: key, Value: shown, Late: dependenciesOf(value)&onRun != 0, From: d.origin(key), exact: exact})
}

func (d *describer) list(key string, field schema.Field, items []any) {
	setting := Setting{Key: key, Late: dependenciesOf(items)&onRun != 0, Items: []string{}, From: d.origin(key)}
	var exacts []string
	for i, item := range items {
		shown, exact := d.format(field, item)
		setting.ItemsFrom = append(setting.ItemsFrom, d.origin(fmt.Sprintf("%s.%d", key, i)))
		setting.Items, exacts = append(setting.Items, shown), append(exacts, exact)
	}
	setting.Value, setting.exact = "["+strings.Join(setting.Items, ", ")+"]", "["+strings.Join(exacts, ", ")+"]"
	d.settings = append(d.settings, setting)
}

// plugins keys each plugin by its name and not its place, so that adding one does not seem to change the others.
func (d *describer) plugins(key string, plugins []any) {
	var names []any
	for _, plugin := range plugins {
		values := asValues(plugin)
		name := formatValue(plugin)
		if command, isProgram := values["run"].([]any); isProgram {
			name = strings.ReplaceAll(strings.Trim(formatValue(command), "[]"), ", ", " ")
		} else if values != nil {
			name = formatValue(values["uses"])
		}
		for base, n := name, 2; slices.Contains(names, any(name)); n++ {
			name = fmt.Sprintf("%s#%d", base, n)
		}
		names = append(names, credential.Hide(name))
	}
	d.list(key, anything, names)
	for i, plugin := range plugins {
		d.inItem(key, i, func() {
			for _, part := range []string{"with", "env", "sha256", "where", "timeout", "processes"} {
				d.add(fmt.Sprintf("%s.%s.%s", key, names[i], part), schema.Field{Secret: part == "env"}, asValues(plugin)[part])
			}
		})
	}
}

// format gives a value as it may be shown, and as it is. Paths are relative to the plan, wherever that lies.
func (d *describer) format(field schema.Field, value any) (shown, exact string) {
	isPath := field.Kind == schema.KindFile || field.Kind == schema.KindPath || field.Kind == schema.KindCrawl
	if path, ok := value.(string); ok && isPath {
		value = d.plan.relative(path)
	}
	exact = formatValue(value)
	value = mapText(value, d.plan.maskVars)
	if _, isText := value.(string); isText && d.hide {
		return credential.Mask, exact
	}
	return credential.Hide(formatValue(withoutCredentials(value))), exact
}

// withoutCredentials hides the entries of a map, such as an item of a list of sites, whose keys look like a secret's.
func withoutCredentials(value any) any {
	if items, isList := value.([]any); isList {
		shown := make([]any, len(items))
		for i, item := range items {
			shown[i] = withoutCredentials(item)
		}
		return shown
	}
	entries, isMap := value.(schema.Values)
	if !isMap {
		return value
	}
	shown := schema.Values{}
	for key, entry := range entries {
		if _, isText := entry.(string); isText && credential.IsName(key) {
			entry = credential.Mask
		}
		shown[key] = withoutCredentials(entry)
	}
	return shown
}

// relative spells a path from the plan's folder, unless the two have nothing in common.
func (p *Plan) relative(path string) string {
	dir := filepath.Dir(p.file.path)
	relative, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsAbs(path) || strings.HasPrefix(relative, filepath.Join("..", "..", "..")) {
		return path
	}
	return filepath.ToSlash(relative)
}
