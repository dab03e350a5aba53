// Package plans reads crawl plans: YAML becomes a checked tree of nodes, whose expressions a run then evaluates.
package plans

import (
	"errors"

	"github.com/crawlplan/crawlplan/internal/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// Options is what a plan is loaded with.
type Options struct {
	Catalog schema.Catalog
	Vars    map[string]string // as --var gives them
}

// Plan is a plan that has passed every check.
type Plan struct {
	Path      string // as it was given to Load
	Root      *Node  // a Group
	Workspace string // an absolute path or a URL
	Keep      int    // the runs whose last commits gc keeps
	Warnings  schema.Problems
}

// Recipe is what LoadCopy needs, beside the files, to load the same plan elsewhere. It holds no secret.
type Recipe struct {
	Path  string            `json:"path"`
	Dir   string            `json:"dir"` // the folder that Path is relative to
	Vars  map[string]string `json:"vars,omitempty"`
	Env   map[string]string `json:"env,omitempty"` // the variables that the plan reads as env
	Files []string          `json:"files"`         // absolute: the plan, and every file that it names
}

// Notify is where a run's summary is posted.
type Notify struct {
	URL     string            `key:"url" required:"true" format:"url" secret:"true" help:"Where the summary is posted, as JSON."`
	Headers map[string]string `key:"headers" secret:"true" help:"Headers of the request."`
}

var errUnbuilt = errors.New("plans cannot be loaded yet")

// Load reads and checks a plan. If the plan is wrong, the error is a [schema.Problems].
func Load(path string, options Options) (*Plan, error) { return nil, errUnbuilt }

// LoadCopy loads a plan whose files have been copied to where CopyPath says.
func LoadCopy(recipe Recipe, folder string, catalog schema.Catalog) (*Plan, error) {
	return nil, errUnbuilt
}

// CopyPath is the place in folder for the copy of one of a Recipe's files.
func CopyPath(folder, file string) string { return "" }

// Recipe tells how to load the plan elsewhere.
func (p *Plan) Recipe() Recipe { return Recipe{} }

// Digest is the SHA-256, in hex, of the plan, its vars, the env that it reads and the files that it names.
func (p *Plan) Digest() (string, error) { return "", errUnbuilt }

// Node finds a node by its Key, or gives nil.
func (p *Plan) Node(key string) *Node { return nil }

// Resolve evaluates the settings of a Step. It reads the secrets that the step needs from the environment.
func (p *Plan) Resolve(step *Node, scope Scope) (Resolved, error) { return Resolved{}, errUnbuilt }

// Written lists, sorted, the crawls that a run may write.
func (p *Plan) Written() []schema.Crawl { return nil }

// Shared gives the sections that hold for a crawl.
func (p *Plan) Shared(crawl schema.Crawl) (settings.Shared, error) {
	return settings.Shared{}, errUnbuilt
}

// Notify gives the plan's own notify section, or nil.
func (p *Plan) Notify() (*Notify, error) { return nil, errUnbuilt }

// Redact hides the values of the plan's secrets in text.
func (p *Plan) Redact(text string) string { return text }
