package parse

import (
	"sync"

	"golang.org/x/net/html"
)

// slabs holds the memory of one tree. Reusing it spares the garbage collector most of its work on a page.
type slabs struct {
	nodes      arena[html.Node]
	attributes arena[html.Attribute]
}

var freeSlabs = sync.Pool{New: func() any { return new(slabs) }}

// recycle ends the life of the tree.
func (s *slabs) recycle() {
	s.nodes.reset()
	s.attributes.reset()
	freeSlabs.Put(s)
}

const (
	slabLength   = 512
	maxKeptSlabs = 64
)

// arena hands out zero values from slabs that it keeps.
type arena[T any] struct {
	slabs [][]T
	used  int // how many of them have been started
	free  []T // of the last of those
}

// take gives up to slabLength values.
func (a *arena[T]) take(count int) []T {
	if len(a.free) < count {
		if a.used == len(a.slabs) {
			a.slabs = append(a.slabs, make([]T, slabLength))
		}
		a.free = a.slabs[a.used]
		a.used++
	}
	taken := a.free[:count:count]
	a.free = a.free[count:]
	return taken
}

func (a *arena[T]) reset() {
	kept := min(len(a.slabs), maxKeptSlabs)
	for _, slab := range a.slabs[:min(a.used, kept)] {
		clear(slab)
	}
	clear(a.slabs[kept:])
	*a = arena[T]{slabs: a.slabs[:kept]}
}
