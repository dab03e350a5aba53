package plans

import (
	"path/filepath"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/imports"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// refine completes the description of a step whose outputs or use of the crawl depend on its settings.
func (c buildContext) refine(node *Node) {
	if node.spec.Refine == nil {
		return
	}
	node.spec = new(node.spec.Refine(*node.spec, knownParts(node.with)))
	node.outputs = node.spec.Outputs
}

// knownParts is knownValues at every depth. An object that is not known at all is left empty.
func knownParts(values schema.Values) schema.Values {
	kept := knownValues(values)
	for key, value := range values {
		if entries, isMap := value.(schema.Values); isMap {
			kept[key] = knownParts(entries)
		} else if later, ok := value.(*deferred); ok && later.shape.Kind == schema.KindObject {
			kept[key] = schema.Values{}
		}
	}
	return kept
}

// checkProgramStep notes the code of a step that runs a program. Other files among its arguments are no part of the
// plan, since the program may write them, and a run could then never be resumed.
func (c buildContext) checkProgramStep(node *Node, with *yamltree.Node) {
	if pages := with.Get("pages"); pages != nil && pages.Kind == yamltree.Null && !pages.Spelled {
		c.report(pages.At, "wrong-type", "pages has no value, so the program would get no rows", "write pages: {} for all pages, or remove it")
	}
	switch deps := dependenciesOf(node.with["outputs"]); {
	case deps&unknowable != 0:
		node.broken = true
	case deps != 0:
		c.report(node.places.Nearest("with.outputs"), "too-late", "the defaults of outputs must be known before the run", "use vars, env or item")
	}
	program, err := schema.Decode[settings.Plugin](asValues(zeroed(schema.Values{"run": node.with["run"], "env": node.with["env"]})))
	if err != nil { // an argument is computed in the run, or is wrong and has been reported
		program.Run = textsOf(node.with["run"])
	}
	if len(program.Run) == 0 {
		return
	}
	program.Dir = c.plan.folderOf(node.file)
	first := program.Run[0]
	c.noteFiles(program, slices.DeleteFunc(slices.Clone(program.Run), func(name string) bool {
		isProgram := name == first && filepath.Base(name) != name
		return filepath.IsAbs(name) || !isProgram && !imports.IsCode(c.quotablePath(c.fileOf(program, name).path))
	}))
}
