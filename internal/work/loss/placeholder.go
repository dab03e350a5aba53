package loss

import (
	"encoding/base64"
	"slices"
	"strings"
)

const (
	// maxNoise is the most word pairs by which two copies of a placeholder differ. An id made of letters costs four.
	// A page that had much text of its own is allowed more, since a parked page may show random keywords.
	maxNoise = 12
	// maxPlaceholders is how many are remembered for one site.
	maxPlaceholders = 4
)

// placeholders are the pages that a site serves in place of many: its maintenance, login, parked or challenge pages.
// Each is a page's word pairs. The newest comes last.
type placeholders []hashSet

// isCopy tells whether an answer is the placeholder, apart from the stamps, ids and URLs that are echoed in it.
// It must be much nearer to that than to its stored version, or a small edit of every page would pass for one.
func isCopy(a *answer, placeholder hashSet) bool {
	noise := a.NowText.Pairs.distance(placeholder)
	if noise > min(max(maxNoise, int(a.OwnWords)/4), placeholder.len()/2) {
		return false
	}
	return !a.hasStored() || 2*noise < a.NowText.Pairs.distance(a.StoredText.Pairs)
}

func (p placeholders) match(a *answer) bool {
	return slices.ContainsFunc(p, func(placeholder hashSet) bool { return isCopy(a, placeholder) })
}

// learn adds each page that several of a sample of changed pages now give, although their stored versions differed.
func (p placeholders) learn(sample []answer) placeholders {
	for i := range sample {
		if candidate := &sample[i]; candidate.lostItsText() && !p.match(candidate) && standsForSeveral(candidate, sample) {
			p = append(p, candidate.NowText.Pairs)
		}
	}
	return p[max(0, len(p)-maxPlaceholders):]
}

// lostItsText is false for a page that recovers from a loss that was believed.
func (a *answer) lostItsText() bool { return a.Replaced && !a.Stored.IsLoss() }

// standsForSeveral wants most copies to have lost their own text. After a redesign, pages that differ only in a name
// or a number are near each other too, but each has kept that name or number.
func standsForSeveral(candidate *answer, sample []answer) bool {
	copies, replaced, differed := 0, 0, false
	for i := range sample {
		// A page whose stored version was itself taken for lost speaks neither for nor against.
		if other := &sample[i]; !other.Stored.IsLoss() && isCopy(other, candidate.NowText.Pairs) {
			copies++
			if other.lostItsText() {
				replaced++
				differed = differed || other.StoredText.Sum != candidate.StoredText.Sum
			}
		}
	}
	return differed && 2*replaced > copies
}

func (p placeholders) encode() string {
	var text strings.Builder
	for _, placeholder := range p {
		text.WriteString(base64.StdEncoding.EncodeToString([]byte(placeholder)) + "\n")
	}
	return text.String()
}

func decodePlaceholders(text string) (p placeholders) {
	for line := range strings.Lines(text) {
		set, _ := base64.StdEncoding.DecodeString(line) // the table's checksums vouch for it
		p = append(p, hashSet(set))
	}
	return p
}
