package plans

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// buildContext is the vars, sections and enclosing steps in force at one place of a plan. It is passed down by value as the tree is built.
type buildContext struct {
	*loader
	document     *document
	vars         schema.Values
	item         *any  // of the innermost foreach
	repeat       *Node // the innermost
	visibleSteps *stepScope
	layers       []*layer
	crawl        schema.Crawl
	disabled     bool
	nesting      int
	including    []string // the paths of the plans that lead here
}

func (c buildContext) setting(field schema.Field, allowed dependencies) *settingReader {
	return &settingReader{buildContext: c, field: field, allowed: allowed}
}

// passThrough gives a reader for a var or a foreach list, whose values are checked where they are used.
func (c buildContext) passThrough(field schema.Field, allowed dependencies) *settingReader {
	return &settingReader{buildContext: c, field: field, allowed: allowed, isPassThrough: true}
}

func (c buildContext) register(node *Node) *Node {
	node.Crawl, node.disabled = c.crawl, c.disabled
	c.plan.nodes[node.Key] = node
	if len(c.plan.nodes) > maxNodes {
		c.halt(node.At, fmt.Sprintf("the plan has more than %d steps once foreach and includes are expanded", maxNodes), "split it")
	}
	return node
}

// childNode makes the node that a Foreach or Repeat runs.
func childNode(parent *Node, suffix string) *Node {
	return &Node{ID: parent.ID, Key: parent.Key + suffix, At: parent.At}
}

// buildStep fills in a node from an item of a steps list.
func (c buildContext) buildStep(node *Node, source *yamltree.Node) {
	if source.Get("foreach") == nil {
		c.buildInstance(node, source)
		return
	}
	c.register(node).Kind = Foreach
	list := c.passThrough(stepField, onRun|onSecret).entry(source, "foreach")
	items, listed := list.([]any)
	switch at := source.Key("foreach").At; {
	case list == nil:
		c.report(at, "wrong-type", "foreach has no value", "give it a list")
	case !listed && dependenciesOf(list)&unknowable == 0:
		c.report(at, "too-late", "the list of a foreach must be known before the run", "make it of vars, env or item")
	case len(items) > maxItems:
		c.halt(at, fmt.Sprintf("foreach has %d items, and the most is %d", len(items), maxItems),
			"put many sites in one crawl, as seeds")
		items = nil
	}
	for i := range items {
		c.item = &items[i]
		child := childNode(node, fmt.Sprintf("[%d]", i+1))
		child.item, node.Children = items[i], append(node.Children, child)
		c.buildInstance(child, source)
	}
	examples := node.Children
	if len(items) == 0 { // the step is checked all the same, and gives the outputs their types
		var item any = unknownValue(anything)
		c.item, c.disabled = &item, true
		examples = []*Node{c.buildInstance(childNode(node, "[0]"), source)}
	}
	node.outputs, node.broken = foreachOutputs(examples), slices.ContainsFunc(examples, func(n *Node) bool { return n.broken })
	c.checkOrder(node)
}

// buildInstance fills in a step, or one item of its foreach.
func (c buildContext) buildInstance(node *Node, source *yamltree.Node) *Node {
	node.condition = c.setting(stepField, onRun).entry(source, "if")
	if condition, ok := node.condition.(schema.Condition); ok && !condition.Holds {
		c.disabled = true
	}
	keys := c.setting(stepField, 0)
	switch crawl := keys.entry(source, "crawl").(type) {
	case string:
		c.crawl = schema.Crawl(crawl)
	case *deferred:
		c.crawl = schema.Crawl("?" + node.Key) // it is not known, and so is taken for one of its own
	}
	node.Timeout, _ = keys.entry(source, "timeout").(time.Duration)
	node.ContinueOnError, _ = keys.entry(source, "continue_on_error").(bool)
	if values := asValues(keys.entry(source, "retry")); values != nil {
		node.Retry, _ = schema.Decode[Retry](knownValues(values)) // the values have been checked
	}
	if source.Get("repeat") == nil {
		return c.buildBody(node, source)
	}
	return c.buildRepeat(node, source)
}

func (c buildContext) buildRepeat(node *Node, source *yamltree.Node) *Node {
	c.register(node).Kind = Repeat
	inner := c
	inner.repeat = node
	body := inner.buildBody(childNode(node, "[]"), source)
	node.Children, node.outputs, node.broken = []*Node{body}, repeatOutputs(body), body.broken

	field, _ := member(stepField, "repeat")
	written := source.Get("repeat")
	outside := c.setting(stepField, 0).inner("repeat", field)
	if written.Kind != yamltree.Map && written.Kind != yamltree.Null {
		if written.Kind != yamltree.Invalid {
			c.report(written.At, "wrong-type", "repeat must be a map", "write repeat: {max: 10}")
		}
		return node
	}
	if meant := outside.checkKeys(written); written.Get("max") == nil && !slices.Contains(meant, "max") {
		c.report(source.Key("repeat").At, "unbounded-repeat", "repeat has no max, so it might never end", "add max, the most rounds")
	}
	node.Max, _ = outside.entry(written, "max").(int)
	inner.visibleSteps = &stepScope{outer: c.visibleSteps, body: body}
	node.until = inner.setting(stepField, onRun).inner("repeat", field).entry(written, "until")
	return node
}

// buildBody fills in what a step does: a step of the catalog, a group, or another plan.
func (c buildContext) buildBody(node *Node, source *yamltree.Node) *Node {
	inherited := len(c.layers)
	c = c.withSections(source, stepField)
	c.register(node).ownLayers = c.layers[inherited:]
	uses, named := c.setting(stepField, 0).entry(source, "uses").(string)
	hasUses, hasSteps := source.Get("uses") != nil, source.Get("steps") != nil
	node.Uses = uses
	switch {
	case c.halted:
	case hasUses && hasSteps:
		c.report(source.Key("steps").At, "conflicting-keys", "a step has either uses or steps, not both", "make it two steps")
	case hasSteps:
		if with := source.Key("with"); with != nil {
			c.report(with.At, "conflicting-keys", "with goes with uses, and a group has none", "move it to a step of the group")
		}
		if steps := source.Get("steps"); steps.Kind == yamltree.Null || steps.Kind == yamltree.List && len(steps.Items) == 0 {
			c.report(source.Key("steps").At, "missing-key", "the group has no steps", "add one, or remove the group")
		}
		return c.buildGroup(node, source)
	case !hasUses && !slices.ContainsFunc(source.Entries, misspellsBody):
		c.report(node.At, "missing-key", "a step needs uses or steps", "add one, as in uses: fetch")
	case named && isPlanPath(uses):
		return c.buildInclude(node, source)
	case named:
		return c.buildCatalogStep(node, source)
	}
	node.Kind, node.broken = Group, true
	return node
}

func misspellsBody(entry yamltree.Entry) bool {
	closest := text.Closest(entry.Key.Text, keysOf(stepField.Fields))
	return closest == "uses" || closest == "steps"
}

func isPlanPath(uses string) bool {
	extension := strings.ToLower(filepath.Ext(uses))
	return strings.Contains(uses, "/") || extension == ".yaml" || extension == ".yml"
}

// with reads a step's with against the given fields.
func (c buildContext) with(source *yamltree.Node, fields []schema.Field, allowed dependencies, places settings.Places) schema.Values {
	s := &settingReader{buildContext: c, field: object(fields), path: "with", owner: source.Get("uses").Text, allowed: allowed, places: places}
	s.isPassThrough = allowed&onSecret != 0 // the vars of another plan
	key, written := source.Key("with"), source.Get("with")
	if written == nil {
		key, written = source.Get("uses"), &yamltree.Node{At: source.Get("uses").At}
	}
	switch value := s.readKeyed(key, written).(type) {
	case schema.Values:
		return value
	case *deferred:
		if value.deps&unknowable == 0 {
			c.report(written.At, "too-late", "the keys of with must be known before the run", "write an expression for each key")
		}
	}
	return schema.Values{"": unknownValue(anything)}
}

// spec finds a step of the catalog, or gives nil.
func (l *loader) spec(name string) *schema.Step {
	if i := slices.IndexFunc(l.catalog.Steps, func(step schema.Step) bool { return step.Name == name }); i >= 0 {
		return &l.catalog.Steps[i]
	}
	return nil
}

func (c buildContext) buildCatalogStep(node *Node, source *yamltree.Node) *Node {
	node.spec = c.spec(node.Uses)
	if node.spec == nil {
		var names []string
		for _, step := range c.catalog.Steps {
			names = append(names, step.Name)
		}
		c.report(source.Get("uses").At, "unknown-step", "there is no step named "+quote(node.Uses), text.Suggest(node.Uses, "steps", names))
		node.Kind, node.broken = Group, true
		return node
	}
	node.Kind, node.layers = Step, c.layers
	node.outputs, node.places = node.spec.Outputs, settings.Places{"": node.At}
	node.with = c.with(source, node.spec.Settings, onRun, node.places)
	node.file = c.plan.fileOfPlace(source.Get("uses").At, c.document.file)
	c.refine(node)
	c.noteSeeds(node)
	if node.spec.Role.Has(schema.RunsProgram) {
		c.checkProgramStep(node, source.Get("with"))
	}
	if with := secretsAsWritten(node.with); node.spec.Check != nil && dependenciesOf(with) == 0 && !c.disabled {
		for _, problem := range node.check(with) {
			c.add(problem)
		}
	}
	return node
}

// check asks the step for its own problems, and finds their places.
func (n *Node) check(with schema.Values) schema.Problems {
	problems := n.spec.Check(with)
	for i, problem := range problems {
		if problem.At.File == "" {
			problems[i].At = n.places.Nearest(strings.Join(append([]string{"with"}, problem.Field...), "."))
		}
	}
	return problems
}

// buildInclude makes a group of another plan. That plan sees nothing of its caller but the vars that it is given.
func (c buildContext) buildInclude(node *Node, source *yamltree.Node) *Node {
	node.Kind, node.broken = Group, true
	uses := source.Get("uses")
	named := c.locateAt(uses.At, node.Uses)
	if slices.Contains(c.including, named.path) {
		c.report(uses.At, "include-cycle", named.name+" includes itself", "remove this step, or use another plan")
		return node
	}
	inner := buildContext{loader: c.loader, layers: c.layers, crawl: c.crawl, disabled: c.disabled, nesting: c.nesting,
		including: append(slices.Clip(c.including), named.path)}
	if inner.document = c.openNamed(uses, named); inner.document == nil {
		return node
	}
	inner, isPlan := inner.withBases()
	if !isPlan {
		return node
	}
	inner.vars = inner.defaultVars()
	var fields []schema.Field
	for _, name := range slices.Sorted(maps.Keys(inner.vars)) {
		fields = append(fields, varField(name, inner.vars[name]))
	}
	maps.Copy(inner.vars, c.with(source, fields, onRun|onSecret, nil))
	inner.runSettings() // only checked: they hold when that plan is run by itself
	inner = inner.withSections(inner.document.root, planField)
	node.broken, node.vars, node.ownLayers = false, inner.vars, slices.Concat(node.ownLayers, inner.layers[len(c.layers):])
	return inner.buildGroup(node, inner.document.root)
}
