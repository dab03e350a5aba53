// Package wherecheck finds the comparisons in a where that compile, but can never hold.
package wherecheck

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

// ImpossibleValues finds the texts that a field is compared with, and never has. Mistakes of syntax are left to the compiler.
func ImpossibleValues(source string, fields []schema.Field) []*file.Error {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil
	}
	c := checker{values: map[string][]string{}}
	for _, field := range fields {
		c.values[field.Key] = field.Enum
		if field.Key == "outcome" {
			c.values[field.Key] = outcomes.All()
		}
	}
	ast.Walk(&tree.Node, &c)
	for i, mistake := range c.mistakes {
		c.mistakes[i] = mistake.Bind(tree.Source)
	}
	return c.mistakes
}

type checker struct {
	values   map[string][]string // of each field that has only a few
	mistakes []*file.Error
}

// Visit implements ast.Visitor.
func (c *checker) Visit(node *ast.Node) {
	if node, isBinary := (*node).(*ast.BinaryNode); isBinary {
		switch node.Operator {
		case "==", "!=":
			c.compare(node.Left, node.Right)
			c.compare(node.Right, node.Left)
		case "in":
			c.compare(node.Left, node.Right)
		}
	}
}

func (c *checker) compare(field, value ast.Node) {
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
			message := fmt.Sprintf("%s is never %q: its values are %s", name.Value, value.Value, strings.Join(known, ", "))
			c.mistakes = append(c.mistakes, &file.Error{Location: value.Location(), Message: message})
		}
	}
}
