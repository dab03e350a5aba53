// Package rank computes PageRank over edges that stay on disk, in one process or in parts that share only a folder.
//
// It works in scores, which are ranks times the number of nodes. A node's score is always summed in the order of its
// sources, by one part, so the number of parts does not change a bit of it.
package rank

import (
	"fmt"
	"math"

	"github.com/zeebo/xxh3"
)

const maxNodes = math.MaxUint32

// Nodes numbers URLs in the order in which they are added. It keeps 96 bits of each URL's hash, and not the URL.
type Nodes struct {
	numbers map[[3]uint32]uint32
	groups  []uint64 // by node; empty if there are no groups
	digest  uint64
}

// NewNodes makes room for about so many nodes.
func NewNodes(expected int) *Nodes {
	return &Nodes{numbers: make(map[[3]uint32]uint32, expected)}
}

// Add gives a new URL the next number.
func (n *Nodes) Add(url string) error {
	number := len(n.numbers)
	if uint64(number) == maxNodes {
		return fmt.Errorf("a graph holds at most %d URLs", uint64(maxNodes))
	}
	n.numbers[fingerprint(url)] = uint32(number)
	if len(n.numbers) == number {
		return fmt.Errorf("%s is listed twice", url)
	}
	n.digest = xxh3.HashStringSeed(url, n.digest)
	return nil
}

// AddToGroup is Add for a graph that leaves out the links within a group. Either all nodes are in groups, or none.
func (n *Nodes) AddToGroup(url, group string) error {
	n.groups = append(n.groups, xxh3.HashString(group))
	return n.Add(url)
}

func (n *Nodes) number(url string) (uint32, bool) {
	number, known := n.numbers[fingerprint(url)]
	return number, known
}

// apart tells whether a link between two nodes is an edge.
func (n *Nodes) apart(source, target uint32) bool {
	return source != target && (len(n.groups) == 0 || n.groups[source] != n.groups[target])
}

func fingerprint(url string) [3]uint32 {
	hash := xxh3.HashString128(url)
	return [3]uint32{uint32(hash.Hi), uint32(hash.Lo >> 32), uint32(hash.Lo)}
}
