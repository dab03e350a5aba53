package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/schema"
)

// CheckEntryFilter finds what would keep a filter of the crawl db from ever holding, though it compiles: a value that
// its field never has, or a name that only pages have. The error wraps a *file.Error.
func CheckEntryFilter(source string) error {
	tree, err := parser.Parse(source)
	if source == "" || err != nil { // CompileWhere reports that
		return nil
	}
	checker := filterChecker{values: map[string][]string{"outcome": outcomes.All()}}
	for _, field := range schema.Describe[View]() {
		if field.Enum != nil {
			checker.values[field.Key] = field.Enum
		}
	}
	ast.Walk(&tree.Node, &checker)
	if checker.mistake == nil {
		return nil
	}
	return fmt.Errorf("where: %w", checker.mistake.Bind(tree.Source))
}

type filterChecker struct {
	values  map[string][]string // of each field that has only a few
	mistake *file.Error         // the first
}

// Visit implements ast.Visitor.
func (c *filterChecker) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		if slices.Contains([]string{"title", "content_type", "language", "fields"}, node.Value) {
			c.report(node, node.Value+" belongs to pages, and this filter sees only the fields that readdb prints")
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"==", "!=", "in"}, node.Operator) {
			c.compare(node.Left, node.Right)
		}
		if slices.Contains([]string{"==", "!="}, node.Operator) {
			c.compare(node.Right, node.Left)
		}
	}
}

func (c *filterChecker) compare(field, value ast.Node) {
	name, isName := field.(*ast.IdentifierNode)
	if !isName || c.values[name.Value] == nil {
		return
	}
	switch value := value.(type) {
	case *ast.ArrayNode:
		for _, element := range value.Nodes {
			c.compare(field, element)
		}
	case *ast.StringNode:
		isUntried := name.Value == "outcome" && value.Value == ""
		if known := c.values[name.Value]; !slices.Contains(known, value.Value) && !isUntried {
			c.report(value, fmt.Sprintf("%s is never %q: its values are %s", name.Value, value.Value, strings.Join(known, ", ")))
		}
	}
}

func (c *filterChecker) report(at ast.Node, message string) {
	if c.mistake == nil {
		c.mistake = &file.Error{Location: at.Location(), Message: message}
	}
}
