package plans

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"
	"github.com/crawlplan/crawlplan/schema"
)

// repositoryOf gives the top of the git tree that holds a plan. Outside git it is the working folder if that holds
// the plan, and otherwise the plan's own.
func repositoryOf(plan, workingDir string) string {
	top := filepath.Dir(plan)
	if _, below := settings.RelativeTo(workingDir, top); below && filepath.Dir(workingDir) != workingDir {
		top = workingDir
	}
	for dir := filepath.Dir(plan); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			top = dir
			break
		}
	}
	if real, err := filepath.EvalSymlinks(top); err == nil {
		return real
	}
	return top
}

// mayQuote tells whether problems may quote a file. For an untrusted plan the file
// must be in its repository once links are followed. The .git folder is not: CI systems keep tokens there.
func (p *Plan) mayQuote(path string) bool {
	if !p.isUntrusted() {
		return true
	}
	real, err := filepath.EvalSymlinks(path)
	relative, below := settings.RelativeTo(p.repository, real)
	return err == nil && below && !slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(relative)), "/"), ".git")
}

// redactOutside replaces the problems of files outside the repository by ones that tell nothing of their content.
func (l *loader) redactOutside(problems schema.Problems) schema.Problems {
	border, fix := "the plan's repository", "move the file into the repository"
	if _, err := os.Lstat(filepath.Join(l.plan.repository, ".git")); err != nil {
		border, fix = "the working folder", "run this command in a folder that holds both the plan and this file"
	}
	for i, problem := range problems {
		switch {
		case l.outside[problem.At.File]:
			problems[i] = schema.Problem{
				At: schema.Position{File: problem.At.File, Line: problem.At.Line}, Code: diagnostics.Withheld, Warning: problem.Warning,
				What: "this line has a problem, which is not shown because the file is outside " + border,
				Fix:  fix + " or, if you trust the plan, run: crawlplan plan " + l.plan.Path,
			}
		case l.includesOutside && strings.HasPrefix(problem.Code, "unknown-"):
			problems[i].Fix = "check its spelling" // a proposal could be a name from the other file
		}
	}
	return slices.CompactFunc(problems, func(a, b schema.Problem) bool { return a.At == b.At && a.What == b.What })
}
