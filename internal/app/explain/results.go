package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/steps"
)

// The states of a Result.
const (
	Included = "included"
	Missing  = "missing"
	Unknown  = "unknown" // the crawl keeps no list of what the destination was given, or a delivery was not confirmed
)

// Result says whether an index or an export has a page.
type Result struct {
	Step        string `json:"step,omitempty"` // not known without a plan
	Destination string `json:"destination"`
	State       string `json:"state"`
	Reason      string `json:"reason,omitempty"` // why it is missing, or what else to know
}

// String gives the result as a sentence.
func (r Result) String() string {
	line := map[string]string{Included: "in ", Missing: "not in ", Unknown: "perhaps in "}[r.State] + r.Destination
	if r.Reason != "" {
		line += ": " + r.Reason
	}
	return line
}

// destination is an index or export, with the step that fills it.
type destination struct {
	steps.Destination
	step *plans.Node // nil if no step of the plan does
}

// destinations lists the plan's, or without a plan those that the crawl remembers.
func (c *Crawl) destinations() (all []destination) {
	if c.plan == nil {
		for _, cursor := range slices.Sorted(maps.Keys(c.snapshot.Cursors)) {
			all = append(all, destination{Destination: steps.DestinationOfCursor(cursor)})
		}
	} else {
		all = c.plannedDestinations()
	}
	if c.snapshot.Index != nil && !slices.ContainsFunc(all, func(d destination) bool { return d.BuiltIn }) {
		all = slices.Insert(all, 0, destination{Destination: *steps.DestinationOf("index", nil)})
	}
	return all
}

func (c *Crawl) plannedDestinations() (all []destination) {
	for _, step := range c.plan.ContentReaders() {
		with, whole := c.plan.Known(step)
		described := steps.DestinationOf(step.Uses, with)
		if described == nil || step.Crawl != c.name {
			continue
		}
		if _, kept := c.snapshot.Cursors[described.Cursor]; !whole && !kept && !described.BuiltIn {
			described.Name, described.Cursor = "what "+step.ID+" writes", ""
		}
		all = append(all, destination{*described, step})
	}
	return all
}

// addResults says for each destination whether it has the page, and if not, why.
func (c *Crawl) addResults(ctx context.Context, report *Report, f *facts) error {
	all := c.destinations()
	if len(all) == 0 && f.hasPage() && c.plan != nil {
		report.Notes = append(report.Notes, "the plan has no index or export step, so it is only stored")
	}
	for _, to := range all {
		result, err := c.resultIn(ctx, to, f, report)
		if err != nil {
			return err
		}
		report.Results = append(report.Results, result)
	}
	return nil
}

func (c *Crawl) resultIn(ctx context.Context, to destination, f *facts, report *Report) (result Result, err error) {
	result.Destination = to.Name
	if to.step != nil {
		result.Step = to.step.ID
	}
	if result.State, err = c.stateIn(ctx, to, f.URL); err != nil {
		return result, err
	}
	reading := cmp.Or(f.readings[result.Step], report.Reading)
	excluded, err := c.whyExcluded(ctx, to, f, report.State, cmp.Or(reading, &Reading{}))
	if err != nil {
		return result, err
	}
	run, err := c.lastRun(ctx)
	if err != nil {
		return result, err
	}
	if to.Format == export.Chunks && reading != nil && !reading.Skipped && reading.Content == "" {
		result.State = Missing // the cursor lists a page that gave no chunk too
	}
	unfinished := run.whyUnfinished(to.step)
	switch {
	case result.State == Included && excluded != "":
		result.Reason = joinReasons("it is still there from earlier, but "+excluded, unfinished)
	case result.State == Unknown && to.IsIndex && to.Cursor != "":
		result.Reason = joinReasons("the index has not confirmed its last change", excluded, unfinished)
	case excluded != "":
		result.State, result.Reason = Missing, excluded
	case result.State == Included && unfinished != "" && f.entry.Modified >= run.Started.UnixMilli() && run.ID != "":
		result.Reason = "as it was before its last change, since " + unfinished
		if to.IsIndex && !to.BuiltIn { // which keeps what a failed step has sent
			result.Reason = "perhaps " + result.Reason
		}
	case result.State == Included && to.IsIndex && reading != nil && reading.Empty:
		result.Reason = "it gives no content, so only its title and the links to it find it"
	case result.State == Unknown:
		result.Reason = cmp.Or(unfinished, "nothing keeps it out, but the crawl cannot tell what was delivered")
	case result.State == Missing && to.step == nil:
		result.Reason = "it was left out, or has been fetched since; the plan that wrote there can tell which"
	case result.State == Missing:
		result.Reason = cmp.Or(unfinished, "the page or the plan has changed since "+to.step.ID+" last ran, and the next run adds it")
	}
	return result, nil
}

func joinReasons(reasons ...string) string {
	return strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
}

// stateIn looks a URL up in the list of what a destination was last given.
func (c *Crawl) stateIn(ctx context.Context, to destination, url string) (string, error) {
	cursor := c.snapshot.Cursors[to.Cursor]
	listed, confirmed := false, true
	var err error
	switch {
	case to.BuiltIn:
		index, indexErr := indexing.BuiltinOf(c.snapshot.Index)
		if indexErr != nil {
			return "", indexErr
		}
		listed, err = c.isListed(ctx, index.Ledger, url)
	case to.Cursor == "":
		return Unknown, nil
	case to.IsIndex:
		listed, confirmed, err = indexing.Delivered(ctx, c.snapshot, cursor.Rows, url)
	default:
		listed, err = c.isListed(ctx, cursor.Rows.Files(), url)
	}
	switch {
	case !listed:
		return Missing, err
	case !confirmed || cursor.Guessed:
		return Unknown, err
	}
	return Included, err
}

func (c *Crawl) isListed(ctx context.Context, list table.Run, url string) (bool, error) {
	rows := table.Read[urlkey.Key](ctx, c.snapshot.FS, list, table.Query{Range: urlkey.Only(url)})
	defer rows.Close()
	return rows.Row() != nil, rows.Err()
}

// whyExcluded gives the reason for which a destination does not take the page as it is now, or "" if it does.
func (c *Crawl) whyExcluded(ctx context.Context, to destination, f *facts, state string, reading *Reading) (string, error) {
	if reason := whyNoPage(f, state); reason != "" {
		return reason, nil
	}
	if accepted, err := c.acceptedBy(ctx, to.step, f.URL); err != nil || !accepted.Accepted {
		return "that step's filters reject it, by " + accepted.By, err
	}
	page := f.page
	switch {
	case reading.SkipReason != "":
		return "it is skipped by the plugin " + reading.SkipReason, nil
	case reading.Skipped:
		return "a page rule skips it", nil
	case page.NoIndex && to.SkipNoIndex:
		return "it says noindex", nil
	case to.IsIndex && f.entry.Status == record.Duplicate:
		return "it is a duplicate of " + f.entry.DuplicateOf, nil
	}
	if reason := whyNothingToGive(to, page, reading); reason != "" {
		return reason, nil
	}
	where, err := record.CompileWhere(to.Where, c.recrawl)
	if err != nil {
		return "", err
	}
	holds, err := where.HoldsForPage(f.entry, page, &reading.row, reading.declared)
	if err != nil {
		return err.Error(), nil
	}
	if !holds {
		return "its where leaves it out: " + to.Where.Source, nil
	}
	return "", nil
}

func whyNoPage(f *facts, state string) string {
	switch {
	case state == Rejected:
		return "the URL rules reject it"
	case f.hasPage() && f.page == f.saved:
		return "the fetch that has saved it is unfinished"
	case f.hasPage():
		return ""
	case f.entry != nil && f.entry.Redirect != "":
		return "it redirects, so ask about the URL that it leads to"
	}
	return "the crawl has no page for it"
}

// whyNothingToGive covers the pages that lack what the destination's format is made of.
func whyNothingToGive(to destination, page *record.Page, reading *Reading) string {
	var lacks bool
	switch {
	case export.IsArchive(to.Format):
		if page.Body.Length == 0 && page.Signature != record.Signature(nil) {
			return "the crawl does not hold its body"
		}
	case to.IsIndex && !page.Parsed:
		return "it waits for a parse step"
	case to.IsIndex:
		lacks = reading.Title == "" && reading.Content == "" && reading.row.Fields == ""
	case to.Format == export.Chunks:
		lacks = reading.Content == ""
	case to.Format == export.Markdown:
		lacks = page.Text.Length == 0 && reading.Content == "" && !strings.Contains(record.MediaType(page.ContentType), "html")
	}
	switch {
	case !lacks:
		return ""
	case page.UnreadType != "":
		return "its type, " + page.UnreadType + ", cannot be read"
	case page.ParseNote != "":
		return "it could not be parsed"
	}
	return "it gives no content"
}

// acceptedBy puts a URL through a step's own filters, which may differ from the crawl's.
func (c *Crawl) acceptedBy(ctx context.Context, step *plans.Node, url string) (plugins.Verdict, error) {
	if step == nil {
		return plugins.Verdict{Accepted: true}, nil
	}
	shared, err := c.plan.Sections(step)
	if err != nil {
		return plugins.Verdict{}, err
	}
	chain, err := c.host.Chain(ctx, shared.URLs)
	if err != nil {
		return plugins.Verdict{}, err
	}
	verdicts, err := chain.Decide(ctx, []string{url}, plugins.Filter)
	if err != nil {
		return plugins.Verdict{}, err
	}
	return verdicts[0], nil
}
