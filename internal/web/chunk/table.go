package chunk

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

const (
	// minCellRoom is the least that a row must leave for the text of a cell, for the table to be divided as a table.
	minCellRoom = 24
	// maxNesting is how many tables deep the cells of HTML tables are divided as such.
	maxNesting = 2
)

// row is a row of a table in either notation.
type row struct {
	cells []string
	write func(cells []string) string
}

func (r row) String() string { return r.write(r.cells) }
func (r row) blank() string  { return r.write(make([]string, len(r.cells))) }

// canHold tells whether a block's head leaves room for each of the rows, or else for cellRoom characters of a cell.
func (s *splitter) canHold(b *block, rows []row, cellRoom int) bool {
	room := s.room(b)
	return len(rows) > 0 && room >= s.size/4 && !slices.ContainsFunc(rows, func(r row) bool {
		return s.measure(r.String(), b.in) > room && s.roomForCell(b, r) < cellRoom
	})
}

func (s *splitter) roomForCell(b *block, r row) int {
	cells := make([]string, len(r.cells))
	cells[0] = " "
	return s.room(b) - s.measure(r.write(cells), b.in)
}

// addRows makes a piece of each row. A row that is too long goes on in further rows, with each cell in its column.
func (s *splitter) addRows(b *block, rows []row, divideCell func(cell string, room int) []string) {
	fits := func(r row) bool { return s.measure(r.String(), b.in) <= s.room(b) }
	for _, whole := range rows {
		if fits(whole) {
			s.add(b, whole.String(), betweenSentences)
			continue
		}
		part, before := row{make([]string, len(whole.cells)), whole.write}, betweenSentences
		for column, cell := range whole.cells {
			for _, text := range divideCell(cell, s.roomForCell(b, whole)) {
				joined := row{slices.Clone(part.cells), whole.write}
				joined.cells[column] = text
				if part.cells[column] != "" || !fits(joined) {
					s.add(b, part.String(), before)
					clear(joined.cells)
					joined.cells[column], before = text, betweenLines
				}
				part = joined
			}
		}
		s.add(b, part.String(), before)
	}
}

var delimiterRow = regexp.MustCompile(`\A\|? *:?-+:? *(?:\| *:?-+:? *)*\|? *\z`)

func isDelimiterRow(line string) bool {
	return strings.Contains(line, "|") && delimiterRow.MatchString(line)
}

// addPipeTable adds a header, a delimiter row and the rows below them.
func (s *splitter) addPipeTable(lines []string, in *container) {
	if whole, b := strings.Join(lines, "\n"), (&block{in: in}); s.measure(whole, in) <= s.room(b) {
		s.add(b, whole, betweenBlocks)
		return
	}
	rows := []row{pipeRow(lines[0])}
	for _, line := range lines[2:] {
		rows = append(rows, pipeRow(line))
	}
	delimiter := lines[1] + "\n"
	if b := (&block{head: lines[0] + "\n" + delimiter, in: in}); s.canHold(b, rows[1:], minCellRoom) {
		s.addRows(b, rows[1:], divideCell)
	} else if b := (&block{head: rows[0].blank() + delimiter, in: in}); s.canHold(b, rows, minCellRoom) { // the header is too long to repeat
		s.addRows(b, rows, divideCell)
	} else {
		s.addCellsAsText(rows, in)
	}
}

func (s *splitter) addCellsAsText(rows []row, in *container) {
	for _, r := range rows {
		cells := slices.DeleteFunc(r.cells, func(cell string) bool { return cell == "" })
		if len(cells) > 0 {
			s.addText(&block{in: in, isText: true}, escapeBlockStart(strings.Join(cells, " | ")))
		}
	}
}

// pipeRow reads a line of a table. Its cells have their pipes unescaped, as they are before Markdown reads them.
func pipeRow(line string) row {
	const escaped = "\n" // no line has one
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, escaped)
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(strings.ReplaceAll(cell, escaped, "|"))
	}
	return row{cells, writePipeRow}
}

func writePipeRow(cells []string) string {
	var line strings.Builder
	for _, cell := range cells {
		line.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return line.String() + "|\n"
}

// divideCell divides a line of inline Markdown.
func divideCell(cell string, room int) []string {
	inner := splitter{size: room, inCell: true}
	inner.addText(&block{isText: true}, cell)
	return inner.cut(0, len(inner.pieces))
}

// tableTags matches a line between the cells of a table that web/content writes as HTML, with Markdown in the cells.
var (
	tableTags = regexp.MustCompile(`\A(?:</?(?:table|tr|td|th)(?: \w+="\d+")*>)+\z`)
	cellTag   = regexp.MustCompile(`<t[dh][^>]*>`)
)

func (s *splitter) tagsOf(node ast.Node) string {
	if node.Kind() == ast.KindHTMLBlock {
		return tableTags.FindString(s.textOf(node))
	}
	return ""
}

// endOfHTMLTable gives the sibling that closes the table which a node opens, or nil.
func (s *splitter) endOfHTMLTable(node ast.Node) ast.Node {
	if s.size == math.MaxInt || s.unclosed || !strings.HasPrefix(s.tagsOf(node), "<table>") {
		return nil
	}
	for depth := 0; node != nil; node = node.NextSibling() {
		depth += depthChange(s.tagsOf(node))
		if depth <= 0 {
			return node
		}
	}
	s.unclosed = true
	return nil
}

func depthChange(tags string) int {
	return strings.Count(tags, "<table>") - strings.Count(tags, "</table>")
}

// markdownOf writes a node and its later siblings up to end, undivided.
func (s *splitter) markdownOf(node, end ast.Node) string {
	whole := splitter{size: math.MaxInt, source: s.source, sections: []section{{}}}
	whole.addNodes(node, end, nil)
	return whole.write(0, len(whole.pieces))
}

func (s *splitter) addHTMLTable(first, last ast.Node, in *container) {
	if whole, b := s.markdownOf(first, last.NextSibling()), (&block{in: in}); s.measure(whole, in) <= s.room(b) {
		s.add(b, whole, betweenBlocks)
		return
	}
	divideCell := func(cell string, room int) (parts []string) {
		inner := splitter{size: room, margin: s.margin + in.width(), nesting: s.nesting + 1}
		for _, part := range inner.split(cell) {
			parts = append(parts, part.Text)
		}
		return parts
	}
	if rows := s.htmlRows(first, last); len(rows) > 0 && s.nesting < maxNesting {
		cellRoom := max(MinSize, maxIndentShare*(s.margin+in.width())) // a cell is split as a page is
		withHeader := &block{head: "<table>" + rows[0].String(), tail: "</table>", in: in}
		if !strings.Contains(rows[0].blank(), "<td") && s.canHold(withHeader, rows[1:], cellRoom) {
			s.addRows(withHeader, rows[1:], divideCell)
			return
		}
		if b := (&block{head: "<table>", tail: "</table>", in: in}); s.canHold(b, rows, cellRoom) {
			s.addRows(b, rows, divideCell)
			return
		}
	}
	for node := first; node != last; node = node.NextSibling() {
		if s.tagsOf(node) == "" {
			s.addNode(node, in)
		}
	}
}

// htmlRows reads the cells between a table's first and last lines of tags. It gives none if there is more to it.
func (s *splitter) htmlRows(first, last ast.Node) (rows []row) {
	var cells, opening [][]string
	for node := first; node != last; {
		tags, end := s.tagsOf(node), node.NextSibling()
		for depth := 0; end != last && (depth > 0 || !strings.HasPrefix(s.tagsOf(end), "</t")); end = end.NextSibling() {
			depth += depthChange(s.tagsOf(end))
		}
		if strings.Contains(tags, "<tr>") {
			cells, opening = append(cells, nil), append(opening, nil)
		}
		tag, y := cellTag.FindString(tags), len(cells)-1
		if tag == "" || y < 0 {
			return nil
		}
		cells[y], opening[y] = append(cells[y], s.markdownOf(node.NextSibling(), end)), append(opening[y], tag)
		node = end
	}
	for y := range cells {
		rows = append(rows, row{cells[y], func(cells []string) string { return writeHTMLRow(opening[y], cells) }})
	}
	return rows
}

func writeHTMLRow(opening, cells []string) string {
	var line strings.Builder
	for i, cell := range cells {
		if cell != "" {
			cell = "\n\n" + cell + "\n\n"
		}
		line.WriteString(opening[i] + cell + "</" + opening[i][1:3] + ">")
	}
	return "<tr>" + line.String() + "</tr>"
}
