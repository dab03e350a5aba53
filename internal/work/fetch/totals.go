package fetch

import (
	"cmp"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/reasons"
	"github.com/crawlplan/crawlplan/internal/store/record"
)

// Totals sums up fetched segments.
type Totals struct {
	Outcomes    map[string]int
	Bytes, Left int

	Failed     reasons.Counts // errors and cut-off bodies, by reason
	Absent     reasons.Counts // gone and denied URLs, by reason
	Unparsed   reasons.Counts // by parse note
	Unread     reasons.Counts // pages that no parser reads, by media type
	Unfollowed reasons.Counts // redirects that led nowhere, by reason
	Dropped    reasons.Counts // listed URLs that the filters no longer accept, by rule
	Held       reasons.Counts // by site
	Confirmed  reasons.Counts // pages of a site-wide loss that is now believed, by site

	Rendered     int
	NotLoaded    reasons.Counts // rendered pages, by why they lack a script or data
	Unrendered   reasons.Counts // pages that needed a browser in vain
	WhyNoBrowser string
}

// Merge adds another task's totals.
func (a *Totals) Merge(other Totals) {
	for outcome, count := range other.Outcomes {
		a.count(outcome, count)
	}
	a.Bytes, a.Left = a.Bytes+other.Bytes, a.Left+other.Left
	a.Failed.Merge(other.Failed)
	a.Absent.Merge(other.Absent)
	a.Unparsed.Merge(other.Unparsed)
	a.Unread.Merge(other.Unread)
	a.Unfollowed.Merge(other.Unfollowed)
	a.Dropped.Merge(other.Dropped)
	a.Held.Merge(other.Held)
	a.Confirmed.Merge(other.Confirmed)
	a.Rendered, a.WhyNoBrowser = a.Rendered+other.Rendered, cmp.Or(a.WhyNoBrowser, other.WhyNoBrowser)
	a.NotLoaded.Merge(other.NotLoaded)
	a.Unrendered.Merge(other.Unrendered)
}

func (a *Totals) count(outcome string, n int) {
	if a.Outcomes == nil {
		a.Outcomes = map[string]int{}
	}
	a.Outcomes[outcome] += n
}

func (a *Totals) add(row *record.Page) {
	a.count(row.Outcome, 1)
	a.Bytes += int(row.Body.Length)
	if row.IsStored() && row.UnreadType != "" {
		a.Unread.Add(row.UnreadType, row.URL)
	}
	a.addRendering(row)
	if row.Confirmed {
		a.Confirmed.Add(row.Site().URL, "")
	}
	switch {
	case row.Outcome == outcomes.Held:
		a.Held.Add(row.Site().URL, "")
	case row.Outcome == outcomes.Retry || row.Truncated:
		a.Failed.Add(row.Reason, row.URL)
	case row.Outcome == outcomes.Gone || row.Outcome == outcomes.Denied:
		a.Absent.Add(row.Reason, row.URL)
	case row.ParseNote != "":
		a.Unparsed.Add(row.ParseNote, row.URL)
	}
}

func (a *Totals) addRendering(row *record.Page) {
	switch row.Render {
	case record.RenderNoBrowser:
		a.Unrendered.Add(row.Render, row.URL)
	case record.RenderDone:
		a.Rendered++
		if first, _, found := strings.Cut(row.NotLoaded, "\n"); found {
			_, reason, _ := strings.Cut(first, " ")
			a.NotLoaded.Add(reason, row.URL)
		}
	}
}
