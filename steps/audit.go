package steps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/work/audit"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func auditStep() step {
	return define[auditJob, auditOutputs](schema.Step{
		Name:    "audit",
		Summary: "Check the links, anchors, assets and titles of the crawl's pages.",
		Doc: "It checks every link on the crawl's sites, `nofollow` and filtered ones included. It asks for what the crawl has not fetched, without credentials or cookies, " +
			"and asks again for what failed in an earlier run. It fails, once it has written its report, on a kind in `fail_on`, and when it could check nothing. " +
			"See [audits](why.md#audit).",
		Example: "- uses: audit\n  with:\n    to: report.md\n    external: true\n",
		Fetches: true,
		Access:  auditAccess,
		Check:   checkAudit,
		Recap:   recapAudit,
	}, pass((*auditJob).split, (*auditJob).check, (*auditJob).commit))
}

type auditSettings struct {
	To       schema.Path `key:"to" help:"The report: a file or an s3:// URL that ends in .md, .txt, .json, .csv or .xml (JUnit). Left out, there is only the summary."`
	External bool        `key:"external" help:"Also ask, once each, whether links to other sites answer."`
	FailOn   []string    `key:"fail_on" enum:"broken_link,broken_anchor,broken_asset,redirect_chain,duplicate_title,missing_title,orphan" default:"broken_link,broken_anchor,broken_asset" help:"The kinds of finding that fail the step."`
	requestSettings
}

type auditOutputs struct {
	BrokenLink     int `json:"broken_link" key:"broken_link" help:"Links that lead to a failure, directly or by redirects."`
	BrokenAnchor   int `json:"broken_anchor" key:"broken_anchor" help:"Links to an anchor that their page lacks."`
	BrokenAsset    int `json:"broken_asset" key:"broken_asset" help:"Images, styles, scripts and the like that fail, counted for each page or style sheet that loads them."`
	RedirectChain  int `json:"redirect_chain" key:"redirect_chain" help:"Links that end well, but after two redirects or more."`
	DuplicateTitle int `json:"duplicate_title" key:"duplicate_title" help:"Pages that share their title with another of their site."`
	MissingTitle   int `json:"missing_title" key:"missing_title" help:"Pages with no title."`
	Orphan         int `json:"orphan" key:"orphan" help:"Pages that only a sitemap leads to."`
	Checked        int `json:"checked" key:"checked" help:"Links and assets that were found to be sound or broken."`
	Unchecked      int `json:"unchecked" key:"unchecked" help:"Those of which the audit cannot tell. The summary gives the reasons."`
	Pages          int `json:"pages" key:"pages" help:"Pages that were audited."`
}

func auditAccess(with schema.Values) []schema.Access {
	access := schema.Access{Reads: []schema.Part{schema.DB, schema.Pages}, Writes: []schema.Part{"check table"}}
	if settings, _ := schema.Decode[auditSettings](with); settings.To != "" {
		access.Writes = append(access.Writes, schema.Part("export to "+settings.To))
	}
	return []schema.Access{access}
}

func checkAudit(with schema.Values) []schema.Problem {
	if settings, _ := schema.Decode[auditSettings](with); settings.To != "" && !audit.IsReportName(string(settings.To)) {
		return []schema.Problem{{Field: []string{"to"}, Code: "bad-value",
			What: "to does not show the format of the report", Fix: "name a file that ends in " + strings.Join(audit.Extensions(), ", ")}}
	}
	return nil
}

func recapAudit(_, last map[string]int64) (label, line string) {
	counts := map[string]int{}
	for kind, count := range last {
		counts[kind] = int(count)
	}
	return "Audited", fmt.Sprintf("%s on %s, %d unchecked; %s", text.Plural(last["checked"], "link"), countPages(last["pages"]), last["unchecked"],
		cmp.Or(audit.Describe(counts, audit.Faults()), "no faults"))
}

// firstAllowance is how long an audit asks before it saves its checks. Each saving costs a new reading of the pages,
// so the time doubles.
const firstAllowance = time.Minute

// findingsShown is how many the step's error lists.
const findingsShown = 10

type auditJob struct {
	configured[auditSettings]
	Audit crawl.Audit
	Saves int
}

type auditResult struct {
	Checks  table.Run
	Summary *audit.Summary    // nil if there is more to ask
	Failing []string          // the first findings that fail the step
	Firsts  map[string]string // the first finding of each kind
}

// split goes on with the run's last audit, so that nothing is asked twice, unless this very step has ended that one
// and is now being tried again.
func (a *auditJob) split(context.Context) ([]whole, error) {
	if a.Saves > 0 {
		return []whole{{}}, nil
	}
	run := a.engine.options.Run
	a.Audit = a.snapshot.Audit
	switch {
	case run == "" || a.Audit.Run != run:
		a.Audit = crawl.Audit{Checks: a.Audit.Checks, ID: rand.Text()[:16], Run: run}
	case a.Audit.EndedBy == a.call.Path:
		a.Audit.ID, a.Audit.After = rand.Text()[:16], a.snapshot.LastSegment
	}
	a.Audit.EndedBy = ""
	return []whole{{}}, nil
}

func (a *auditJob) check(ctx context.Context, _ whole) (result auditResult, err error) {
	audited := audit.Crawl{Snapshot: a.snapshot, Shared: a.shared()}
	if audited.Rules, err = a.rules(ctx); err != nil {
		return result, err
	}
	online := audit.Online{
		Options: a.fetchOptions(a.with.Retries), External: a.with.External, Audit: a.Audit, Recheck: a.with.FailOn, Allowance: firstAllowance << a.Saves,
	}
	online.Options.Threads = a.with.Threads
	var found *audit.Result
	err = a.withFetcher(ctx, func(client *fetcher.Fetcher) (err error) {
		online.Fetcher = client
		found, result.Checks, err = audit.Run(ctx, audited, online)
		return err
	})
	if found == nil {
		return result, err
	}
	defer found.Close()
	if err != nil {
		return result, err
	}
	result.Summary = &found.Summary
	return result, cmp.Or(a.writeReport(ctx, found), a.pickExamples(ctx, found, &result))
}

func (a *auditJob) writeReport(ctx context.Context, found *audit.Result) error {
	if a.with.To == "" {
		return nil
	}
	to := string(a.with.To)
	if err := export.WriteFile(ctx, to, func(out io.Writer) error { return found.Write(ctx, out, to, a.with.FailOn) }); err != nil {
		return fmt.Errorf("the report %s: %w", credential.Strip(to), err)
	}
	return nil
}

func (a *auditJob) pickExamples(ctx context.Context, found *audit.Result, result *auditResult) error {
	const maxLength = 500
	result.Firsts = map[string]string{}
	return found.Each(ctx, audit.Faults(), func(finding *audit.Finding) error {
		if result.Firsts[finding.Kind] == "" {
			result.Firsts[finding.Kind] = text.Cut(finding.String(), maxLength)
		}
		if len(result.Failing) < findingsShown && slices.Contains(a.with.FailOn, finding.Kind) {
			result.Failing = append(result.Failing, text.Escape(text.Cut(finding.String(), maxLength)))
		}
		return nil
	})
}

func (a *auditJob) commit(ctx context.Context, results []auditResult) error {
	result, summary := results[0], results[0].Summary
	a.Audit.Checks = result.Checks
	keepChecks := func(m *crawl.Manifest) { m.Audit = a.Audit }
	if summary == nil {
		a.Saves++
		a.again()
		_, err := a.commitEarly(ctx, fmt.Sprint("checks ", a.Saves), keepChecks)
		return err
	}
	a.Audit.EndedBy = a.call.Path
	if failure := a.failure(result); failure != nil {
		_, err := a.commitEarly(ctx, "failed", keepChecks)
		return cmp.Or(err, failure)
	}
	counts := summary.Counts
	for _, kind := range audit.Faults() {
		if counts[kind] > 0 {
			a.note(runner.Note{Text: strings.ReplaceAll(kind, "_", " "), Count: counts[kind], Example: result.Firsts[kind], Warning: audit.IsBroken(kind), Latest: true})
		}
	}
	a.noteEach(summary.Unchecked, runner.Note{Text: "unchecked: ", Latest: true})
	return a.publish(ctx, auditOutputs{
		BrokenLink: counts[audit.BrokenLink], BrokenAnchor: counts[audit.BrokenAnchor], BrokenAsset: counts[audit.BrokenAsset],
		RedirectChain: counts[audit.RedirectChain], DuplicateTitle: counts[audit.DuplicateTitle], MissingTitle: counts[audit.MissingTitle],
		Orphan: counts[audit.Orphan], Checked: summary.Checked, Unchecked: counts[audit.Unchecked], Pages: summary.Pages,
	}, keepChecks)
}

// failure says all that the summary would, since a step that fails has no outputs or notes.
func (a *auditJob) failure(result auditResult) error {
	summary := result.Summary
	if summary.Futile != "" {
		return errors.New(text.Escape(summary.Headline()))
	}
	if len(result.Failing) == 0 {
		return nil
	}
	lines := append([]string{summary.Headline()}, result.Failing...)
	for _, line := range summary.Unchecked.Lines() {
		lines = append(lines, text.Escape(fmt.Sprintf("%s, such as %s: %s", audit.Count(audit.Unchecked, line.Count), line.Example, line.Reason)))
	}
	if a.with.To != "" {
		lines = append(lines, "all findings are in "+credential.Strip(string(a.with.To)))
	}
	return errors.New(strings.Join(lines, "\n  "))
}
