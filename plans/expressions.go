package plans

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/wherecheck"
	"github.com/crawlplan/crawlplan/internal/plan/expression"
	"github.com/crawlplan/crawlplan/internal/plan/yamltree"
	"github.com/crawlplan/crawlplan/schema"
)

// compiledExpr is an expression whose names have been found and whose types are right.
type compiledExpr struct {
	source   string
	place    func(expression.Span) schema.Position
	inputs   []input
	names    schema.Values
	deps     dependencies
	mayBeNil bool
	program  *expression.Program // nil if the expression only names its one input
}

// compile checks one expression of a scalar, and gives nil if it is wrong. A filter also sees a URL's record.
func (s *settingReader) compile(node *yamltree.Node, piece expression.Piece, kind schema.Kind) *compiledExpr {
	f := &compiledExpr{source: strings.TrimSpace(piece.Text), place: func(span expression.Span) schema.Position {
		return node.Within(piece.Offset+span.Offset, span.Length)
	}}
	parsed, fault := expression.Parse(piece.Text)
	if fault != nil {
		s.spend(len(node.Text)/64, node.At)
		s.reportExpression(f, fault, syntaxFix(node, fault))
		return nil
	}
	// Finding a reference's place takes a walk through the value.
	s.spend((1+len(parsed.References))*(1+len(node.Text)/64), node.At)
	if s.halted {
		return nil
	}
	f.mayBeNil = parsed.MayBeNil
	var record []schema.Field
	if kind == schema.KindFilter {
		record = s.filterNames()
	}
	bare := parsed.Bare && kind == schema.KindAny
	for _, reference := range parsed.References {
		if fields := keysOf(record); !slices.Contains(fields, reference.Path[0]) {
			value, parts := nameResolver{s, reference, f.place}.resolve(fields)
			f.inputs = append(f.inputs, input{reference.Path[:parts], value})
			bare = bare && parts == len(reference.Path)
		} else if reference.Path[0] == "fields" && len(reference.Path) > 1 {
			if isValid := s.checkFieldName(reference.Path[1], f.place(reference.Spans[1])); !isValid {
				return nil
			}
		}
	}
	if bare {
		return f
	}
	f.names = nest(f.inputs)
	cost := compileCost + len(piece.Text)/4
	f.deps = dependenciesOf(f.names)
	names := shapeOf(f.names, &cost).Fields
	s.spend(cost, node.At)
	if s.halted {
		return nil
	}
	f.program, fault = s.program(parsed, names, record)
	if fault != nil {
		s.reportExpression(f, fault, typeFix(fault))
		return nil
	}
	return f
}

// program compiles an expression once for all the items of a foreach.
func (l *loader) program(parsed *expression.Expression, names, record []schema.Field) (*expression.Program, *expression.Error) {
	key, _ := json.Marshal([]any{parsed.Source, names, record})
	if program := l.programs[string(key)]; program != nil {
		return program, nil
	}
	program, fault := parsed.Compile(object(append(names, record...)), record != nil)
	l.programs[string(key)] = program
	return program, fault
}

func syntaxFix(node *yamltree.Node, fault *expression.Error) string {
	switch {
	case node.Cut:
		return "YAML ended the value here, at a comma or a #: quote the whole value"
	case strings.Contains(fault.Message, `Operator("=")`):
		return "compare with =="
	}
	return "check its operators, quotes and brackets"
}

func typeFix(fault *expression.Error) string {
	if fault.Message == "unknown name now" {
		return "now() is only for where: pass a time in with --var"
	}
	if strings.Contains(fault.Message, "parsing regexp") {
		return "correct the pattern, which is in Go's syntax"
	}
	if strings.HasPrefix(fault.Message, "type string has no method") {
		return `startsWith, endsWith, contains and matches are operators, as in url endsWith ".pdf"; the rest are functions, as in lower(url)`
	}
	return "make the types agree; int(), float() and string() convert"
}

func (s *settingReader) reportExpression(f *compiledExpr, fault *expression.Error, fix string) {
	switch missing := fault.Missing; {
	case fault.Limit:
		s.halt(f.place(fault.Span), "the expression costs too much: "+fault.Message, "simplify it")
	case missing != nil:
		fix := "use one of them, or give a default with ??"
		if closest := text.Closest(missing.Key, missing.Keys); closest != "" {
			fix = fmt.Sprintf("did you mean %q?", closest)
		}
		s.report(f.place(fault.Span), "unknown-name", fault.Message, fix)
	default:
		s.report(f.place(fault.Span), "expression", "in this expression: "+fault.Message, fix)
	}
}

// value gives the expression's result, which is deferred if any input is.
func (s *settingReader) value(f *compiledExpr) any {
	switch {
	case f == nil:
		return unknownValue(anything)
	case f.program == nil:
		return f.inputs[0].value
	case f.deps == 0:
		result, fault := f.program.RunWithin(&s.evalBudget, f.names)
		if fault == nil {
			s.noteOrigins(result, f.names)
			return result
		}
		if fault.Limit || !s.disabled {
			s.reportExpression(f, fault, "check the values that it reads")
		}
		return unknownValue(anything)
	}
	s.checkCost(f)
	if s.isCredential() {
		for _, text := range textsOf(f.names) {
			s.credentials[text] = true
		}
	}
	shape := schema.Field{Kind: f.program.Result, Item: &anything}
	return &deferred{deps: f.deps, shape: shape, source: "${{ " + f.source + " }}", eval: f.evaluate}
}

// required is value for an expression that is a whole setting. A nil would leave the setting at its default, so
// the expression must ask for that.
func (s *settingReader) required(f *compiledExpr, at schema.Position) any {
	value := s.value(f)
	if f == nil || f.mayBeNil {
		return value
	}
	what := fmt.Sprintf("%s has no value, because %s gives nil", s.name(), abbreviate(f.source))
	if later, ok := value.(*deferred); ok && f.program != nil {
		checked := *later
		checked.eval = func(e *evaluation) (any, error) {
			result, err := later.eval(e)
			if err == nil && result == nil {
				err = fmt.Errorf("%s: %s", at, what)
			}
			return result, err
		}
		return &checked
	}
	if value != nil {
		return value
	}
	if !s.disabled {
		s.report(at, "wrong-type", what, "give a default with ??, or write ?? nil to leave it unset")
	}
	return unknownValue(anything)
}

// checkCost runs a deferred expression on zeros, so that one which is costly whatever it reads is refused before the run.
func (s *settingReader) checkCost(f *compiledExpr) {
	if _, fault := f.program.RunWithin(&s.evalBudget, zeroed(f.names).(schema.Values)); fault != nil && fault.Limit {
		s.reportExpression(f, fault, "")
	}
}

func zeroed(value any) any {
	return mapLeaves(value, func(d *deferred) any { return conform(d.shape, nil) })
}

func (f *compiledExpr) evaluate(e *evaluation) (any, error) {
	strict := evaluation{scope: e.scope, secrets: e.secrets}
	names, err := strict.evaluate(f.names)
	if err != nil {
		return nil, err
	}
	result, fault := f.program.Run(names.(schema.Values))
	switch text, _ := result.(string); {
	case fault != nil && f.deps&onSecret != 0: // the message might quote the secret
		return nil, fmt.Errorf("%s: the expression %s failed", f.place(fault.Span), f.source)
	case fault != nil:
		return nil, fmt.Errorf("%s: the expression %s failed: %w", f.place(fault.Span), f.source, fault)
	case f.deps&onSecret != 0:
		e.secrets.remember(text)
	}
	return result, nil
}

// expand gives the value of a scalar that holds ${{ }}. An expression that is the whole value keeps its type.
func (s *settingReader) expand(node *yamltree.Node) any {
	pieces, fault := expression.Split(node.Text)
	if fault != nil {
		fix := "close it with }}, and any quote inside it"
		if node.Cut {
			fix = syntaxFix(node, fault)
		}
		s.report(node.Within(fault.Offset, fault.Length), "expression", fault.Message, fix)
		return unknownValue(anything)
	}
	if piece, whole := soleExpression(pieces); whole {
		return s.required(s.compile(node, piece, schema.KindAny), node.At)
	}
	parts := make([]any, len(pieces))
	for i, piece := range pieces {
		parts[i] = piece.Text
		if piece.Expression && !s.halted {
			part := *s
			part.field = schema.Field{Kind: schema.KindString}
			part.allowed, part.places = onRun|onSecret, nil
			parts[i] = part.computed(s.value(s.compile(node, piece, schema.KindAny)), node.Within(piece.Offset, len(piece.Text)))
		}
	}
	if s.isCredential() { // the whole may wait for a secret, and so never be a known text
		for i, piece := range pieces {
			if text, isKnown := parts[i].(string); isKnown && piece.Expression {
				s.credentials[text] = true
			}
		}
	}
	return derive(parts, schema.Field{Kind: schema.KindString}, node.Text, func(parts any) any {
		var text strings.Builder
		for _, part := range parts.([]any) {
			text.WriteString(part.(string))
		}
		return text.String()
	})
}

// soleExpression overlooks the line break that ends a block scalar.
func soleExpression(pieces []expression.Piece) (expression.Piece, bool) {
	if len(pieces) == 1 || len(pieces) == 2 && pieces[1].Text == "\n" {
		return pieces[0], pieces[0].Expression
	}
	return expression.Piece{}, false
}

// predicate reads a bare boolean expression as a schema.Condition or a schema.Filter.
func (s *settingReader) predicate(node *yamltree.Node) any {
	piece := expression.Piece{Text: node.Text}
	if flag, ok := node.Value.(bool); ok {
		piece.Text = fmt.Sprint(flag)
	} else if pieces, _ := expression.Split(node.Text); strings.Contains(node.Text, expression.Opener) {
		var whole bool
		piece, whole = soleExpression(pieces)
		if !whole {
			return s.fail(node.At, "expression", s.name()+" is an expression already", "write it bare, without ${{ }}")
		}
	}
	f := s.compile(node, piece, s.field.Kind)
	allowed := f != nil && s.checkDependencies(f.deps, node.At)
	switch {
	case !allowed:
		return unknownValue(anything)
	case f.program.Result != schema.KindBool && f.program.Result != schema.KindAny:
		return s.fail(node.At, "wrong-type", fmt.Sprintf("%s must be true or false, and this expression gives %s",
			s.name(), describeKind(f.program.Result)), "compare it with something, as in == 0")
	case s.field.Kind == schema.KindFilter:
		for _, mistake := range wherecheck.ImpossibleValues(piece.Text, s.filterNames()) {
			at := f.place(expression.Span{Offset: mistake.From, Length: mistake.To - mistake.From})
			s.warn(at, "doubtful-rule", mistake.Message, "compare it with one of those")
		}
		return derive(f.names, s.field, f.source, func(names any) any {
			return schema.Filter{Source: f.source, Names: names.(schema.Values)}
		})
	}
	return s.condition(f, node.At)
}

func (s *settingReader) condition(f *compiledExpr, at schema.Position) any {
	result := *s
	result.field, result.places = schema.Field{Kind: schema.KindBool}, nil
	values := []any{result.computed(s.value(f), at)}
	for _, input := range f.inputs {
		values = append(values, input.value)
	}
	return derive(values, s.field, f.source, func(values any) any {
		condition := schema.Condition{Source: f.source, Holds: values.([]any)[0] == true}
		for i, input := range f.inputs {
			seen := fmt.Sprintf("%s is %s", strings.Join(input.path, "."), formatValue(values.([]any)[i+1]))
			if !slices.Contains(condition.Seen, seen) {
				condition.Seen = append(condition.Seen, seen)
			}
		}
		return condition
	})
}
