package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/crawlplan/crawlplan/internal/app/preview"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/plan/diagnostics"

	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/schema"
)

type diffCommand struct {
	Old string `arg:"" help:"A plan's file, or REV:FILE in git."`
	New string `arg:"" help:"The same for the plan that would replace it."`
	workspaceFlags
	Static bool   `help:"Compare only steps and settings. Like validate, this reads no workspace or secret, and runs nothing that a plan names."`
	Format string `enum:"text,json,markdown" default:"text" help:"How to print the differences: ${enum}."`
}

func (diffCommand) Help() string {
	return "Example:\n\n  crawlplan diff HEAD:crawl.yaml crawl.yaml"
}

func (c *diffCommand) Run(ctx context.Context) error {
	var sides [2]*preview.Revision
	for i, name := range []string{c.Old, c.New} {
		side, err := preview.OpenRevision(ctx, name)
		if err != nil {
			return usageError{fmt.Errorf("%s is neither a file nor one in git: %w", name, err)}
		}
		defer side.Close()
		sides[i] = side
	}
	diff := preview.Diff{Old: c.Old, New: c.New}
	// Settings are compared as they are written, so that no variable of this environment ends up in a pull request.
	before, after, err := c.loadBoth(sides, true)
	if err == nil {
		diff.Changes, err = plans.Compare(before, after)
	}
	if err == nil && !c.Static {
		err = c.addImpacts(ctx, &diff, sides)
	}
	if err != nil {
		return err
	}
	diff.MapText(func(text string) string { return sides[1].Rename(sides[0].Rename(text)) })
	switch c.Format {
	case "json":
		return text.WriteJSON(os.Stdout, diff)
	case "markdown":
		return diff.WriteMarkdown(os.Stdout)
	}
	return diff.WriteText(os.Stdout)
}

// loadBoth gives the old plan only the vars that it has, since the change may be what adds one.
func (c *diffCommand) loadBoth(sides [2]*preview.Revision, untrusted bool) (before, after *plans.Plan, err error) {
	options := c.options()
	options.Untrusted = untrusted
	if after, err = sides[1].Load(options); err != nil {
		return nil, nil, reportedIn(sides[1], err)
	}
	options.SkipWrongVars = true
	before, err = sides[0].Load(options)
	return before, after, reportedIn(sides[0], err)
}

func (c *diffCommand) addImpacts(ctx context.Context, diff *preview.Diff, sides [2]*preview.Revision) error {
	before, after, err := c.loadBoth(sides, false)
	if err != nil {
		return err
	}
	workspace, err := storage.At(ctx, cmp.Or(c.Workspace, sides[1].Original(after.Workspace)))
	if err != nil {
		return err
	}
	old := preview.Side{Plan: before, Host: pluginHost(before), Original: sides[0].Original}
	defer old.Host.Close()
	proposed := preview.Side{Plan: after, Host: pluginHost(after), Original: sides[1].Original}
	defer proposed.Host.Close()
	impacts, err := crawl.Rereading(func() ([]preview.Impact, error) { return preview.Impacts(ctx, workspace, old, proposed) })
	diff.SetCrawls(impacts)
	diff.MapText(func(text string) string { return before.Redact(after.Redact(text)) })
	return redacted(before, redacted(after, err))
}

// reportedIn is like reported, but names the files of a git revision as REV:FILE.
func reportedIn(side *preview.Revision, err error) error {
	problems, ok := errors.AsType[schema.Problems](err)
	if !ok {
		return reported(err)
	}
	quoted := diagnostics.Quote(problems)
	for i, problem := range quoted {
		quoted[i].At.File, quoted[i].What = side.Rename(problem.At.File), side.Rename(problem.What)
	}
	return cmp.Or(diagnostics.Text(os.Stderr, quoted), errReported)
}
