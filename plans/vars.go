package plans

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// VarError is a var, given from outside, that the plan does not have or that has the wrong type.
type VarError struct {
	Name, Reason string
}

func (e *VarError) Error() string { return fmt.Sprintf("--var %s: %s", e.Name, e.Reason) }

// defaultVars reads a document's vars. They may read env and secrets, but not one another.
func (c buildContext) defaultVars() schema.Values {
	c.vars = nil
	declared := c.document.root.Get("vars")
	vars := asValues(c.passThrough(planField, onSecret).entry(c.document.root, "vars"))
	if vars == nil {
		return schema.Values{}
	}
	for _, entry := range declared.Entries {
		switch name := entry.Key.Text; {
		case !identifier.MatchString(name):
			c.report(entry.Key.At, "bad-id", fmt.Sprintf("%s cannot be the name of a var", quote(name)), identifierFix(name))
		case entry.Value.Kind == yamltree.Null:
			c.report(entry.Key.At, "wrong-type", fmt.Sprintf("the var %s has no default, and so no type", name), `give it one, such as "" or 0`)
			vars[name] = unknownValue(anything)
		}
	}
	return vars
}

// varField describes a var by its default. The items of a list or map may be anything.
func varField(name string, value any) schema.Field {
	kind := shapeOf(value, new(int)).Kind
	if kind == schema.KindObject {
		kind = schema.KindMap
	}
	return schema.Field{Key: name, Kind: kind, Item: &anything}
}

// overrideVars sets the vars that are given from outside.
func (c buildContext) overrideVars(vars schema.Values) error {
	inFiles, recipe := c.readVarFiles(vars), &c.plan.recipe
	for _, name := range slices.Sorted(maps.Keys(recipe.Vars)) {
		if slices.Contains(recipe.Expressions, name) {
			vars[name] = c.expressionVar(varField(name, vars[name]), inFiles[name])
			continue
		}
		switch value, wrong := givenVar(vars, name, recipe.Vars[name]); {
		case wrong == nil:
			vars[name] = value
		case c.skipsWrongVars:
			delete(recipe.Vars, name)
		case inFiles[name] != nil:
			c.report(inFiles[name].At, "wrong-type", fmt.Sprintf("the var %s is wrong: %s", name, wrong.Reason), conversionFix(varField(name, vars[name]).Kind))
		default:
			return wrong
		}
	}
	return nil
}

func givenVar(declared schema.Values, name, given string) (any, *VarError) {
	if _, isDeclared := declared[name]; !isDeclared {
		return nil, &VarError{name, "the plan has no such var; " + text.Suggest(name, "vars", slices.Sorted(maps.Keys(declared)))}
	}
	field := varField(name, declared[name])
	value, ok := parseVar(field, given)
	if ok {
		return value, nil
	}
	reason := fmt.Sprintf("it must be %s, as its default is", describeKind(field.Kind))
	if !isComposite(field.Kind) && !credential.IsName(name) { // a list or map may have a credential in it
		reason += ", not " + quote(given)
	}
	return nil, &VarError{name, reason}
}

func parseVar(field schema.Field, text string) (any, bool) {
	switch field.Kind {
	case schema.KindList:
		if !strings.HasPrefix(strings.TrimSpace(text), "[") {
			text = "[" + text + "]"
		}
		return parseYAML(text, yamltree.List)
	case schema.KindMap:
		return parseYAML(text, yamltree.Map)
	case schema.KindFloat:
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	value, err := field.Parse(text)
	return value, err == nil
}

func parseYAML(text string, kind yamltree.Kind) (any, bool) {
	node, problems := yamltree.Parse("", text)
	if len(problems) > 0 || node.Kind != kind {
		return nil, false
	}
	s := settingReader{buildContext: buildContext{loader: new(loader).fresh()}, field: anything, literal: true, isPassThrough: true}
	return s.read(node), len(s.problems) == 0
}
