package schema

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Size is a number of bytes, written with a unit: 10MiB.
type Size int64

// File is the path of a file or folder that a run reads. In a plan it is relative to that plan.
type File string

// Path is the path of a file or folder that a step writes. In a plan it is relative to that plan.
type Path string

// Crawl is the name of a crawl in the workspace or, if it holds a slash, the location of one.
type Crawl string

// Filter is a boolean expression over a URL's record, such as a step's where.
type Filter struct {
	Source string         // empty if the setting was left out
	Names  map[string]any // vars, env, steps, round and item, as the step sees them
}

// Condition is a boolean expression that has been evaluated.
type Condition struct {
	Source string
	Holds  bool
	Seen   []string // each value that it read, as "steps.fetch.errors is 120"
}

// Never is the duration that a plan writes as the word never.
const Never = time.Duration(math.MaxInt64)

const day = 24 * time.Hour

var (
	leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([A-Za-z]+)$`)
	sizeUnits   = map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

// ParseDuration reads a duration as Go writes it, with days as well: 500ms, 1h30m, 30d.
func ParseDuration(text string) (time.Duration, error) {
	days, rest := 0.0, text
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64)
		rest = "0s" + match[2]
	}
	duration, err := time.ParseDuration(rest)
	if err != nil || duration < 0 || text == "0" || days*float64(day)+float64(duration) >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a duration: write a number and a unit (ms, s, m, h or d), such as 30s", text)
	}
	return duration + time.Duration(days*float64(day)), nil
}

// FormatDuration writes a duration as a plan would.
func FormatDuration(duration time.Duration) string {
	switch {
	case duration == Never:
		return "never"
	case duration >= day && duration%day == 0:
		return fmt.Sprintf("%dd", duration/day)
	case duration >= time.Hour && duration%time.Hour == 0:
		return fmt.Sprintf("%dh", duration/time.Hour)
	case duration >= time.Minute && duration%time.Minute == 0:
		return strings.TrimSuffix(duration.String(), "0s")
	}
	return duration.String()
}

// ParseSize reads a size with a decimal or binary unit: 500kB, 10MiB.
func ParseSize(text string) (Size, error) {
	if match := sizePattern.FindStringSubmatch(text); match != nil {
		number, _ := strconv.ParseFloat(match[1], 64)
		if unit, ok := sizeUnits[strings.ToLower(match[2])]; ok && number*unit < math.MaxInt64 {
			return Size(number * unit), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size: write a number and a unit (B, KiB, MiB or GiB), such as 10MiB", text)
}

// String writes the size in the greatest binary unit that divides it.
func (s Size) String() string {
	for _, unit := range []string{"TiB", "GiB", "MiB", "KiB"} {
		if bytes := Size(sizeUnits[strings.ToLower(unit)]); s != 0 && s%bytes == 0 {
			return fmt.Sprintf("%d%s", s/bytes, unit)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}
