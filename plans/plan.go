// Package plans reads crawl plans: YAML becomes a checked tree of nodes, whose expressions a run then evaluates.
package plans

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// Plan is a plan that has passed every check. Its methods are safe for concurrent use.
type Plan struct {
	Path      string // as it was given to Load
	Root      *Node  // a Group
	Workspace string // an absolute path or a URL
	Keep      int    // the runs whose last commits gc keeps
	Warnings  schema.Problems

	file       file
	recipe     Recipe
	renders    bool                       // some step may render pages
	copies     string                     // the folder that holds copies of the recipe's files, if the plan was loaded from those
	repository string                     // if the plan is untrusted, the folder whose files may be quoted
	documents  []string                   // the paths of the plan and of those that it includes or extends
	byName     map[string]file            // the same, by their names in places
	bases      []string                   // the paths of those that are extended
	source     *yamltree.Node             // the plan, with what it takes from its bases
	varFiles   []string                   // their paths
	givenAt    map[string]schema.Position // of each var that one of them sets
	vars       schema.Values
	notify     any
	layers     []*layer   // the plan's own sections
	chains     [][]*layer // the sections in force wherever a urls section stands
	pageSuites [][]*layer // the sections in force wherever page tests stand
	nodes      map[string]*Node
	secrets    *secrets

	secretVars map[string][]string // by the name of a var given from outside: its parts that end up in a credential
	seedLogins map[string]string   // the part of each seed in the plan that holds a login, and what copies have instead
	seedLists  []string            // the paths of the files and folders of seeds
}

// Recipe is what LoadCopy needs, beside the files, to load the same plan elsewhere.
type Recipe struct {
	Path string            `json:"path"`
	Dir  string            `json:"dir"` // the folder that Path is relative to
	Vars map[string]string `json:"vars,omitempty"`
	// Expressions names the Vars that a var file has given with an expression. Their texts are YAML.
	Expressions []string          `json:"expressions,omitempty"`
	Env         map[string]string `json:"env,omitempty"` // the variables that the plan reads as env
	Files       []string          `json:"files"`         // absolute: the plan, and every file that it names
}

// Resolved is one use of a step with every expression evaluated. It may hold secrets, so it is never stored or sent.
// Its files, paths and crawl locations can be opened as they stand.
type Resolved struct {
	Uses   string
	With   schema.Values // only what the plan sets; schema.Decode adds the defaults
	Crawl  schema.Crawl
	Shared settings.Shared
	// Places tells where the step ("") and each of its values ("with.urls.0") stand in the plan.
	Places map[string]schema.Position
	Dir    string              // the folder of the plan that holds the step, as in a plugin's settings
	Redact func(string) string // the plan's
}

// Notify is where a run's summary is posted.
type Notify = settings.Notify

// Recipe tells how to load the plan elsewhere.
func (p *Plan) Recipe() Recipe { return p.recipe }

func (p *Plan) isUntrusted() bool { return p.repository != "" }

// Node finds a node by its Key, or gives nil.
func (p *Plan) Node(key string) *Node { return p.nodes[key] }

// Resolve evaluates the settings of a Step. It reads the secrets that the step needs from the environment.
func (p *Plan) Resolve(step *Node, scope Scope) (Resolved, error) {
	with, err := (&evaluation{scope: scope, secrets: p.secrets}).evaluate(step.with)
	if err != nil {
		return Resolved{}, err
	}
	resolved := Resolved{Uses: step.Uses, With: with.(schema.Values), Crawl: step.Crawl, Places: step.places, Dir: p.folderOf(step.file), Redact: p.Redact}
	if dependenciesOf(step.with) != 0 && step.spec.Check != nil {
		for _, problem := range step.check(resolved.With) {
			if !problem.Warning {
				return Resolved{}, fmt.Errorf("%s: %s", problem.At, p.Redact(problem.What))
			}
		}
	}
	resolved.Shared, err = p.shared(step.layers, scope, requiredSecrets{http: step.spec.Fetches, urls: len(step.access()) > 0, pages: step.spec.Role.Has(schema.ReadsContent)})
	return resolved, err
}

// Written lists, sorted, the crawls that a run may write.
func (p *Plan) Written() []schema.Crawl {
	written := map[schema.Crawl]bool{}
	for _, step := range p.Root.Steps() {
		for _, access := range step.access() {
			if len(access.Writes) > 0 && !step.disabled {
				written[access.Crawl] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(written))
}

// ContentReaders lists the steps that may read pages under page rules in a run.
func (p *Plan) ContentReaders() []*Node {
	return slices.DeleteFunc(p.Root.Steps(), func(step *Node) bool { return step.disabled || !step.spec.Role.Has(schema.ReadsContent) })
}

// Shared gives the sections that hold for a crawl: those of its first step that fetches, or else of its first step,
// or else the plan's. A header whose secret is not set is left out.
func (p *Plan) Shared(crawl schema.Crawl) (settings.Shared, error) {
	return p.shared(p.layersOf(crawl), Scope{}, requiredSecrets{urls: true})
}

// Sections gives the sections of a Step as they are before the run. A header whose secret is not set is left out.
func (p *Plan) Sections(step *Node) (settings.Shared, error) {
	return p.shared(step.layers, Scope{}, requiredSecrets{urls: len(step.access()) > 0, pages: step.spec.Role.Has(schema.ReadsContent)})
}

func (p *Plan) layersOf(crawl schema.Crawl) []*layer {
	steps := slices.DeleteFunc(p.Root.Steps(), func(step *Node) bool { return p.canonicalCrawl(step.Crawl) != p.canonicalCrawl(crawl) })
	if len(steps) == 0 {
		return p.layers
	}
	return steps[max(0, slices.IndexFunc(steps, func(step *Node) bool { return step.spec.Fetches }))].layers
}

// Chains gives the URL chain that is in force wherever the plan has a urls section, with the tests of that section.
func (p *Plan) Chains() ([]settings.URLs, error) {
	var suites []settings.URLs
	for _, layers := range p.chains {
		shared, err := p.shared(layers, Scope{}, requiredSecrets{urls: true})
		if err != nil {
			return nil, err
		}
		if _, own := valueAt(layers[len(layers)-1:], "urls", "tests"); own == nil {
			shared.URLs.Tests = nil
		}
		markUnusedTests(shared.URLs.Tests, layers)
		suites = append(suites, shared.URLs)
	}
	return suites, nil
}

// Notify gives the plan's own notify section, or nil.
func (p *Plan) Notify() (*Notify, error) {
	if p.notify == nil {
		return nil, nil
	}
	values, err := (&evaluation{secrets: p.secrets}).evaluate(p.notify)
	if err != nil {
		return nil, err
	}
	notify, err := schema.Decode[Notify](asValues(values))
	return &notify, err
}

func asValues(value any) schema.Values {
	values, _ := value.(schema.Values)
	return values
}
