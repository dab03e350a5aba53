package content

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// hints is a set of things that an element's tag, role, class or id says it is.
type hints uint32

const (
	hintMain hints = 1 << iota
	hintArticle
	hintSection
	hintNav
	hintHeader
	hintFooter
	hintAside
	hintForm
	hintFigure
	hintList
	hintTable
	hintQuote
	hintHidden
	hintLink
	namedBody
	namedContent
	namedMenu
	namedHeader
	namedFooter
	namedSidebar
	namedAdvert
	namedRelated
	namedShare
	namedPopup
	namedSignup
	namedComment
	namedByline
	namedCaption
	namedPost
	namedProduct
	namedCard
	namedIntro
	hintCount = iota
)

// nameHints has the words that sites commonly use in classes and ids.
var nameHints = byWord(map[hints]string{
	namedBody: "articlebody articlecontent articletext entrycontent postcontent postbody posttext storybody bodytext " +
		"richtext prose markdown wysiwyg rte maincontent blogcontent contentbody",
	namedContent: "content article entry story main text body blog docs documentation",
	namedMenu: "nav navbar navigation navheader navfooter subnav topnav menu submenu mainmenu megamenu searchmenu " +
		"breadcrumb breadcrumbs pagination pager toolbar skip",
	namedHeader:  "header masthead topbar tagline slogan logo branding",
	namedFooter:  "footer copyright colophon legal disclaimer",
	namedSidebar: "sidebar aside rail secondary toc filter filters facet facets",
	namedAdvert:  "ad ads advert advertisement advertising sponsor sponsored promo banner cta",
	namedRelated: "related recommended recommendations popular trending similar latest recent teaser next prev previous " +
		"upsell crosssell more readmore",
	namedShare:   "share sharing social follow print feedback vote reactions actions",
	namedPopup:   "cookie cookies consent gdpr modal popup overlay dialog drawer dropdown tooltip",
	namedSignup:  "newsletter subscribe subscription signup login register search cart contact respond",
	namedComment: "comment comments commentlist kommentar kommentare disqus review reviews testimonial testimonials",
	namedByline:  "author byline bio meta date time tags tag categories signature user username profile avatar stats",
	namedCaption: "caption credit credits gallery slider carousel swiper slide",
	namedPost:    "forum thread topic message reply answer question discussion",
	namedProduct: "product products price sku",
	namedCard:    "card item tile grid listing result results",
	namedIntro:   "intro lead lede summary description excerpt subtitle standfirst abstract hero faq accordion specs",
})

func byWord[T comparable](lists map[T]string) map[string]T {
	words := map[string]T{}
	for value, list := range lists {
		for word := range strings.FieldsSeq(list) {
			words[word] = value
		}
	}
	return words
}

var tagHints = map[atom.Atom]hints{
	atom.Main: hintMain, atom.Article: hintArticle, atom.Section: hintSection, atom.Nav: hintNav, atom.Search: hintNav,
	atom.Header: hintHeader, atom.Footer: hintFooter, atom.Aside: hintAside, atom.Form: hintForm, atom.Button: hintForm,
	atom.Figure: hintFigure, atom.Ul: hintList, atom.Ol: hintList, atom.Dl: hintList, atom.Table: hintTable,
	atom.Blockquote: hintQuote, atom.A: hintLink,
}

var roleHints = map[string]hints{
	"main": hintMain, "article": hintArticle, "navigation": hintNav, "search": hintNav, "menu": hintNav, "menubar": hintNav,
	"banner": hintHeader, "contentinfo": hintFooter, "complementary": hintAside, "dialog": namedPopup, "alertdialog": namedPopup,
}

func (p *layout) hintsOf(node *html.Node) hints {
	found := tagHints[node.DataAtom]
	if node.DataAtom == atom.Body {
		return found // its classes describe the whole page
	}
	for _, a := range node.Attr {
		switch a.Key {
		case "role":
			found |= roleHints[a.Val]
			if a.Val == "presentation" || a.Val == "none" {
				found &^= hintMain
			}
		case "class", "itemprop", "data-testid":
			named, isKnown := p.named[a.Val]
			if !isKnown {
				named = hintsInName(a.Val)
				p.named[a.Val] = named
			}
			found |= named
		case "id":
			if strings.Count(a.Val, "-") < 3 && headingLevel(node) == 0 { // others are made from a heading's words
				found |= hintsInName(a.Val)
			}
		case "aria-modal", "popover":
			found |= namedPopup
		case "aria-hidden":
			if a.Val == "true" {
				found |= hintHidden
			}
		}
	}
	if isStyledAway(node) || isHidden(node) || isDecoration(node) {
		found |= hintHidden
	}
	if node.DataAtom == 0 { // a custom element
		found |= hintsInName(node.Data)
	}
	return found
}

// hintsInName looks up each word of a name, and each pair of words, in any of the styles a-b, a_b and aB.
func hintsInName(name string) (found hints) {
	var buffer [64]byte
	pair, second := buffer[:0], 0
	for i := 0; i <= len(name); i++ {
		c := byte(' ')
		if i < len(name) {
			c = name[i]
		}
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if len(pair) > second && (!letter || c < 'a' && name[i-1] >= 'a') {
			found |= nameHints[string(pair[second:])]
			if second > 0 {
				found |= nameHints[string(pair)]
			}
			second = copy(pair, pair[second:])
			pair = pair[:second]
		}
		if c == ' ' {
			pair, second = pair[:0], 0
		} else if letter && len(pair) < len(buffer) {
			pair = append(pair, c|0x20)
		}
	}
	return found
}

// cues is a set of things that a text's words suggest.
type cues uint8

const (
	cueLegal cues = 1 << iota
	cueAction
	cueOnward
	cueComment
	cueCredit
	cueCount = iota
)

var wordCues = byWord(map[cues]string{
	cueLegal: "cookie cookies privacy copyright reserved javascript browser affiliate advertisement " +
		"datenschutz datenschutzerklärung impressum anzeige werbung publicité publicidad",
	cueAction: "subscribe newsletter sign login log register share click follow email cart facebook twitter contact " +
		"abonnieren anmelden teilen klicken folgen drucken partager abonnez compartir suscríbete",
	cueOnward: "related more also next previous popular latest recent recommended similar " +
		"mehr ähnliche weiterlesen weitere lesen neueste thema aussi lire también relacionados",
	cueComment: "comment comments reply replies reviews kommentar kommentare antworten commentaire commentaires comentarios",
	cueCredit: "posted published updated author photo image source tags tagged ago joined " +
		"veröffentlicht autor foto bild quelle schlagwörter uhr auteur", //nolint:misspell // German
})

func cuesIn(text []byte) (found cues) {
	var buffer [32]byte
	word := buffer[:0]
	for _, r := range string(text) {
		if r == '©' {
			found |= cueLegal
		}
		if unicode.IsLetter(r) {
			word = utf8.AppendRune(word, unicode.ToLower(r))
		} else if len(word) > 0 {
			found |= wordCues[string(word)]
			word = word[:0]
		}
	}
	return found | wordCues[string(word)]
}
