package plugins

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/crawlplan/crawlplan/plugins/internal/wire"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
)

// maxCrashes is how often in a row a plugin may die over one thing: starting, its settings, or a single URL or page.
const maxCrashes = 5

var (
	errCrashed = errors.New("crashed")
	errHung    = errors.New("hangs")
)

// service is where a plugin's calls go: a program, or the stock plugins inside this process.
type service interface {
	describe(context.Context) (*pb.DescribeResponse, error)
	configure(context.Context, *pb.ConfigureRequest) ([]*pb.Problem, error)
	// decide hands the response to take, and adds the plugin's output to an error from it.
	decide(ctx context.Context, instances []*pb.ConfigureRequest, urls []string, take func(first, count int, _ *pb.DecideResponse) error) error
	identity() []string
}

// program keeps a plugin's process alive, through any number of restarts.
type program struct {
	command command
	timeout time.Duration
	log     *slog.Logger

	// isolation is read-locked by ordinary calls and write-locked after a crash, so that one call is to blame for the next.
	isolation sync.RWMutex

	mu        sync.Mutex
	closed    bool
	started   bool
	restarts  int
	process   *process
	instances map[*pb.ConfigureRequest]uint32 // of process
}

func (p *program) identity() []string { return p.command.identity }

func (p *program) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.process != nil {
		p.process.stop()
		p.process = nil
	}
}

// discard kills the process, so that the next call meets a new one.
func (p *program) discard() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process != nil {
		p.process.kill()
		p.process = nil
	}
}

// ensureRunning needs p.mu.
func (p *program) ensureRunning(ctx context.Context) (err error) {
	switch {
	case p.closed:
		return errClosed
	case p.process != nil:
		select {
		case <-p.process.exited:
			p.log.Warn("restarting the plugin", "ended", p.process.cmd.ProcessState.String())
			p.process.kill()
			p.restarts++
		default:
			return nil
		}
	}
	if p.started {
		if err := p.command.unchanged(); err != nil {
			p.process = nil
			return err
		}
	}
	p.started, p.instances = true, map[*pb.ConfigureRequest]uint32{}
	p.process, err = startProcess(ctx, p.command, 3*p.timeout, p.log)
	return err
}

// call makes one call with a deadline. After a crash or a hang the process is gone, and the error says which.
func call[R any](ctx context.Context, process *process, timeout time.Duration, rpc func(context.Context) (R, error)) (R, error) {
	// The deadline stays on this side, so that a status which the plugin sends is never taken for a hang.
	limited, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	overdue := time.AfterFunc(timeout, cancel)
	response, err := rpc(limited)
	inTime := overdue.Stop()
	switch code := status.Code(err); {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case !inTime:
		process.kill()
		err = process.errorf("%w: it gave no answer within %s", errHung, timeout)
	case code == codes.Unavailable || code == codes.Canceled:
		process.awaitExit()
		process.kill()
		err = process.errorf("%w (%s)", errCrashed, process.cmd.ProcessState)
	case code == codes.Unimplemented:
		err = process.errorf("is not a crawlplan plugin: %s", status.Convert(err).Message())
	default:
		process.output.awaitPipes()
		err = process.errorf("failed: %s", status.Convert(err).Message())
	}
	return response, err
}

// retryCrashes repeats try until it ends in some other way than a crash, or has crashed too often.
func retryCrashes(try func() error) error {
	for crashes := 1; ; crashes++ {
		if err := try(); !errors.Is(err, errCrashed) {
			return err
		} else if crashes == maxCrashes {
			return fmt.Errorf("%d times in a row, %w", crashes, err)
		}
	}
}

func (p *program) describe(ctx context.Context) (served *pb.DescribeResponse, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = retryCrashes(func() (err error) {
		if err := p.ensureRunning(ctx); err != nil {
			return err
		}
		served, err = call(ctx, p.process, p.timeout, func(ctx context.Context) (*pb.DescribeResponse, error) {
			return p.process.rpc.Describe(ctx, &pb.DescribeRequest{})
		})
		return err
	})
	if err == nil {
		served.Plugins = ofKnownKinds(served.Plugins)
		if err = checkDescriptions(served.Plugins); err != nil {
			err = p.process.errorf("describes itself wrongly: %w", err)
		}
	}
	return served, err
}

func (p *program) configure(ctx context.Context, request *pb.ConfigureRequest) (problems []*pb.Problem, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = retryCrashes(func() (err error) {
		if err = p.ensureRunning(ctx); err == nil {
			problems, err = p.instantiate(ctx, request)
		}
		return err
	})
	return problems, err
}

// instantiate needs p.mu and a process.
func (p *program) instantiate(ctx context.Context, request *pb.ConfigureRequest) ([]*pb.Problem, error) {
	response, err := call(ctx, p.process, 6*p.timeout, func(ctx context.Context) (*pb.ConfigureResponse, error) {
		return p.process.rpc.Configure(ctx, request)
	})
	if err == nil && firstError(response.Problems) == nil {
		p.instances[request] = response.Instance
	}
	return response.GetProblems(), err
}

func firstError(problems []*pb.Problem) *pb.Problem {
	for _, problem := range problems {
		if !problem.Warning {
			return problem
		}
	}
	return nil
}

// ready gives a live process, and what it calls the instances that the requests make.
func (p *program) ready(ctx context.Context, requests []*pb.ConfigureRequest) (_ *process, instances []uint32, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ensureRunning(ctx); err != nil {
		return nil, nil, err
	}
	for _, request := range requests {
		if _, ok := p.instances[request]; !ok {
			problems, err := p.instantiate(ctx, request)
			if err != nil {
				return nil, nil, err
			}
			if mistake := firstError(problems); mistake != nil {
				return nil, nil, p.process.errorf("refused its settings after a restart: %s", mistake.Message)
			}
		}
		instances = append(instances, p.instances[request])
	}
	return p.process, instances, nil
}

func (p *program) decide(ctx context.Context, requests []*pb.ConfigureRequest, urls []string, take func(int, int, *pb.DecideResponse) error) error {
	return askAbout(ctx, p, question[*pb.DecideResponse]{
		requests: requests, items: len(urls), timeout: p.timeout, take: take,
		name: func(i int) string { return "URL " + quoteURL(urls[i]) },
		send: func(ctx context.Context, rpc pb.URLPluginClient, instances []uint32, first, count int) (*pb.DecideResponse, error) {
			return rpc.Decide(ctx, wire.Batch(urls[first:first+count], instances...))
		},
	})
}

// question is a batch of URLs or pages, any run of which can be asked about.
type question[R any] struct {
	requests []*pb.ConfigureRequest // make the instances that are asked
	items    int
	timeout  time.Duration
	name     func(i int) string
	send     func(ctx context.Context, rpc pb.URLPluginClient, instances []uint32, first, count int) (R, error)
	take     func(first, count int, response R) error
}

// askAbout asks about the whole batch. After a hang or a second crash it asks about one item at a time, which either
// gets all the answers or finds the item at fault.
func askAbout[R any](ctx context.Context, p *program, q question[R]) error {
	ask := func(first, count int) error {
		process, instances, err := p.ready(ctx, q.requests)
		if err != nil {
			return err
		}
		response, err := call(ctx, process, q.timeout, func(ctx context.Context) (R, error) {
			return q.send(ctx, process.rpc, instances, first, count)
		})
		if err != nil {
			return err
		}
		if err := q.take(first, count, response); err != nil {
			process.output.awaitPipes()
			return fmt.Errorf("%w%s", err, process.output.tail())
		}
		return nil
	}
	died := func(err error) bool { return errors.Is(err, errCrashed) || errors.Is(err, errHung) }

	p.isolation.RLock()
	err := ask(0, q.items)
	p.isolation.RUnlock()
	if !died(err) {
		return err
	}
	p.isolation.Lock()
	defer p.isolation.Unlock()
	if errors.Is(err, errCrashed) {
		if err = ask(0, q.items); !died(err) {
			return err
		}
	}
	for i := range q.items {
		if err = retryCrashes(func() error { return ask(i, 1) }); died(err) {
			return fmt.Errorf("on the %s, %w", q.name(i), err)
		} else if err != nil {
			return err
		}
	}
	return err
}
