package audit

import (
	"cmp"
	"fmt"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// styleSheet is one of the audited sites' own, with what it names.
type styleSheet struct {
	urlkey.Key
	Links string
}

// judge takes in the links to one target after another.
type judge struct {
	*auditor
	sheets *table.Sorter[styleSheet]
	target targetState
}

// targetState is what has been done for the target whose links are being judged.
type targetState struct {
	url                                string
	ids                                map[string]bool // nil until a fragment needs them
	linked, sheetListed, scriptsListed bool
}

// judgeAll judges the pages' links, then those of their style sheets, then those of the sheets that these import.
func (a *auditor) judgeAll(links *table.Sorter[link]) error {
	var judged table.Scratch[styleSheet]
	defer judged.Close()
	for links.Len() > 0 {
		next := newSorter[link](a.ctx, nil)
		defer next.Close()
		if err := a.judgeRound(links, next, &judged); err != nil {
			return err
		}
		links = next
	}
	return nil
}

func (a *auditor) judgeRound(links, next *table.Sorter[link], judged *table.Scratch[styleSheet]) error {
	j := judge{auditor: a, sheets: newSorter[styleSheet](a.ctx, nil)}
	defer j.sheets.Close()
	err := a.follow(links, j.take)
	if err != nil {
		return err
	}
	earlier := judged.Rows(a.ctx)
	unjudged := table.Filter(distinct(j.sheets), func(sheet *styleSheet) bool {
		if err != nil || earlier.Find(sheet.Key) != nil {
			return false
		}
		var references []reference
		if references, err = decodeReferences(sheet.Links); err == nil {
			err = a.addLinks(next, sheet.URL, references)
		}
		sheet.Links = ""
		return true
	}, earlier)
	addErr := judged.Add(a.ctx, unjudged)
	return cmp.Or(err, addErr)
}

func (j *judge) take(row *link, end *ending) error {
	if j.target.url != row.URL {
		j.target = targetState{url: row.URL}
	}
	answer := &end.Answer
	finding := Finding{
		Source: row.Source, URL: end.Trail.First, Href: row.Href, Anchor: row.Text, NoFollow: row.NoFollow, Reason: end.Reason,
		FailedURL: answer.URL, HTTPStatus: answer.HTTPStatus, Checked: Time(answer.Time),
	}
	if err := j.noteUse(row, end); err != nil {
		return err
	}
	switch {
	case end.State == unchecked:
		if end.Trail.StartsAtHome && end.Reason != reasonExternal {
			j.ownUnchecked.Add(finding.Reason, finding.URL)
		}
		finding.Kind = Unchecked
		return j.report(finding)
	case end.Trail.StartsAtHome:
		j.ownChecked++
	}
	if end.State == broken {
		j.Checked++
		finding.Kind = BrokenLink
		if row.Asset != "" {
			finding.Kind = BrokenAsset
		}
		return j.report(finding)
	}
	if end.Trail.Hops >= 2 {
		chain := finding
		chain.Kind, chain.Reason = RedirectChain, fmt.Sprintf("it takes %d redirects to get to %s", end.Trail.Hops, answer.URL)
		if err := j.report(chain); err != nil {
			return err
		}
	}
	return j.judgeFragment(row, end, finding)
}

// noteUse notes that a page is linked to, or that a style sheet is in use.
func (j *judge) noteUse(row *link, end *ending) error {
	answer := &end.Answer
	switch {
	case row.Asset == "" && !j.target.linked && row.Source != answer.URL && j.listed.Len() > 0:
		j.target.linked = true
		return j.linked.Add(&answer.Key)
	case row.Asset == string(parse.AssetStyle) && !j.target.sheetListed && answer.Type == record.TypeStyle && end.OwnSite:
		j.target.sheetListed = true
		return j.sheets.Add(&styleSheet{answer.Key, answer.Links})
	}
	return nil
}
