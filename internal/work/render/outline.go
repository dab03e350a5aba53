package render

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/web/charset"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const (
	thinText   = 200 // bytes of main text below which a page says little
	maxHooks   = 40
	maxNesting = 512
)

var (
	placeholder = regexp.MustCompile(`(?i)^\W*((loading|please wait|l[aä]de|wird geladen|chargement|cargando|carregando|caricamento|загрузка|加载中|読み込み中).{0,24}|.{0,40}(enable|requires?|needs?) javascript.{0,40})$`)
	rootID      = regexp.MustCompile(`^(?i:_*(root|app|next|nuxt|gatsby|svelte|application)|(react|vue|q|app|main|spa)[-_]?(root|app))$`)
	// widgetName matches the empty elements that scripts fill with something else than the page.
	widgetName = regexp.MustCompile(`(?i)search|modal|dialog|popup|popover|overlay|backdrop|cookie|consent|banner|toast|tooltip|alert|notif|` +
		`menu|nav|toc|sidebar|header|footer|share|social|disqus|captcha|chat|map\b|icon|clear|spacer|progress|scroll|error|status|year|` +
		`\bads?\b|\bad[-_]|advert|theme|switch|version`)
	templateAttributes = []string{
		"v-for", "v-cloak", "v-html", "v-text", "ng-app", "data-ng-app", "ng-repeat", "ng-view", "ui-view", "x-for", "x-text", "x-html", "data-bind",
	}
)

// outline is what a page's markup says about how much of it is there, and where scripts may add more.
type outline struct {
	length     int // of all its text
	mainLength int // of the text outside menus, headers, footers and placeholders
	mainSum    uint64
	mainStart  string
	media      int // images, frames and the like

	inline         []byte   // its inline scripts
	writesInPlace  bool     // one of them, within the main text, calls document.write
	scripts        []string // the others, as it spells them
	base           string
	hasEmptyRoot   bool // of an application
	hasPlaceholder bool
	hasTemplate    bool
	hooks          []string // of empty elements: "#id", ".class", or the name of a custom one
}

func (o *outline) hasScripts() bool { return len(o.inline)+len(o.scripts) > 0 }

func (o *outline) isThin() bool { return o.mainLength < thinText }

// isShell tells whether the page is nothing without its scripts.
func (o *outline) isShell() bool {
	return o.hasScripts() && (o.isThin() && (o.hasEmptyRoot || o.hasPlaceholder) || o.mainLength+o.media == 0)
}

// awaitsContent tells whether the markup alone shows that scripts are to fill the page.
func (o *outline) awaitsContent() bool {
	return o.isShell() || o.hasScripts() && (o.hasEmptyRoot || o.hasPlaceholder || o.hasTemplate)
}

// container is an open element that may turn out to be empty.
type container struct {
	name           string
	isAside        bool // nothing in it is main text
	id, class      string
	isRoot         bool
	hasPlaceholder bool
	content, mark  int // how much content and how many hooks the page had at its start
}

type outliner struct {
	outline
	tokens   *html.Tokenizer
	open     []container
	asides   int
	mainHash xxh3.Hasher
}

func outlineOf(source parse.Source) outline {
	markup, _ := charset.Decode(source.Body, source.ContentType, charset.HTML)
	o := outliner{tokens: html.NewTokenizer(bytes.NewReader(markup))}
	for {
		switch kind := o.tokens.Next(); kind {
		case html.ErrorToken:
			o.closeFrom(0)
			o.mainSum = o.mainHash.Sum64()
			return o.outline
		case html.TextToken:
			o.addText(bytes.TrimSpace(o.tokens.Raw()))
		case html.StartTagToken, html.SelfClosingTagToken:
			o.start(kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			name, _ := o.tokens.TagName()
			o.end(name)
		}
	}
}

func (o *outliner) addText(text []byte) {
	const longestPlaceholder = 100
	o.length += len(text)
	if len(text) == 0 || o.asides > 0 {
		return
	}
	if box, isFirst := o.boxBegun(); isFirst && len(text) < longestPlaceholder && placeholder.Match(text) {
		box.hasPlaceholder = true // whether it holds no more is known at its end
		return
	}
	o.mainLength += len(text)
	_, _ = o.mainHash.Write(text)
	if len(o.mainStart) < thinText {
		o.mainStart += string(text[:min(len(text), thinText)]) + " "
	}
}

func (o *outliner) content() int { return o.mainLength + o.media }

// boxBegun gives the innermost container that is more than a line of text, and whether it has no content yet.
func (o *outliner) boxBegun() (box *container, isEmpty bool) {
	for i := len(o.open) - 1; i >= 0; i-- {
		box = &o.open[i]
		if box.id != "" || box.name != "p" && box.name != "span" && box.name != "h1" {
			return box, box.content == o.content() && box.name != "pre"
		}
	}
	return &container{}, o.content() == 0
}

func (o *outliner) start(isSelfClosing bool) {
	name, hasAttributes := o.tokens.TagName()
	tag, isCustom := atom.Lookup(name), bytes.IndexByte(name, '-') > 0
	element := container{content: o.content(), mark: len(o.hooks), isRoot: tag == atom.Main}
	switch tag {
	case atom.Script:
		o.addScript(o.attributes(hasAttributes))
		return
	case atom.Style, atom.Title, atom.Noscript, atom.Textarea:
		o.skipRawText()
		return
	case atom.Img, atom.Frame, atom.Iframe, atom.Video, atom.Audio, atom.Object, atom.Embed, atom.Input:
		if o.asides == 0 {
			o.media++
		}
		return
	case atom.Base:
		o.base = cmp.Or(o.base, o.attributes(hasAttributes)["href"])
		return
	case atom.Nav, atom.Header, atom.Footer, atom.Aside, atom.Dialog, atom.Template, atom.Svg, atom.Button, atom.Select:
		element.isAside = true
	case atom.Html, atom.Body, atom.Li, atom.Tr:
		o.noteAttributes(o.attributes(hasAttributes))
		return
	case atom.Div, atom.Main, atom.Section, atom.Article, atom.Ul, atom.Ol, atom.Dl, atom.Table, atom.Tbody, atom.Pre, atom.P, atom.Span, atom.H1:
	default:
		if !isCustom {
			return
		}
	}
	element.name = cmp.Or(tag.String(), string(name))
	attributes := o.attributes(hasAttributes)
	o.noteAttributes(attributes)
	_, isHidden := attributes["hidden"]
	element.id, element.isAside = attributes["id"], element.isAside || isHidden || asideRoles[attributes["role"]]
	element.isRoot = element.isRoot || attributes["role"] == "main" || rootID.MatchString(element.id) || isCustom && rootID.MatchString(element.name)
	if tag != atom.Span && tag != atom.P {
		element.class = attributes["class"]
	}
	if len(o.open) < maxNesting && !(isSelfClosing && tag == atom.Svg) {
		o.open = append(o.open, element)
		if element.isAside {
			o.asides++
		}
	}
}

var asideRoles = map[string]bool{"navigation": true, "banner": true, "contentinfo": true, "dialog": true, "search": true}

func (o *outliner) attributes(more bool) map[string]string {
	if !more {
		return nil
	}
	attributes := map[string]string{}
	for more {
		var key, value []byte
		key, value, more = o.tokens.TagAttr()
		attributes[string(key)] = string(value)
	}
	return attributes
}

func (o *outliner) noteAttributes(attributes map[string]string) {
	for name, value := range attributes {
		switch {
		case name == "onload":
			o.inline = append(o.inline, value+";"...)
		case o.asides > 1 || o.asides == 1 && name != "x-for": // which stands on a <template>
		case slices.Contains(templateAttributes, name), name == "hx-trigger" && strings.Contains(value, "load"):
			o.hasTemplate = true
		}
	}
}

// skipRawText gives the content of an element that holds no tags.
func (o *outliner) skipRawText() []byte {
	if o.tokens.Next() == html.TextToken {
		return o.tokens.Raw()
	}
	return nil
}

func (o *outliner) addScript(attributes map[string]string) {
	code, kind := o.skipRawText(), strings.ToLower(strings.TrimSpace(attributes["type"]))
	switch {
	case kind != "" && kind != "module" && !strings.Contains(kind, "script") && kind != "text/babel":
	case attributes["src"] != "":
		o.scripts = append(o.scripts, attributes["src"])
	default:
		o.inline = append(append(o.inline, code...), '\n')
		writes := bytes.Contains(code, []byte("document.write")) && !bytes.Contains(code, []byte("<scr")) && !bytes.Contains(code, []byte("Year"))
		o.writesInPlace = o.writesInPlace || writes && o.asides == 0
	}
}

func (o *outliner) end(name []byte) {
	const reach = 8 // past elements that were left open
	for i := len(o.open) - 1; i >= max(0, len(o.open)-reach); i-- {
		if o.open[i].name == string(name) {
			o.closeFrom(i)
			return
		}
	}
}

func (o *outliner) closeFrom(depth int) {
	for len(o.open) > depth {
		element := o.open[len(o.open)-1]
		o.open = o.open[:len(o.open)-1]
		switch {
		case element.isAside:
			o.asides--
		case o.asides == 0 && element.content == o.content():
			o.noteEmpty(element)
		}
	}
}

func (o *outliner) noteEmpty(element container) {
	o.hasEmptyRoot = o.hasEmptyRoot || element.isRoot
	if element.name == "tbody" && element.id == "" && len(o.open) > 0 {
		element.id = o.open[len(o.open)-1].id
	}
	if widgetName.MatchString(element.id + " " + element.class + " " + element.name) {
		o.hooks = o.hooks[:min(len(o.hooks), element.mark)] // those within it are the widget's too
		return
	}
	o.hasPlaceholder = o.hasPlaceholder || element.hasPlaceholder
	var hooks []string
	if element.id != "" {
		hooks = append(hooks, "#"+element.id)
	}
	for class := range strings.FieldsSeq(element.class) {
		hooks = append(hooks, "."+class)
	}
	if strings.Contains(element.name, "-") {
		hooks = append(hooks, element.name)
	}
	for _, hook := range hooks {
		if len(o.hooks) < maxHooks && !slices.Contains(o.hooks, hook) {
			o.hooks = append(o.hooks, hook)
		}
	}
}
