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
	// Each captures the value if that is one whole string, which then shows all that it can draw.
	setsID       = regexp.MustCompile(`(?:\.id\s*=|(?:setAttribute|attr|prop)\(\s*["']id["']\s*,)(=|\s*(?:` + stringLiteral + `)\s*(?:[;,)}<]|\n|$))?`)
	writesMarkup = regexp.MustCompile(`(?:(?:inner|outer)HTML\s*\+?=|insertAdjacentHTML\([^,]*,|document\.write(?:ln)?\(|\.html\()(=|\s*\)|\s*(?:` + stringLiteral + `)\s*(?:[;,)}<]|\n|$))?`)

	splicesID  = regexp.MustCompile(`\bid=\\?["']?[\w-]*(?:\$\{|\{\{|["']\s*\+)`)
	drawsOther = regexp.MustCompile(`\bimport\b|\beval\(|createElement\(|\.load\(|\.append\(|\bid\s*:`)
)

// noteScript adds what a script could draw to what is known of the others.
func noteScript(contents *record.Contents, script string) {
	isLibrary := len(script) >= libraryBytes
	contents.Names += idsNamedBy(script, isLibrary)
	switch {
	case isLibrary:
		contents.Drawing = max(contents.Drawing, mayDraw)
	case strings.Contains(script, "id") && (hasComputedValue(setsID, script) || splicesID.MatchString(script)):
		contents.Drawing = drawsIDs
	case contents.Drawing == 0 && (hasComputedValue(writesMarkup, script) || drawsOther.MatchString(script)):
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
