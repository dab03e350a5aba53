package steps

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func execStep() step {
	s := define[execJob, struct{}](schema.Step{
		Name:    "exec",
		Summary: "Run a program of your own, with the crawl's pages on its standard input.",
		Doc: "With `pages`, it gets the export's rows as JSON lines, each with its `op`, and must read all of them. " +
			"Its outputs are the JSON object on the last line of its standard output, and its standard error goes to the log. " +
			"The cursor of `pages.changes` moves only if it succeeds. See [export](export.md#to-a-program-of-your-own).",
		Example: "- id: load\n  uses: exec\n  with:\n    run: [python3, load.py]\n" +
			"    pages: {changes: warehouse, columns: [url, title, content]}\n    outputs: {loaded: 0}\n",
		Role:   schema.RunsProgram,
		Access: uses(nil, nil),
		Check:  checkExec,
		Refine: refineExec,
	}, refreshExtracts(), pass((*execJob).split, (*execJob).run, (*execJob).commit))
	s.readOutcome = readValues(nil)
	return s
}

type execSettings struct {
	Run     []string          `key:"run" required:"true" help:"The program and its arguments, which no shell sees. It starts in the plan's folder."`
	Env     map[string]string `key:"env" secret:"true" help:"Environment variables for the program."`
	SHA256  string            `key:"sha256" help:"The checksum that the program's file must have."`
	Files   []schema.File     `key:"files" help:"Files and folders that the program reads, beside its own code. They count as parts of the plan."`
	Pages   *streamSettings   `key:"pages" help:"The rows that it gets on standard input; {} gives all pages. Left out, it gets none."`
	Outputs map[string]any    `key:"outputs" help:"The names of its outputs, each with a default that gives its type: 0, 0.0, false or a text."`
}

func (s execSettings) program(step plans.Resolved) settings.Plugin {
	return settings.Plugin{Run: s.Run, Env: s.Env, SHA256: s.SHA256, Dir: step.Dir, Places: settings.Places(step.Places).Below("with")}
}

// refineExec gives the step its outputs. Only with pages does it use the crawl.
func refineExec(step schema.Step, with schema.Values) schema.Step {
	own, _ := schema.Decode[execSettings](schema.Values{"pages": with["pages"], "outputs": with["outputs"]})
	step.Outputs = outputFields(own.Outputs)
	if own.Pages != nil {
		step.Role |= schema.ReadsContent
		step.Access = func(schema.Values) []schema.Access { return []schema.Access{own.Pages.access()} }
	}
	return step
}

func checkExec(with schema.Values) []schema.Problem {
	own, _ := schema.Decode[execSettings](with)
	problems := checkOutputNames(own.Outputs)
	problems = append(problems, plugins.PreviewProgram(settings.Plugin{Run: own.Run, SHA256: own.SHA256})...)
	if own.Pages != nil {
		for _, problem := range own.Pages.check() {
			problem.Field = slices.Concat([]string{"pages"}, problem.Field)
			problems = append(problems, problem)
		}
	}
	return problems
}

// warnOfMissingProgram is for the start of a run. It is no error yet, since an earlier step may make the program.
func (e *Engine) warnOfMissingProgram(step plans.Resolved) {
	own, _ := schema.Decode[execSettings](step.With)
	if problems, found := errors.AsType[schema.Problems](e.plugins.Find(own.program(step))); found && e.options.Log != nil {
		e.options.Log.Warn(problems.Error())
	}
}

type execJob struct{ configured[execSettings] }

type execResult struct {
	Rows    export.Result
	Outputs schema.Values
}

func (e *execJob) needsExtracts() bool { return e.with.Pages != nil }

func (e *execJob) split(ctx context.Context) ([]whole, error) {
	if e.with.Pages == nil {
		return []whole{{}}, nil
	}
	return []whole{{}}, e.bindAccepted(ctx, isDeletions)
}

func (e *execJob) run(ctx context.Context, _ whole) (result execResult, err error) {
	program := plugins.Exec{Program: e.with.program(e.call.Step), Log: e.call.Log, Redact: e.call.Step.Redact}
	if len(e.with.Outputs) > 0 {
		program.Result = func(line []byte) (err error) {
			result.Outputs, err = readOutputs(line, e.with.Outputs, e.call.Step.Redact)
			return err
		}
	}
	start := func(input func(io.Writer) error) error {
		if e.call.Guard != nil {
			if err := e.call.Guard(); err != nil {
				return err
			}
		}
		program.Input = input
		return e.engine.plugins.Exec(ctx, program)
	}
	if e.with.Pages == nil {
		err = start(nil)
	} else {
		result.Rows, err = e.with.Pages.stream(ctx, e.job, start)
	}
	return result, err
}

func (e *execJob) commit(ctx context.Context, results []execResult) error {
	rows, outputs := results[0].Rows, results[0].Outputs
	if e.with.Pages == nil {
		return e.finish(outputs)
	}
	if rows.Pages > 0 {
		e.note(runner.Note{Text: "pages were given to the program", Count: int(rows.Pages)})
	}
	if rows.Deleted > 0 {
		e.note(runner.Note{Text: "deletions were given to the program", Count: int(rows.Deleted)})
	}
	return e.with.Pages.commit(ctx, e.job, rows, outputs)
}
