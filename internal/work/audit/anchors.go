package audit

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

const reasonMayBeDrawn = "the page's markup lacks the anchor, but a script may draw it, which only rendering the page with all of its scripts would show"

// manyIDs is how many ids show that a page's anchors are written into its markup.
const manyIDs = 10

// missingAnchor is a link to a missing anchor, under the key of a page whose scripts have yet to be looked at.
type missingAnchor struct {
	urlkey.Key
	Finding  Finding
	Fragment string
	Enough   int32 // the Drawing from which on the anchor may be drawn
}

// fragmentOf gives the part of an href that names an element, or "" if it needs none.
func fragmentOf(href string) string {
	_, fragment, _ := strings.Cut(href, "#")
	fragment, _, _ = strings.Cut(fragment, ":~:") // what follows is text to look for
	if strings.EqualFold(decodeEscapes(fragment), "top") {
		return ""
	}
	return fragment
}

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// decodeEscapes leaves a stray % as it is, as browsers do.
func decodeEscapes(fragment string) string {
	if !strings.Contains(fragment, "%") {
		return fragment
	}
	return escape.ReplaceAllStringFunc(fragment, func(escaped string) string {
		decoded, _ := hex.DecodeString(escaped[1:])
		return string(decoded)
	})
}

// hasID follows the HTML standard, by which a browser tries the fragment as the URL spells it, and then decoded.
func (t *targetState) hasID(ids, fragment string) bool {
	if t.ids == nil {
		t.ids = map[string]bool{}
		for id := range strings.SplitSeq(ids, "\n") {
			t.ids[id] = true
		}
	}
	return t.ids[fragment] || t.ids[decodeEscapes(fragment)] || t.ids[urlkey.Escape(fragment, nil)]
}

// judgeFragment judges a link that leads to something.
func (j *judge) judgeFragment(row *link, end *ending, finding Finding) error {
	page, fragment := &end.Answer, fragmentOf(cmp.Or(end.Trail.Fragment, row.Href))
	namesElement := fragment != "" && row.Asset == "" && page.Type == record.TypePage
	if !namesElement || j.target.hasID(page.IDs, fragment) || page.Scripted && isForScripts(&j.target, page, fragment) {
		j.Checked++
		return nil
	}
	if end.Trail.Fragment == "" {
		document, _, _ := strings.Cut(finding.URL, "#")
		finding.URL = document + "#" + fragment
	}
	finding.Kind, finding.FailedURL = Unchecked, page.URL+"#"+fragment
	missing := missingAnchor{Key: page.Key, Finding: finding, Fragment: decodeEscapes(fragment), Enough: mayDraw}
	if len(j.target.ids) >= manyIDs {
		missing.Enough = drawsIDs
	}
	switch {
	case page.Truncated:
		finding.Reason = "only the start of the page was read, and the anchor may come later"
	case page.Refreshes:
		finding.Reason = "the page sends its visitors on to another, which may have the anchor"
	case !page.Scripted || end.ScriptsRan:
		return j.reportMissing(&missing)
	case !end.OwnSite || missing.mayBeDrawnBy(&page.Contents):
		finding.Reason = reasonMayBeDrawn
	default:
		return cmp.Or(j.listScripts(page), j.missing.Add(&missing))
	}
	return j.report(finding)
}

// isForScripts tells a route or other state, such as #/cart or #page=2, and an anchor that Markdown was sanitized to
// have under a prefix, which the site's script then scrolls to.
func isForScripts(target *targetState, page *record.Check, fragment string) bool {
	return fragment[0] == '/' || fragment[0] == '!' || strings.Contains(fragment, "=") || target.hasID(page.IDs, "user-content-"+fragment)
}

func (j *judge) listScripts(page *record.Check) error {
	if j.target.scriptsListed {
		return nil
	}
	j.target.scriptsListed = true
	for script := range strings.FieldsFuncSeq(page.Scripts, func(r rune) bool { return r == '\n' }) {
		if err := j.scripts.Add(&link{Key: urlkey.Of(script), Source: page.URL}); err != nil {
			return err
		}
	}
	return nil
}

func (m *missingAnchor) mayBeDrawnBy(scripts *record.Contents) bool {
	return scripts.Drawing >= m.Enough || slices.Contains(strings.Split(scripts.Names, "\n"), m.Fragment)
}

func (a *auditor) reportMissing(missing *missingAnchor) error {
	a.Checked++
	missing.Finding.Kind, missing.Finding.Reason = BrokenAnchor, "the page has no such anchor"
	return cmp.Or(a.doubt(missing.URL), a.report(missing.Finding))
}

// pageScripts is what is known of the scripts that a page loads.
type pageScripts struct {
	urlkey.Key
	record.Contents
}

// judgeMissingAnchors reports the missing anchors that none of their page's scripts could draw.
func (a *auditor) judgeMissingAnchors() error {
	loaded := newSorter[pageScripts](a.ctx, nil)
	defer loaded.Close()
	err := a.follow(a.scripts, func(script *link, end *ending) error {
		row := pageScripts{urlkey.Of(script.Source), record.Contents{Names: end.Answer.Names, Drawing: end.Answer.Drawing}}
		if end.State != broken && (end.Answer.Type != record.TypeScript || end.Answer.Truncated) { // it could not be read
			row.Drawing = max(row.Drawing, mayDraw)
		}
		if row.Drawing == mayDraw && drawsNoAnchors(script.URL) {
			row.Drawing = 0
		}
		return loaded.Add(&row)
	})
	if err != nil {
		return err
	}
	byPage := table.Reduce(loaded.Sorted(), func(all, one *pageScripts) {
		all.Names, all.Drawing = all.Names+"\n"+one.Names, max(all.Drawing, one.Drawing)
	})
	defer byPage.Close()
	err = a.missing.Sorted().Each(func(missing *missingAnchor) error {
		if scripts := byPage.Find(missing.Key); scripts == nil || !missing.mayBeDrawnBy(&scripts.Contents) {
			return a.reportMissing(missing)
		}
		missing.Finding.Reason = reasonMayBeDrawn
		return a.report(missing.Finding)
	})
	return cmp.Or(err, byPage.Err())
}
