package yamltree

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/crawlplan/crawlplan/schema"
)

// The limits of a document, which hold after its aliases are expanded.
const (
	MaxDepth = 64
	MaxNodes = 200_000
)

// Parse reads one YAML document. The tree is nil if the problems leave nothing to check further.
func Parse(file, text string) (*Node, schema.Problems) {
	lines := Lines(text)
	documents, err := decode(text)
	if err != nil {
		return nil, schema.Problems{explain(file, lines, err)}
	}
	if len(documents) == 0 {
		return &Node{At: schema.Position{File: file, Line: 1, Column: 1}}, nil
	}
	c := converter{file: file, anchored: map[*yaml.Node]*Node{}}
	for _, line := range lines {
		c.lines = append(c.lines, []rune(line))
	}
	root := c.convert(documents[0].Content[0], 1, false)
	if len(documents) > 1 && documents[1].Content[0].Tag != "!!null" {
		c.report(c.place(documents[1]), "syntax", "a second YAML document starts here", "keep one plan in each file")
	}
	if c.refused {
		return nil, c.problems
	}
	return root, c.problems
}

// decode reads at most two documents, since the second is already one too many.
func decode(text string) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for range 2 {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

type converter struct {
	file     string
	lines    [][]rune
	anchored map[*yaml.Node]*Node // nil while the anchor is being converted
	merged   int
	problems schema.Problems
	refused  bool
}

func (c *converter) report(at schema.Position, code, what, fix string) {
	c.problems = append(c.problems, schema.Problem{At: at, Code: code, What: what, Fix: fix})
}

func (c *converter) refuse(at schema.Position, what, fix string) {
	if !c.refused {
		c.report(at, "limit", what, fix)
	}
	c.refused = true
}

func (c *converter) place(source *yaml.Node) schema.Position {
	return schema.Position{File: c.file, Line: source.Line, Column: source.Column, Length: 1}
}

func (c *converter) convert(source *yaml.Node, level int, inFlow bool) *Node {
	node := &Node{Kind: Invalid, At: c.place(source), lines: c.lines, size: 1}
	if source.Anchor != "" {
		c.anchored[source] = nil
		defer func() { c.anchored[source] = node }()
	}
	inFlow = inFlow || source.Style&yaml.FlowStyle != 0
	switch {
	case c.refused || level > MaxDepth:
	case source.Kind == yaml.AliasNode && c.anchored[source.Alias] == nil:
		c.report(node.At, "syntax", fmt.Sprintf("the alias *%s is inside its own anchor", source.Value), "move it out")
	case source.Kind == yaml.AliasNode:
		node = c.anchored[source.Alias]
	case !strings.HasPrefix(source.Tag, "!!"):
		c.report(node.At, "syntax", "YAML reads a leading ! as a tag, and plans have none",
			`quote the whole value, or write "not" for "!"`)
	case source.Kind == yaml.ScalarNode:
		c.scalar(node, source, inFlow)
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
		for _, item := range source.Content {
			node.Items = append(node.Items, node.addChild(c.convert(item, level+1, inFlow)))
		}
	default:
		c.mapping(node, source, level, inFlow)
	}
	if level+node.depth > MaxDepth {
		c.refuse(c.place(source), fmt.Sprintf("the YAML is nested more than %d deep", MaxDepth), "flatten it")
	} else if node.size > MaxNodes || c.merged > MaxNodes {
		c.refuse(c.place(source), fmt.Sprintf("the YAML holds more than %d values once its aliases are expanded", MaxNodes),
			"use fewer aliases, and keep long lists in files of their own")
	}
	return node
}

// addChild counts a child towards the node's size and depth.
func (n *Node) addChild(child *Node) *Node {
	n.size = min(n.size+child.size, MaxNodes+1)
	n.depth = max(n.depth, child.depth+1)
	return child
}

func (c *converter) scalar(node *Node, source *yaml.Node, inFlow bool) {
	node.Kind, node.Text, node.Value = Scalar, source.Value, source.Value
	node.size += len(source.Value) / 64 // a long text costs its length at each alias
	switch source.Tag {
	case "!!null":
		node.Kind = Null
	case "!!bool", "!!int", "!!float":
		var value any
		if err := source.Decode(&value); err == nil {
			node.Value = value
		}
		if huge, ok := value.(uint64); ok {
			node.Value = float64(huge)
		}
	}
	node.block = source.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	if node.block || node.At.Line > len(c.lines) {
		return
	}
	line := c.lines[node.At.Line-1]
	if source.Anchor != "" {
		node.At.Column += utf8.RuneCountInString(source.Anchor) + 2
	}
	node.At.Length = utf8.RuneCountInString(node.Text)
	if source.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		node.At.Length += 2
	} else if end := node.At.Column - 1 + node.At.Length; end < len(line) {
		next := strings.TrimSpace(string(line[end:min(end+8, len(line))]))
		node.Cut = strings.HasPrefix(next, "#") || inFlow && strings.HasPrefix(next, ",")
	}
	node.At.Length = max(1, min(node.At.Length, len(line)-node.At.Column+1))
}

func (c *converter) mapping(node *Node, source *yaml.Node, level int, inFlow bool) {
	node.Kind = Map
	keys := map[string]*Node{}
	var merges []*Node
	for i := 0; i < len(source.Content); i += 2 {
		key := c.convert(source.Content[i], level+1, inFlow)
		value := node.addChild(c.convert(source.Content[i+1], level+1, inFlow))
		if value.Kind == Null {
			value = &Node{At: key.At, Spelled: value.Text != ""}
		}
		switch first := keys[key.Text]; {
		case key.Kind == Invalid:
		case key.Kind == Map:
			c.report(node.At, "syntax", "YAML reads {{ as a map inside a map", "write an expression as ${{ ... }}")
			node.Kind = Invalid
		case key.Kind == List:
			c.report(key.At, "syntax", "a key must be a word, not a list", "quote the key")
		case first != nil:
			c.report(key.At, "repeated-key", fmt.Sprintf("the key %q is already set on line %d", key.Text, first.At.Line),
				"remove one of the two")
		case source.Content[i].Tag == "!!merge":
			keys[key.Text], merges = key, value.Items
			if value.Kind != List {
				merges = []*Node{value}
			}
		default:
			keys[key.Text] = key
			node.Entries = append(node.Entries, Entry{key, value})
		}
	}
	for _, merge := range merges {
		c.merge(node, merge, keys)
	}
}

// merge adds the entries of a merge key's map that the node does not have yet.
func (c *converter) merge(node, from *Node, keys map[string]*Node) {
	if from.Kind != Map && from.Kind != Invalid {
		c.report(keys["<<"].At, "syntax", "the merge key << takes a map, or a list of maps", "give it the alias of a map")
	}
	c.merged += len(from.Entries)
	if c.merged > MaxNodes {
		return
	}
	for _, entry := range from.Entries {
		if keys[entry.Key.Text] == nil {
			keys[entry.Key.Text] = entry.Key
			node.Entries = append(node.Entries, entry)
		}
	}
}
