package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/plan/urlrules"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/fields"
	"github.com/crawlplan/crawlplan/internal/work/frontier"
	"github.com/crawlplan/crawlplan/plugins"
)

// Survey is how well the rules fit the pages of a whole crawl.
type Survey struct {
	Missing, Empty, Skipped crawl.Counted
	SkippedByPlugins        reasons.Counts
	Fields                  map[string]*Fill
}

// Fill is how often a field has a value, among the pages whose rules have it.
type Fill struct {
	Pages, Filled int
	// URL and Why tell of one page on which the field has a problem, by choice one that counts as missing.
	URL, Why string
	Counts   bool
}

// SurveyOf goes over the newest extracts of the pages that the filters accept and that have not been given up.
func SurveyOf(ctx context.Context, s *crawl.Snapshot, urls urlrules.Rules) (Survey, error) {
	survey := Survey{Fields: map[string]*Fill{}}
	entries := s.Entries(ctx, table.Query{Columns: []string{"status", "retries"}})
	pages := s.Pages(ctx, table.Query{Columns: append(record.VersionColumns(), "unread_type")})
	defer pages.Close()
	standing := table.Filter(s.Extracted(ctx, table.Query{}), func(row *record.Extract) bool {
		return !entries.Find(row.Key).IsGivenUp()
	}, entries)
	url := func(row *record.Extract) string { return row.URL }
	err := frontier.EachVerdict(ctx, urls, plugins.Filter, standing, url, func(row *record.Extract, verdict plugins.Verdict) error {
		if !verdict.Accepted {
			return nil
		}
		page := pages.Find(row.Key)
		switch {
		case row.SkipReason != "":
			survey.SkippedByPlugins.Add(row.SkipReason, row.URL)
		case row.Skip:
			survey.Skipped.Count(row.URL)
		case row.Content.Length == 0 && page != nil && page.UnreadType == "":
			survey.Empty.Count(row.URL)
		}
		return survey.addFields(row)
	})
	return survey, cmp.Or(err, pages.Err())
}

func (s *Survey) addFields(row *record.Extract) error {
	for name, value := range row.Values() {
		fill := cmp.Or(s.Fields[name], &Fill{})
		s.Fields[name] = fill
		fill.Pages++
		if value != nil {
			fill.Filled++
		}
	}
	var problems []fields.Problem
	if err := json.Unmarshal([]byte(cmp.Or(row.Problems, "null")), &problems); err != nil {
		return err
	}
	if IsMissing(problems) {
		s.Missing.Count(row.URL)
	}
	for _, problem := range problems {
		name, inner, isNested := strings.Cut(problem.Field, ".")
		if fill := s.Fields[name]; fill != nil && (fill.URL == "" || problem.Counts && !fill.Counts) {
			fill.URL, fill.Why, fill.Counts = strings.Clone(row.URL), problem.Why, problem.Counts
			if isNested {
				fill.Why = inner + ": " + fill.Why
			}
		}
	}
	return nil
}
