package console

import (
	"context"
	"net/http"
	"sync"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

// Server answers with the console of the workspace that the plan names now. A console that it has left stays open,
// so that a run which was started there goes on.
type Server struct {
	rules      *browse.Rules
	optionsFor func(*plans.Plan) (Options, error)
	background context.Context
	stop       context.CancelFunc
	running    sync.WaitGroup

	mutex    sync.Mutex
	plan     *plans.Plan // that current was chosen for
	current  *Console
	consoles map[subject]*Console
}

// subject is what tells consoles apart.
type subject struct {
	workspace string
	crawl     schema.Crawl
	hasPlan   bool
}

// NewServer follows the plan of some rules. optionsFor is given each new version of it, or nil while there is none.
func NewServer(ctx context.Context, rules *browse.Rules, optionsFor func(*plans.Plan) (Options, error)) (*Server, error) {
	s := &Server{rules: rules, optionsFor: optionsFor, consoles: map[subject]*Console{}}
	s.background, s.stop = context.WithCancel(ctx)
	_, err := s.console()
	return s, err
}

func (s *Server) console() (*Console, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	plan, _ := s.rules.Reload() // pages show a mistake, and the last valid plan holds
	if s.current != nil && (plan == s.plan || s.background.Err() != nil) {
		return s.current, nil
	}
	options, err := s.optionsFor(plan)
	if err != nil {
		return nil, err
	}
	key := subject{options.Workspace.Location(""), options.Crawl, plan != nil}
	if s.consoles[key] == nil {
		opened, err := New(s.background, options)
		if err != nil {
			return nil, err
		}
		s.consoles[key] = opened
		s.running.Go(func() { opened.Run(s.background) })
	}
	s.plan, s.current = plan, s.consoles[key]
	return s.current, nil
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	console, err := s.console()
	if err != nil {
		writeError(w, http.StatusInternalServerError, s.rules.Redact(err.Error()))
		return
	}
	console.ServeHTTP(w, r)
}

// Run returns once ctx has ended and so has the Run of each console. The server must be serving until then.
func (s *Server) Run(ctx context.Context) {
	<-ctx.Done()
	s.mutex.Lock()
	s.stop()
	s.mutex.Unlock()
	s.running.Wait()
}

// Close frees the crawls, once requests have ended.
func (s *Server) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, console := range s.consoles {
		console.Close()
	}
}
