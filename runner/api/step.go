package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"slices"

	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

// Step is a step of one's own, for [Options] or [Main].
type Step struct{ custom steps.Custom }

// NewStep makes a step that plans can use by its name. The summary is one sentence, for crawlplan help.
//
// Settings is a struct that declares the step's with, in the tags that package schema describes. If it has a method
// Check() error, that is called when a plan is checked, for mistakes that tags cannot express. Outputs is a struct of
// bool, int, float64 and string fields with key tags, which later steps can read. Either may be struct{}.
//
// run is called again if the step is retried, or if the run is resumed before the step has ended.
// NewStep panics if the name or one of the types is not valid.
func NewStep[Settings, Outputs any](name, summary string, run func(context.Context, Settings) (Outputs, error)) Step {
	return newStep(name, summary, func(ctx context.Context, with Settings, _ iter.Seq2[Page, error]) (Outputs, error) {
		return run(ctx, with)
	})
}

// NewPageStep is [NewStep] for a step that reads the pages of its crawl. It gains the setting pages, whose where,
// changes, skip_noindex and max_delete are those of export. With changes, the cursor moves only if run succeeds.
func NewPageStep[Settings, Outputs any](name, summary string, run func(context.Context, Settings, iter.Seq2[Page, error]) (Outputs, error)) Step {
	step := newStep(name, summary, run)
	if slices.ContainsFunc(step.custom.Settings, func(field schema.Field) bool { return field.Key == "pages" }) {
		panic(fmt.Sprintf("api: the step %s cannot have a setting named pages, which chooses its pages", name))
	}
	step.custom.ReadsPages = true
	return step
}

// validName is one that expressions can spell, as in steps.NAME.OUTPUT.
var validName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func newStep[Settings, Outputs any](name, summary string, run func(context.Context, Settings, iter.Seq2[Page, error]) (Outputs, error)) Step {
	if !validName.MatchString(name) {
		panic(fmt.Sprintf("api: %q cannot name a step: use lower-case letters, digits and underscores", name))
	}
	if err := errors.Join(checkKeys(reflect.TypeFor[Settings]()), checkOutputs(reflect.TypeFor[Outputs]())); err != nil {
		panic(fmt.Sprintf("api: the step %s: %v", name, err))
	}
	description := schema.Step{
		Name: name, Summary: summary, Settings: schema.Describe[Settings](), Outputs: schema.Describe[Outputs](), Check: checkSettings[Settings],
	}
	return Step{steps.Custom{Step: description, Run: func(ctx context.Context, values schema.Values, eachPage func(func(*export.Page) error) error) (schema.Values, error) {
		with, err := schema.Decode[Settings](values)
		if err != nil {
			return nil, err
		}
		outputs, err := run(ctx, with, sequence(eachPage))
		return schema.Encode(outputs), err
	}}}
}

// checkKeys finds the fields that would be left out of a step's description without a word.
func checkKeys(of reflect.Type) error {
	if of.Kind() != reflect.Struct {
		return fmt.Errorf("%s is not a struct", of)
	}
	for _, field := range reflect.VisibleFields(of) {
		switch hasKey := field.Tag.Get("key") != ""; {
		case field.Anonymous:
		case field.IsExported() && !hasKey:
			return fmt.Errorf(`the field %s of %s needs a tag such as key:"name"`, field.Name, of)
		case !field.IsExported() && hasKey:
			return fmt.Errorf("the field %s of %s must be exported", field.Name, of)
		}
	}
	return nil
}

func checkOutputs(of reflect.Type) error {
	if err := checkKeys(of); err != nil {
		return err
	}
	allowed := []reflect.Type{reflect.TypeFor[bool](), reflect.TypeFor[int](), reflect.TypeFor[int64](), reflect.TypeFor[float64](), reflect.TypeFor[string]()}
	for _, field := range reflect.VisibleFields(of) {
		if field.Tag.Get("key") != "" && !slices.Contains(allowed, field.Type) {
			return fmt.Errorf("the output %s must be a bool, an int, a float64 or a string", field.Name)
		}
	}
	return nil
}

func checkSettings[Settings any](values schema.Values) []schema.Problem {
	with, err := schema.Decode[Settings](values)
	if checker, checks := any(&with).(interface{ Check() error }); checks && err == nil {
		err = checker.Check()
	}
	if problems, isProblems := errors.AsType[schema.Problems](err); isProblems || err == nil {
		return problems
	}
	return []schema.Problem{{Code: "bad-value", What: err.Error()}}
}

func definitions(own []Step) (custom []steps.Custom) {
	for _, step := range own {
		custom = append(custom, step.custom)
	}
	return custom
}
