package journal

import (
	"maps"

	"github.com/crawlplan/crawlplan/internal/base/settings"
)

// Counts is what a step, a start or a run has fetched. The names are those of a fetch's figures and outputs.
type Counts struct {
	Pages       int64 `json:"pages"`
	NotModified int64 `json:"notmodified"`
	Errors      int64 `json:"errors"`
	Bytes       int64 `json:"bytes"`
}

// SavedPrefix starts the names of the figures that count what is saved, and so is not fetched again after a kill.
const SavedPrefix = "saved_"

// CountsOf reads the counts among figures or outputs, under names with a prefix.
func CountsOf[V any](values map[string]V, prefix string) Counts {
	count := func(name string) int64 {
		number, _ := settings.Number[float64](values[prefix+name])
		return int64(number)
	}
	return Counts{count("pages"), count("notmodified"), count("errors"), count("bytes")}
}

// Figures is the reverse of CountsOf.
func (c Counts) Figures(prefix string) map[string]int64 {
	return map[string]int64{prefix + "pages": c.Pages, prefix + "notmodified": c.NotModified, prefix + "errors": c.Errors, prefix + "bytes": c.Bytes}
}

// Plus adds two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{c.Pages + other.Pages, c.NotModified + other.NotModified, c.Errors + other.Errors, c.Bytes + other.Bytes}
}

func (c Counts) minus(other Counts) Counts {
	return Counts{c.Pages - other.Pages, c.NotModified - other.NotModified, c.Errors - other.Errors, c.Bytes - other.Bytes}.atLeast(Counts{})
}

func (c Counts) atLeast(other Counts) Counts {
	return Counts{max(c.Pages, other.Pages), max(c.NotModified, other.NotModified), max(c.Errors, other.Errors), max(c.Bytes, other.Bytes)}
}

// AtLeast keeps a fetch's counts and hosts from falling below those of an earlier report of the same work. A task that
// moves to another worker counts from 0 again.
func (p Progress) AtLeast(earlier Progress) Progress {
	if p.Figures == nil || earlier.Figures == nil {
		return p
	}
	p.Figures, p.Hosts = maps.Clone(p.Figures), uniteHosts(earlier.Hosts, p.Hosts, busierHost)
	for _, prefix := range []string{"", SavedPrefix} {
		for name, count := range CountsOf(earlier.Figures, prefix).Figures(prefix) {
			if count > p.Figures[name] {
				p.Figures[name] = count
			}
		}
	}
	return p
}
