package chunk

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	source "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/crawlplan/crawlplan/internal/web/content"
)

// gap is a place in a paragraph that no link, emphasis or code spans.
type gap struct {
	at       int
	strength strength
}

// divideInline passes the text of a paragraph to add, in pieces that measure at most room. They are sentences, and
// those that are still too long are divided into lines, and then into words.
func divideInline(markdown string, room int, measure func(string) int, add func(text string, before strength)) {
	var divide func(start gap, end int, within []gap, level strength)
	divide = func(start gap, end int, within []gap, level strength) {
		switch text := markdown[start.at:end]; {
		case measure(text) <= room:
			add(text, start.strength)
		case len(within) == 0:
			divideSpan(text, room, start.strength, add)
		default:
			from := 0
			for i, next := range within {
				if next.strength >= level {
					divide(start, next.at, within[from:i], level-1)
					start, from = next, i+1
				}
			}
			divide(start, end, within[from:], level-1)
		}
	}
	divide(gap{0, betweenBlocks}, len(markdown), findGaps(markdown), betweenSentences)
}

// divideSpan gives up the markup of a link, an emphasis or a word that no chunk can hold, and keeps its text.
func divideSpan(markdown string, room int, before strength, add func(string, strength)) {
	plain := plainText(markdown, true)
	if last, _ := utf8.DecodeLastRuneInString(markdown); unicode.IsSpace(last) || strings.HasSuffix(markdown, cellBreak) {
		plain += " "
	}
	for word := range wordsOf(plain, room/len(`\&amp;`)) {
		add(content.Escape(word), before)
		before = betweenWords
	}
}

// cellBreak ends a line within the cell of a table.
const cellBreak = "<br />"

var (
	linkTarget = regexp.MustCompile(`\A\((?:[^\\()\n]|\\.|\([^()\n]*\))*\)`)
	inlineTag  = regexp.MustCompile(`\A</?[a-zA-Z][^<>\n]*>`)
)

// gapFinder notes each gap that it passes, and takes back those within a span when it finds the span's end.
type gapFinder struct {
	text     string
	gaps     []gap
	brackets []int
	emphases map[string]int // where each delimiter has been opened
	lastRun  map[int]int    // where the last run of so many backticks starts
}

func findGaps(markdown string) []gap {
	f := gapFinder{text: markdown, emphases: map[string]int{}, lastRun: map[int]int{}}
	for at := f.nextBacktick(0); at >= 0; at = f.nextBacktick(f.endOfRun(at)) {
		f.lastRun[f.endOfRun(at)-at] = at
	}
	for at := 0; at < len(markdown); {
		at = f.step(at)
	}
	return f.gaps
}

// step reads one character or piece of markup, and gives the offset after it.
func (f *gapFinder) step(at int) int {
	r, size := utf8.DecodeRuneInString(f.text[at:])
	end := at + size
	switch r {
	case '\\':
		if end < len(f.text) && util.IsPunct(f.text[end]) {
			end++
		}
	case '`':
		end = f.endOfCode(at)
	case '[':
		f.brackets = append(f.brackets, at)
	case ']':
		if last := len(f.brackets) - 1; last >= 0 {
			f.closeSpan(f.brackets[last])
			f.brackets = f.brackets[:last]
			end += len(linkTarget.FindString(f.text[end:]))
		}
	case '<':
		end = max(end, at+len(inlineTag.FindString(f.text[at:])))
		if f.text[at:end] == cellBreak {
			f.addGap(end, betweenSentences)
		}
	case '*', '_', '~':
		end = f.endOfRun(at)
		f.delimit(at, end)
	case ' ', '\t', '\n':
		end = len(f.text) - len(strings.TrimLeft(f.text[at:], " \t\n"))
		f.addGap(end, strengthOfSpace(f.text[:at], f.text[at:end]))
	case '。', '！', '？':
		f.addGap(end, betweenSentences)
	case '，', '、', '；':
		f.addGap(end, betweenWords)
	}
	return end
}

func strengthOfSpace(before, space string) strength {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, `*_~)"'”’»`))
	switch {
	case unicode.Is(unicode.Sentence_Terminal, last) || strings.Contains(space, "  \n"):
		return betweenSentences
	case strings.Contains(space, "\n"):
		return betweenLines
	}
	return betweenWords
}

func (f *gapFinder) addGap(at int, s strength) {
	isBeforeSpace := at < len(f.text) && util.IsSpace(f.text[at])
	if at < len(f.text) && !isBeforeSpace {
		f.gaps = append(f.gaps, gap{at, s})
	}
}

func (f *gapFinder) closeSpan(start int) {
	for len(f.gaps) > 0 && f.gaps[len(f.gaps)-1].at > start {
		f.gaps = f.gaps[:len(f.gaps)-1]
	}
}

func (f *gapFinder) delimit(at, end int) {
	delimiter := f.text[at:end]
	spaceBefore, spaceAfter := at == 0 || util.IsSpace(f.text[at-1]), end == len(f.text) || util.IsSpace(f.text[end])
	if delimiter[0] == '_' && !spaceBefore && !spaceAfter && util.IsAlphaNumeric(f.text[at-1]) && util.IsAlphaNumeric(f.text[end]) {
		return
	}
	if start, isOpen := f.emphases[delimiter]; isOpen && !spaceBefore {
		f.closeSpan(start)
		delete(f.emphases, delimiter)
	} else if !spaceAfter {
		f.emphases[delimiter] = at
	}
}

func (f *gapFinder) endOfRun(at int) int {
	return len(f.text) - len(strings.TrimLeft(f.text[at:], f.text[at:at+1]))
}

func (f *gapFinder) nextBacktick(from int) int {
	if offset := strings.IndexByte(f.text[from:], '`'); offset >= 0 {
		return from + offset
	}
	return -1
}

// endOfCode skips a code span, or only its backticks if no run of the same length closes it.
func (f *gapFinder) endOfCode(start int) int {
	opened := f.endOfRun(start)
	length := opened - start
	if f.lastRun[length] < opened {
		return opened
	}
	at := f.nextBacktick(opened)
	for f.endOfRun(at)-at != length {
		at = f.nextBacktick(f.endOfRun(at))
	}
	return at + length
}

var inlineParser = parser.NewParser(
	parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
	parser.WithInlineParsers(append(parser.DefaultInlineParsers(), util.Prioritized(extension.NewStrikethroughParser(), 500))...),
)

// maxParsedSpan bounds the parser's time, which for unmatched markup grows with the square of the length.
// A longer span keeps its markup as text.
const maxParsedSpan = 16 << 10

// plainText gives what a reader sees of inline Markdown, on one line. The addresses of links may follow their text.
func plainText(markdown string, withAddresses bool) string {
	if len(markdown) > maxParsedSpan || !strings.ContainsAny(markdown, "\\`*_~[<&") {
		return strings.Join(strings.Fields(markdown), " ")
	}
	var plain []byte
	spelled := []byte(strings.TrimSpace(markdown))
	addAddress := func(address []byte) {
		if withAddresses {
			plain = append(append(append(plain, " ("...), unescape(address)...), ')')
		}
	}
	_ = ast.Walk(inlineParser.Parse(source.NewReader(spelled)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Text:
			if node.IsRaw() {
				plain = append(plain, node.Value(spelled)...)
			} else {
				plain = append(plain, unescape(node.Value(spelled))...)
			}
			if node.SoftLineBreak() || node.HardLineBreak() {
				plain = append(plain, ' ')
			}
		case *ast.Link:
			addAddress(node.Destination)
		case *ast.Image:
			addAddress(node.Destination)
		case *ast.AutoLink:
			plain = append(plain, node.Label(spelled)...)
		case *ast.RawHTML:
			plain = append(plain, ' ')
		}
		return ast.WalkContinue, nil
	})
	return strings.Join(strings.Fields(string(plain)), " ")
}

func unescape(text []byte) []byte {
	return util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(text)))
}

// blockStart matches a line that would open a block, up to where a backslash prevents that.
var blockStart = regexp.MustCompile(`\A(?:(\d{1,9})[.)](?:\s|\z)|(?:#{1,6}|[-+*])(?:\s|\z)|>|~~~|` + "```[^`\n]*(?:\n|\\z)" + `|[-=*_][-=*_ ]*(?:\n|\z))`)

// escapeBlockStart keeps text a paragraph, now that it stands at the start of a line.
func escapeBlockStart(text string) string {
	if text == "" || strings.IndexByte("0123456789#-+*>~`=_", text[0]) < 0 {
		return text
	}
	match := blockStart.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	return match[1] + `\` + text[len(match[1]):]
}
