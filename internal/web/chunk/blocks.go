package chunk

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	source "github.com/yuin/goldmark/text"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

const (
	// maxOpenBlocks bounds the depth of lists and quotes, since the parser visits all that are open at each line.
	maxOpenBlocks = 64
	// maxIndentShare lets indentation take an eighth of a chunk's size on a line.
	maxIndentShare = 8
	// maxHeadingBytes bounds what each chunk of a section repeats. The first chunk's text has the whole heading.
	maxHeadingBytes = 500
)

// blockParser leaves the text within blocks as it is spelled.
var blockParser = func() parser.Parser {
	parsers := parser.DefaultBlockParsers()
	for i := range parsers {
		parsers[i].Value = shallowParser{parsers[i].Value.(parser.BlockParser)}
	}
	return parser.NewParser(parser.WithBlockParsers(parsers...))
}()

// shallowParser opens no list or quote past maxOpenBlocks, so that their markers are read as text.
type shallowParser struct{ parser.BlockParser }

func (p shallowParser) Open(parent ast.Node, reader source.Reader, context parser.Context) (ast.Node, parser.State) {
	opensContainer := bytes.ContainsAny(p.Trigger(), ">+")
	if opensContainer && parent.Kind() != ast.KindList && depthOf(parent) >= maxOpenBlocks {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, context)
}

func depthOf(node ast.Node) (depth int) {
	for ; node != nil; node = node.Parent() {
		depth++
	}
	return depth
}

// frontMatter may open a page that is served as Markdown. The parser would take its last line for a heading.
var frontMatter = regexp.MustCompile(`\A---\n(\w[\w-]*:(?s:.*?))\n---(?:\n|\z)`)

func (s *splitter) read(markdown string) {
	markdown = strings.ReplaceAll(markdown, "\r\n", "\n")
	if match := frontMatter.FindStringSubmatch(markdown); match != nil && s.offset == 0 {
		s.addCode(match[1], "yaml", nil)
		markdown = markdown[len(match[0]):]
	}
	s.source = []byte(markdown)
	s.addNodes(blockParser.Parse(source.NewReader(s.source)).FirstChild(), nil, nil)
}

// addNodes adds a node and its later siblings, up to end.
func (s *splitter) addNodes(node, end ast.Node, in *container) {
	for ; node != end; node = node.NextSibling() {
		if last := s.endOfHTMLTable(node); last != nil {
			s.addHTMLTable(node, last, in)
			node = last
		} else {
			s.addNode(node, in)
		}
	}
}

func (s *splitter) addNode(node ast.Node, in *container) {
	switch node := node.(type) {
	case *ast.Heading:
		s.addHeading(node, in)
	case *ast.Blockquote:
		s.addNodes(node.FirstChild(), nil, s.open(quoteMarker, in))
	case *ast.List:
		s.addList(node, in)
	case *ast.ThematicBreak:
		s.add(&block{in: in}, "***", betweenBlocks)
	case *ast.FencedCodeBlock:
		s.addCode(s.textOf(node), string(node.Language(s.source)), in)
	case *ast.CodeBlock:
		s.addCode(s.textOf(node), "", in)
	case *ast.HTMLBlock:
		s.addLines(&block{in: in}, s.textOf(node))
	default:
		s.addParagraph(s.textOf(node), in)
	}
}

// textOf gives a block's lines, without the markers and the indentation of its containers.
func (s *splitter) textOf(node ast.Node) string {
	lines := node.Lines().Value(s.source)
	if html, isHTML := node.(*ast.HTMLBlock); isHTML && html.HasClosure() {
		lines = append(lines, html.ClosureLine.Value(s.source)...)
	}
	return strings.TrimSuffix(string(lines), "\n")
}

func (s *splitter) addList(list *ast.List, in *container) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := string(list.Marker) + " "
		if list.IsOrdered() {
			marker = strconv.Itoa(number) + marker
			number++
		}
		first := item
		if item == list.FirstChild() {
			first = list
		}
		inner := s.open(marker, in)
		if in.openBefore(len(s.pieces)) == in { // or else an outer container opens here too, and has decided
			s.tight = inner != in && !first.HasBlankPreviousLines()
		}
		s.addNodes(item.FirstChild(), nil, inner)
		s.tight = false
	}
}

// open starts a list item or a quote. One that would leave too little room for text adds no indentation.
func (s *splitter) open(marker string, in *container) *container {
	if s.margin+in.width()+len(marker) > s.size/maxIndentShare {
		return in
	}
	return &container{parent: in, marker: marker, first: len(s.pieces), indent: in.width() + len(marker)}
}

func (s *splitter) addHeading(node *ast.Heading, in *container) {
	words := strings.ReplaceAll(s.textOf(node), "\n", " ")
	if strings.TrimSpace(words) == "" {
		return
	}
	line := bytes.LastIndexByte(s.source[:node.Lines().At(0).Start], '\n') + 1
	s.startSection(heading{node.Level, text.Cut(plainText(words, false), maxHeadingBytes), s.fragments[s.offset+line]})
	s.addText(&block{head: strings.Repeat("#", node.Level) + " ", in: in, isText: true, isHeading: true}, words)
}

// startSection lets a section that holds nothing but headings run on into its first subsection.
func (s *splitter) startSection(next heading) {
	last := &s.sections[len(s.sections)-1]
	outer := slices.DeleteFunc(slices.Clone(last.path), func(h heading) bool { return h.level >= next.level })
	hasText := slices.ContainsFunc(s.pieces[last.start:], func(p piece) bool { return !p.isHeading })
	if hasText || len(outer) < len(last.path) {
		s.sections = append(s.sections, section{len(s.pieces), append(outer, next)})
	} else {
		last.path = slices.Concat(outer, []heading{next})
	}
}

// addParagraph also finds tables, which to CommonMark are paragraphs.
func (s *splitter) addParagraph(paragraph string, in *container) {
	lines := strings.Split(paragraph, "\n")
	end := len(lines)
	if at := slices.IndexFunc(lines[1:], isDelimiterRow); at >= 0 {
		end = at
	}
	if end > 0 {
		for i, line := range lines[:end] {
			lines[i] = escapeBlockStart(line)
		}
		s.addText(&block{in: in, isText: true}, strings.Join(lines[:end], "\n"))
	}
	if end < len(lines) {
		s.addPipeTable(lines[end:], in)
	}
}

func (s *splitter) addText(b *block, markdown string) {
	measure := func(text string) int { return s.measure(text, b.in) }
	if measure(markdown) <= s.room(b) {
		s.add(b, markdown, betweenBlocks)
		return
	}
	divideInline(markdown, s.room(b)-len(`\`), measure, func(text string, before strength) { s.add(b, text, before) })
}
