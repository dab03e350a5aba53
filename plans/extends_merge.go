package plans

import (
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// addedLists are the lists that a plan adds to its base's. Any other list replaces the base's.
var addedLists = []string{
	"steps", "urls.normalizers", "urls.filters", "urls.tests", "pages.rules", "pages.plugins", "pages.tests", "assets.filters",
}

// inherited gives a base less the keys that hold for it alone.
func inherited(base *yamltree.Node) *yamltree.Node {
	kept := *base
	kept.Entries = slices.DeleteFunc(slices.Clone(base.Entries), func(entry yamltree.Entry) bool {
		return entry.Key.Text == "workspace" || entry.Key.Text == "extends"
	})
	return &kept
}

// withDefaultNormalizer keeps the default normalizer of a base that names none, when a plan adds others.
func withDefaultNormalizer(base, plan *yamltree.Node) *yamltree.Node {
	urls, own, name := base.Get("urls"), plan.Get("urls").Get("normalizers"), settings.DefaultNormalizers()[0].Uses
	isDefault := func(item *yamltree.Node) bool { return item.Get("uses") != nil && item.Get("uses").Text == name }
	if urls.Get("normalizers") != nil || isExpression(urls) || own == nil || own.Kind != yamltree.List || slices.ContainsFunc(own.Items, isDefault) {
		return plan
	}
	implied, _ := yamltree.From(schema.Values{"urls": schema.Values{"normalizers": []any{schema.Values{"uses": name}}}}, schema.Position{File: base.At.File}) // it is small
	return mergeNodes(implied, plan, "")
}

func isExpression(node *yamltree.Node) bool {
	return node != nil && node.Kind == yamltree.Scalar && !node.Literal && strings.Contains(node.Text, expression.Opener)
}

// lateMerge is the Value of a node whose two sides can be merged only once the vars are known.
type lateMerge struct {
	base, own *yamltree.Node
	path      string
}

func isLate(node *yamltree.Node) bool {
	_, waits := node.Value.(lateMerge)
	return waits || isExpression(node)
}

// mergeNodes lays a plan's value over its base's. Neither is changed, since aliases share nodes.
func mergeNodes(base, own *yamltree.Node, path string) *yamltree.Node {
	adds := slices.Contains(addedLists, path)
	mayMerge := func(node *yamltree.Node) bool {
		return isLate(node) || node.Kind == yamltree.Map || node.Kind == yamltree.List && adds
	}
	switch {
	case own.Kind == yamltree.Null && mayMerge(base): // a key with nothing under it yet
		return base
	case adds && !mayMerge(base) && base.Kind != yamltree.Null, path == "steps" && isLate(base):
		return base // its mistake is reported
	case !mayMerge(base) || !mayMerge(own):
		return own
	case isLate(base) || isLate(own):
		if path == "steps" || path == "vars" || strings.HasPrefix(path, "vars.") {
			return own
		}
		return &yamltree.Node{Kind: yamltree.Scalar, At: own.At, Value: lateMerge{base, own, path}}
	case base.Kind == yamltree.Map && own.Kind == yamltree.Map:
		return mergeMaps(base, own, path)
	case base.Kind == yamltree.List && own.Kind == yamltree.List:
		return &yamltree.Node{Kind: yamltree.List, At: own.At, Items: slices.Concat(base.Items, own.Items)}
	case own.Kind == yamltree.List:
		return base // likewise
	}
	return own
}

func mergeMaps(base, own *yamltree.Node, path string) *yamltree.Node {
	merged := &yamltree.Node{Kind: yamltree.Map, At: own.At, Entries: slices.Clone(base.Entries)}
	spell := func(key *yamltree.Node) string {
		if strings.HasSuffix(path, ".headers") {
			return strings.ToLower(key.Text)
		}
		return key.Text
	}
	indexes := map[string]int{}
	for i, entry := range base.Entries {
		indexes[spell(entry.Key)] = i
	}
	for _, entry := range own.Entries {
		i, isShared := indexes[spell(entry.Key)]
		switch {
		case !isShared:
			merged.Entries = append(merged.Entries, entry)
		case entry.Value.Spelled && path != "vars": // null, spelled out, drops the base's value
			merged.Entries[i] = yamltree.Entry{}
		default:
			merged.Entries[i] = yamltree.Entry{Key: entry.Key, Value: mergeNodes(base.Entries[i].Value, entry.Value, strings.TrimPrefix(path+"."+entry.Key.Text, "."))}
		}
	}
	merged.Entries = slices.DeleteFunc(merged.Entries, func(entry yamltree.Entry) bool { return entry.Key == nil })
	return merged
}

// readMerged reads a setting that a plan and its base both have, one of them as an expression.
func (s *settingReader) readMerged(late lateMerge) any {
	if s.field.Kind != schema.KindMap && s.field.Kind != schema.KindObject && !slices.Contains(addedLists, late.path) {
		return s.read(late.own)
	}
	merged := s.evaluated(&yamltree.Node{Value: late})
	if merged == nil {
		return unknownValue(s.field)
	}
	return s.read(merged)
}

// evaluated gives the tree that a side of a late merge stands for, or nil if that is not known.
func (s *settingReader) evaluated(node *yamltree.Node) *yamltree.Node {
	if late, waits := node.Value.(lateMerge); waits {
		base, own := s.evaluated(late.base), s.evaluated(late.own)
		if base == nil || own == nil {
			return nil
		}
		return mergeNodes(base, own, late.path)
	}
	if !isExpression(node) {
		return node
	}
	value := s.expand(node)
	if later, isDeferred := value.(*deferred); isDeferred {
		if later.deps&unknowable == 0 {
			s.report(node.At, "too-late", s.name()+" is merged with that of another plan, so its keys must be known before the run", "write an expression for each key")
		}
		return nil
	}
	at, _ := s.placeOfValue(node)
	tree, err := yamltree.From(value, at)
	if err != nil {
		s.computed(value, at) // which reports that it is too large
		return nil
	}
	return markLiteral(tree)
}

func markLiteral(node *yamltree.Node) *yamltree.Node {
	node.Literal = node.Kind == yamltree.Scalar
	for _, item := range node.Items {
		markLiteral(item)
	}
	for _, entry := range node.Entries {
		markLiteral(entry.Key)
		markLiteral(entry.Value)
	}
	return node
}
