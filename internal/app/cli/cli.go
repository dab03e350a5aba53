// Package cli is the crawlplan command: a file for each command, with its flags, its wiring and its printing.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

const (
	exitProblems    = 1
	exitUsage       = 2
	exitFailed      = 3
	exitHeld        = 4
	exitInterrupted = 130
)

// errReported means that the command has already printed the problems of a plan or its tests.
var errReported = errors.New("problems were found")

// errStepFailed means that a step failed, and the log already shows why.
var errStepFailed = errors.New("a step failed")

// errStopped means that another process cancelled the run.
var errStopped = errors.New("the run was interrupted")

// usageError is a mistake on the command line that the flag parser cannot detect.
type usageError struct{ error }

// stepSet is the steps that this program has. Like the arguments, it is the same for the whole process.
var stepSet struct {
	custom  []steps.Custom
	catalog schema.Catalog
}

// Execute runs a command line, and gives its exit code. Plans may use the custom steps beside the built-in ones.
func Execute(args []string, custom []steps.Custom) int {
	catalog, err := steps.CatalogWith(custom)
	if err != nil {
		fmt.Fprintln(os.Stderr, "crawlplan:", err)
		return exitFailed
	}
	stepSet.custom, stepSet.catalog = custom, catalog
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	err = runArguments(ctx, args...)
	if err != nil && !errors.Is(err, errReported) && !errors.Is(err, errStepFailed) {
		fmt.Fprintln(os.Stderr, "crawlplan:", text.EscapeLines(credential.Hide(err.Error())))
	}
	return exitCode(ctx, err)
}

func newParser(line *commandLine) *kong.Kong {
	return kong.Must(line,
		kong.Name("crawlplan"),
		kong.Description("Check, preview and run YAML crawl plans. To see one work, try: crawlplan demo"),
		kong.Vars{"version": "crawlplan " + version(), "resume_within": schema.FormatDuration(run.ResumeWithin)},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
}

// runArguments parses and runs one command line.
func runArguments(ctx context.Context, args ...string) error {
	var line commandLine
	parser := newParser(&line)
	kongcompletion.Register(parser)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(rewriteArgs(args))
	if err != nil {
		return usageError{fmt.Errorf("%w (see crawlplan --help)", err)}
	}
	return line.apply(ctx, func(ctx context.Context) error {
		command.BindTo(ctx, (*context.Context)(nil))
		return command.Run()
	})
}

func exitCode(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil, errors.Is(err, errStopped):
		return exitInterrupted
	case errors.Is(err, errReported), errors.As(err, new(schema.Problems)):
		return exitProblems
	case errors.As(err, new(usageError)):
		return exitUsage
	case errors.As(err, new(*storage.HeldError)):
		return exitHeld
	}
	return exitFailed
}
