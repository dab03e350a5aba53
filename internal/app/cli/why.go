package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/plugins"
)

type whyCommand struct {
	crawlFlags
	URL  string `arg:"" help:"Any URL, whether the crawl knows it or not. The scheme may be left out."`
	JSON bool   `help:"Print one JSON object."`
}

func (c *whyCommand) Help() string {
	return "It shows whether the index and each export have the page, and if not, why. It also shows the URL's rewrites, the rule that decided, who links to it, what happened to it, what the page rules make of it and what comes next. " +
		"It uses no network.\n\nExample:\n\n  crawlplan why https://example.org/missing.html"
}

func (c *whyCommand) Run(ctx context.Context) error {
	return c.explain(ctx, true, func(crawl *explain.Crawl) error {
		report, err := crawl.Why(ctx, c.URL)
		if err != nil {
			return err
		}
		if c.JSON {
			return text.WriteJSON(os.Stdout, report)
		}
		printReport(os.Stdout, report)
		return nil
	})
}

// explain calls ask with the crawl's newest commit. If beforeAnyRun is set, a crawl of the plan need not exist yet.
func (f crawlFlags) explain(ctx context.Context, beforeAnyRun bool, ask func(*explain.Crawl) error) error {
	located, err := f.locate(ctx)
	if err != nil {
		return err
	}
	project := located.selected
	mayBeEmpty := beforeAnyRun && project.Plan != nil && (project.Crawl == "main" || slices.Contains(project.Plan.Written(), project.Crawl))
	host := plugins.NewHost(nil)
	defer host.Close()
	err = located.store.Read(ctx, func(snapshot *crawl.Snapshot) error {
		if snapshot.Number == 0 && !mayBeEmpty {
			return located.store.NoCrawl()
		}
		explained, err := explain.Open(ctx, snapshot, host, project.Plan, project.Crawl)
		if err != nil {
			return err
		}
		return ask(explained)
	})
	if err != nil && project.Plan != nil {
		return redacted(project.Plan, err)
	}
	return err
}

func printReport(out io.Writer, report *explain.Report) {
	line := func(label, format string, values ...any) {
		fmt.Fprintf(out, "  %-10s %s\n", label, text.Escape(fmt.Sprintf(format, values...)))
	}
	fmt.Fprintf(out, "%s\n%s\n\n", text.Escape(report.URL), text.Escape(report.Summary))
	for _, result := range report.Results {
		line("result", "%s", result)
	}
	for _, rewrite := range report.Rewrites {
		line("rewritten", "to %s by %s", rewrite.URL, rewrite.By)
	}
	if report.Accepted {
		line("accepted", "by %s", cmp.Or(report.By, "default: no filter is set"))
	}
	if entry := report.Entry; entry != nil {
		line("found", "at depth %d, %s", entry.Depth, cmp.Or(prefixed("from ", entry.Via), "as a seed"))
	}
	if report.Title != "" {
		line("title", "%s", report.Title)
	}
	if reading := report.Reading; reading != nil && len(reading.Rules) > 0 {
		line("page rules", "%s", strings.Join(reading.Rules, ", "))
	}
	for _, hop := range report.Redirects {
		line("leads to", "%s: %s", hop.URL, hop.Summary)
	}
	for _, note := range report.Notes {
		line("note", "%s", note)
	}
	for _, link := range report.Inlinks {
		line("linked", "from %s", describeLink(link))
	}
	if more := report.Linked - len(report.Inlinks); more > 0 {
		line("linked", "from %d more; readlinks --url lists them all", more)
	}
	line("next", "%s", report.Next)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func describeLink(link explain.Link) string {
	parts := []string{link.Source}
	if link.Anchor != "" {
		parts = append(parts, `"`+link.Anchor+`"`)
	}
	if link.Redirect {
		parts = append(parts, "(a redirect)")
	}
	if link.NoFollow {
		parts = append(parts, "(nofollow)")
	}
	return strings.Join(parts, " ")
}
