// Package memory shares --memory among all the work that is in flight in a process.
//
// Work reserves the bytes that it is about to use, and waits if others hold them. The budget has three pools, so
// that a reservation can be made while one from an earlier pool is held. Reserving in any other order may deadlock.
package memory

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Default is the budget of a context that WithBudget has given none.
const Default = 256 << 20

// Least is the smallest budget that a user may ask for.
const Least = 1 << 20

// Pool is a share of the budget.
type Pool int

// The pools, in the order in which they are reserved.
const (
	Buffers Pool = iota // what a task or a request holds for long: half of the budget
	Pages               // the bodies, texts and links being worked on: a quarter
	Parsed              // a page's tree or resolved links, whose size is known only once it has been scanned: a quarter
)

type budget struct {
	bytes int64
	pools [3]*semaphore.Weighted
}

func newBudget(bytes int64) *budget {
	b := &budget{bytes: bytes}
	for pool := range b.pools {
		b.pools[pool] = semaphore.NewWeighted(b.size(Pool(pool)))
	}
	return b
}

func (b *budget) size(pool Pool) int64 {
	if pool == Buffers {
		return b.bytes / 2
	}
	return b.bytes / 4
}

type budgetKey struct{}

var defaultBudget = newBudget(Default)

// WithBudget gives a context under which all work shares so many bytes.
func WithBudget(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, budgetKey{}, newBudget(bytes))
}

func budgetOf(ctx context.Context) *budget {
	if b, ok := ctx.Value(budgetKey{}).(*budget); ok {
		return b
	}
	return defaultBudget
}

// Budget gives the bytes that the work under a context shares.
func Budget(ctx context.Context) int64 { return budgetOf(ctx).bytes }

// Reserve waits until the bytes are free. Work that needs more than the pool has gets all of it, and so runs alone.
// It fails only if the context ends.
func (p Pool) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes == 0 { // or it would wait its turn
		return func() {}, nil
	}
	b := budgetOf(ctx)
	bytes = min(bytes, b.size(p))
	if err := b.pools[p].Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { b.pools[p].Release(bytes) }, nil
}

// Do runs work while the bytes are reserved.
func (p Pool) Do(ctx context.Context, bytes int64, work func() error) error {
	release, err := p.Reserve(ctx, bytes)
	if err != nil {
		return err
	}
	defer release()
	return work()
}

// TryReserve is for work that can use a temporary file instead. It gives nil if the bytes are not free now.
func (p Pool) TryReserve(ctx context.Context, bytes int64) (release func()) {
	pool := budgetOf(ctx).pools[p]
	if !pool.TryAcquire(bytes) {
		return nil
	}
	return func() { pool.Release(bytes) }
}
