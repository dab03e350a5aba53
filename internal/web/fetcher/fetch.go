package fetcher

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
)

// maxLanes bounds the origins that a fetch holds at once. Further requests are read as lanes run dry.
const maxLanes = 20_000

// fetch is one call of Fetch.
type fetch struct {
	*Fetcher
	ctx     context.Context
	cancel  context.CancelFunc
	options Options
	handle  func(*Response) error
	began   time.Time
	jobs    chan *job // to the workers; it has room for a job for each

	robotsLoads singleflight.Group // for what pages load

	failure     error
	failureOnce sync.Once

	// Guarded by hosts.mu.
	changed  sync.Cond // a lane or the last job has ended, or ctx has
	lanes    map[string]*lane
	queues   map[string]*queue
	ready    priorityQueue[*queue] // those that wait for nothing but the time
	timer    *time.Timer
	unplaced []*lane // waiting for their address
	placing  int
	spill    spillFile
	added    int
	queued   int
	workers  int
	working  int
}

func (f *Fetcher) begin(ctx context.Context, options Options, handle func(*Response) error) *fetch {
	options.Threads = min(cmp.Or(options.Threads, DefaultThreads), socketShare())
	r := &fetch{
		Fetcher: f, options: options, handle: handle, began: time.Now(), jobs: make(chan *job, options.Threads),
		lanes: map[string]*lane{}, queues: map[string]*queue{},
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.changed.L = &f.hosts.mu
	r.locked(func() {
		r.timer = time.AfterFunc(time.Hour, func() { r.locked(r.dispatch) })
		f.fetches[r] = struct{}{}
	})
	context.AfterFunc(r.ctx, func() { r.locked(r.changed.Broadcast) })
	return r
}

func (r *fetch) locked(do func()) {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	do()
}

// fail ends the fetch with its first error.
func (r *fetch) fail(err error) {
	if err != nil {
		r.failureOnce.Do(func() { r.failure = err })
		r.cancel()
	}
}

// add queues a request, or answers it at once if it cannot be made.
func (r *fetch) add(request Request) {
	var err error
	r.locked(func() {
		for len(r.lanes) >= maxLanes && r.ctx.Err() == nil {
			r.changed.Wait()
		}
		var l *lane
		if l, err = r.laneFor(request.URL); err == nil {
			r.push(l, &job{Request: request})
			r.dispatch()
		}
	})
	if err != nil {
		r.deliver(&Response{Request: request, Outcome: outcomes.Retry, Code: outcomes.CodeBadURL, Reason: err.Error(), Time: time.Now()})
	}
}

// laneFor finds or opens the lane of a URL, which the caller must give a job.
func (r *fetch) laneFor(url string) (*lane, error) {
	if len(url) > document.MaxURL {
		return nil, fmt.Errorf("the URL is longer than the limit of %d bytes", document.MaxURL)
	}
	origin, _ := splitURL(url)
	if l, ok := r.lanes[origin]; ok {
		return l, nil
	}
	route, err := r.route(origin)
	if err != nil {
		return nil, err
	}
	origin = route.origin()
	if l, ok := r.lanes[origin]; ok {
		return l, nil
	}
	l := &lane{route: route, site: r.hosts.site(r.siteKey(route))}
	r.lanes[origin] = l
	if r.queuesByAddress(route) {
		r.placeLater(l)
	} else {
		r.join(l, r.queueKey(r.ctx, route))
	}
	return l, nil
}

func (r *fetch) push(l *lane, j *job) {
	r.added++
	j.order = r.added
	r.countQueued(l, 1)
	r.fail(l.backlog.push(j, &r.spill))
	if l.head == nil {
		r.review(l)
	}
}

// placeLater has a lane's address looked up on the side, so that a slow name server holds up no other host.
func (r *fetch) placeLater(l *lane) {
	r.unplaced = append(r.unplaced, l)
	if r.placing < maxLookups {
		r.placing++
		go r.locked(r.placeLanes)
	}
}

func (r *fetch) placeLanes() {
	for len(r.unplaced) > 0 && r.ctx.Err() == nil {
		l := r.unplaced[0]
		r.unplaced = r.unplaced[1:]
		r.hosts.mu.Unlock()
		key := r.queueKey(r.ctx, l.route)
		r.hosts.mu.Lock()
		r.join(l, key)
		r.review(l)
		r.dispatch()
	}
	r.placing--
	r.changed.Broadcast()
}

// finish waits until all is answered or ctx has ended, and lets go of what the fetch holds.
func (r *fetch) finish() error {
	r.locked(func() {
		for r.working+r.placing > 0 || len(r.lanes) > 0 && r.ctx.Err() == nil {
			r.changed.Wait()
		}
		r.cancel()
		r.timer.Stop()
		for _, q := range r.queues {
			r.drop(q)
		}
		delete(r.fetches, r)
	})
	close(r.jobs)
	r.spill.file.discard()
	return r.failure
}
