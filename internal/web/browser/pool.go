package browser

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
)

// Pool is the tabs of one process. They start as they are needed.
type Pool struct {
	program string // as the user named it, or ""
	log     *slog.Logger
	places  chan struct{} // one for each tab in use
	warning sync.Once

	mu          sync.Mutex
	idle        []*tab
	closed      bool
	hasStarted  bool
	unavailable error // why the first browser did not start
}

// NewPool starts nothing yet. The program is looked for if it is "". The pool must be closed.
func NewPool(program string, tabs int, log *slog.Logger) *Pool {
	return &Pool{program: program, log: log, places: make(chan struct{}, tabs)}
}

// Check starts a browser, unless one has run already. Its error wraps [ErrUnavailable].
func (p *Pool) Check(ctx context.Context) error {
	p.mu.Lock()
	hasStarted := p.hasStarted
	p.mu.Unlock()
	if hasStarted {
		return nil
	}
	t, err := p.acquire(ctx, "")
	if err == nil {
		p.release(t)
	}
	return err
}

// Close ends the browsers. One that is showing a page ends when that is done.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, t := range idle {
		t.kill()
	}
}

// show has a tab to itself while it works on a page.
func (p *Pool) show(ctx context.Context, page Page, work func(context.Context, *visit) error) error {
	for attempt := 0; ; attempt++ {
		t, err := p.acquire(ctx, originOf(page.URL))
		if err != nil {
			return err
		}
		if err = t.prepare(ctx, page); err == nil {
			defer p.release(t)
			return t.show(ctx, page, work)
		}
		// A browser that died while it was idle is no fault of this page.
		t.kill()
		p.release(t)
		if ctx.Err() != nil || attempt == cap(p.places) {
			return errors.Join(ctx.Err(), failure("the browser opened no tab: %v", err))
		}
	}
}

func originOf(url string) string { return urlkey.Of(url).Site().URL }

// acquire prefers a tab that has shown the origin, since a change of origin costs a new process.
func (p *Pool) acquire(ctx context.Context, origin string) (*tab, error) {
	select {
	case p.places <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t, err := p.takeIdle(origin)
	if t == nil && err == nil {
		t, err = p.start(ctx)
	}
	if err != nil {
		<-p.places
	}
	return t, err
}

func (p *Pool) takeIdle(origin string) (*tab, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil, p.unavailable
	}
	i := max(0, slices.IndexFunc(p.idle, func(t *tab) bool { return t.origin == origin }))
	t := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return t, nil
}

func (p *Pool) start(ctx context.Context) (*tab, error) {
	t, err := startTab(ctx, p.program)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, ctx.Err()
	case err != nil && p.hasStarted:
		return nil, failure("%v", err)
	case err != nil:
		p.unavailable = err
		return nil, err
	}
	p.hasStarted, p.unavailable = true, nil
	if !HasSandbox() {
		p.warning.Do(func() { p.log.Warn(NoSandbox) })
	}
	return t, nil
}

func (p *Pool) release(t *tab) {
	p.mu.Lock()
	isKept := !p.closed && !t.isSpent()
	if isKept {
		p.idle = append(p.idle, t)
	}
	p.mu.Unlock()
	if !isKept {
		t.kill()
	}
	<-p.places
}
