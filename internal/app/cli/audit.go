package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/progress"
	"github.com/crawlplan/crawlplan/internal/app/run"
	"github.com/crawlplan/crawlplan/internal/app/scaffold"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/internal/work/audit"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

type auditCommand struct {
	URL         string   `arg:"" help:"A page of the site, at which the crawl starts."`
	To          string   `placeholder:"FILE" help:"Write the report to a file that ends in .md, .txt, .json, .csv or .xml (JUnit), and not to standard output."`
	External    bool     `help:"Also ask, once each, whether links to other sites answer."`
	FailOn      []string `placeholder:"KIND" default:"broken_link,broken_anchor,broken_asset" help:"The kinds of finding that give exit code 3 (${default})."`
	Delay       string   `placeholder:"DURATION" help:"The pause between two requests to the site. By default 1s, and none on this machine."`
	Connections int      `placeholder:"N" help:"Requests at once to the site. By default 1, and 4 on this machine."`
	MaxPages    int      `placeholder:"N" default:"50000" help:"The most URLs that the crawl requests (${default})."`
	Render      string   `enum:"auto,always,never" default:"auto" help:"Which pages a browser reads: auto, always or never."`
	logFlags
}

func (c *auditCommand) Help() string {
	return "It crawls one site into a temporary workspace, and checks its links, anchors, assets and titles. It uses no plan.\n\n" +
		"Example:\n\n  crawlplan audit http://localhost:8000/\n  crawlplan audit https://example.org/ --external --to report.md"
}

func (c *auditCommand) Run(ctx context.Context) error {
	if err := c.checkFlags(); err != nil {
		return usageError{err}
	}
	folder, err := os.MkdirTemp("", "crawlplan-audit-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	report := filepath.Join(folder, "report.txt")
	if c.To != "" {
		report = storage.Absolute(c.To)
	}
	plan, err := c.plan(ctx, filepath.Join(folder, "audit.yaml"), report)
	if err != nil {
		return err
	}
	console := c.console(plan.Redact)
	watcher := progress.NewDisplay(stepSet.catalog, console, nil)
	summary, err := run.Local(ctx, run.Request{Plan: plan, Watcher: watcher, Log: console.Logger()})
	watcher.Close(summary)
	if err != nil {
		return err
	}
	warnOfGaps(summary)
	if err := endingError(summary, watcher); err != nil {
		return err
	}
	return c.conclude(summary, report)
}

// warnOfGaps shows what has kept the crawl from seeing the whole site, such as pages that need a browser.
func warnOfGaps(summary journal.Summary) {
	for _, step := range summary.Steps {
		if stepSet.catalog.RoleOf(step.Uses).Has(schema.FetchesLists) {
			gaps := slices.DeleteFunc(slices.Clone(step.Notes), func(note runner.Note) bool { return !note.Warning || note.Count == 0 })
			_, _ = printNotes(runner.Outcome{Notes: gaps}, nil)
		}
	}
}

// conclude prints the report or, if that has gone to a file, its counts.
func (c *auditCommand) conclude(summary journal.Summary, report string) error {
	counts := map[string]int{}
	for output, count := range summary.Steps[len(summary.Steps)-1].Sum { // the plan ends with the audit
		counts[output] = int(count)
	}
	if c.To != "" {
		found := audit.Summary{Pages: counts["pages"], Checked: counts["checked"], Counts: counts}
		_, err := fmt.Printf("%s; %s\n", found.Headline(), audit.Count(audit.Unchecked, counts[audit.Unchecked]))
		return err
	}
	file, err := os.Open(report)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(os.Stdout, file); err != nil {
		return err
	}
	if failing := audit.Describe(counts, c.FailOn); failing != "" {
		return errors.New("the site has " + failing)
	}
	return nil
}

func (c *auditCommand) checkFlags() error {
	if c.To != "" && !audit.IsReportName(c.To) {
		return fmt.Errorf("--to must name a file that ends in %s", strings.Join(audit.Extensions(), ", "))
	}
	for _, kind := range c.FailOn {
		if !slices.Contains(audit.Faults(), kind) {
			return fmt.Errorf("--fail-on: there is no kind %q; %s", kind, text.Suggest(kind, "kinds", audit.Faults()))
		}
	}
	if c.MaxPages < 1 || c.Connections < 0 || c.Connections > 1024 {
		return errors.New("--max-pages must be at least 1, and --connections from 1 to 1024")
	}
	if _, err := schema.ParseDuration(c.Delay); c.Delay != "" && err != nil {
		return fmt.Errorf("--delay: %w", err)
	}
	return nil
}

func (c *auditCommand) plan(ctx context.Context, path, report string) (*plans.Plan, error) {
	with := map[string]any{"to": report, "external": c.External, "fail_on": []string{}}
	if c.To != "" && len(c.FailOn) > 0 { // otherwise the step's error would repeat the report
		with["fail_on"] = c.FailOn
	}
	source, err := scaffold.Audit{URL: c.URL, Delay: c.Delay, Connections: c.Connections, MaxPages: c.MaxPages, Render: c.Render, With: with}.Plan(ctx)
	if err != nil {
		return nil, usageError{err}
	}
	if err := os.WriteFile(path, source, 0o600); err != nil {
		return nil, err
	}
	return plans.Load(path, plans.Options{Catalog: stepSet.catalog})
}
