package plans

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// The limits of a plan, with all that it includes.
const (
	maxBytes            = 1 << 20
	maxNesting          = 12 // of groups and included plans
	maxItems            = 1000
	maxNodes            = 20_000
	maxWork             = 300_000 // values read, once foreach and includes are expanded
	compileCost         = 10      // an expression, in values
	maxProblems         = 500
	untrustedEvalBudget = 700 * time.Millisecond // for all expressions that call functions
	// trustedEvalBudget is that for a plan that will be run, which a busy machine must not be enough to refuse.
	trustedEvalBudget = 10 * time.Second
)

// loader is the state of one reading of a plan.
type loader struct {
	catalog schema.Catalog
	getenv  func(string) string // nil if the plan is only checked
	provide func(string)
	plan    *Plan

	varFiles       []string
	skipsWrongVars bool

	documents map[string]*document // by path
	named     map[string]bool      // the paths of the files and folders that the plan names
	envPlaces map[string]schema.Position
	chains    map[string]*chain              // by their settings
	programs  map[string]*expression.Program // by their source and the types of their names

	credentials map[string]bool     // the known texts of the settings that are credentials
	origins     map[string][]string // for each text that an expression gave, those that it read

	outside         map[string]bool // by name
	includesOutside bool

	problems schema.Problems
	reported map[problemKey]bool
	errors   int  // the problems that are not warnings
	halted   bool // a limit was passed

	agentMisspelt bool // an unknown key may stand for agent, so a missing agent is no second mistake

	bytes, work, seeds int
	evalBudget         time.Duration
}

// problemKey makes one report of a mistake that each item of a foreach, or each alias, meets again.
type problemKey struct {
	at        schema.Position
	code, fix string
}

// document is a plan's file.
type document struct {
	file
	root *yamltree.Node // nil if it is no YAML
}

func newLoader(recipe Recipe, catalog schema.Catalog) *loader {
	path := settings.PathIn(recipe.Dir, recipe.Path)
	recipe.Env = map[string]string{}
	plan := &Plan{
		Path: recipe.Path, recipe: recipe, file: file{recipe.Path, filepath.Clean(path)}, nodes: map[string]*Node{},
		byName: map[string]file{}, givenAt: map[string]schema.Position{},
		secretVars: map[string][]string{}, seedLogins: map[string]string{},
		secrets: &secrets{names: map[string]schema.Position{}, forms: map[string]bool{}},
	}
	return (&loader{catalog: catalog, plan: plan}).fresh()
}

// fresh gives a loader for the same plan that has read nothing yet.
func (l *loader) fresh() *loader {
	return &loader{
		catalog: l.catalog, plan: l.plan, evalBudget: trustedEvalBudget, documents: map[string]*document{}, named: map[string]bool{},
		envPlaces: map[string]schema.Position{}, outside: map[string]bool{}, reported: map[problemKey]bool{},
		credentials: map[string]bool{}, origins: map[string][]string{},
		chains: map[string]*chain{}, programs: map[string]*expression.Program{},
	}
}

func (l *loader) add(problem schema.Problem) {
	problem.Fix = cmp.Or(problem.Fix, "correct it, or remove it")
	key := problemKey{problem.At, problem.Code, problem.Fix}
	if l.halted || l.reported[key] || problem.Warning && len(l.problems)-l.errors >= maxProblems {
		return
	}
	l.reported[key] = true
	l.problems = append(l.problems, problem)
	if problem.Warning {
		return
	}
	l.errors++
	if l.errors == maxProblems {
		l.halt(problem.At, fmt.Sprintf("the checks stopped after %d errors", maxProblems), "mend these first")
	}
}

func (l *loader) report(at schema.Position, code, what, fix string) {
	l.add(schema.Problem{At: at, Code: code, What: what, Fix: fix})
}

func (l *loader) warn(at schema.Position, code, what, fix string) {
	l.add(schema.Problem{At: at, Code: code, What: what, Fix: fix, Warning: true})
}

// halt reports that a limit is passed, and ends the checks.
func (l *loader) halt(at schema.Position, what, fix string) {
	l.report(at, "limit", what, fix)
	l.halted = true
}

// spend counts work, and halts the checks past the limit.
func (l *loader) spend(work int, at schema.Position) {
	l.work += work
	if l.work > maxWork {
		l.halt(at, fmt.Sprintf("the plan holds more than %d values once foreach and includes are expanded", maxWork),
			"split it, or keep long lists in files")
	}
}

func (l *loader) failed() bool { return l.errors > 0 }

// sorted gives the problems in the order of their places, with the plan's own first.
func (l *loader) sorted() schema.Problems {
	rank := func(p schema.Problem) string {
		if p.At.File == l.plan.Path {
			return ""
		}
		return p.At.File
	}
	slices.SortStableFunc(l.problems, func(a, b schema.Problem) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.At.Line-b.At.Line, a.At.Column-b.At.Column)
	})
	return l.problems
}

// open reads a plan's file, once however often it is included.
func (l *loader) open(named file) (*document, error) {
	if opened := l.documents[named.path]; opened != nil {
		return opened, nil
	}
	content, err := settings.ReadAtMost(l.providedPath(named.path), maxBytes+1)
	opened := &document{file: named}
	l.bytes += len(content)
	switch {
	case l.bytes > maxBytes:
		l.halt(schema.Position{File: named.name, Line: 1}, "the plan, with those that it includes, is larger than 1 MiB",
			"keep seeds and rules in files of their own")
	case err != nil:
		return nil, err
	default:
		var problems schema.Problems
		opened.root, problems = yamltree.Parse(named.name, yamltree.Text(content))
		for _, problem := range problems {
			l.add(problem)
		}
	}
	l.documents[named.path], l.named[named.path] = opened, true
	l.plan.byName[named.name] = named
	l.plan.documents = append(l.plan.documents, named.path)
	if settings.IsRegularFile(l.plan.localPath(named.path)) && !l.plan.mayQuote(named.path) { // a pipe is the user's own
		l.outside[named.name], l.includesOutside = true, true
	}
	return opened, nil
}
