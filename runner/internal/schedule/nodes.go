package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// itemsAtOnce bounds the items of one foreach that run side by side.
const itemsAtOnce = 64

func (p nodeRun) inner(node *plans.Node, path string) nodeRun {
	p.node, p.path = node, path
	return p
}

func (p nodeRun) member(node *plans.Node) nodeRun {
	return p.inner(node, strings.TrimPrefix(p.path+"."+node.ID, "."))
}

func (p nodeRun) numbered(node *plans.Node, number int) nodeRun {
	return p.inner(node, fmt.Sprintf("%s[%d]", p.path, number))
}

// group runs each child once those that it needs have ended. A failure holds back only those that need it.
func (m *machine) group(p nodeRun, then func(outcome)) {
	g := &groupRun{machine: m, nodeRun: p, then: then, begun: map[string]bool{}, ended: map[string]outcome{}}
	g.advance()
}

type groupRun struct {
	*machine
	nodeRun
	then  func(outcome)
	begun map[string]bool
	ended map[string]outcome
}

func (g *groupRun) advance() {
	if len(g.ended) == len(g.node.Children) {
		g.then(g.conclude())
		return
	}
	for _, child := range g.node.Children {
		if g.begun[child.ID] || slices.ContainsFunc(child.Needs, func(id string) bool { _, ok := g.ended[id]; return !ok }) {
			continue
		}
		g.begun[child.ID] = true
		finish := func(o outcome) {
			g.ended[child.ID] = o
			if o.failed == "" {
				g.scope = g.scope.With(child, o.Outputs)
			}
			g.advance()
		}
		if i := slices.IndexFunc(child.Needs, func(id string) bool { return g.ended[id].failed != "" }); i >= 0 {
			g.record(g.member(child), journal.Event{Type: journal.StepEnded, State: journal.Blocked})
			g.enqueue(func() { finish(g.ended[child.Needs[i]]) })
		} else {
			g.run(g.member(child), finish)
		}
	}
}

// conclude gives the first failure in the plan's order, so that it does not depend on timing.
func (g *groupRun) conclude() outcome {
	outputs := schema.Values{}
	for _, child := range g.node.Children {
		o := g.ended[child.ID]
		if o.failed != "" {
			return o
		}
		outputs[child.ID] = o.Outputs
	}
	return outcome{Result: journal.Result{Outputs: outputs}}
}

func (m *machine) repeat(p nodeRun, round int, sofar schema.Values, then func(outcome)) {
	body := p.numbered(p.node.Children[0], round)
	body.scope = p.scope.InRound(p.node, round)
	m.run(body, func(o outcome) {
		if o.failed != "" {
			then(o)
			return
		}
		outputs, done, err := p.node.EndRound(body.scope, sofar, o.Outputs)
		switch {
		case err != nil:
			then(failure(p, err))
		case !done:
			m.repeat(p, round+1, outputs, then)
		case outputs["hit_max"] == true:
			note := journal.Note{Text: fmt.Sprintf("stopped by repeat.max, after round %d", round)}
			then(outcome{Result: journal.Result{Outputs: outputs, Notes: []journal.Note{note}}})
		default:
			then(outcome{Result: journal.Result{Outputs: outputs}})
		}
	})
}

// foreach runs every item, whatever becomes of the others.
func (m *machine) foreach(p nodeRun, then func(outcome)) {
	items := p.node.Children
	outcomes := make([]outcome, len(items))
	begun, ended := 0, 0
	var advance func()
	advance = func() {
		if ended == len(items) {
			then(concludeItems(p.node, outcomes))
		}
		for ; begun < len(items) && begun-ended < itemsAtOnce; begun++ {
			i := begun
			m.run(p.numbered(items[i], i+1), func(o outcome) {
				outcomes[i] = o
				ended++
				advance()
			})
		}
	}
	advance()
}

func concludeItems(foreach *plans.Node, items []outcome) outcome {
	outputs := foreach.Zero()
	for _, o := range items {
		if o.failed != "" {
			return o
		}
		outputs = foreach.EndItem(outputs, o.Outputs, o.tolerated)
	}
	return outcome{Result: journal.Result{Outputs: outputs}}
}
