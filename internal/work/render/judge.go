package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/fetcher"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const (
	maxMissesKept = 20
	// keptShare is how much of its stored text a page must keep when it newly lacks something of another origin.
	keptShare    = 0.8
	notFoundText = 80 // bytes
)

var saysNotFound = regexp.MustCompile(`(?i)\b404\b|not found`)

// miss is a script or data that a page asked for in vain. Most are harmless: a tracker that is refused, a 401 for a
// guest's profile, a file that is only tried.
type miss struct {
	url, reason string // the URL has no query, which may differ each time
	isScript    bool
	isPost      bool
	isOwn       bool // it has the page's origin
	isRefused   bool // by a rule, and so for good
	isGone      bool // 404 or 410
	isBroken    bool // a failure that may pass
	isServers   bool // and that the server has admitted
}

func (v *visit) noteMiss(request browser.Request, resource *fetcher.Resource, isStillOpen bool) {
	m := miss{reason: resource.Reason, isScript: request.Kind == browser.Script, isPost: request.Method != http.MethodGet}
	switch {
	case !m.isScript && request.Kind != browser.Data:
		return
	case isPageForScript(request, resource):
		m.reason = "the answer is a page"
	case resource.IsWhole() && resource.Status < http.StatusBadRequest:
		return
	}
	m.url, _, _ = strings.Cut(request.URL, "?")
	m.url, m.isOwn, m.isGone = text.Cut(v.mask(m.url), 200), v.response.Turn.IsOwn(request.URL), resource.Outcome == outcomes.Gone
	m.isRefused = resource.Outcome == outcomes.Denied || resource.Code == outcomes.CodePrivateAddress
	m.isServers = resource.IsWhole() && resource.Transient
	// Data that is still open may be a long poll.
	m.isBroken = m.isServers || !resource.IsWhole() && !m.isRefused && (m.isScript || !isStillOpen)
	if v.misses == nil {
		v.misses = map[string]miss{}
	}
	if !v.misses[m.url].isBroken {
		v.misses[m.url] = m
	}
}

// sortedMisses puts the likeliest causes of a missing page first.
func (v *visit) sortedMisses() []miss {
	rank := func(m miss) (points int) {
		for _, holds := range []bool{m.isOwn, m.isBroken, m.isScript} {
			points *= 2
			if holds {
				points++
			}
		}
		return points
	}
	return slices.SortedFunc(maps.Values(v.misses), func(a, b miss) int { return cmp.Or(rank(b)-rank(a), strings.Compare(a.url, b.url)) })
}

func (v *visit) notLoaded() string {
	var lines strings.Builder
	for _, m := range lacks(v.sortedMisses()) {
		fmt.Fprintln(&lines, m.url, m.reason)
	}
	return lines.String()
}

func failedRender(reason string) record.Attempt {
	return record.Attempt{Outcome: outcomes.Retry, Code: outcomes.CodeRenderFailed, Reason: "rendering failed: " + reason}
}

func (m miss) failure() *record.Attempt {
	what := "the data at"
	if m.isScript {
		what = "the script"
	}
	return new(failedRender(fmt.Sprintf("%s %s was not loaded: %s", what, m.url, m.reason)))
}

// judge gives the answer that takes the place of a DOM which is not the page, or nil for one that is.
func (v *visit) judge(ctx context.Context, dom []byte, thrown string) *record.Attempt {
	source := parse.Source{URL: v.source.URL, ContentType: "text/html; charset=utf-8", Body: dom}
	drawn, misses := outlineOf(source), v.sortedMisses()
	hasGained := drawn.mainLength > 0 && drawn.mainSum != v.plain.mainSum || drawn.media > v.plain.media
	isEmpty := !hasGained && v.plain.isShell()

	if i := slices.IndexFunc(misses, func(m miss) bool { return v.spoils(m, drawn) }); i >= 0 {
		return misses[i].failure()
	}
	if isSoft404(misses, drawn) {
		return &record.Attempt{Outcome: outcomes.Gone, Code: outcomes.CodeNotFound, Reason: "its scripts find no data for it, and say so"}
	}
	for _, m := range misses {
		isExpected := m.isOwn && !m.isRefused && (m.isScript || !m.isGone)
		if isEmpty || !hasGained && isExpected && (v.plain.awaitsContent() || v.plain.lacksArticle()) {
			return m.failure()
		}
	}
	if m := v.newMiss(misses); m != nil {
		document, _ := parse.Parse(ctx, source) // a broken page has no text
		length := int64(len(document.Text))
		if float64(length) < keptShare*float64(v.stored.TextLength) || m.isOwn && !m.isRefused && length < v.stored.TextLength {
			return m.failure()
		}
	}
	switch {
	case isEmpty && thrown != "":
		return new(failedRender("its scripts drew nothing: " + thrown))
	case isEmpty && v.stored.TextLength > 2*int64(drawn.length):
		return new(failedRender("its scripts drew nothing"))
	}
	return nil
}

// spoils tells whether a failure leaves the page in doubt whatever it shows, which may be an error message.
func (v *visit) spoils(m miss, drawn outline) bool {
	isSameSite := urlkey.Domain(urlkey.Host(m.url)) == urlkey.Domain(urlkey.Host(v.row.URL))
	isSites := m.isOwn && m.isBroken || isSameSite && m.isServers
	return isSites && !m.isPost || drawn.isThin() && (isSites || m.isServers && !m.isScript)
}

// isSoft404 knows a route for which the site has no data, and whose page says little more than that.
func isSoft404(misses []miss, drawn outline) bool {
	isGoneData := func(m miss) bool { return m.isOwn && m.isGone && !m.isScript }
	isOwnScript := func(m miss) bool { return m.isOwn && m.isScript }
	return drawn.mainLength < notFoundText && saysNotFound.MatchString(drawn.mainStart) &&
		slices.ContainsFunc(misses, isGoneData) && !slices.ContainsFunc(misses, isOwnScript)
}

// lacks leaves out data that is gone: scripts try files that need not exist, and a page may be gone with its data.
func lacks(misses []miss) []miss {
	kept := slices.DeleteFunc(slices.Clone(misses), func(m miss) bool { return m.isGone && !m.isScript })
	return kept[:min(len(kept), maxMissesKept)]
}

// newMiss finds what the stored page did not lack.
func (v *visit) newMiss(misses []miss) *miss {
	for _, m := range lacks(misses) {
		if v.stored.Exists && !strings.Contains("\n"+v.stored.NotLoaded, "\n"+m.url+" ") {
			return &m
		}
	}
	return nil
}
