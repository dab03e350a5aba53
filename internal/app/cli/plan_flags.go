package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

const (
	defaultPlan      = "crawl.yaml"
	defaultWorkspace = ".crawlplan"
)

// planArgument is for commands that work on one plan.
type planArgument struct {
	Plan string `arg:"" optional:"" default:"crawl.yaml" help:"The plan. By default ./crawl.yaml."`
}

// plansArgument is for commands that check several plans.
type plansArgument struct {
	Plans []string `arg:"" optional:"" name:"plan" default:"crawl.yaml" help:"The plans. By default ./crawl.yaml."`
}

// varFlags is for every command that loads a plan.
type varFlags struct {
	Vars     map[string]string `name:"var" mapsep:"none" placeholder:"NAME=VALUE" help:"Set one of the plan's vars. May be repeated."`
	VarFiles []string          `name:"var-file" sep:"none" placeholder:"FILE" help:"Set vars from a YAML file. May be repeated; a later file wins, and --var wins over all."`
}

// load reads a plan. It prints the plan's errors, if there are any, and then returns errReported.
func (f varFlags) load(path string) (*plans.Plan, error) {
	plan, err := plans.Load(path, f.options())
	return plan, reported(err)
}

func (f varFlags) options() plans.Options {
	return plans.Options{Catalog: stepSet.catalog, Vars: f.Vars, VarFiles: f.VarFiles}
}

// workspaceFlags is for every command that uses a workspace.
type workspaceFlags struct {
	varFlags
	Workspace string `short:"w" placeholder:"DIR" help:"The workspace: a folder or an s3:// URL. By default the plan's, or .crawlplan beside it."`
}

// load reads a plan, and gives it the workspace of the command line.
func (f workspaceFlags) load(path string) (*plans.Plan, error) {
	plan, err := f.varFlags.load(path)
	if err == nil && f.Workspace != "" {
		plan.Workspace = f.Workspace
	}
	return plan, err
}

// planFlags is for commands that take no PLAN argument, and can do without a plan.
type planFlags struct {
	workspaceFlags
	Plan string `placeholder:"FILE" help:"The plan. By default ./crawl.yaml, if there is one."`
}

// selection is the plan, workspace and crawl that the flags select.
type selection struct {
	Plan      *plans.Plan  // nil if there is none
	Workspace string       // a folder or a URL, for storage.At
	Crawl     schema.Crawl // a name in the workspace, or a location
}

func (f planFlags) resolve() (selection, error) {
	path := f.Plan
	if path == "" {
		path = defaultPlan
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return selection{Workspace: cmp.Or(f.Workspace, defaultWorkspace), Crawl: "main"}, nil
		}
	}
	plan, err := f.load(path)
	if err != nil {
		return selection{}, err
	}
	return selection{Plan: plan, Workspace: plan.Workspace, Crawl: "main"}, nil
}

// followPlan gives the plan as its files are at any time, starting from one that may be nil. A plan that check
// refuses counts as one with a mistake.
func (f planFlags) followPlan(first *plans.Plan, check func(*plans.Plan) error) *browse.Rules {
	path := cmp.Or(f.Plan, defaultPlan)
	var rules *browse.Rules
	rules = browse.NewRules(first, func() (*plans.Plan, error) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && rules.Plan() == nil {
			return nil, nil
		}
		plan, err := plans.Load(path, f.options())
		if err != nil {
			return nil, err
		}
		return plan, check(plan)
	})
	return rules
}

// crawlFlags is for commands that work on one crawl.
type crawlFlags struct {
	planFlags
	Crawl string `default:"main" placeholder:"NAME" help:"The crawl: a name in the workspace or, with a slash in it, a location."`
}

func (f crawlFlags) resolve() (selection, error) {
	found, err := f.planFlags.resolve()
	found.Crawl = schema.Crawl(f.Crawl)
	return found, err
}
