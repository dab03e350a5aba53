package plans

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// maxBases bounds a chain of plans that extend one another.
const maxBases = 8

// withBases checks the top of the document, and gives the context in which it has taken in the plans that it extends.
// Each value keeps its place, which says in which file its problems are reported and where its paths start.
// It gives false if there is no plan to go on with.
func (c buildContext) withBases() (buildContext, bool) {
	chain := []*document{c.document}
	for {
		link := c
		link.document = chain[len(chain)-1]
		isPlan := link.checkTop()
		if !isPlan {
			return c, false
		}
		written := link.document.root.Get("extends")
		if written == nil {
			break
		}
		base := link.openBase(written, chain)
		if base == nil {
			return c, false
		}
		chain = append(chain, base)
		c.plan.bases = append(c.plan.bases, base.path)
	}
	root := chain[len(chain)-1].root
	for _, extending := range slices.Backward(chain[:len(chain)-1]) {
		root = mergeNodes(inherited(root), withDefaultNormalizer(root, extending.root), "")
	}
	c.document = &document{file: c.document.file, root: root}
	return c, true
}

// openBase reads the plan that the last of a chain extends. It reports why it cannot, and gives nil then.
func (c buildContext) openBase(written *yamltree.Node, chain []*document) *document {
	switch {
	case written.Kind == yamltree.Invalid:
		return nil
	case written.Kind != yamltree.Scalar || written.Text == "":
		c.report(written.At, "wrong-type", "extends must be the path of one plan", "write extends: ../base.yaml; that plan may extend another")
		return nil
	case strings.Contains(written.Text, expression.Opener):
		c.report(written.At, "too-late", "extends cannot hold an expression, since the vars come from the base", "write a path, and choose among settings with vars")
		return nil
	case strings.Contains(written.Text, "://"):
		c.report(written.At, "bad-value", "extends must be a path, not a URL", "keep the base in the repository, or in a submodule of it")
		return nil
	}
	named := c.document.locate(written.Text)
	if first := slices.IndexFunc(chain, func(d *document) bool { return d.path == named.path }); first >= 0 {
		var names []string
		for _, link := range chain[first:] {
			names = append(names, link.name)
		}
		c.report(written.At, "include-cycle", fmt.Sprintf("%s extends itself: %s", names[0], strings.Join(append(names, names[0]), " -> ")), "remove one extends")
		return nil
	}
	if len(chain) > maxBases {
		c.report(written.At, "limit", fmt.Sprintf("%s has a chain of more than %d bases", chain[0].name, maxBases), "join some of them")
		return nil
	}
	return c.openNamed(written, named)
}

// openNamed reads a plan that another names. It reports why it cannot, and gives nil then.
func (c buildContext) openNamed(written *yamltree.Node, named file) (opened *document) {
	info, err := c.stat(named)
	if err == nil && info.IsDir() {
		err = errors.New("it is a folder")
	}
	if err == nil {
		opened, err = c.open(named)
	}
	if err != nil {
		c.setting(anything, 0).unreadable(written, named, err)
	}
	return opened
}

// Extends tells whether the plan, or one that it includes, has the plan at a path as a base.
func (p *Plan) Extends(path string) bool {
	return slices.Contains(p.bases, filepath.Clean(settings.PathIn(p.recipe.Dir, path)))
}

// fileOfPlace gives the plan's file that holds a place, or otherwise for a value that a command has given.
func (p *Plan) fileOfPlace(at schema.Position, otherwise file) file {
	if holder, found := p.byName[at.File]; found {
		return holder
	}
	return otherwise
}

// locateAt finds a path that is written at a place.
func (c buildContext) locateAt(at schema.Position, path string) file {
	return c.plan.fileOfPlace(at, c.document.file).locate(path)
}

// wholeVar matches an expression that is one var, or a part of one.
var wholeVar = regexp.MustCompile(`^\$\{\{\s*vars((?:\.\w+)+)(?:\[[^\]]*\](?:\.\w+)*)*\s*\}\}\s*$`)

// fromExpression reads a scalar that has an expression. If a base takes the whole value from a var that another file
// sets, the value counts as written there.
func (s *settingReader) fromExpression(node *yamltree.Node) any {
	at, given := s.placeOfValue(node)
	reader := *s
	reader.blame = given
	return reader.computed(s.expand(node), at)
}

// placeOfValue gives the place at which an expression's value counts as written, and that in a var file if it is from one.
func (s *settingReader) placeOfValue(node *yamltree.Node) (at, given schema.Position) {
	match := wholeVar.FindStringSubmatch(node.Text)
	if match == nil {
		return node.At, given
	}
	path, declared := strings.Split(match[1][1:], "."), s.document.root.Get("vars")
	if s.document.file == s.plan.file {
		given = s.plan.givenAt[path[0]]
	}
	for _, key := range path {
		if inner := declared.Get(key); inner != nil {
			declared = inner
		}
	}
	if declared == nil || declared.At.File == node.At.File {
		return node.At, given
	}
	return declared.At, given
}

// lineSeenFrom names a line for a message about another place.
func lineSeenFrom(at, from schema.Position) string {
	if at.File == from.File {
		return fmt.Sprintf("line %d", at.Line)
	}
	return fmt.Sprintf("line %d of %s", at.Line, at.File)
}
