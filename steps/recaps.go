package steps

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

// countPages has no separators in its number, so that scripts can read the summary.
func countPages(n int64) string { return fmt.Sprint(n, " ", english.PluralWord(int(n), "page", "")) }

func recapExtract(sum, last map[string]int64) (label, line string) {
	return "Read", fmt.Sprintf("%s; the crawl has %d with a missing field, %d with no content", countPages(sum["pages"]), last["missing"], last["empty"])
}

func recapIndex(sum, last map[string]int64) (label, line string) {
	return "Indexed", fmt.Sprintf("%s, %d deleted; the index holds %d", countPages(sum["added"]), sum["deleted"], last["documents"])
}

func recapExport(sum, _ map[string]int64) (label, line string) {
	line = countPages(sum["pages"])
	if sum["chunks"] > 0 {
		line = text.Plural(sum["chunks"], "chunk") + " of " + line
	}
	if sum["assets"] > 0 {
		line += " and " + text.Plural(sum["assets"], "asset")
	}
	if sum["deleted"] > 0 {
		line += fmt.Sprintf(", %d deleted", sum["deleted"])
	}
	return "Exported", line
}
