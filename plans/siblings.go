package plans

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

var (
	identifier    = regexp.MustCompile(`^[A-Za-z0-9_]{1,64}$`)
	notIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

func identifierFix(wrong string) string {
	if mended := notIdentifier.ReplaceAllString(wrong, "_"); identifier.MatchString(mended) && !strings.Contains(wrong, expression.Opener) {
		return fmt.Sprintf("use letters, digits and _, as in %s", mended)
	}
	return "use 1 to 64 letters, digits and _, with no expression"
}

// siblings is a steps list while it is built.
type siblings struct {
	context   buildContext
	all       []*sibling
	byID      map[string]*sibling
	lacksEdge bool // one of the needs is wrong, so steps may only seem to be unordered
}

type sibling struct {
	index          int
	node           *Node
	source         *yamltree.Node
	needs          []need
	started, built bool
}

// need is an edge of the graph.
type need struct {
	on  *sibling
	at  schema.Position
	why edgeKind
}

type edgeKind int

const (
	impliedByOrder edgeKind = iota // it has no needs, and so waits for the step above
	listedInNeeds
	impliedByExpression
)

// stepScope is the steps that an expression can read at one depth: the siblings of the step that it is in, or, for an
// until, what the round ran.
type stepScope struct {
	outer    *stepScope
	siblings *siblings
	self     *sibling
	body     *Node
}

// buildGroup fills in a node from the steps of a plan or of a step.
func (c buildContext) buildGroup(node *Node, source *yamltree.Node) *Node {
	node.Kind = Group
	list := source.Get("steps")
	c.nesting++
	switch {
	case c.nesting > maxNesting+1:
		c.halt(node.At, fmt.Sprintf("groups and included plans are nested more than %d deep", maxNesting), "flatten them")
		return node
	case list == nil || list.Kind == yamltree.Null || list.Kind == yamltree.Invalid:
		return node
	case list.Kind != yamltree.List:
		c.report(list.At, "wrong-type", "steps must be a list", "start each step with a dash, as in: - uses: fetch")
		return node
	}
	group := &siblings{context: c, byID: map[string]*sibling{}}
	for _, item := range list.Items {
		group.declare(node, item)
	}
	for _, step := range group.all {
		group.declareNeeds(step)
	}
	for _, step := range group.all {
		group.build(step)
		node.Children = append(node.Children, step.node)
		node.outputs = append(node.outputs, keyed(step.node.ID, object(step.node.outputs)))
		node.broken = node.broken || step.node.broken
	}
	node.ordered = group.order()
	if !group.lacksEdge {
		c.checkOrder(node)
	}
	return node
}

func (g *siblings) declare(parent *Node, source *yamltree.Node) {
	c := g.context
	c.spend(1, source.At)
	if c.halted || source.Kind == yamltree.Invalid {
		return
	}
	if source.Kind != yamltree.Map {
		fix := "write keys such as uses and with"
		if source.Kind == yamltree.Scalar {
			fix = fmt.Sprintf("did you mean uses: %s?", abbreviate(source.Text))
		}
		c.report(source.At, "wrong-type", "a step must be a map", fix)
		parent.broken = true
		return
	}
	c.setting(c.stepKeys(source), 0).checkKeys(source)
	step := &sibling{index: len(g.all), source: source, node: &Node{}}
	step.node.ID, step.node.At = c.identifyStep(source)
	if source.Get("id") == nil && step.node.ID == "group" && g.byID["group"] != nil {
		step.node.ID = fmt.Sprintf("group_%d", step.index+1)
	}
	if first := g.byID[step.node.ID]; first != nil {
		c.report(step.node.At, "repeated-id", fmt.Sprintf("the id %q is taken by the step on %s", first.node.ID, lineSeenFrom(first.node.At, step.node.At)),
			fmt.Sprintf("give this step its own, as in id: %s_2", first.node.ID))
		step.node.ID = ""
	}
	if step.node.ID == "" {
		step.node.ID = fmt.Sprintf("#%d", step.index+1)
	}
	step.node.Key = strings.TrimPrefix(parent.Key+"."+step.node.ID, ".")
	g.all, g.byID[step.node.ID] = append(g.all, step), step
}

// stepKeys is the keys of a step with those of its with, so that a setting that is indented too little is recognized.
func (c buildContext) stepKeys(source *yamltree.Node) schema.Field {
	keys := object(slices.Clone(stepField.Fields))
	if uses := source.Get("uses"); uses != nil && c.spec(uses.Text) != nil {
		keys.Fields[slices.Index(keysOf(keys.Fields), "with")].Fields = c.spec(uses.Text).Settings
	}
	return keys
}

// identifyStep gives a step's id, or "" if it has none, and the place that stands for the step.
func (c buildContext) identifyStep(source *yamltree.Node) (string, schema.Position) {
	id, uses := source.Get("id"), source.Get("uses")
	switch {
	case id != nil && identifier.MatchString(id.Text) && id.Kind == yamltree.Scalar:
		return id.Text, id.At
	case id != nil:
		c.report(id.At, "bad-id", quote(id.Text)+" cannot be an id", identifierFix(id.Text))
		return "", id.At
	case uses == nil && source.Get("steps") != nil:
		return "group", source.Entries[0].Key.At
	case uses == nil:
		return "", source.At
	case isPlanPath(uses.Text) || strings.Contains(uses.Text, expression.Opener):
		c.report(uses.At, "missing-key", "a step that uses another plan, or an expression, needs an id", "add one, as in id: docs")
		return "", uses.At
	}
	return uses.Text, uses.At
}

func (g *siblings) declareNeeds(step *sibling) {
	c, written := g.context, step.source.Get("needs")
	if written == nil {
		if step.index > 0 {
			step.needs = []need{{g.all[step.index-1], step.node.At, impliedByOrder}}
		}
		return
	}
	if written.Kind == yamltree.Null {
		c.report(written.At, "wrong-type", "needs has no value", "write [] for none, or remove it to wait for the step above")
	}
	keys := c.setting(stepField, 0)
	keys.literal, keys.disabled = true, false
	ids, listed := keys.entry(step.source, "needs").([]any)
	defer func() { g.lacksEdge = g.lacksEdge || !listed || len(step.needs) < len(ids) }()
	for i, id := range ids {
		id, isText := id.(string)
		at := written.Items[i].At
		switch other := g.byID[id]; {
		case other != nil:
			step.needs = append(step.needs, need{other, at, listedInNeeds})
		case isText && !c.halted:
			fix := text.Suggest(id, "other steps", g.ids(step))
			if c.visibleSteps.has(id) {
				fix = "only siblings can be needed: put the needs on the group"
			}
			c.report(at, "unknown-id", fmt.Sprintf("no sibling of this step has the id %s", quote(id)), fix)
		}
	}
}

func (g *siblings) ids(except *sibling) (ids []string) {
	for _, step := range g.all[:min(len(g.all), text.MaxCompared)] {
		if step != except && step.node.ID[0] != '#' {
			ids = append(ids, step.node.ID)
		}
	}
	return ids
}

// build fills in a step's node, unless that has begun. An expression may read a step that stands below it, whose
// outputs are known only once it is built.
func (g *siblings) build(step *sibling) {
	if !step.started {
		step.started = true
		c := g.context
		c.visibleSteps = &stepScope{outer: c.visibleSteps, siblings: g, self: step}
		c.buildStep(step.node, step.source)
		step.built = true
	}
}

// find gives the node whose outputs steps.ID stands for, and the member of those. It adds the edge that the reading
// implies. The node is nil if that edge closes a cycle.
func (l *stepScope) find(id string, at schema.Position) (node *Node, inside []string, found bool) {
	for ; l != nil; l = l.outer {
		switch _, inBody := l.inBody(id); {
		case l.body == nil:
		case l.body.Kind == Step && l.body.ID == id, l.body.broken:
			return l.body, nil, true
		case inBody:
			return l.body, []string{id}, true
		}
		if l.siblings != nil && l.siblings.byID[id] != nil {
			other := l.siblings.byID[id]
			l.self.needs = append(l.self.needs, need{other, at, impliedByExpression})
			l.siblings.build(other)
			if !other.built {
				return nil, nil, true
			}
			return other.node, nil, true
		}
	}
	return nil, nil, false
}

func (l *stepScope) inBody(id string) (schema.Field, bool) {
	if l.body == nil || l.body.Kind != Group {
		return anything, false
	}
	return member(object(l.body.outputs), id)
}

func (l *stepScope) has(id string) bool {
	return l != nil && (l.siblings != nil && l.siblings.byID[id] != nil || l.outer.has(id))
}

// suggestID gives the fix for an id that cannot be read here.
func (l *stepScope) suggestID(id string) string {
	var ids []string
	for ; l != nil; l = l.outer {
		if l.siblings == nil {
			for _, child := range l.body.Children {
				ids = append(ids, child.ID)
			}
			continue
		}
		ids = append(ids, l.siblings.ids(l.self)...)
		for _, other := range l.siblings.all[:min(len(l.siblings.all), text.MaxCompared)] {
			outputs := object(other.node.outputs)
			if total, _ := member(outputs, "total"); slices.Contains(keysOf(total.Fields), id) {
				return fmt.Sprintf("did you mean steps.%s.total.%s?", other.node.ID, id)
			} else if _, found := member(outputs, id); found && other.node.Kind == Group {
				return fmt.Sprintf("did you mean steps.%s.%s?", other.node.ID, id)
			}
		}
	}
	return text.Suggest(id, "steps", ids)
}
