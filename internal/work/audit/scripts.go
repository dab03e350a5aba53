package audit

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/store/record"
)

// Most pages have scripts, and few of those draw anchors. Without a browser, the audit goes by a script's text: the
// ids that it spells out, and whether it has the means to make others.

// The values of record.Contents.Drawing above 0.
const (
	mayDraw  = 1 // it writes markup or loads more code, or it is a library, or it cannot be read
	drawsIDs = 2 // it is short enough to have been written for the site, and it computes an id
)

// libraryBytes is the size from which on a script is taken for a library, most of which no page uses.
const libraryBytes = 32 << 10

const stringLiteral = `"[^"\n]*"|'[^'\n]*'` + "|`[^`$]*`"

var (
	// Each captures a value that hides no id: one whole string or, in markup, a date.
	setsID       = regexp.MustCompile(`(?:\.id\s*=|(?:setAttribute|attr|prop)\(\s*["']id["']\s*,)(=|\s*(?:` + stringLiteral + `)\s*(?:[;,)}<]|\n|$))?`)
	writesMarkup = regexp.MustCompile(`(?:(?:inner|outer)HTML\s*\+?=|insertAdjacentHTML\([^,]*,|document\.write(?:ln)?\(|\.html\()(=|\s*\)|[\s(]*new Date\b|\s*(?:` + stringLiteral + `)\s*(?:[;,)}<]|\n|$))?`)

	// The attribute counts, and neither data-id= nor a URL's ?id= does.
	splicesID  = regexp.MustCompile(`(?:^|[^?&\w-])id=\\?["']?[\w-]*(?:\$\{|\{\{|["']\s*\+)`)
	drawsOther = regexp.MustCompile(`\bimport\b|\beval\(|\.load\(|\.append\(|\bid\s*:`)

	// tracker matches the URL of a common analytics script, also within the snippet that loads it.
	tracker = regexp.MustCompile(`\b(?:googletagmanager\.com|google-analytics\.com|plausible\.io|usefathom\.com|cloudflareinsights\.com|` +
		`simpleanalyticscdn\.com|hotjar\.com|clarity\.ms|umami\.is|gc\.zgo\.at|gtag/js|(?:analytics|ga|gtag|gtm|matomo|piwik|fbevents)(?:\.min)?\.js)\b`)
	// toolkit matches the URL of a library that draws only what other scripts tell it to.
	toolkit = regexp.MustCompile(`/(?:jquery|jquery-migrate|bootstrap|popper|modernizr|lodash|underscore|moment)(?:[-.](?:v?\d+|slim|bundle|min|latest))*\.js(?:\?|$)`)
)

// drawsNoAnchors tells the common scripts that are too large or too far away to be judged by their text.
func drawsNoAnchors(url string) bool { return tracker.MatchString(url) || toolkit.MatchString(url) }

// createsElements does not count the element with which a snippet loads its tracker.
func createsElements(script string) bool {
	created := strings.Count(script, "createElement(")
	return created > 1 || created == 1 && !tracker.MatchString(script)
}

// noteScript adds what a script could draw to what is known of the others.
func noteScript(contents *record.Contents, script string) {
	isLibrary := len(script) >= libraryBytes
	contents.Names += idsNamedBy(script, isLibrary)
	switch {
	case isLibrary:
		contents.Drawing = max(contents.Drawing, mayDraw)
	case strings.Contains(script, "id") && (hasComputedValue(setsID, script) || splicesID.MatchString(script)):
		contents.Drawing = drawsIDs
	case contents.Drawing == 0 && (hasComputedValue(writesMarkup, script) || createsElements(script) || drawsOther.MatchString(script)):
		contents.Drawing = mayDraw
	}
}

func hasComputedValue(pattern *regexp.Regexp, script string) bool {
	return slices.ContainsFunc(pattern.FindAllStringSubmatch(script, -1), func(match []string) bool { return match[1] == "" })
}

// idsNamedBy gives a line for each word of a script; of a library, for each that follows "id".
func idsNamedBy(script string, isLibrary bool) string {
	const maxID = 256
	names, previous := map[string]bool{}, ""
	for word := range strings.FieldsFuncSeq(script, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`\\<>=#,;:(){}[]", r) }) {
		if len(word) <= maxID && (!isLibrary || previous == "id" || strings.HasSuffix(previous, ".id")) {
			names[word] = true
		}
		previous = word
	}
	return strings.ToValidUTF8(strings.Join(slices.Sorted(maps.Keys(names)), "\n"), "?") + "\n"
}
