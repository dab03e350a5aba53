package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/work/extract"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// Reading is what the page rules make of a stored page.
type Reading struct {
	Rules      []string       `json:"rules,omitempty"` // where those that match it stand; not known without a plan
	Skipped    bool           `json:"skipped"`
	SkippedBy  string         `json:"skipped_by,omitempty"`
	Plugins    []string       `json:"plugins,omitempty"`     // the page plugins that have read it
	SkipReason string         `json:"skip_reason,omitempty"` // if one of those skips it: its name, and its reason
	Empty      bool           `json:"empty"`                 // it gives no content, though its type can be read
	Missing    []MissingField `json:"missing,omitempty"`

	Title   string         `json:"-"`
	Content string         `json:"-"`
	Fields  map[string]any `json:"-"`

	row      record.Extract  // as an export's where sees it
	declared settings.Fields // by the rules
}

// MissingField is a field, or one of a nested item, that has no value.
type MissingField struct {
	Field string `json:"field"`
	Why   string `json:"why"`
}

// pageRules is the page rules that some steps share.
type pageRules struct {
	steps    []string
	written  []settings.PageRule
	compiled *extract.Rules
}

// pageRulesOf lists the different rules of the steps that read a crawl's pages or, with no such step, the crawl's own.
func pageRulesOf(ctx context.Context, host *plugins.Host, plan *plans.Plan, name schema.Crawl, own settings.Pages) (all []pageRules, err error) {
	add := func(step string, pages settings.Pages) error {
		compiled, err := extract.Compile(ctx, host, pages)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(known pageRules) bool { return known.compiled.Digest() == compiled.Digest() })
		if i < 0 {
			i, all = len(all), append(all, pageRules{written: pages.Rules, compiled: compiled})
		}
		all[i].steps = append(all[i].steps, step)
		return nil
	}
	if plan != nil {
		for _, step := range plan.ContentReaders() {
			if step.Crawl != name {
				continue
			}
			shared, err := plan.Sections(step)
			if err == nil {
				err = add(step.ID, shared.Pages)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if len(all) == 0 {
		err = add("", own)
	}
	return all, err
}

// addReading notes how the page reads under each set of rules, and keeps the first reading. A page that cannot be
// read is noted too, since the rest of the answer still holds.
func (c *Crawl) addReading(ctx context.Context, report *Report, f *facts) error {
	all, err := c.pageRules(ctx)
	if err != nil { // as when a page plugin is missing on this machine
		report.Notes = append(report.Notes, c.unreadable(err))
	}
	f.readings = map[string]*Reading{}
	for _, rules := range all {
		var notes []string
		reading, err := c.read(ctx, rules, f.page)
		if err != nil {
			notes = []string{c.unreadable(err)}
		} else {
			notes, report.Reading = reading.notes(), cmp.Or(report.Reading, reading)
		}
		for _, step := range rules.steps {
			f.readings[step] = reading
		}
		for _, note := range notes {
			if len(all) > 1 {
				note = "for " + strings.Join(rules.steps, " and ") + ", " + note
			}
			report.Notes = append(report.Notes, note)
		}
	}
	if f.page.UnreadType != "" && (report.Reading == nil || report.Reading.Content == "") {
		report.Notes = append(report.Notes, "parsing: "+f.page.Note())
	}
	if report.Reading != nil {
		report.Title = report.Reading.Title
	}
	if extracts := c.snapshot.ExtractsFor(""); c.plan == nil && len(extracts.Rows) > 0 && extracts.PagesVersion != c.snapshot.PagesVersion {
		report.Notes = append(report.Notes, "with no plan, its content and fields are those of the last extract, and pages have been fetched since")
	}
	return ctx.Err()
}

// unreadable hides the plan's secrets, since a plugin's error ends with what it has printed.
func (c *Crawl) unreadable(err error) string {
	note := "its content cannot be read: " + err.Error()
	if c.plan != nil {
		return c.plan.Redact(note)
	}
	return note
}

func (c *Crawl) read(ctx context.Context, rules pageRules, page *record.Page) (*Reading, error) {
	read, err := c.lastExtract(ctx, page)
	if err != nil {
		return nil, err
	}
	if read == nil {
		packs := c.snapshot.Packs(ctx)
		defer packs.Close()
		read = &extract.Reading{}
		if *read, err = rules.compiled.ReadStored(ctx, packs, page); err != nil {
			return nil, err
		}
	}
	reading := &Reading{Skipped: read.Skip, Content: read.Content, Fields: read.Fields}
	reading.row, reading.declared = read.Row(page.Key), rules.compiled.Fields()
	reading.Plugins, reading.SkipReason, reading.Title = read.Plugins, read.SkipReason, read.TitleOr(page.Title)
	reading.Empty = !read.Skip && read.Content == "" && page.UnreadType == ""
	for _, i := range read.Rules {
		rule := rules.written[i]
		at := schema.Position{File: rule.At.File, Line: rule.At.Line}.String()
		reading.Rules = append(reading.Rules, at)
		if read.Skip && read.SkipReason == "" && rule.Skip != nil {
			reading.SkippedBy = at
		}
	}
	for _, problem := range read.Problems {
		reading.Missing = append(reading.Missing, MissingField{problem.Field, problem.Why})
	}
	return reading, nil
}

// lastExtract gives what the crawl's newest extract says of a page, for lack of a plan. Otherwise it is nil.
func (c *Crawl) lastExtract(ctx context.Context, page *record.Page) (read *extract.Reading, err error) {
	if c.plan != nil {
		return nil, nil
	}
	packs := c.snapshot.Packs(ctx)
	defer packs.Close()
	err = c.snapshot.Extracted(ctx, table.Query{Range: urlkey.Only(page.URL)}).Each(func(row *record.Extract) error {
		content, err := packs.Read(row.Content)
		if err != nil {
			return err
		}
		read = &extract.Reading{Skip: row.Skip, SkipReason: row.SkipReason, Title: new(row.TitleOr(page.Title)), Content: string(content), Fields: row.Values()}
		return json.Unmarshal([]byte(cmp.Or(row.Problems, "null")), &read.Problems)
	})
	return read, err
}

func (r *Reading) notes() (notes []string) {
	if len(r.Plugins) > 0 && !r.Skipped {
		notes = append(notes, "its content and fields have been through the plugin "+strings.Join(r.Plugins, " and "))
	}
	switch {
	case r.SkipReason != "":
		notes = append(notes, "it is neither indexed nor exported, since it is skipped by the plugin "+r.SkipReason)
	case r.SkippedBy != "":
		notes = append(notes, "the page rule at "+r.SkippedBy+" skips it, so it is neither indexed nor exported")
	case r.Skipped:
		notes = append(notes, "a page rule skips it, so it is neither indexed nor exported")
	case r.Empty:
		notes = append(notes, "it gives no content")
	}
	for _, missing := range r.Missing {
		notes = append(notes, fmt.Sprintf("the field %s is missing: %s", missing.Field, missing.Why))
	}
	return notes
}
