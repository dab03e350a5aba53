package console

import (
	"fmt"
	"html/template"
	"iter"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/crawlplan/crawlplan/internal/app/console/draw"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/schema"
)

// formats returns the template functions that format values. None returns HTML, so all of their output is escaped.
func formats() template.FuncMap {
	return template.FuncMap{
		"count": count, "counted": counted, "size": size, "seconds": seconds, "percent": percent, "plain": formValue,
		"outputs": outputs, "headline": headline, "statuses": statuses, "stack": stack, "depths": depths, "timeline": timeline,
		"inert": inert, "readable": readable, "paragraphs": paragraphs, "newestFirst": newestFirst, "stored": stored, "idParts": idParts,
		"base": filepath.Base, "ago": humanize.Time, "layout": draw.Layout, "plot": plot, "field": fieldValue,
		"when": func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05") },
		"cut":  func(width int, text string) string { return runewidth.Truncate(text, width, "…") },
		"add":  func(a, b int) int { return a + b },
		"less": func(a, b int) int { return max(0, a-b) },
		"half": func(value float64) float64 { return value / 2 },
	}
}

// inert makes crawled text one line. Marks of direction stay, as they act on nothing outside the text's element. The
// controls that reorder letters are dropped.
func inert(crawled string) string {
	var line strings.Builder
	for _, r := range crawled {
		switch {
		case r == '\u200e' || r == '\u200f' || r == '\u061c':
			line.WriteRune(r)
		case !unicode.Is(unicode.Bidi_Control, r):
			line.WriteString(text.Escape(string(r)))
		}
	}
	return line.String()
}

// readable shows a URL or a host as people read it.
func readable(url string) string { return text.Escape(urlkey.Readable(url)) }

// paragraph is a line of a message, with the source that is quoted below it. That must not wrap, as a caret points into it.
type paragraph struct{ Line, Quoted string }

var gutter = regexp.MustCompile(`^[ \d]+\| `)

func paragraphs(message string) (all []paragraph) {
	for line := range strings.Lines(message) {
		if last := len(all) - 1; last >= 0 && gutter.MatchString(line) {
			all[last].Quoted += line
		} else {
			all = append(all, paragraph{Line: line})
		}
	}
	return all
}

var idPart = regexp.MustCompile(`[^_.]*[_.]|.+`)

// idParts divides a long step id at the places where its line may break.
func idParts(id string) []string {
	const short = 24
	if len(id) <= short {
		return []string{id}
	}
	return idPart.FindAllString(id, -1)
}

func newestFirst(starts []journal.Start) iter.Seq2[int, journal.Start] {
	return slices.Backward(starts)
}

// stored gives the versions that can be opened.
func stored(versions []record.PageView) []record.PageView {
	return slices.DeleteFunc(slices.Clone(versions), func(version record.PageView) bool { return version.Outcome != outcomes.Success })
}

// fieldValue writes a text as it is, any other value as JSON, and a missing one as "".
func fieldValue(value any) string {
	if plain, isText := value.(string); isText || value == nil {
		return plain
	}
	return text.JSON(value)
}

func float(value any) float64 {
	number, _ := settings.Number[float64](value)
	return number
}

// count writes a whole number in full, and any other with about three digits.
func count(value any) string {
	number := float(value)
	if math.Abs(number) >= 100 || number == math.Trunc(number) {
		return humanize.Commaf(math.Round(number))
	}
	return fmt.Sprintf("%.3g", number)
}

func counted(value any, noun string) string {
	if float(value) != 1 {
		noun += "s"
	}
	return count(value) + " " + noun
}

func size(value any) string { return humanize.IBytes(uint64(float(value))) }

func seconds(s float64) string {
	switch whole := int(math.Round(s)); {
	case s < 0.9995:
		return fmt.Sprintf("%.0f ms", s*1000)
	case whole < 10:
		return fmt.Sprintf("%.1f s", s)
	case whole < 60:
		return fmt.Sprintf("%d s", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm %02ds", whole/60, whole%60)
	default:
		return fmt.Sprintf("%dh %02dm", whole/3600, whole/60%60)
	}
}

func percent(part, whole any) string {
	if float(whole) <= 0 {
		return "0%"
	}
	return humanize.FtoaWithDigits(min(100, math.Round(1000*float(part)/float(whole))/10), 1) + "%"
}

func statuses() []string {
	return []string{record.Fetched, record.Duplicate, outcomes.RedirPerm, outcomes.RedirTemp, outcomes.Denied, outcomes.Gone, record.Unfetched}
}

// bar is one segment of a horizontal bar chart.
type bar struct {
	Name     string
	Value    any
	X, Width string
}

// stack builds a stacked bar of the counts by status, scaled so that whole fills the width.
func stack(byStatus map[string]int, whole int) (bars []bar) {
	before := 0
	for _, status := range statuses() {
		if n := byStatus[status]; n > 0 {
			bars, before = append(bars, bar{status, n, percent(before, whole), percent(n, whole)}), before+n
		}
	}
	return bars
}

// depths returns a bar for each of the first depths, and one for all beyond them, which has no name.
func depths(byDepth map[int]int) (bars []bar) {
	const shown = 20
	counts := map[int]int{}
	for depth, n := range byDepth {
		counts[min(depth, shown)] += n
	}
	most := slices.Max(append(slices.Collect(maps.Values(counts)), 0))
	for _, depth := range slices.Sorted(maps.Keys(counts)) {
		b := bar{Value: counts[depth], Width: percent(counts[depth], most)}
		if depth < shown {
			b.Name = fmt.Sprint(depth)
		}
		bars = append(bars, b)
	}
	return bars
}

// timeline places a step within its run. Its value is the step's seconds.
func timeline(run runs.Brief, step journal.Step) bar {
	if step.Started.IsZero() {
		return bar{Value: 0.0}
	}
	to := run.Seconds
	if !step.Ended.IsZero() {
		to = journal.Elapsed(run.Starts, step.Ended).Seconds()
	}
	from := max(0, to-step.Seconds)
	const least = 0.01
	width := max(to-from, least*run.Seconds)
	return bar{Value: step.Seconds, X: percent(min(from, run.Seconds-width), run.Seconds), Width: percent(width, run.Seconds)}
}

type output struct{ Key, Value string }

// outputs leaves out zeros where there are many, such as fetch's count for each outcome.
func outputs(values schema.Values) (shown []output) {
	const few = 3
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch number, isNumber := settings.Number[float64](values[key]); {
		case !isNumber:
			shown = append(shown, output{key, fmt.Sprint(values[key])})
		case number == 0 && len(values) > few && key != "pages":
		case key == "bytes":
			shown = append(shown, output{key, size(number)})
		default:
			shown = append(shown, output{key, count(number)})
		}
	}
	return shown
}

// headline is the line below a step's name in the graph: the first output that adds up over rounds, or its state.
func headline(node runs.Node) string {
	if node.State == journal.Succeeded || node.State == journal.Running {
		if unchanged := node.Sum["notmodified"]; unchanged > 0 && node.Sum["pages"] == 0 {
			return count(unchanged) + " not modified"
		}
		for _, key := range []string{"pages", "added", "duplicates", "links", "rounds", "urls"} {
			if value, has := node.Sum[key]; has && key == "added" {
				return count(value) + " added"
			} else if has {
				return counted(value, strings.Replace(strings.TrimSuffix(key, "s"), "url", "URL", 1))
			}
		}
	}
	return string(node.State)
}

// chart is a plot with its unit and the format of its labels.
type chart struct {
	draw.Chart
	Unit  string
	Label func(any) string
}

func plot(rates runs.Rates) []chart {
	if len(rates.Pages) == 0 {
		return nil
	}
	charts := []chart{{draw.Plot(rates.Pages, rates.Span, 1000), "Pages", count}, {draw.Plot(rates.Bytes, rates.Span, 1024), "Bytes", size}}
	return slices.DeleteFunc(charts, func(c chart) bool { return c.Peak == 0 }) // a 304 has no bytes
}
