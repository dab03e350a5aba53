package record

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/schema"
)

// Where tests entries against a where expression. It is for one goroutine. A nil Where takes every entry.
type Where struct {
	source  string
	program *vm.Program
	machine vm.VM
	names   map[string]any
	used    map[string]int // the fields of View that the expression may read
	recrawl settings.Recrawl
}

// CompileWhere type-checks a filter. An empty one gives nil.
func CompileWhere(filter schema.Filter, recrawl settings.Recrawl) (*Where, error) {
	if filter.Source == "" {
		return nil, nil
	}
	w := &Where{source: filter.Source, names: map[string]any{}, used: map[string]int{}, recrawl: recrawl}
	maps.Copy(w.names, filter.Names)
	w.see(&Page{}, map[string]any{})
	blank := reflect.ValueOf(View{})
	for i, field := range schema.Describe[View]() {
		w.names[field.Key] = expressionValue(blank.Field(i))
		if strings.Contains(filter.Source, field.Key) {
			w.used[field.Key] = i
		}
	}
	var err error
	if w.program, err = expr.Compile(filter.Source, expr.Env(w.names), expr.AsBool()); err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	return w, nil
}

// expressionValue makes never the earliest time, so that comparing times needs no test for nil.
func expressionValue(field reflect.Value) any {
	at, isTime := field.Interface().(*time.Time)
	switch {
	case !isTime:
		return field.Interface()
	case at == nil:
		return time.Time{}
	}
	return *at
}

// Holds evaluates the expression for an entry that was read with all of its columns.
func (w *Where) Holds(entry *Entry) (bool, error) {
	if w == nil {
		return true, nil
	}
	view := reflect.ValueOf(entry.View(w.recrawl))
	for key, i := range w.used {
		w.names[key] = expressionValue(view.Field(i))
	}
	result, err := w.machine.Run(w.program, w.names)
	if err != nil {
		return false, fmt.Errorf("where %s fails for %q: %w", w.source, entry.URL, err)
	}
	return result == true, nil
}

func (w *Where) see(page *Page, fields map[string]any) {
	view := page.View()
	w.names["title"], w.names["content_type"], w.names["language"], w.names["fields"] = view.Title, view.ContentType, view.Language, fields
}

// HoldsForPage is Holds for an expression that also sees a page and its fields. One that cannot be evaluated for want
// of a field, as fields.price < 10 on a page with no price, does not hold.
func (w *Where) HoldsForPage(entry *Entry, page *Page, extract *Extract, known settings.Fields) (bool, error) {
	if w == nil {
		return true, nil
	}
	fields := extract.Values()
	w.see(page, fields)
	w.names["title"] = extract.TitleOr(page.Title)
	holds, err := w.Holds(entry)
	for name := range known {
		if err != nil && hasGap(fields[name]) && strings.Contains(w.source, name) {
			return false, nil
		}
	}
	return holds, err
}

// hasGap tells whether a field's value, or a part of it, is missing.
func hasGap(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasGap)
	case map[string]any:
		return hasGap(slices.Collect(maps.Values(value)))
	}
	return value == nil
}
