// Package reference turns the descriptions of steps and settings into the JSON Schema, the help and the manual's pages.
package reference

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

type object = map[string]any

// Any value may be an expression. A pattern holds only for strings, so it can stand beside the rules for another type.
const (
	expressionPattern = `\$\{\{`
	durationPattern   = `^((\d+(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d))+$`
	sizePattern       = `^\d+(\.\d+)? ?([kKmMgGtT][iI]?)?[bB]$`
	planPathPattern   = `/|\.[yY][aA]?[mM][lL]$`
	idPattern         = `^[A-Za-z0-9_]{1,64}$`
)

var formatPatterns = map[string]string{
	"url": `^[hH][tT][tT][pP][sS]?://[^/?#]`, "cidr": `^[0-9a-fA-F.:]+/\d{1,3}$`, "share": `^\d+$|^\d+(\.\d+)?%$`,
}

// JSONSchema describes plans to editors. It is of draft 7, the newest that the YAML language server fully knows.
func JSONSchema(catalog schema.Catalog) []byte {
	plan := members(schema.Describe[settings.Plan]())
	step := members(schema.Describe[settings.Step]())
	definitions := object{"step": step, "filter": pluginSchema("filter"), "normalizer": pluginSchema("normalizer")}
	for _, section := range []string{"http", "urls", "recrawl", "pages", "render", "assets"} {
		definitions[section] = property(plan, section)
		plan["properties"].(object)[section] = reference(section, property(plan, section))
		step["properties"].(object)[section] = reference(section, property(step, section))
	}
	property(definitions["urls"].(object), "filters")["items"] = reference("filter", nil)
	property(definitions["assets"].(object), "filters")["items"] = reference("filter", nil)
	property(definitions["urls"].(object), "normalizers")["items"] = reference("normalizer", nil)
	for _, holder := range []object{plan, step} {
		steps := property(holder, "steps")
		steps["items"], steps["type"] = reference("step", nil), []string{"array", "null"}
		delete(steps, "pattern")
	}
	describeStep(step, catalog)
	property(plan, "version")["maximum"], property(plan, "version")["minimum"] = 1, 1
	plan["$schema"], plan["title"], plan["type"], plan["definitions"] = "http://json-schema.org/draft-07/schema#", "crawlplan plan", "object", definitions
	delete(plan, "pattern")

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(plan); err != nil {
		panic(err) // it holds only maps, lists and scalars
	}
	return text.Bytes()
}

func property(of object, key string) object { return of["properties"].(object)[key].(object) }

// reference keeps a description apart from the $ref, since draft 7 ignores what stands beside one.
func reference(name string, described object) object {
	ref := object{"$ref": "#/definitions/" + name}
	if described == nil {
		return ref
	}
	return object{"description": described["description"], "allOf": []object{ref}}
}

func describeStep(step object, catalog schema.Catalog) {
	var choices, rules []object
	for _, spec := range catalog.Steps {
		choices = append(choices, object{"const": spec.Name, "description": spec.Summary})
		rules = append(rules, settingsFor(spec.Name, spec.Settings))
	}
	uses := property(step, "uses")
	uses["type"], uses["anyOf"] = "string", append(choices, object{"pattern": planPathPattern + "|" + expressionPattern})
	property(step, "id")["pattern"] = idPattern
	property(step, "steps")["minItems"] = 1
	property(step, "repeat")["type"] = "object"
	step["type"], step["allOf"], step["oneOf"] = "object", rules, eitherKey("uses", "steps")
	step["dependencies"] = object{"with": []string{"uses"}}
	delete(step, "pattern")
}

func pluginSchema(kind string) object {
	plugin := members(schema.Describe[settings.Plugin]())
	choices, rules := []object{{"pattern": expressionPattern}}, []object{}
	for _, stock := range plugins.Stock() {
		if stock.Kind == kind {
			choices = append(choices, object{"const": stock.Name, "description": stock.Help})
			rules = append(rules, settingsFor(stock.Name, stock.Settings))
		}
	}
	property(plugin, "uses")["anyOf"] = choices
	plugin["allOf"] = append(rules, object{"if": object{"type": "object"}, "then": object{"oneOf": eitherKey("uses", "run")}})
	return plugin
}

func eitherKey(a, b string) []object {
	return []object{{"required": []string{a}}, {"required": []string{b}}}
}

// settingsFor is the rule for with, where uses has this name.
func settingsFor(name string, fields []schema.Field) object {
	then := object{"properties": object{"with": members(fields)}}
	if slices.ContainsFunc(fields, func(f schema.Field) bool { return f.Required }) {
		then["required"] = []string{"with"}
	}
	return object{"if": object{"properties": object{"uses": object{"const": name}}, "required": []string{"uses"}}, "then": then}
}

func members(fields []schema.Field) object {
	properties, required := object{}, []string{}
	for _, field := range fields {
		properties[field.Key] = fieldSchema(field)
		if field.Required {
			required = append(required, field.Key)
		}
	}
	s := orExpression("object", "null")
	s["properties"], s["additionalProperties"] = properties, false
	if len(required) > 0 {
		s["required"] = required
	}
	return s
}

func orExpression(types ...string) object {
	return object{"type": append(types, "string"), "pattern": expressionPattern}
}

func textMatching(pattern string) object {
	return object{"type": "string", "pattern": pattern + "|" + expressionPattern}
}

func fieldSchema(field schema.Field) object {
	s := kindSchema(field)
	if field.Help != "" {
		s["description"] = field.Help
	}
	if field.Default != "" {
		s["default"] = field.Default
		if field.Kind != schema.KindDuration && field.Kind != schema.KindSize && field.Kind != schema.KindFilter {
			s["default"], _ = field.Parse(field.Default)
		}
	}
	return s
}

func kindSchema(field schema.Field) object {
	switch field.Kind {
	case schema.KindAny:
		return object{}
	case schema.KindObject:
		if slices.ContainsFunc(field.Fields, func(member schema.Field) bool { return member.Short }) {
			return object{"anyOf": []object{{"type": "string"}, members(field.Fields)}}
		}
		return members(field.Fields)
	case schema.KindList:
		s := orExpression("array", "null")
		s["items"] = fieldSchema(*field.Item)
		return s
	case schema.KindMap:
		s := orExpression("object", "null")
		s["additionalProperties"] = fieldSchema(*field.Item)
		return s
	case schema.KindBool, schema.KindInt, schema.KindFloat:
		s := orExpression(string(field.Kind))
		for keyword, text := range map[string]string{"minimum": field.Min, "maximum": field.Max} {
			if bound, err := strconv.ParseFloat(text, 64); err == nil {
				s[keyword] = bound
			}
		}
		return s
	case schema.KindDuration:
		if field.Never {
			return textMatching(durationPattern + "|^never$")
		}
		return textMatching(durationPattern)
	case schema.KindSize:
		return textMatching(sizePattern)
	case schema.KindCondition, schema.KindFilter:
		return object{"type": []string{"string", "boolean"}}
	}
	return textSchema(field)
}

func textSchema(field schema.Field) object {
	switch pattern := formatPatterns[field.Format]; {
	case field.Enum != nil:
		return object{"anyOf": []object{{"enum": field.Enum}, {"type": "string", "pattern": expressionPattern}}}
	case field.Format == "share":
		return object{"type": []string{"string", "integer"}, "minimum": 0, "pattern": pattern + "|" + expressionPattern}
	case pattern != "":
		return textMatching(pattern)
	}
	return object{"type": []string{"string", "number", "boolean"}}
}
