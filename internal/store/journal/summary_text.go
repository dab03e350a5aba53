package journal

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/schema"
)

// The summary stays short; `runs ID --json` has the rest.
const (
	notesShown    = 8 // for each step
	failuresShown = 10
)

// WriteSummary tells how a run ended, what its steps did, what failed and why, and where its data is.
// locate gives the location of a crawl.
func WriteSummary(out io.Writer, catalog schema.Catalog, run Summary, locate func(schema.Crawl) string) error {
	var summary strings.Builder
	section := func(label string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&summary, "  %-8s %s\n", label, text.Escape(line))
			label = ""
		}
	}
	fmt.Fprintln(&summary, text.Escape(headline(run)))
	fetched := run.Fetched(catalog)
	if held := fetched["held"]; held > 0 {
		section("Held", append([]string{count(held, "answer") + " not believed, and no page lost"}, run.HeldLines()...)...)
	}
	if fetched != nil {
		section("Fetched", fetchedLine(CountsOf(fetched, "")))
	}
	section("Assets", assetLines(fetched)...)
	section("Starts", startLines(run.AllStarts(catalog))...)
	for _, step := range catalog.Steps {
		label, lines := recapLines(step, run.Steps)
		section(label, lines...)
	}
	section("Notes", noteLines(run.Steps)...)
	section("Failed", failureLines(run)...)
	var locations []string
	for _, crawl := range run.Crawls {
		locations = append(locations, locate(crawl))
	}
	section("Data", firstLines(locations, failuresShown)...)
	switch run.State {
	case Interrupted, Killed:
		section("Next", "What was done is kept. Run the plan again to carry on.")
	case Failed:
		section("Next", "What was done is kept. Run with --resume to go on from the failure, or without it to start anew.")
	}
	_, err := io.WriteString(out, summary.String())
	return err
}

func fetchedLine(fetched Counts) string {
	line := fmt.Sprintf("%s (%s)", count(fetched.Pages, "page"), humanize.IBytes(uint64(fetched.Bytes)))
	if fetched.NotModified > 0 {
		line += fmt.Sprintf(", %d not modified", fetched.NotModified)
	}
	return line + ", " + count(fetched.Errors, "error")
}

// startLines has a line for each start of a run that was resumed.
func startLines(starts []Start) (lines []string) {
	if len(starts) == 1 {
		return nil
	}
	for _, start := range starts {
		state := string(start.State)
		if start.State != Running {
			state += " at " + start.Ended.UTC().Format(time.RFC3339)
		}
		lines = append(lines, fmt.Sprintf("%s after %s: %s", state, text.Duration(start.Duration()), fetchedLine(start.Counts)))
	}
	return firstLines(lines, notesShown)
}

// recapLines has a line for each use of a step that has succeeded, and names them if there are several.
func recapLines(step schema.Step, totals []StepTotal) (label string, lines []string) {
	if step.Recap == nil {
		return "", nil
	}
	totals = slices.DeleteFunc(slices.Clone(totals), func(total StepTotal) bool { return total.Uses != step.Name })
	for _, total := range totals {
		sum, last := map[string]int64{}, map[string]int64{}
		for output, value := range total.Sum {
			latest, _ := settings.Number[float64](total.Last[output])
			sum[output], last[output] = int64(value), int64(latest)
		}
		var line string
		label, line = step.Recap(sum, last)
		switch times := total.States[Succeeded]; {
		case times > 1:
			lines = append(lines, fmt.Sprintf("%s, %d times: %s", total.Name, times, line))
		case times == 1 && len(totals) > 1:
			lines = append(lines, total.Name+": "+line)
		case times == 1:
			lines = append(lines, line)
		}
	}
	return label, firstLines(lines, notesShown)
}

func headline(run Summary) string {
	took := text.Duration(run.Duration())
	switch run.State {
	case Running:
		return fmt.Sprintf("Run %s is running.", run.ID)
	case Succeeded:
		return fmt.Sprintf("Run %s succeeded in %s.", run.ID, took)
	case Failed:
		return fmt.Sprintf("Run %s failed after %s.", run.ID, took)
	}
	return fmt.Sprintf("Run %s was %s after %s.", run.ID, run.State, took)
}

// HeldLines has a line for each site whose answers were held.
func (run Summary) HeldLines() []string {
	var lines []string
	for _, step := range run.Steps {
		for _, note := range step.Notes {
			if note.Held && !slices.Contains(lines, note.Text) {
				lines = append(lines, note.Text)
			}
		}
	}
	return firstLines(lines, notesShown)
}

func noteLines(steps []StepTotal) []string {
	var all []string
	for _, step := range steps {
		notes := slices.DeleteFunc(slices.Clone(step.Notes), func(note Note) bool { return note.Held })
		slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Compare(notePriority(b), notePriority(a)) })
		var lines []string
		for _, note := range notes {
			line := step.Name + ": "
			if note.Warning {
				line += "warning: "
			}
			line += note.Text
			switch {
			case note.Count > 1 && note.Example != "":
				line += fmt.Sprintf(" (%d, such as %s)", note.Count, note.Example)
			case note.Example != "":
				line += " (" + note.Example + ")"
			case note.Count > 0:
				line += fmt.Sprintf(": %d", note.Count)
			}
			lines = append(lines, line)
		}
		all = append(all, firstLines(lines, notesShown)...)
	}
	return all
}

// notePriority ranks notes without a count first, and the others by their count.
func notePriority(note Note) int {
	if note.Count == 0 {
		return math.MaxInt
	}
	return note.Count
}

func failureLines(run Summary) []string {
	var lines []string
	for _, failure := range run.Failures[:min(len(run.Failures), failuresShown)] {
		name := failure.Path
		if failure.Item != "" {
			name += " (" + failure.Item + ")"
		}
		if failure.Tolerated {
			name += " (continue_on_error)"
		}
		lines = append(lines, strings.Split(strings.TrimSuffix(name+": "+strings.TrimSpace(failure.Error), ": "), "\n")...)
	}
	if more := len(run.Failures) - failuresShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if run.Error != "" && !slices.ContainsFunc(run.Failures, func(f Failure) bool { return !f.Tolerated }) {
		lines = append(lines, strings.Split(run.Error, "\n")...)
	}
	return lines
}

func firstLines(lines []string, most int) []string {
	if len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
}

// count has no separators in its number, so that scripts can read the summary.
func count(n int64, noun string) string {
	return fmt.Sprint(n, " ", english.PluralWord(int(n), noun, ""))
}
