package shard

import (
	"net/url"
	"slices"
	"sort"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/document"
)

// maxSectionBytes bounds the heading that a hit shows.
const maxSectionBytes = 200

// sectionAt gives the index of the last heading that starts at or before a place in the text, or -1.
func sectionAt(outline document.Outline, at int) int {
	return sort.Search(len(outline), func(i int) bool { return outline[i].Start > at }) - 1
}

// headingBonuses gives what a passage gains by each heading that has a match: from one to two thirds of the weight of
// its clauses, by how much of the heading they are.
func headingBonuses(outline document.Outline, matches []match, weights []float64) map[int]float64 {
	bonuses, counted := map[int]float64{}, map[[2]int]bool{}
	matched, weight := map[int]int{}, map[int]float64{}
	for _, m := range matches {
		if m.section < 0 || m.start >= outline[m.section].End || counted[[2]int{m.section, m.clause}] {
			continue
		}
		counted[[2]int{m.section, m.clause}] = true
		matched[m.section] += m.end - m.start
		weight[m.section] += weights[m.clause]
		share := min(1, float64(matched[m.section])/float64(outline[m.section].End-outline[m.section].Start))
		bonuses[m.section] = weight[m.section] * (1 + share) / 3
	}
	return bonuses
}

// linkToSection gives the URL of a section, and its heading. A section with no id is reached through the nearest one
// around it that has one. The section that the title heads is the page itself.
func linkToSection(page Document, section int) (link, heading string) {
	first := 0
	if page.repeatsTitle() {
		first = 1
	}
	if section < first {
		return page.URL, ""
	}
	link, target := page.URL, page.Outline[section]
	level := target.Level + 1
	for _, around := range slices.Backward(page.Outline[first : section+1]) {
		if around.Level >= level || strings.Contains(page.URL, "#") { // a script's route leaves no room for a fragment
			continue
		}
		level = around.Level
		if around.Fragment != "" {
			link, target = link+"#"+(&url.URL{Fragment: around.Fragment}).EscapedFragment(), around
			break
		}
	}
	words := page.textOf(target)
	return link, string(appendSqueezed(nil, words[:breakNear(words, maxSectionBytes)]))
}
