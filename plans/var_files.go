package plans

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// readVarFiles puts the files' vars in the recipe, as if --var had given them, so that workers and resumed runs need
// no file. A later file overrides an earlier one, and --var overrides all. It gives the values as the files have them.
func (c buildContext) readVarFiles(declared schema.Values) map[string]*yamltree.Node {
	written := map[string]*yamltree.Node{}
	for _, name := range c.varFiles {
		for _, entry := range c.varFileEntries(name) {
			if c.checkFileVar(entry, declared) {
				written[entry.Key.Text] = entry.Value
			}
		}
	}
	recipe := &c.plan.recipe
	maps.DeleteFunc(written, func(name string, _ *yamltree.Node) bool {
		_, overridden := recipe.Vars[name]
		return overridden
	})
	for _, name := range slices.Sorted(maps.Keys(written)) {
		node := written[name]
		asWritten := (&settingReader{buildContext: c, field: anything, literal: true, isPassThrough: true}).read(node)
		recipe.Vars[name], c.plan.givenAt[name] = strings.TrimSpace(text.JSON(asWritten)), node.At
		switch {
		case dependenciesOf(asWritten) != 0: // its mistake has been reported
			delete(recipe.Vars, name)
		case slices.ContainsFunc(textsOf(asWritten), func(text string) bool { return strings.Contains(text, expression.Opener) }):
			recipe.Expressions = append(recipe.Expressions, name)
		case node.Kind == yamltree.Scalar && varField(name, declared[name]).Kind == schema.KindString:
			recipe.Vars[name] = node.Text // so that 1.10 stays as it is
		case node.Kind == yamltree.Scalar:
			recipe.Vars[name] = fmt.Sprint(node.Value)
		}
	}
	return written
}

func (c buildContext) varFileEntries(name string) []yamltree.Entry {
	path := settings.PathIn(c.plan.recipe.Dir, name)
	content, err := settings.ReadAtMost(path, maxBytes+1)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	switch {
	case err != nil:
		c.report(schema.Position{File: name}, "missing-file", fmt.Sprintf("cannot read the var file: %v", err), "name a YAML file of vars")
		return nil
	case len(content) > maxBytes:
		c.report(schema.Position{File: name, Line: 1}, "limit", "the var file is larger than 1 MiB", "keep seeds and rules in files of their own")
		return nil
	}
	c.plan.varFiles = append(c.plan.varFiles, path)
	root, problems := yamltree.Parse(name, yamltree.Text(content))
	for _, problem := range problems {
		c.add(problem)
	}
	switch {
	case root == nil:
		return nil
	case root.Kind == yamltree.Scalar || root.Kind == yamltree.List:
		c.report(root.At, "wrong-type", "a var file must be a map of vars", `write a line "name: value" for each var`)
	}
	return root.Entries
}

// checkFileVar tells whether an entry of a var file is to be used.
func (c buildContext) checkFileVar(entry yamltree.Entry, declared schema.Values) bool {
	name, node := entry.Key.Text, entry.Value
	_, isDeclared := declared[name]
	kind := varField(name, declared[name]).Kind
	fits := kind == schema.KindAny || node.Kind == yamltree.Scalar ||
		node.Kind == yamltree.List && kind == schema.KindList || node.Kind == yamltree.Map && kind == schema.KindMap
	switch {
	case isDeclared && fits && node.Kind != yamltree.Null:
		return true
	case c.skipsWrongVars || node.Kind == yamltree.Invalid:
	case !isDeclared && name == "vars":
		c.report(entry.Key.At, "unknown-name", "a var file has its vars at the top", "remove this line, and the indentation below it")
	case !isDeclared:
		c.report(entry.Key.At, "unknown-name", fmt.Sprintf("%s has no var named %s", c.plan.Path, quote(name)), text.Suggest(name, "vars", slices.Sorted(maps.Keys(declared))))
	case node.Kind == yamltree.Null:
		c.report(entry.Key.At, "wrong-type", fmt.Sprintf("the var %s has no value", name), "give it "+describeKind(kind)+", or remove it")
	default:
		c.report(node.At, "wrong-type", fmt.Sprintf("the var %s must be %s, as its default is", name, describeKind(kind)), conversionFix(kind))
	}
	return false
}

// expressionVar reads a var that a file has given as an expression. Like a default, it may read env and secrets.
// written is nil in a copy of the plan, which has only the recipe's text.
func (c buildContext) expressionVar(field schema.Field, written *yamltree.Node) any {
	if written == nil {
		written, _ = yamltree.Parse("--var-file", c.plan.recipe.Vars[field.Key]) // it is JSON that readVarFiles wrote
	}
	c.vars, field.Required = nil, true
	return c.passThrough(anything, onSecret).inner("vars", anything).inner(field.Key, field).read(written)
}

// Sources lists the files whose change would change the plan: those of its Recipe, and its var files.
func (p *Plan) Sources() []string { return slices.Concat(p.recipe.Files, p.varFiles) }
