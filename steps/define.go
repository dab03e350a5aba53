package steps

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

// A step is a struct that embeds configured, and a list of passes whose phases are its methods. Each phase gets a
// fresh struct, whose exported fields are as the last split or commit phase left them. After a commit phase comes the
// next pass, until a phase calls finish or publish.
type step struct {
	schema.Step
	passes      []phases
	dryPasses   []phases // in their place in a dry run, if not nil
	forecasts   bool     // its struct is a forecaster
	start       func(*job) (work any, err error)
	readOutcome func(json.RawMessage) (runner.Outcome, error)
}

// configured is a job with the step's settings.
type configured[Settings any] struct {
	*job
	with Settings
}

func (c *configured[Settings]) configure(j *job) (err error) {
	c.job = j
	c.with, err = schema.Decode[Settings](j.call.Step.With)
	return err
}

func (c *configured[Settings]) describe() []schema.Field { return schema.Describe[Settings]() }

// outcome is how a step ended.
type outcome[Outputs any] struct {
	Outputs Outputs       `json:"outputs"`
	Notes   []runner.Note `json:"notes,omitempty"`
}

// define completes a step's description with the fields of its settings and outputs.
func define[Work, Outputs any, W interface {
	*Work
	configure(*job) error
	describe() []schema.Field
}](description schema.Step, passes ...phases) step {
	description.Settings, description.Outputs = W(new(Work)).describe(), schema.Describe[Outputs]()
	_, forecasts := any(new(Work)).(forecaster)
	return step{
		Step: description, passes: passes, forecasts: forecasts,
		start: func(j *job) (any, error) {
			work := W(new(Work))
			return work, work.configure(j)
		},
		readOutcome: func(text json.RawMessage) (runner.Outcome, error) {
			var ended outcome[Outputs]
			err := json.Unmarshal(text, &ended)
			return runner.Outcome{Outputs: schema.Encode(ended.Outputs), Notes: ended.Notes}, err
		},
	}
}

// readValues is the readOutcome of a step whose outputs are no fixed struct.
func readValues(fields []schema.Field) func(json.RawMessage) (runner.Outcome, error) {
	return func(text json.RawMessage) (runner.Outcome, error) {
		var ended outcome[schema.Values]
		err := json.Unmarshal(text, &ended)
		return runner.Outcome{Outputs: TypedOutputs(fields, ended.Outputs), Notes: ended.Notes}, err
	}
}

// TypedOutputs makes integers again of the outputs that JSON has made floats.
func TypedOutputs(fields []schema.Field, outputs schema.Values) schema.Values {
	typed := maps.Clone(outputs)
	for _, field := range fields {
		if number, isFloat := outputs[field.Key].(float64); isFloat && field.Kind == schema.KindInt {
			typed[field.Key] = int(number)
		}
	}
	return typed
}

// phases is one pass, with its tasks and results as JSON.
type phases struct {
	split   func(ctx context.Context, work any) ([]json.RawMessage, error)
	compute func(ctx context.Context, work any, task json.RawMessage) (json.RawMessage, error)
	commit  func(ctx context.Context, work any, results []json.RawMessage) error
}

// pass makes a pass of three methods of a step's struct, or of an interface that the struct has.
func pass[W, Task, Result any](
	split func(W, context.Context) ([]Task, error),
	compute func(W, context.Context, Task) (Result, error),
	commit func(W, context.Context, []Result) error,
) phases {
	return phases{
		split: func(ctx context.Context, work any) ([]json.RawMessage, error) {
			tasks, err := split(work.(W), ctx)
			encoded := make([]json.RawMessage, len(tasks))
			for i := 0; err == nil && i < len(tasks); i++ {
				encoded[i], err = json.Marshal(tasks[i])
			}
			return encoded, err
		},
		compute: func(ctx context.Context, work any, encoded json.RawMessage) (json.RawMessage, error) {
			var task Task
			if err := json.Unmarshal(encoded, &task); err != nil {
				return nil, err
			}
			result, err := compute(work.(W), ctx, task)
			if err != nil {
				return nil, err
			}
			return json.Marshal(result)
		},
		commit: func(ctx context.Context, work any, encoded []json.RawMessage) error {
			results := make([]Result, len(encoded))
			for i := range encoded {
				if err := json.Unmarshal(encoded[i], &results[i]); err != nil {
					return err
				}
			}
			return commit(work.(W), ctx, results)
		},
	}
}

// whole is the task of a pass that does not divide.
type whole struct{}

func oneTask[W any](W, context.Context) ([]whole, error) { return []whole{{}}, nil }

// commitOnly makes a pass with no tasks, for work that is too small to divide.
func commitOnly[W any](commit func(W, context.Context) error) phases {
	return phases{
		split:  func(context.Context, any) ([]json.RawMessage, error) { return nil, nil },
		commit: func(ctx context.Context, work any, _ []json.RawMessage) error { return commit(work.(W), ctx) },
	}
}
