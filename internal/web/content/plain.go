package content

import (
	"regexp"
	"slices"

	"golang.org/x/net/html/atom"
)

// isPlain says whether a page is a document with little around it, as a manual's is. Such a page has no adverts or
// teasers to tell from its text, so only what is clearly not content is taken away.
func (p *layout) isPlain() bool {
	const manyScripts, littleText = 16, 300
	return !p.dressed && p.scripts < manyScripts || p.boxes[0].all.text < littleText
}

// isShell tells a page that waits for a script to fill it, and whose metadata says much more than it does.
func (p *layout) isShell() bool {
	page := p.boxes[0].all
	return page.text < 4*sentenceLength && len(p.standIn) > 2*max(int(page.text), sentenceLength)
}

// keepByMarkup trusts a page that marks its main content, and keeps whatever is in doubt.
func (p *layout) keepByMarkup() {
	p.setKept(0, false)
	scope := int32(0)
	for i := range p.boxes {
		if b := &p.boxes[i]; b.hints&hintMain != 0 && b.all.text > 0 && b.inherited&hintHidden == 0 {
			scope = int32(i)
			break
		}
	}
	p.keepUnmarked(scope)
	if scope == 0 {
		p.omitLinkBars(1, 1)
		p.omitLinkBars(int32(len(p.boxes))-1, -1)
		p.omitLogos()
	}
	p.keepHeadline()
}

// keepUnmarked keeps a box, less those within it that are marked as being around the content.
func (p *layout) keepUnmarked(scope int32) {
	p.setKept(scope, true)
	for i := scope + 1; i < p.boxes[scope].end; i++ {
		if p.isAround(i) {
			p.setKept(i, false)
			i = p.boxes[i].end - 1
		}
	}
}

var (
	// An id is often made from a heading's words, so it must match as a whole.
	aroundID = regexp.MustCompile(`(?i)^((site|page|main|top|left|right)[_-]?)?` +
		`(nav|navbar|navigation|menu|sidebar|breadcrumbs?|header|footer|masthead|ads?|comments|tagline|slogan|cookie[_-]?\w+)$`)
	aroundClass = regexp.MustCompile(`(?i)(^|[\s_-])(sidebar|footer|masthead|tagline|slogan|ads?|advert|advertisement|cookies?|` +
		`consent|share|social|related|newsletter|comments)($|[\s_-])|(^|\s)(site-)?header($|\s)`)
	widgetClass = regexp.MustCompile(`(?i)(^|\s)(breadcrumbs?|pagination|ads?|advert|advertisement|newsletter|` +
		`(share|social|related|cookie)[_-]\w+)($|\s)`)
)

// isAround tells the parts around the content. As in ARIA, a header, footer or aside within content belongs to it.
func (p *layout) isAround(index int32) bool {
	b := &p.boxes[index]
	inContent := p.boxes[b.parent].inherited&(hintMain|hintArticle|hintSection) != 0
	switch {
	case p.isConcealed(index), isStyledAway(b.node) && attribute(b.node, "id") == "" && !p.isMost(index):
		return true // a script may show one that has an id
	case b.hints&hintNav != 0:
		return !p.isListing(index) && (!inContent || !hasClass(b.node, "contents"))
	case b.node.DataAtom == atom.Button:
		return headingLevel(p.boxes[b.parent].node) == 0 && attribute(b.node, "aria-expanded") == ""
	case b.hints&(hintHeader|hintFooter|hintAside) != 0 && !inContent:
		return true
	case !isContainer(b) || p.isMost(index) && b.all.prose > 0 || p.headline > 0 && p.holds(index, p.headline):
		return false // a wrapper, as with class="has-sidebar"
	case b.hints < namedMenu:
		return false
	}
	class := classOf(b.node)
	if inContent {
		const namedWidget = namedMenu | namedAdvert | namedSignup | namedShare | namedRelated | namedPopup
		return b.hints&namedWidget != 0 && widgetClass.MatchString(class)
	}
	return hintsInName(class)&namedMenu != 0 || aroundClass.MatchString(class) ||
		aroundID.MatchString(attribute(b.node, "id"))
}

// isListing says whether a box of links is what its page is for, as in a table of contents.
func (p *layout) isListing(index int32) bool {
	b := &p.boxes[index]
	return b.inherited&hintMain != 0 && p.isMost(index) && p.headline > 0 && p.headline < index && b.all.links > 10
}

// isMost says whether a box has most of the page's text.
func (p *layout) isMost(index int32) bool { return p.boxes[index].all.text > p.boxes[0].all.text/2 }

// isConcealed tells a hidden box, unless it is a tab, or the page itself as it waits for a script to show it.
func (p *layout) isConcealed(index int32) bool {
	b := &p.boxes[index]
	return b.hints&hintHidden != 0 && isHidden(b.node) && attribute(b.node, "role") != "tabpanel" &&
		b.all.prose <= max(p.boxes[0].all.prose/2, 10*sentenceLength)
}

func isContainer(b *box) bool {
	switch b.node.DataAtom {
	case atom.Div, atom.Ul, atom.Ol, atom.Table, atom.P, atom.Center, atom.Form:
		return true
	}
	return false
}

// omitLinkBars omits the boxes of nothing but links that come before the first other text, or after the last.
func (p *layout) omitLinkBars(start, step int32) {
	for i := start; i > 0 && int(i) < len(p.boxes); i += step {
		if !p.boxes[i].kept || p.boxes[i].own.text == 0 {
			continue
		}
		bar := int32(0)
		for up := i; up > 0 && p.boxes[up].all.text == p.boxes[up].all.linkText; up = p.boxes[up].parent {
			b := &p.boxes[up]
			// A list that ends a page is more often its table of contents than a menu.
			isList := step < 0 && p.boxes[i].inherited&hintList != 0
			if isContainer(b) && !isList && b.all.links >= 3 && b.all.text <= p.boxes[0].all.text/3 &&
				b.inherited&(hintArticle|hintSection) == 0 && !p.holds(up, p.headline) {
				bar = up
			}
		}
		if bar == 0 {
			return
		}
		p.setKept(bar, false)
	}
}

// omitLogos omits the boxes that come before any text, and still have links.
func (p *layout) omitLogos() {
	first := int32(slices.IndexFunc(p.boxes, func(b box) bool { return b.kept && b.own.text > 0 }))
	for i := int32(1); i < first; i++ {
		if b := &p.boxes[i]; b.end <= first && b.all.links > 0 && b.inherited&(hintArticle|hintFigure) == 0 {
			b.kept = false
		}
	}
}

// keepHeadline keeps the page's heading, and the introduction that shares a header with it.
func (p *layout) keepHeadline() {
	if p.headline == 0 || p.isConcealed(p.headline) {
		return
	}
	p.setKept(p.headline, true)
	header := p.headline
	for header > 0 && p.boxes[header].hints&(hintHeader|namedHeader|namedIntro) == 0 {
		header = p.boxes[header].parent
	}
	if header == 0 || p.isMost(header) && !p.isPlain() {
		return
	}
	for i := p.boxes[p.headline].end; i < p.boxes[header].end; i++ {
		b := &p.boxes[i]
		isIntro := b.node.DataAtom == atom.P && b.own.prose > 0 && b.endsSentence && b.hints&namedByline == 0
		switch {
		case p.isAround(i) || b.hints&(hintFigure|hintHidden) != 0:
			i = b.end - 1
		case isIntro || p.isPlain() && b.own.text > b.own.linkText:
			b.kept = true
		}
	}
}
