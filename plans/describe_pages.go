package plans

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// ruleKey is how the keys of a page rule's settings start. Rules count from 1.
func ruleKey(number int) string { return fmt.Sprintf("pages.rules[%d]", number) }

// pageRules gives each key and each field of a rule a setting of its own.
func (d *describer) pageRules(rule schema.Field, rules []any) {
	if len(rules) == 0 && d.noDefaults {
		d.list("pages.rules", rule, nil) // it overrides the plan's rules
	}
	for i, value := range rules {
		first := len(d.settings)
		d.inItem("pages.rules", i, func() { d.pageRule(ruleKey(i+1), rule, value) })
		for n := first; n < len(d.settings); n++ {
			d.settings[n].rule = i + 1
		}
	}
}

func (d *describer) pageRule(key string, rule schema.Field, value any) {
	entries := asValues(value)
	if entries == nil {
		d.single(key, anything, value)
	}
	for _, member := range rule.Fields {
		switch entry := entries[member.Key]; {
		case entry == nil:
		case member.Key == "fields":
			d.pageFields(key+".fields", entry)
		default:
			d.add(key+"."+member.Key, member, entry)
		}
	}
}

func (d *describer) pageFields(key string, value any) {
	fields := asValues(value)
	if fields == nil {
		d.single(key, anything, value)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := asValues(fields[name])
		if field == nil {
			d.single(key+"."+name, anything, fields[name])
			continue
		}
		own := maps.Clone(field)
		maps.DeleteFunc(own, func(key string, value any) bool {
			return key == "fields" || value == false || key == "type" && value == settings.TypeText
		})
		d.single(key+"."+name, anything, own)
		if field["fields"] != nil {
			d.pageFields(key+"."+name+".fields", field["fields"])
		}
	}
}

// pageTests spells the tests' files relative to the plan, so that two copies of a plan are equal.
func (d *describer) pageTests(tests []any) {
	tests = slices.Clone(tests)
	for i, test := range tests {
		if path, ok := asValues(test)["file"].(string); ok {
			tests[i] = overlay(asValues(test), schema.Values{"file": d.plan.relative(path)})
		}
	}
	d.list("pages.tests", anything, tests)
}
