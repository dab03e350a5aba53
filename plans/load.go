package plans

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

const languageVersion = 1

// The keys of the language.
var (
	planField    = object(schema.Describe[settings.Plan]())
	stepField    = object(schema.Describe[settings.Step]())
	sharedFields = schema.Describe[settings.Shared]()
)

// Options is what a plan is loaded with.
type Options struct {
	Catalog schema.Catalog
	Vars    map[string]string // as --var gives them
	// VarFiles are YAML files of vars. A later one overrides an earlier one, and Vars overrides all.
	VarFiles []string
	// SkipWrongVars leaves out the given vars that the plan does not have, or has with another type, as an older version of it may.
	SkipWrongVars bool
	// Untrusted is for a plan that may be a stranger's, and will not be run. No environment variable is read, so values
	// that depend on one are checked by their types alone, and no file outside the plan's repository is quoted.
	// As no run follows to find them, it also looks for rejected seeds, and for mistakes in large rule files.
	Untrusted bool
	// Provide, if it is set, is called with each path before that is read, and may put the file or folder there.
	Provide func(path string)
}

// Load reads and checks a plan. If the plan is wrong, the error is a [schema.Problems], with the warnings among them.
// If one of the vars is, it is a [*VarError].
func Load(path string, options Options) (*Plan, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	l := newLoader(Recipe{Path: path, Dir: dir, Vars: map[string]string{}}, options.Catalog)
	maps.Copy(l.plan.recipe.Vars, options.Vars)
	l.provide, l.varFiles, l.skipsWrongVars = options.Provide, options.VarFiles, options.SkipWrongVars
	if options.Untrusted {
		l.plan.repository, l.evalBudget = repositoryOf(l.plan.file.path, dir), untrustedEvalBudget
	} else {
		l.getenv = os.Getenv
	}
	return l.finish()
}

// LoadCopy loads a plan whose files have been copied to where CopyPath says.
func LoadCopy(recipe Recipe, folder string, catalog schema.Catalog) (*Plan, error) {
	l := newLoader(recipe, catalog)
	l.plan.copies, l.getenv = folder, func(name string) string { return recipe.Env[name] }
	return l.finish()
}

func (l *loader) finish() (*Plan, error) {
	if err := l.load(); err != nil {
		return nil, err
	}
	if l.failed() {
		for name, value := range l.plan.recipe.Env { // it may be the cause
			if value == "" {
				l.warn(l.envPlaces[name], "unset-env", fmt.Sprintf("the environment variable %s is not set", name),
					fmt.Sprintf(`set it, or write env.%s ?? "a default"`, name))
			}
		}
		return nil, l.redactOutside(l.sorted())
	}
	l.plan.Warnings = l.redactOutside(l.sorted())
	return l.plan, l.listFiles()
}

func (l *loader) load() error {
	plan := l.plan
	opened, err := l.open(plan.file)
	if cause := new(fs.PathError); errors.As(err, &cause) {
		l.report(schema.Position{File: plan.Path}, "missing-file", fmt.Sprintf("cannot read the plan: %v", cause.Err),
			"name a plan's file, or write one with: crawlplan init URL")
		return nil
	}
	c := buildContext{loader: l, document: opened, crawl: "main", including: []string{plan.file.path}}
	if err != nil {
		return err
	}
	c, isPlan := c.withBases()
	if !isPlan {
		return nil
	}
	plan.vars = c.defaultVars()
	if err := c.overrideVars(plan.vars); err != nil && !l.failed() {
		return err
	}
	c.vars, plan.source = plan.vars, c.document.root
	plan.Workspace, plan.Keep, plan.notify = c.runSettings()
	c = c.withSections(plan.source, planField)
	plan.layers = c.layers
	plan.Root = c.buildGroup(c.register(&Node{At: opened.root.At, ownLayers: c.layers}), plan.source)
	if len(plan.Root.Children) == 0 && !l.failed() {
		l.warn(opened.root.At, diagnostics.NoSteps, "the plan has no steps, so a run does nothing", "add steps")
	}
	l.findSecretVars()
	l.lint()
	return nil
}

// checkTop checks the top of a document, and tells whether there is more to check.
func (c buildContext) checkTop() bool {
	root := c.document.root
	if root == nil || root.Kind == yamltree.Invalid {
		return false
	}
	if root.Kind != yamltree.Map {
		c.report(root.At, "wrong-type", "a plan must be a map, with keys such as version and steps", "write one with: crawlplan init URL")
		return false
	}
	top := c.setting(planField, 0)
	if version, ok := top.entry(root, "version").(int); ok && version != languageVersion {
		c.report(root.Get("version").At, "version", fmt.Sprintf("this crawlplan reads plans of version %d, not %d", languageVersion, version),
			fmt.Sprintf("write version: %d, or upgrade crawlplan", languageVersion))
		return false
	}
	top.checkKeys(root)
	return true
}

// runSettings reads the keys that hold for a run as a whole.
func (c buildContext) runSettings() (workspace string, keep int, notify any) {
	top, root := c.setting(planField, 0), c.document.root
	decoded, _ := schema.Decode[settings.Plan](knownValues(schema.Values{"keep": top.entry(root, "keep")})) // it has been checked
	workspace, _ = top.entry(root, "workspace").(string)
	return cmp.Or(workspace, c.document.locate(string(decoded.Workspace)).path), decoded.Keep, top.entry(root, "notify")
}
