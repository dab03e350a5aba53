// Package plugins runs a plan's plugins in child processes, and puts URLs and pages through them.
//
// A [Host] starts the processes. It gives a [Chain], which decides about URLs, or a [PagePlugin]. [Preview] checks
// the same settings with no process, and [Host.Check] is the conformance suite. To write a plugin, see package sdk.
package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	pb "github.com/crawlplan/crawlplan/plugins/proto"
	"github.com/crawlplan/crawlplan/plugins/sdk"
	"github.com/crawlplan/crawlplan/plugins/stock"
	"github.com/crawlplan/crawlplan/schema"
)

// Settings is a plan's urls key, with a field for each of its keys. Only Normalizers, Filters and Routes matter to a chain.
type Settings = settings.URLs

// Plugin is an item of a plan's normalizers or filters, with a field for each of its keys. Its paths start at Dir.
type Plugin = settings.Plugin

// stockFlag looks like a flag so that a test binary which forgets ServeStockIfAsked refuses it and exits.
const stockFlag = "--serve-stock-plugins"

// ServeStockIfAsked must be the first call of any program that makes a [Host], test binaries included. The host
// starts that same program as the child for the stock plugins, and there this call serves them and exits.
func ServeStockIfAsked() {
	if len(os.Args) == 2 && os.Args[1] == stockFlag {
		sdk.Serve(stock.All()...)
		os.Exit(0)
	}
}

// Host owns the plugin processes of one run. Set Admit before the first call of Chain.
type Host struct {
	// Admit is asked before a user's program is started. It refuses with an error, or gives the folder in which
	// the program is found and started. Nil admits all, in their plan's folder.
	Admit func(Plugin) (dir string, err error)

	readFile func(path string) ([]byte, error)
	timeout  time.Duration // for one batch; to start, a plugin gets three times as long
	log      *slog.Logger

	mu       sync.Mutex
	closed   bool
	programs map[string]*program
	chains   map[string]*Chain
	pools    map[string]*pool
	pages    map[string]*PagePlugin
	files    map[string][]byte
}

// NewHost makes a host that passes its plugins' output to log, which may be nil. It starts nothing yet.
func NewHost(log *slog.Logger) *Host {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Host{
		readFile: readSetting, timeout: 10 * time.Second, log: log,
		programs: map[string]*program{}, chains: map[string]*Chain{},
		pools: map[string]*pool{}, pages: map[string]*PagePlugin{}, files: map[string][]byte{},
	}
}

// Close stops every plugin.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	var stopping sync.WaitGroup
	for _, program := range h.programs {
		stopping.Go(program.close)
	}
	for _, pool := range h.pools {
		stopping.Go(pool.close)
	}
	stopping.Wait()
}

var errClosed = errors.New("the plugin host is closed")

// Chain starts and configures the plugins of urls, or gives the chain that it made for the same settings before.
// Mistakes in the settings and rule files come back as [schema.Problems].
func (h *Host) Chain(ctx context.Context, urls Settings) (*Chain, error) {
	return startOnce(h, h.chains, []any{urls.Normalizers, urls.Filters, urls.Routes}, func() (*Chain, error) { return h.startChain(ctx, urls) })
}

// startOnce gives what was started for the same settings before, or else starts it.
func startOnce[T any](h *Host, started map[string]*T, settings []any, start func() (*T, error)) (*T, error) {
	key, err := json.Marshal(settings)
	if err != nil {
		return nil, fmt.Errorf("the settings of a plugin: %w", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errClosed
	}
	if known := started[string(key)]; known != nil {
		return known, nil
	}
	made, err := start()
	if err == nil {
		started[string(key)] = made
	}
	return made, err
}

func (h *Host) startChain(ctx context.Context, urls Settings) (*Chain, error) {
	var plugins []*chainPlugin
	var mistakes schema.Problems
	for _, entry := range entries(urls) {
		configured, problems, err := h.configure(ctx, entry)
		if err != nil {
			return nil, err
		}
		plugins, mistakes = append(plugins, configured), append(mistakes, withoutWarnings(problems)...)
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	chain := newChain(plugins)
	chain.keepsRoutes = urls.Routes
	return chain, nil
}

func (h *Host) configure(ctx context.Context, entry entry) (*chainPlugin, schema.Problems, error) {
	if problems := entry.checkKeys(); len(problems) > 0 {
		return nil, problems, nil
	}
	key := entry.programKey()
	if h.programs[key] == nil {
		command, problems, err := h.admit(entry)
		if err != nil || len(problems) > 0 {
			return nil, problems, err
		}
		h.programs[key] = &program{command: command, timeout: h.timeout, log: h.log.With("plugin", command.name)}
	}
	return h.configureIn(ctx, entry, h.programs[key])
}

// admit finds an entry's program, in the folder that Admit gives.
func (h *Host) admit(entry entry) (_ command, _ schema.Problems, err error) {
	if h.Admit != nil && !entry.isStock() {
		if entry.Dir, err = h.Admit(entry.Plugin); err != nil {
			return command{}, nil, err
		}
	}
	return entry.command()
}

func (h *Host) configureIn(ctx context.Context, entry entry, program *program) (*chainPlugin, schema.Problems, error) {
	configured, problems, err := newChainPlugin(ctx, entry, program, h.readOnce)
	for _, problem := range problems {
		if problem.Warning && !entry.isStock() { // validation has shown those of the stock plugins
			h.log.Warn(schema.Problems{problem}.Error())
		}
	}
	return configured, problems, err
}

func (h *Host) readOnce(path string) ([]byte, error) {
	if content, ok := h.files[path]; ok {
		return content, nil
	}
	content, err := h.readFile(path)
	if err == nil {
		h.files[path] = content
	}
	return content, err
}

func entries(urls Settings) []entry {
	if urls.Normalizers == nil {
		urls.Normalizers = settings.DefaultNormalizers()
	}
	var all []entry
	for _, plugin := range urls.Normalizers {
		all = append(all, entry{plugin, pb.Kind_KIND_NORMALIZER})
	}
	for _, plugin := range urls.Filters {
		all = append(all, entry{plugin, pb.Kind_KIND_FILTER})
	}
	return all
}

func withoutWarnings(problems schema.Problems) schema.Problems {
	return slices.DeleteFunc(slices.Clone(problems), func(p schema.Problem) bool { return p.Warning })
}
