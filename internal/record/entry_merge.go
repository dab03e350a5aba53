package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MergeEntries makes one entry of several for one URL, and reorders them. The newest fetch wins, with the newest
// attempt, the least depth and the union of the metadata, in which the better entry's values come first.
func MergeEntries(entries []Entry) Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return b.compare(&a) })
	merged := entries[0]
	for i := range entries[1:] {
		loser := &entries[i+1]
		merged.Discovery = merged.Nearer(loser.Discovery)
		merged.Metadata = OverlayMetadata(loser.Metadata, merged.Metadata)
		if loser.Last.compare(&merged.Last) > 0 {
			merged.Last, merged.Retries, merged.FailingSince = loser.Last, loser.Retries, loser.FailingSince
		}
	}
	return merged
}

func (e *Entry) compare(other *Entry) int {
	if order := cmp.Or(cmp.Compare(e.weight(), other.weight()), e.Newer(other.Stamp), cmp.Compare(e.LastFetch, other.LastFetch),
		e.Last.compare(&other.Last), cmp.Compare(e.Score, other.Score), strings.Compare(e.Metadata, other.Metadata)); order != 0 {
		return order
	}
	a, b := *e, *other
	if a.Discovery, b.Discovery = (Discovery{}), (Discovery{}); a == b {
		return 0
	}
	return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) // any order serves, if it is always the same
}

// OverlayMetadata gives the union of two entries' metadata, with top's values where both have a key.
func OverlayMetadata(bottom, top string) string {
	if bottom == "" || bottom == top {
		return top
	}
	union := DecodeMap(bottom)
	maps.Copy(union, DecodeMap(top))
	return EncodeMap(union)
}
