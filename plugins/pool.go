package plugins

import (
	"context"
	"sync"
	"time"
)

// poolPatience is how long a batch waits for a busy process before it gets a new one. A fast plugin keeps to one.
const poolPatience = 25 * time.Millisecond

// pool is the processes of one program's page plugin. Each gets one call at a time.
type pool struct {
	idle chan *program // its capacity is the most processes

	mu     sync.Mutex
	closed bool
	all    []*program
}

func newPool(first *program, limit int) *pool {
	p := &pool{idle: make(chan *program, limit), all: []*program{first}}
	p.release(first)
	return p
}

func (p *pool) acquire(ctx context.Context) (*program, error) {
	select {
	case program := <-p.idle:
		return program, nil
	default:
	}
	patience := time.NewTimer(poolPatience)
	defer patience.Stop()
	for {
		select {
		case program := <-p.idle:
			return program, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-patience.C:
			if program := p.grow(); program != nil {
				return program, nil
			}
		}
	}
}

func (p *pool) release(program *program) { p.idle <- program }

// grow gives nil if the pool is full. The new program's process starts at its first call.
func (p *pool) grow() *program {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.all) == cap(p.idle) {
		return nil
	}
	first := p.all[0]
	// It counts as started, so that its files are held against the checksums that the first process had.
	added := &program{command: first.command, timeout: first.timeout, log: first.log, started: true}
	p.all = append(p.all, added)
	return added
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	var stopping sync.WaitGroup
	for _, program := range p.all {
		stopping.Go(program.close)
	}
	stopping.Wait()
}
