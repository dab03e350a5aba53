package plans

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// settingReader checks YAML against a field, and turns it into a tree of values. What is wrong becomes an unknown value,
// so that one mistake is reported once.
type settingReader struct {
	buildContext
	field         schema.Field
	path          string          // its key in places
	label         string          // its path for messages, with odd keys in quotes
	itemName      string          // set if it is an item of a list
	leaf          string          // the last key on its path
	owner         string          // for a with, what it is given to
	allowed       dependencies    // what its value may wait for
	isPassThrough bool            // it is a var or a foreach list, which may carry a credential to where it is used
	literal       bool            // the value was computed, so ${{ in it is plain text
	places        settings.Places // nil if they are not wanted
	blame         schema.Position // if set, where its mistakes are reported: in the var file that gave it
}

// plainKey matches a key that needs no quotes in a dotted path.
var plainKey = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

// inner gives the setting of a member or entry.
func (s *settingReader) inner(key string, field schema.Field) *settingReader {
	inner := *s
	inner.field, inner.path, inner.leaf = field, strings.TrimPrefix(s.path+"."+key, "."), key
	if !plainKey.MatchString(key) {
		key = quote(key)
	}
	inner.label, inner.itemName = strings.TrimPrefix(s.label+"."+key, "."), ""
	if field.Secret {
		inner.allowed |= onSecret
	}
	if field.Kind == schema.KindFile || field.Kind == schema.KindCrawl {
		inner.allowed = 0
	}
	return &inner
}

// element gives the setting of a list's item.
func (s *settingReader) element(index int) *settingReader {
	item := s.inner(strconv.Itoa(index), itemField(s.field))
	item.label, item.leaf = s.label+"."+strconv.Itoa(index), s.leaf
	item.itemName = fmt.Sprintf("item %d of %s", index+1, s.name())
	return item
}

// name is how messages call the setting.
func (s *settingReader) name() string {
	if s.path == "with" {
		return "the with of " + s.owner
	}
	return cmp.Or(s.itemName, s.label)
}

func (s *settingReader) fail(at schema.Position, code, what, fix string) any {
	if !s.literal || !s.disabled { // a step that is switched off may be given values that are not set
		s.report(cmp.Or(s.blame, at), code, what, fix)
	}
	return unknownValue(anything)
}

// entry reads the value of a key of a map. It gives nil if the key is left out.
func (s *settingReader) entry(node *yamltree.Node, key string) any {
	value := node.Get(key)
	if value == nil {
		return nil
	}
	field, _ := member(s.field, key)
	if field.Nests {
		field.Item = &s.field
	}
	return s.inner(key, field).readKeyed(node.Key(key), value)
}

// readKeyed reads a value that has a key. A list or map is known by its key's place, since its own is its first item's.
func (s *settingReader) readKeyed(key, node *yamltree.Node) any {
	value := s.read(node)
	if s.places != nil && node.Kind != yamltree.Scalar {
		s.places[s.path] = key.At
	}
	return value
}

func (s *settingReader) read(node *yamltree.Node) any {
	s.spend(1+len(node.Text)/64, node.At)
	if s.halted || node.Kind == yamltree.Invalid {
		return unknownValue(anything)
	}
	if s.places != nil {
		s.places[s.path] = node.At
	}
	if node.Literal && !s.literal {
		computed := *s
		computed.literal = true
		return computed.read(node)
	}
	if late, waits := node.Value.(lateMerge); waits {
		return s.readMerged(late)
	}
	kind := s.field.Kind
	if later, ok := node.Value.(*deferred); ok {
		return s.deferValue(later, node.At)
	}
	switch {
	case node.Kind == yamltree.Null && s.literal && s.nilHidesDefault():
		return s.fail(node.At, "wrong-type", s.name()+" has no value", "give it one, or remove it")
	case node.Kind == yamltree.Null && (kind == schema.KindAny || isComposite(kind) && s.isOptional()):
		return nil
	case node.Kind == yamltree.Null && kind == schema.KindObject:
		return s.members(node)
	case node.Kind == yamltree.Null:
		return s.fail(node.At, "wrong-type", s.name()+" has no value", "give it "+describeKind(kind)+", or remove it")
	case node.Kind == yamltree.Scalar && s.field.Format == "render":
		return s.renderWhen(node)
	case node.Kind == yamltree.Scalar && (kind == schema.KindCondition || kind == schema.KindFilter):
		return s.predicate(node)
	case node.Kind == yamltree.Scalar && !s.literal && strings.Contains(node.Text, expression.Opener):
		return s.fromExpression(node)
	case node.Kind == yamltree.Scalar && shortKey(s.field) != nil:
		short := *s
		short.field = *shortKey(s.field)
		return schema.Values{short.field.Key: short.read(node)}
	case node.Kind == yamltree.Scalar && !isComposite(kind):
		s.checkCredential(node)
		return s.scalar(node)
	case node.Kind == yamltree.List && (kind == schema.KindList || kind == schema.KindAny):
		return s.items(node)
	case node.Kind == yamltree.Map && (kind == schema.KindMap || kind == schema.KindAny):
		return s.entries(node)
	case node.Kind == yamltree.Map && kind == schema.KindObject:
		return s.members(node)
	}
	return s.mismatch(node)
}

// shortKey gives the member of an object that a scalar may stand for, or nil.
func shortKey(of schema.Field) *schema.Field {
	if i := slices.IndexFunc(of.Fields, func(member schema.Field) bool { return member.Short }); i >= 0 {
		return &of.Fields[i]
	}
	return nil
}

// nilHidesDefault tells whether a nil inside a computed map would quietly give a plugin or another plan its default.
func (s *settingReader) nilHidesDefault() bool {
	if s.isPassThrough {
		return s.owner != "" && s.field.Key != ""
	}
	return s.field.Kind == schema.KindAny
}

func (s *settingReader) isOptional() bool { return !s.field.Required && s.field.Key != "" }

// computed checks the result of an expression as if the plan had spelled it out.
func (s *settingReader) computed(value any, at schema.Position) any {
	if value == nil && (s.isOptional() || s.field.Kind == schema.KindAny) {
		return nil
	}
	node, err := yamltree.From(value, at)
	if err != nil {
		s.halt(at, fmt.Sprintf("the expression costs too much: %v", err), "simplify it")
		return unknownValue(anything)
	}
	result := *s
	result.literal = true
	return result.read(node)
}

// deferValue checks what can be known of a deferred value, and arranges for the rest to be checked once it is computed.
func (s *settingReader) deferValue(later *deferred, at schema.Position) any {
	allowed := s.checkDependencies(later.deps, at)
	if !allowed {
		return unknownValue(anything)
	}
	if !isAssignable(later.shape.Kind, s.field.Kind) {
		s.report(at, "wrong-type", fmt.Sprintf("%s must be %s, and this expression gives %s",
			s.name(), describeKind(s.field.Kind), describeKind(later.shape.Kind)), conversionFix(s.field.Kind))
		return unknownValue(anything)
	}
	if s.field.Kind == schema.KindAny {
		return later
	}
	check := *s
	return &deferred{deps: later.deps, shape: s.field, source: later.source, eval: func(e *evaluation) (any, error) {
		value, err := later.eval(e)
		if err != nil {
			return nil, err
		}
		return check.checkAtRunTime(value, later, at)
	}}
}

// checkAtRunTime checks a value that a run has computed.
func (s settingReader) checkAtRunTime(value any, from *deferred, at schema.Position) (any, error) {
	s.loader, s.disabled, s.places = s.fresh(), false, nil
	checked := s.computed(value, at)
	switch {
	case len(s.problems) == 0:
		return checked, nil
	case from.deps&onSecret != 0:
		return nil, fmt.Errorf("%s: %s does not give a valid value for %s", at, from.source, s.name())
	}
	return nil, fmt.Errorf("%s: %s", at, s.problems[0].What)
}

func (s *settingReader) checkDependencies(deps dependencies, at schema.Position) bool {
	switch excess := deps &^ s.allowed; {
	case excess&onSecret != 0:
		s.report(at, "misplaced-secret", s.name()+" may be printed or stored, so it cannot hold a secret",
			"use secrets in headers, credentials and plugins' settings, and env for other values")
	case excess&onRun != 0:
		s.report(at, "too-late", s.name()+" must be known before the run, so it cannot read steps or round",
			"use vars, env or item")
	default:
		return true
	}
	return false
}

func itemField(of schema.Field) schema.Field { return *cmp.Or(of.Item, &anything) }

func (s *settingReader) items(node *yamltree.Node) any {
	items := make([]any, len(node.Items))
	for i, item := range node.Items {
		items[i] = s.element(i).read(item)
	}
	return items
}

func (s *settingReader) entries(node *yamltree.Node) any {
	entries, complete := make(schema.Values, len(node.Entries)), true
	holders := map[string]string{} // the file that sets each key
	for _, entry := range node.Entries {
		key, ok := s.key(entry.Key)
		if itemField(s.field).Format == "by-column" {
			s.checkColumn(key, entry.Key.At)
		}
		value := s.inner(key, itemField(s.field)).readKeyed(entry.Key, entry.Value)
		if holder, repeated := holders[key]; ok && repeated && holder == entry.Key.At.File {
			s.fail(entry.Key.At, "repeated-key", fmt.Sprintf("the key %q is set twice", key), "remove one of the two")
		} else if own := asValues(value); repeated && own != nil { // a base has it, by an expression
			value = overlay(asValues(entries[key]), own)
		}
		entries[key], holders[key], complete = value, entry.Key.At.File, complete && ok
	}
	if !complete {
		return unknownValue(s.field)
	}
	return entries
}

// key reads the key of a map's entry, which may be an expression that is known before the run.
func (s *settingReader) key(node *yamltree.Node) (string, bool) {
	if s.literal || !isExpression(node) {
		return node.Text, true
	}
	key := *s
	key.field, key.allowed, key.places = schema.Field{Kind: schema.KindString}, 0, nil
	text, ok := key.read(node).(string)
	return text, ok
}

func (s *settingReader) members(node *yamltree.Node) schema.Values {
	values := schema.Values{}
	for _, meant := range s.checkKeys(node) {
		values[meant] = unknownValue(anything)
	}
	for _, field := range s.field.Fields {
		if value := s.entry(node, field.Key); value != nil {
			values[field.Key] = value
		} else if field.Required && values[field.Key] == nil {
			values[field.Key] = s.missing(node.At, field)
		}
	}
	return values
}

func (s *settingReader) missing(at schema.Position, field schema.Field) any {
	return s.fail(at, "missing-key", fmt.Sprintf("%s needs the key %q", s.name(), field.Key),
		fmt.Sprintf("add %s: %s", field.Key, firstSentence(field.Help)))
}

// checkKeys reports the keys of a map that the field does not have, and gives those that they seem to stand for.
func (s *settingReader) checkKeys(node *yamltree.Node) (meant []string) {
	keys := keysOf(s.field.Fields)
	for i, entry := range node.Entries {
		key := entry.Key.Text
		if slices.Contains(keys, key) || s.halted {
			continue
		}
		what := fmt.Sprintf("unknown key %q", key)
		if s.path != "" {
			what += " in " + s.name()
		}
		fix := text.Suggest(key, "keys", keys)
		parent, closest := parentKeyOf(key, s.field), text.Closest(key, keys)
		s.agentMisspelt = s.agentMisspelt || slices.Contains(keys, "agent") && cmp.Or(parent, closest, "agent") == "agent"
		if parent != "" {
			fix = fmt.Sprintf("did you mean to put it under %s?", parent)
		} else if closest != "" {
			meant = append(meant, closest)
		} else if i > 0 && node.Entries[i-1].Value.Cut && entry.Value.Kind == yamltree.Null {
			fix = "inside { }, YAML ends a value at a comma: quote the value before this"
		} else if before, _, found := strings.Cut(key, ":"); found && slices.Contains(keys, before) {
			meant, fix = append(meant, before), "put a space after the colon"
		}
		s.fail(entry.Key.At, "unknown-key", what, fix)
	}
	return meant
}

// parentKeyOf finds the member under which a key belongs, for one that is indented too little.
func parentKeyOf(key string, in schema.Field) string {
	for _, field := range in.Fields {
		if _, found := member(field, key); found {
			return field.Key
		}
	}
	return ""
}

func firstSentence(help string) string {
	sentence, _, _ := strings.Cut(help, ". ")
	if sentence == "" {
		return "it is required"
	}
	return strings.ToLower(sentence[:1]) + strings.TrimSuffix(sentence[1:], ".")
}
