package plans

import (
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// Kind tells how a node runs its children.
type Kind int

// The kinds of node. A step of a plan that has foreach, repeat and steps is a Foreach of Repeats of a Group.
const (
	Step    Kind = iota // one use of a step of the catalog; it has no children
	Group               // its children run in the order of their Needs, each under the path GROUP.ID
	Repeat              // its only child runs once a round, under the path REPEAT[ROUND]
	Foreach             // its children, one for each item, run side by side under the paths FOREACH[N], from 1
)

// Node is a part of a plan's tree. Its methods read no clock, file or environment variable.
type Node struct {
	Kind     Kind
	ID       string // empty for the root; the child of a Repeat or Foreach has its parent's
	Key      string // unique in the plan, and the same whenever that plan is loaded
	At       schema.Position
	Uses     string   // a Step's name in the catalog, or the plan that a Group includes
	Needs    []string // the ids of the siblings that must end first, implied ones included
	Children []*Node  // in the plan's order

	Max             int           // the most rounds of a Repeat
	Retry           Retry         // for the node as a whole
	Timeout         time.Duration // for each attempt; 0 is none
	ContinueOnError bool
	Crawl           schema.Crawl // the crawl that it works on

	outputs     []schema.Field
	outputsRead bool // an expression reads its outputs
	condition   any  // its if: nil, a schema.Condition, or one that is deferred
	until       any
	broken      bool          // its outputs are not known, for a mistake that has been reported
	disabled    bool          // its if, or that of a group around it, is known to be false
	ownLayers   []*layer      // the sections that it sets itself
	ordered     []*Node       // a Group's children, so that each follows all that it needs
	vars        schema.Values // of the plan that a Group includes
	item        any           // its element, if it is a child of a Foreach

	// The rest is for a Step.
	spec   *schema.Step
	file   file // the plan that holds it
	with   schema.Values
	places settings.Places
	layers []*layer
}

// Retry is how often a node that fails is tried again.
type Retry = settings.Retry

// Walk calls visit for the node and all below it, in the plan's order.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}

// Spec describes the step that a Step uses.
func (n *Node) Spec() schema.Step { return *n.spec }

// Enabled evaluates the node's if.
func (n *Node) Enabled(scope Scope) (bool, error) {
	if n.condition == nil {
		return true, nil
	}
	return holds(n.condition, scope)
}

// EndRound adds a round of a Repeat to its outputs so far, which start as Zero, and tells whether it was the last.
func (n *Node) EndRound(scope Scope, sofar, round schema.Values) (outputs schema.Values, done bool, err error) {
	body := n.Children[0]
	if n.until != nil {
		if done, err = holds(n.until, scope.With(body, round)); err != nil {
			return nil, false, err
		}
	}
	outputs = n.conform(sofar)
	rounds := outputs["rounds"].(int) + 1
	hitMax := !done && rounds >= n.Max
	outputs["rounds"], outputs["hit_max"] = rounds, hitMax
	outputs["total"], outputs["last"] = sumOutputs(outputs["total"], body.conform(round)), body.conform(round)
	return outputs, done || hitMax, nil
}

// EndItem adds an item of a Foreach to its outputs so far, which start as Zero.
func (n *Node) EndItem(sofar, item schema.Values, failed bool) schema.Values {
	outputs := n.conform(sofar)
	var part any = item
	if n.Children[0].Kind == Repeat {
		part = item["total"]
	}
	total, _ := member(object(n.outputs), "total")
	outputs["total"] = sumOutputs(outputs["total"], conform(total, part))
	if failed {
		outputs["failed"] = outputs["failed"].(int) + 1
	}
	return outputs
}

// Zero gives the outputs of the node when it is skipped.
func (n *Node) Zero() schema.Values { return n.conform(nil) }

func (n *Node) conform(outputs schema.Values) schema.Values {
	return conform(object(n.outputs), outputs).(schema.Values)
}

func holds(condition any, scope Scope) (bool, error) {
	value, err := (&evaluation{scope: scope}).evaluate(condition)
	if err != nil {
		return false, err
	}
	return value.(schema.Condition).Holds, nil
}
