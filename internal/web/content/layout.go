package content

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// size counts what a box holds. Text is counted in characters, without white space.
type size struct {
	text, linkText int32
	prose          int32 // the text outside links, in boxes that have a sentence's worth of it
	blocks         int32 // boxes with text of their own
	links, images  int32
	controls       int32
	prices         int32 // currency signs
}

func (s *size) add(other size) {
	*s = size{
		s.text + other.text, s.linkText + other.linkText, s.prose + other.prose, s.blocks + other.blocks,
		s.links + other.links, s.images + other.images, s.controls + other.controls, s.prices + other.prices,
	}
}

// box is an element that is kept or omitted as one, apart from the boxes within it.
type box struct {
	node             *html.Node
	parent, end      int32 // the boxes within this one are those after it and before end
	own, all         size  // without and with the boxes within
	marks, digits    int32 // of its own text; marks are those that divide and end sentences
	hints, inherited hints // inherited includes its own
	endsSentence     bool
	kept             bool
}

// layout is a page as a list of boxes, in the order of the source. The first is the root.
type layout struct {
	metadata
	boxes    []box
	named    map[string]hints // by class; a page repeats a few of them many times
	headline int32            // the box of the page's own heading, or 0
}

const (
	sentenceLength = 50
	// maxBoxes bounds the memory beside the tree. Further elements count as part of the box around them.
	maxBoxes = 100_000
)

func layOut(root *html.Node) *layout {
	blocks := countBlocks(root)
	page := &layout{boxes: make([]box, 0, min(blocks+blocks/4+8, maxBoxes)), named: map[string]hints{}}
	page.addBox(root, 0, false)
	page.headline = page.findHeadline()
	return page
}

func countBlocks(parent *html.Node) (count int) {
	for node := parent.FirstChild; node != nil; node = node.NextSibling {
		if isBlock(node) {
			count++
		}
		count += countBlocks(node)
	}
	return count
}

func (p *layout) addBox(node *html.Node, parent int32, inLink bool) {
	index, found := int32(len(p.boxes)), p.hintsOf(node)
	p.boxes = append(p.boxes, box{node: node, parent: parent, hints: found})
	p.boxes[index].inherited = found | p.boxes[parent].inherited
	p.addChildren(node, index, inLink)
	b := &p.boxes[index]
	if b.own.text > 0 {
		b.own.blocks = 1
	}
	if plain := b.own.text - b.own.linkText; plain >= sentenceLength {
		b.own.prose = plain
	}
	b.all.add(b.own)
	b.end = int32(len(p.boxes))
	if index > 0 {
		p.boxes[parent].all.add(b.all)
	}
}

func (p *layout) addChildren(parent *html.Node, index int32, inLink bool) {
	for node := parent.FirstChild; node != nil; node = node.NextSibling {
		if node.Type == html.TextNode {
			p.boxes[index].addText(node.Data, inLink)
			continue
		}
		p.read(node)
		p.boxes[index].own.count(node)
		if !isShown(node) {
			continue
		}
		linked := inLink || node.DataAtom == atom.A && attribute(node, "href") != ""
		if len(p.boxes) < maxBoxes && p.boxes[index].node.DataAtom != atom.Pre && startsBox(node) {
			p.addBox(node, index, linked)
		} else {
			p.addChildren(node, index, linked)
		}
	}
}

func startsBox(node *html.Node) bool {
	return isBlock(node) || node.DataAtom == atom.Button || holdsBlock(node)
}

func (b *box) addText(text string, inLink bool) {
	count := int32(0)
	for _, r := range text {
		if r >= 'A' && r <= 'z' {
			count++
			b.endsSentence = false
			continue
		}
		switch r {
		case ' ', '\t', '\n', '\r', '\u00a0', '|', '·', '•', '»', '›':
			continue
		case '.', '!', '?', '。', '！', '？', ',', '，', '、', ';':
			b.marks++
			b.endsSentence = true
		case '$', '€', '£', '¥', '₹':
			b.own.prices++
			b.endsSentence = false
		case '"', '”', '“', ')':
		default:
			b.endsSentence = false
		}
		count++
		if r >= '0' && r <= '9' {
			b.digits++
		} else if r >= 0x3000 && unicode.IsLetter(r) { // one of these says as much as several Latin letters
			count++
		}
	}
	b.own.text += count
	if inLink {
		b.own.linkText += count
	}
}

func (s *size) count(node *html.Node) {
	switch node.DataAtom {
	case atom.A:
		s.links++
	case atom.Img:
		s.images++
	case atom.Input, atom.Select, atom.Textarea, atom.Button:
		s.controls++
	}
}

// findHeadline picks the heading that names the page, as against the one that names the site.
func (p *layout) findHeadline() (best int32) {
	bestScore := 0.0
	for i := range p.boxes {
		b := &p.boxes[i]
		level := headingLevel(b.node)
		isAside := b.inherited&(hintAside|hintMain|hintArticle) == hintAside
		if level == 0 || level > 3 || b.all.text == 0 || b.inherited&(hintNav|hintFooter) != 0 || isAside {
			continue
		}
		score := 0.0
		if text := folded(textStart(b.node, 512)); text != "" && strings.Contains(p.title, text) {
			score = 3 * float64(utf8.RuneCountInString(text)) / float64(utf8.RuneCountInString(p.title))
			if strings.HasPrefix(p.title, text) {
				score++
			}
		}
		if level == 1 {
			score += 1.5
		}
		if score > 0 && b.inherited&(hintMain|hintArticle) != 0 {
			score += 2.5 / float64(level)
		}
		if b.all.linkText == b.all.text && b.inherited&(hintMain|hintArticle) == 0 || b.inherited&hintHidden != 0 {
			score -= 1.5
		}
		if score > max(bestScore, 1) {
			best, bestScore = int32(i), score
		}
	}
	return best
}

// holds says whether a box is, or is around, another.
func (p *layout) holds(outer, inner int32) bool { return outer <= inner && inner < p.boxes[outer].end }

func (p *layout) setKept(index int32, kept bool) {
	for i := index; i < p.boxes[index].end; i++ {
		p.boxes[i].kept = kept
	}
}

// ownText appends the start of a box's own text, up to a length in bytes.
func ownText(text []byte, parent *html.Node, limit int) []byte {
	for node := parent.FirstChild; node != nil && len(text) < limit; node = node.NextSibling {
		switch {
		case node.Type == html.TextNode:
			words := node.Data
			if len(text) == 0 {
				words = strings.TrimSpace(words[:min(len(words), 4*limit)]) + " "
			}
			text = append(text, words[:min(len(words), limit-len(text))]...)
		case node.DataAtom == atom.Br:
			text = append(text, ' ')
		case !startsBox(node) && isShown(node):
			text = ownText(text, node, limit)
		}
	}
	return text
}
