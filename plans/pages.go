package plans

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/schema"
)

// PageSuites gives the page rules that are in force wherever the plan has page tests, with those tests.
func (p *Plan) PageSuites() (suites []settings.Pages, err error) {
	for _, layers := range p.pageSuites {
		shared, err := p.shared(layers, Scope{}, requiredSecrets{pages: true})
		if err != nil {
			return nil, err
		}
		if _, from := valueAt(layers, "pages", "rules"); from != nil {
			for i := range shared.Pages.Tests {
				shared.Pages.Tests[i].Unused = from.unused["pages.rules"]
			}
		}
		suites = append(suites, shared.Pages)
	}
	return suites, nil
}

// placePages fills in where each rule, field and test stands.
func placePages(pages *settings.Pages, layers []*layer) {
	_, from := valueAt(layers, "pages", "rules")
	for i := range pages.Rules {
		path := fmt.Sprintf("pages.rules.%d", i)
		pages.Rules[i].At = from.places.Nearest(path)
		placeFields(pages.Rules[i].Fields, from.places, path)
	}
	_, from = valueAt(layers, "pages", "tests")
	for i := range pages.Tests {
		pages.Tests[i].Places = from.places.Below(fmt.Sprintf("pages.tests.%d", i))
	}
}

func placeFields(fields settings.Fields, places settings.Places, owner string) {
	for name, field := range fields {
		path := owner + ".fields." + name
		field.At = places.Nearest(path)
		placeFields(field.Fields, places, path)
		fields[name] = field
	}
}

// fieldNames lists the fields of the page rules in force. It is false if a mistake or an unknown value hides some.
func fieldNames(layers []*layer) (names []string, isKnown bool) {
	value, _ := valueAt(layers, "pages", "rules")
	rules, _ := value.([]any)
	for _, rule := range rules {
		names = slices.AppendSeq(names, maps.Keys(asValues(asValues(rule)["fields"])))
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), dependenciesOf(value) == 0
}

// filterNames gives what a where sees beside the names of all expressions.
func (s *settingReader) filterNames() []schema.Field {
	page := schema.Describe[settings.PageView]()
	switch s.field.Format {
	case "render":
		return schema.Describe[settings.RenderView]()
	case "page":
		return page
	case "entry-and-page":
		fields := schema.Field{Key: "fields", Kind: schema.KindMap, Item: &anything}
		page = slices.DeleteFunc(page, func(name schema.Field) bool { return slices.Contains(keysOf(s.catalog.Record), name.Key) })
		return slices.Concat(s.catalog.Record, page, []schema.Field{fields})
	}
	return s.catalog.Record
}

// checkColumn checks a name such as fields.price. The step knows its other columns.
func (c buildContext) checkColumn(name string, at schema.Position) {
	if path, isField := strings.CutPrefix(name, "fields."); isField {
		field, _, _ := strings.Cut(path, ".")
		c.checkFieldName(field, at)
	}
}

// checkFieldName reports a name that no page rule in force gives a field, and that no plugin might.
func (c buildContext) checkFieldName(name string, at schema.Position) (isValid bool) {
	names, isKnown := fieldNames(c.layers)
	if !isKnown || slices.Contains(names, name) {
		return true
	}
	if pluginLayer(c.layers) != nil {
		c.leaveFieldToPlugins(name, at)
		return true
	}
	fix := "add it under fields in a rule of pages"
	if len(names) > 0 {
		fix = text.Suggest(name, "fields", names)
	}
	c.report(at, "unknown-name", "no page rule has the field "+quote(name), fix)
	return false
}

func (c buildContext) checkPages(added *layer) {
	own := asValues(added.values["pages"])
	if own["tests"] != nil && !c.disabled {
		c.plan.pageSuites = append(c.plan.pageSuites, c.layers)
	}
	c.checkPagePlugins(added)
	own = schema.Values{"rules": own["rules"], "tests": own["tests"]} // the plugins may read secrets
	pages, err := schema.Decode[settings.Pages](own)
	if err != nil || dependenciesOf(own) != 0 {
		return // each wrong value has been reported
	}
	placePages(&pages, c.layers)
	first := settings.Fields{}
	for i, rule := range pages.Rules {
		if rule.Content != "" && rule.Content != settings.ContentAuto && rule.Content != settings.ContentAll {
			if err := selector.Check("css", rule.Content); err != nil {
				c.report(added.places.Nearest(fmt.Sprintf("pages.rules.%d.content", i)), "bad-value", "content must be auto, all or a CSS selector", err.Error())
			}
		}
		c.checkFields(rule.Fields)
		for _, name := range rule.Fields.Names() {
			earlier, seen := first[name]
			if field := rule.Fields[name]; !seen {
				first[name] = field
			} else if field.Shape() != earlier.Shape() {
				c.report(field.At, "conflicting-keys", fmt.Sprintf("the field %s is %s here, and %s on %s", name, field.Shape(), earlier.Shape(), lineSeenFrom(earlier.At, field.At)),
					"a field is one column of an export: give both the same type, or rename one")
			}
		}
	}
	for _, test := range pages.Tests {
		for _, name := range slices.Sorted(maps.Keys(test.Fields)) {
			c.checkFieldName(name, test.Places.Nearest("fields."+name))
		}
		if len(test.Fields)+len(test.Contains)+len(test.Lacks) == 0 && !test.Skip {
			c.report(test.Places.Nearest(""), "missing-key", "the page test expects nothing", "add fields, contains, lacks or skip")
		}
	}
}

func (c buildContext) checkFields(fields settings.Fields) {
	for _, name := range fields.Names() {
		field := fields[name]
		if !settings.IsFieldName(name) {
			c.report(field.At, "bad-id", quote(name)+" cannot be the name of a field", identifierFix(name))
		}
		if what, fix := fieldConflict(field); what != "" {
			c.report(field.At, "conflicting-keys", "the field "+name+" "+what, fix)
		}
		c.checkFields(field.Fields)
	}
}

// fieldConflict finds a key of a field that its other keys would leave without effect.
func fieldConflict(field settings.Field) (what, fix string) {
	var sources []string
	for key, value := range map[string]string{"css": field.CSS, "xpath": field.XPath, "meta": field.Meta, "schema": field.Schema} {
		if value != "" {
			sources = append(sources, key)
		}
	}
	slices.Sort(sources)
	switch {
	case len(sources) == 0:
		return "does not say where its value is", "add css, xpath, meta or schema"
	case len(sources) > 1:
		return "has " + strings.Join(sources, " and "), "keep one of them"
	case field.Attr != "" && field.CSS == "" && field.XPath == "":
		return "has attr, which is for css and xpath", "remove it"
	case field.Decimal != "" && field.Type != settings.TypeNumber:
		return "has decimal, which is for numbers", "add type: number"
	case field.Layout != "" && field.Type != settings.TypeDate:
		return "has layout, which is for dates", "add type: date"
	case len(field.Fields) > 0 && field.Meta != "":
		return "has fields, and a meta tag holds only a text", "use css, xpath or schema"
	case len(field.Fields) > 0 && (field.Attr != "" || field.Match != "" || field.Type != settings.TypeText):
		return "is an item with fields, so it has no attr, match or type of its own", "move that to one of its fields"
	}
	return "", ""
}
