package render

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const (
	thinText   = 200 // bytes of main text below which a page says little
	bareText   = 100 // and below which it has little more than a heading
	sparseText = 80  // and below which an element may hold only a placeholder
	maxHooks   = 40
	maxNesting = 512
)

var (
	loadingWords = []string{
		"loading", "please wait", "lädt", "wird geladen", "chargement", "cargando", "carregando", "caricamento", "Загрузка", "加载中", "読み込み中",
	}
	asksForScripts = regexp.MustCompile(`(?i)(enable|requires?|needs?) javascript`)
	rootName       = regexp.MustCompile(`^(?i:#_*(root|app|_next|nuxt|gatsby|svelte|application)|#?(react|vue|q|app|main|spa)[-_]?(root|app))$`)
	articleName    = regexp.MustCompile(`(?i)^(article|#(main|page)?[-_]?(content|article|post))$`)
	// widgetWords are in the names of the empty elements that scripts fill with something else than the page.
	widgetWords = strings.Fields(`search modal dialog popup popover overlay backdrop cookie consent banner toast tooltip alert notif
		menu nav sidebar header footer share social disqus captcha chat icon clear spacer progress scroll error year advert theme switch version`)
	templateAttributes = map[string]bool{
		"v-for": true, "v-cloak": true, "v-html": true, "v-text": true, "x-for": true, "x-text": true, "x-html": true, "data-bind": true,
		"ng-app": true, "data-ng-app": true, "ng-repeat": true, "ng-view": true, "ui-view": true,
	}
	asideRoles = map[string]bool{"navigation": true, "banner": true, "contentinfo": true, "dialog": true, "search": true}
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
	hasSparseRoot  bool
	hooks          []string // of empty elements: "#id", ".class", "[data-name", or the name of a custom one
	sparse         [][]byte // the ids of elements with little in them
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

func (o *outline) isBare() bool { return o.mainLength < bareText }

// lacksArticle tells whether the place for the page's own text is empty, whatever stands around it.
func (o *outline) lacksArticle() bool {
	return o.hasSparseRoot || slices.ContainsFunc(o.hooks, articleName.MatchString)
}

// container is an open element that may turn out to be empty.
type container struct {
	atom           atom.Atom
	name           []byte
	id, class      []byte
	data           [][]byte // the names of its data attributes
	isAside        bool     // nothing in it is main text
	isMain         bool
	placeholder    []byte // a text such as "Loading…" with which it begins
	content, hooks int    // how much of each the page had at its start
}

func (c *container) isLine() bool {
	return c.atom == atom.P || c.atom == atom.Span || c.atom == atom.H1
}

type outliner struct {
	outline
	open        []container
	page        container // for the text outside all others
	asides      int
	sought      []string // hooks
	hasSought   bool
	saysLoading bool // in a way that a page about loading might too
}

func outlineOf(source parse.Source) outline {
	var o outliner
	o.read(source)
	return o.outline
}

// hasInMainText tells whether a page has an element with one of some hooks, outside its menus, header and footer.
func hasInMainText(source parse.Source, hooks []string) bool {
	var o outliner
	for _, hook := range hooks {
		if bytes.Contains(source.Body, []byte(strings.TrimLeft(hook, "#.["))) {
			o.sought = append(o.sought, hook)
		}
	}
	if len(o.sought) > 0 {
		o.read(source)
	}
	return o.hasSought
}

func hasHook(token *parse.Token, hook string) bool {
	switch name := hook[1:]; hook[0] {
	case '#':
		return string(token.Attribute("id")) == name
	case '.':
		return slices.Contains(strings.Fields(string(token.Attribute("class"))), name)
	case '[':
		for attribute := range token.Attributes {
			if string(attribute) == name {
				return true
			}
		}
		return false
	}
	return string(token.Name) == hook
}

func (o *outliner) read(source parse.Source) {
	for token := range parse.Tokens(source) {
		switch token.Kind {
		case parse.TextToken:
			o.addText(bytes.TrimSpace(token.Text))
		case parse.StartTag:
			o.start(token)
		case parse.EndTag:
			o.end(token)
		}
	}
	o.closeFrom(0)
	o.hasPlaceholder = o.hasPlaceholder || o.saysLoading && o.isThin()
}

func (o *outliner) addText(text []byte) {
	o.length += len(text)
	if len(text) == 0 || o.asides > 0 {
		return
	}
	if box, isEmpty := o.innermostBox(); isEmpty && isPlaceholder(text) {
		box.placeholder = text // whether it holds no more is known at its end
		return
	}
	o.mainLength += len(text)
	o.mainSum = o.mainSum*31 + xxh3.Hash(text)
	if len(o.mainStart) < thinText {
		o.mainStart += string(text[:min(len(text), thinText)]) + " "
	}
}

func isPlaceholder(text []byte) bool {
	var buffer [100]byte
	if len(text) > len(buffer) {
		return false
	}
	lowered := buffer[:copy(buffer[:], text)]
	for i, c := range lowered {
		if 'A' <= c && c <= 'Z' {
			lowered[i] += 'a' - 'A'
		}
	}
	const tail = 24 // as in "Loading the catalogue…"
	for _, word := range loadingWords {
		if len(lowered) >= len(word) && len(lowered) <= len(word)+tail && string(lowered[:len(word)]) == word {
			return true
		}
	}
	return bytes.Contains(lowered, []byte(" javascript")) && asksForScripts.Match(text)
}

func (o *outliner) content() int { return o.mainLength + o.media }

// innermostBox gives the container that is more than a line of text, and whether it has no content yet.
func (o *outliner) innermostBox() (box *container, isEmpty bool) {
	for i := len(o.open) - 1; i >= 0; i-- {
		if box = &o.open[i]; len(box.id) > 0 || !box.isLine() {
			return box, box.content == o.content() && box.atom != atom.Pre
		}
	}
	return &o.page, o.content() == 0
}

func isContainer(token *parse.Token) bool {
	switch token.Atom {
	case atom.Div, atom.Main, atom.Section, atom.Article, atom.Ul, atom.Ol, atom.Dl, atom.Table, atom.Tbody, atom.Pre, atom.P, atom.Span, atom.H1:
		return true
	case 0:
		return bytes.IndexByte(token.Name, '-') > 0
	}
	return isAside(token.Atom)
}

func isAside(tag atom.Atom) bool {
	switch tag {
	case atom.Nav, atom.Header, atom.Footer, atom.Aside, atom.Dialog, atom.Template, atom.Svg, atom.Button, atom.Select, atom.Noscript:
		return true
	}
	return false
}

func (o *outliner) start(token *parse.Token) {
	for _, hook := range o.sought {
		o.hasSought = o.hasSought || o.asides == 0 && !isAside(token.Atom) && hasHook(token, hook)
	}
	switch token.Atom {
	case atom.Script:
		o.addScript(token)
	case atom.Img, atom.Frame, atom.Iframe, atom.Video, atom.Audio, atom.Object, atom.Embed, atom.Input:
		if o.asides == 0 {
			o.media++
		}
	case atom.Base:
		o.base = cmp.Or(o.base, string(token.Attribute("href")))
	case atom.Html, atom.Body, atom.Li, atom.Tr:
		o.readAttributes(token, &container{})
	}
	if !isContainer(token) || len(o.open) == maxNesting || token.SelfClosing && token.Atom == atom.Svg {
		return
	}
	element := container{atom: token.Atom, name: token.Name, isAside: isAside(token.Atom), isMain: token.Atom == atom.Main, content: o.content(), hooks: len(o.hooks)}
	o.readAttributes(token, &element)
	o.open = append(o.open, element)
	if element.isAside {
		o.asides++
	}
}

func (o *outliner) readAttributes(token *parse.Token, element *container) {
	for name, value := range token.Attributes {
		switch string(name) {
		case "id":
			element.id = value
		case "class":
			element.class = value
		case "hidden":
			element.isAside = true
		case "role":
			element.isAside, element.isMain = element.isAside || asideRoles[string(value)], element.isMain || string(value) == "main"
		case "onload":
			o.inline = append(append(o.inline, value...), ';')
		case "hx-trigger":
			o.hasTemplate = o.hasTemplate || o.asides == 0 && bytes.Contains(value, []byte("load"))
		case "aria-busy":
			o.hasTemplate = o.hasTemplate || o.asides == 0 && string(value) == "true"
		default:
			o.hasTemplate = o.hasTemplate || o.asides == 0 && templateAttributes[string(name)]
			if bytes.HasPrefix(name, []byte("data-")) {
				element.data = append(element.data, name)
			}
		}
	}
}

func (o *outliner) addScript(token *parse.Token) {
	code, src := token.Text, token.Attribute("src")
	switch kind := strings.ToLower(strings.TrimSpace(string(token.Attribute("type")))); {
	case kind != "" && kind != "module" && kind != "text/babel" && !strings.Contains(kind, "script"):
	case len(src) > 0:
		o.scripts = append(o.scripts, string(src))
	default:
		o.inline = append(append(o.inline, code...), '\n')
		// Other uses are to load a script, and to keep a copyright's year up to date.
		writes := bytes.Contains(code, []byte("document.write")) && !containsAny(code, []string{"<scr", "Year"})
		o.writesInPlace = o.writesInPlace || writes && o.asides == 0
	}
}

func (o *outliner) end(token *parse.Token) {
	const reach = 8 // past elements that were left open
	if !isContainer(token) {
		return
	}
	for i := len(o.open) - 1; i >= max(0, len(o.open)-reach); i-- {
		if open := &o.open[i]; open.atom == token.Atom && (token.Atom != 0 || bytes.EqualFold(open.name, token.Name)) {
			o.closeFrom(i)
			return
		}
	}
}

func (o *outliner) closeFrom(depth int) {
	for len(o.open) > depth {
		element := &o.open[len(o.open)-1]
		o.open = o.open[:len(o.open)-1]
		switch {
		case element.isAside:
			o.asides--
		case o.asides == 0 && element.content == o.content():
			o.noteEmpty(element)
		case o.asides == 0 && len(element.id) > 0 && o.content()-element.content < sparseText && len(o.sparse) < maxHooks:
			o.sparse = append(o.sparse, element.id)
			o.hasSparseRoot = o.hasSparseRoot || element.atom == atom.Div && rootName.MatchString("#"+string(element.id))
		}
	}
}

func (o *outliner) noteEmpty(element *container) {
	if element.atom == atom.Tbody && len(element.id) == 0 && len(o.open) > 0 {
		element.id = o.open[len(o.open)-1].id
	}
	var hooks []string
	if len(element.id) > 0 {
		hooks = append(hooks, "#"+string(element.id))
	}
	if element.atom == 0 {
		hooks = append(hooks, string(element.name))
	}
	o.hasEmptyRoot = o.hasEmptyRoot || element.isMain || slices.ContainsFunc(hooks, rootName.MatchString)
	if element.atom == atom.Article {
		hooks = append(hooks, "article")
	}
	if !element.isLine() {
		for class := range bytes.FieldsSeq(element.class) {
			hooks = append(hooks, "."+string(class))
		}
	}
	if slices.ContainsFunc(hooks, isWidget) {
		o.hooks = o.hooks[:min(len(o.hooks), element.hooks)] // those within it are the widget's too
		return
	}
	for _, name := range element.data {
		if hook := "[" + string(name); !isWidget(hook) {
			hooks = append(hooks, hook)
		}
	}
	if text := string(element.placeholder); text != "" {
		isPlain := strings.HasSuffix(text, "...") || strings.HasSuffix(text, "…") || strings.HasSuffix(text, "&hellip;")
		o.saysLoading, o.hasPlaceholder = true, o.hasPlaceholder || isPlain
	}
	for _, hook := range hooks {
		if len(o.hooks) < maxHooks && !slices.Contains(o.hooks, hook) {
			o.hooks = append(o.hooks, hook)
		}
	}
}

func isWidget(hook string) bool {
	hook = strings.ToLower(hook)
	first, _, _ := strings.Cut(strings.ReplaceAll(hook[1:], "_", "-"), "-")
	return slices.Contains([]string{"ad", "ads", "toc", "map"}, first) || slices.ContainsFunc(widgetWords, func(word string) bool { return strings.Contains(hook, word) })
}
