package record

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/crawlplan/crawlplan/internal/base/wherecheck"
	"github.com/crawlplan/crawlplan/schema"
)

// CheckEntryFilter finds what would keep a filter of the crawl db from ever holding, though it compiles: a value that
// its field never has, or a name that only pages have. The error wraps a *file.Error.
func CheckEntryFilter(source string) error {
	tree, err := parser.Parse(source)
	if source == "" || err != nil { // CompileWhere reports that
		return nil
	}
	pageName := ast.Find(tree.Node, func(node ast.Node) bool {
		name, isName := node.(*ast.IdentifierNode)
		return isName && slices.Contains([]string{"title", "content_type", "language", "fields"}, name.Value)
	})
	if pageName != nil {
		mistake := file.Error{Location: pageName.Location(), Message: pageName.String() + " belongs to pages, and this filter sees only the fields that readdb prints"}
		return fmt.Errorf("where: %w", mistake.Bind(tree.Source))
	}
	if mistakes := wherecheck.ImpossibleValues(source, schema.Describe[View]()); len(mistakes) > 0 {
		return fmt.Errorf("where: %w", mistakes[0])
	}
	return nil
}
