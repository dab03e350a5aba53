package content

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// format is how a run of text is marked up.
type format struct {
	link                       string
	bold, italic, struck, code bool
}

// run is text of one format, an image, or a line break. Flat runs spare Markdown the nesting that it cannot express.
type run struct {
	format
	text  string
	image string // its address; text then describes it
}

const lineBreak = "\n"

func (w *writer) inline(node *html.Node) {
	if w.startsLabel(node) {
		w.addText(" ")
	}
	outer := w.format
	switch node.DataAtom {
	case atom.Br:
		w.addBreak()
	case atom.Img:
		w.addImage(node)
	case atom.A:
		if w.heading == 0 || !linksToItself(node) {
			w.format.link = attribute(node, "href")
		}
	case atom.B, atom.Strong:
		w.format.bold = w.heading == 0
	case atom.I, atom.Em:
		w.format.italic = true
	case atom.Del, atom.S, atom.Strike:
		w.format.struck = true
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		w.format.code = true
	case atom.Sup, atom.Sub:
		w.script(node)
		return
	case atom.Math:
		if source := formulaSource(node); source != "" {
			w.format.code = true
			w.addText(source)
			w.format = outer
			return
		}
	}
	apart := node.DataAtom == atom.Button || node.Namespace == "svg" && node.Data == "text"
	if apart {
		w.addText(" ")
	}
	w.nodes(node)
	w.format = outer
	if apart {
		w.addText(" ")
	}
}

// startsLabel tells an element that touches the one before it in the markup, and that only a style sheet sets apart, as
// with a row of tags, or a name and a date.
func (w *writer) startsLabel(node *html.Node) bool {
	previous := node.PrevSibling
	if w.format.code || len(w.runs) == 0 || previous == nil || !isLabel(node) || !isLabel(previous) {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(w.runs[len(w.runs)-1].text)
	first, _ := utf8.DecodeRuneInString(textStart(node, 8))
	return (unicode.IsLower(last) || unicode.IsDigit(last)) && unicode.IsUpper(first) || unicode.IsLower(last) && unicode.IsDigit(first)
}

func isLabel(node *html.Node) bool {
	switch node.DataAtom {
	case atom.A, atom.Span, atom.Time, atom.Label, atom.Small:
		return true
	}
	return false
}

// formulaSource returns the TeX that a formula was made from, if the page has it.
func formulaSource(math *html.Node) string {
	if math.FirstChild != nil {
		for node := range math.FirstChild.ChildNodes() {
			if node.DataAtom == atom.Annotation && attribute(node, "encoding") == "application/x-tex" && node.FirstChild != nil {
				return node.FirstChild.Data
			}
		}
	}
	return attribute(math, "alttext")
}

var ordinalEndings = []string{"st", "nd", "rd", "th", "er", "re", "ère", "ème"}

// script writes an exponent as 10^6, and an index that would run into a number as 101_2.
func (w *writer) script(node *html.Node) {
	text := strings.TrimSpace(textStart(node, 64))
	first, _ := utf8.DecodeRuneInString(text)
	var before, after rune
	if len(w.runs) > 0 {
		before, _ = utf8.DecodeLastRuneInString(w.runs[len(w.runs)-1].text)
	}
	if next := node.NextSibling; next != nil && next.Type == html.TextNode {
		after, _ = utf8.DecodeRuneInString(next.Data)
	}
	mark := "^"
	if node.DataAtom == atom.Sub {
		mark = "_"
	}
	isTerm := isWordRune(first) || strings.ContainsRune("-−–+(", first)
	isChemical := node.DataAtom == atom.Sub && !unicode.IsDigit(before) && unicode.IsDigit(first)
	if !isTerm || isChemical || slices.Contains(ordinalEndings, text) {
		w.nodes(node)
		return
	}
	closing := ""
	if isWordRune(after) || strings.ContainsFunc(strings.TrimLeft(text, "-−–+"), func(r rune) bool { return !isWordRune(r) }) {
		mark, closing = mark+"(", ")"
	}
	w.addText(mark)
	w.nodes(node)
	w.addText(closing)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (w *writer) addImage(node *html.Node) {
	source := attribute(node, "src")
	if !w.plain && source != "" && attribute(node, "width") != "1" {
		w.runs = append(w.runs, run{format{link: w.format.link}, foldSpace(attribute(node, "alt"), true), source})
	}
}

func (w *writer) addBreak() {
	if count := len(w.runs); count > 0 && (w.runs[count-1].text != lineBreak || !w.inCell && count > 1 && w.runs[count-2].text != lineBreak) {
		w.runs = append(w.runs, run{text: lineBreak})
	}
}

func (w *writer) addText(text string) {
	afterSpace := true
	if len(w.runs) > 0 {
		last := &w.runs[len(w.runs)-1]
		afterSpace = last.image == "" && (last.text == lineBreak || strings.HasSuffix(last.text, " "))
	}
	if text = foldSpace(text, afterSpace); text != "" {
		w.runs = append(w.runs, run{format: w.format, text: text})
	}
}

// foldSpace makes one space of each stretch of white space, and drops the characters that are not printed.
func foldSpace(text string, afterSpace bool) string {
	for afterSpace && text != "" && (text[0] == ' ' || text[0] == '\n') {
		text = text[1:]
	}
	if text == "\n" {
		return " "
	}
	plain := plainLength(text)
	if plain == len(text) {
		return text
	}
	var folded strings.Builder
	folded.Grow(len(text))
	for {
		if plain > 0 {
			folded.WriteString(text[:plain])
			text, afterSpace = text[plain:], text[plain-1] == ' '
		}
		if text == "" {
			return folded.String()
		}
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case unicode.IsSpace(r) && !afterSpace:
			folded.WriteByte(' ')
			afterSpace = true
		case unicode.IsSpace(r) || unicode.IsControl(r) || r == '\u00ad' || r == '\u200b' || r == '\ufeff':
		default:
			folded.WriteRune(r)
			afterSpace = false
		}
		text, plain = text[size:], 0
		if !afterSpace {
			plain = plainLength(text)
		}
	}
}

// plainLength measures the start of a text that is printable ASCII, with no two spaces in a row.
func plainLength(text string) int {
	previous := byte('x')
	for i := range len(text) {
		c := text[i]
		if c-' ' > '~'-' ' || c|previous == ' ' { // so written, a single space takes no branch
			return i
		}
		previous = c
	}
	return len(text)
}

// takeRuns returns the gathered text, with the given separator for its line breaks.
func (w *writer) takeRuns(separator string) string {
	text, end := w.scratch[:0], 0 // end is that of the last line that is not empty
	for runs := w.runs; len(runs) > 0; {
		count := slices.IndexFunc(runs, func(r run) bool { return r.text == lineBreak })
		if count < 0 {
			count = len(runs)
		}
		line := text[len(text):]
		if w.plain {
			for i := range runs[:count] {
				line = append(line, runs[i].text...)
			}
		} else {
			line = w.appendLinks(line, runs[:count])
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			text = append(text, line...)
			end = len(text)
		}
		text, runs = append(text, separator...), runs[min(count+1, len(runs)):]
	}
	w.runs, w.scratch = w.runs[:0], text
	return string(text[:end])
}

func joinText(runs []run) string {
	if len(runs) == 1 {
		return runs[0].text
	}
	var text strings.Builder
	for _, r := range runs {
		text.WriteString(r.text)
	}
	return text.String()
}
