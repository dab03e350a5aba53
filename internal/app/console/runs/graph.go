package runs

import (
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/journal"
)

// Pending is the state of a node that the run has not come to.
const Pending journal.State = "pending"

// Node is a step or group of the plan, over all of its rounds and items.
type Node struct {
	ID       string             `json:"id"`
	Uses     string             `json:"uses,omitempty"`
	Needs    []string           `json:"needs"`
	State    journal.State      `json:"state"`
	Seconds  float64            `json:"seconds"`
	Sum      map[string]float64 `json:"sum,omitempty"`   // of each output that is a number, and of a fetch's counts
	Round    int                `json:"round,omitempty"` // the furthest that a repeat has come
	Max      int                `json:"max,omitempty"`
	Items    int                `json:"items,omitempty"` // of a foreach
	Children []Node             `json:"children,omitempty"`
}

type grapher struct {
	view
	byKey map[string][]journal.Step
}

func (v view) graph() []Node {
	g := grapher{v, map[string][]journal.Step{}}
	for _, step := range v.steps {
		g.byKey[step.Key] = append(g.byKey[step.Key], step)
	}
	return g.siblings(v.journal.Outline())
}

// siblings returns one node for each id. An id comes once for each item of a foreach.
func (g grapher) siblings(outline []journal.Node) (nodes []Node) {
	byID := map[string][]journal.Node{}
	for _, part := range outline {
		byID[part.ID] = append(byID[part.ID], part)
	}
	for _, part := range outline {
		if copies := byID[part.ID]; copies[0].Key == part.Key {
			nodes = append(nodes, g.node(copies))
		}
	}
	return nodes
}

// node folds a foreach, its repeat and their group into one, as the plan spells them.
func (g grapher) node(copies []journal.Node) Node {
	node := Node{ID: copies[0].ID, Needs: copies[0].Needs, State: Pending}
	for _, part := range copies {
		for _, step := range g.byKey[part.Key] {
			node.Seconds += step.Seconds
			if statePriority(step.State) >= statePriority(node.State) {
				node.State = step.State
			}
		}
	}
	for len(copies) > 0 && (copies[0].Kind == "foreach" || copies[0].Kind == "repeat") {
		loop := copies[0]
		copies = childrenOf(copies)
		if loop.Kind == "foreach" {
			node.Items = len(loop.Children)
			continue
		}
		for _, body := range copies {
			node.Round, node.Max = max(node.Round, len(g.byKey[body.Key])), loop.Max
		}
	}
	if len(copies) > 0 && copies[0].Kind == "step" {
		node.Uses, node.Sum = copies[0].Uses, g.sum(copies)
	}
	node.Children = g.siblings(childrenOf(copies))
	return node
}

func childrenOf(parts []journal.Node) (children []journal.Node) {
	for _, part := range parts {
		children = append(children, part.Children...)
	}
	return children
}

// statePriority ranks states. A node whose rounds or items differ shows the highest.
func statePriority(state journal.State) int {
	return slices.Index([]journal.State{
		Pending, journal.Skipped, journal.Succeeded, journal.Tolerated, journal.Blocked, journal.Interrupted, journal.Killed,
		journal.Failed, journal.Retrying, journal.Running,
	}, state)
}

func (g grapher) sum(copies []journal.Node) map[string]float64 {
	sum := map[string]float64{}
	for _, part := range copies {
		for _, step := range g.byKey[part.Key] {
			figures := map[string]float64{}
			for key, output := range step.Outputs {
				if number, ok := settings.Number[float64](output); ok {
					figures[key] = number
				}
			}
			if g.isFetch(step.Uses) {
				for key, count := range step.Fetched.Figures("") {
					figures[key] = max(figures[key], float64(count))
				}
			}
			for key, figure := range figures {
				sum[key] += figure
			}
		}
	}
	return sum
}
