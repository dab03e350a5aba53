package parse

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// The attributes in which common lazy loaders keep what they later move to src, srcset or a background.
var (
	lazySources     = []string{"data-src", "data-lazy-src", "data-original", "data-lazy", "data-echo", "data-src-retina"}
	lazySourceSets  = []string{"data-srcset", "data-lazy-srcset", "data-original-set"}
	lazyBackgrounds = []string{"data-bg", "data-bg-hidpi", "data-background", "data-background-image", "data-poster"}
)

// preloadKinds is by the "as" of a <link rel=preload>.
var preloadKinds = map[string]AssetKind{
	"style": AssetStyle, "script": AssetScript, "image": AssetImage, "font": AssetFont, "fetch": AssetData,
	"audio": AssetMedia, "video": AssetMedia, "track": AssetMedia,
}

// tagAttributes holds the first value of each of a tag's attributes.
type tagAttributes map[string]string

func (a tagAttributes) read(tokens *html.Tokenizer, more bool) {
	clear(a)
	for more && len(a) < maxAttributes {
		var name, value []byte
		name, value, more = tokens.TagAttr()
		if _, repeated := a[string(name)]; !repeated {
			a[string(name)] = string(value)
		}
	}
}

func (a tagAttributes) keyword(name string) string {
	return strings.ToLower(strings.Trim(a[name], whitespace))
}

func (f *assetFinder) readMarkup(markup []byte) {
	tokens, attributes := html.NewTokenizer(bytes.NewReader(markup)), tagAttributes{}
	var inStyle, inPlayer bool
	var foreign, inert int // open <svg> and <math> elements, and <template> elements whose content nothing loads
	for {
		token := tokens.Next()
		switch token {
		case html.ErrorToken:
			return
		case html.TextToken:
			if inStyle && inert == 0 {
				f.readCSS(tokens.Text())
			}
		case html.EndTagToken:
			switch name, _ := tokens.TagName(); string(name) {
			case "template":
				inert = max(0, inert-1)
			case "svg", "math":
				foreign = max(0, foreign-1)
			case "audio", "video":
				inPlayer = false
			}
			inStyle = false
		case html.StartTagToken, html.SelfClosingTagToken:
			name, hasAttributes := tokens.TagName()
			attributes.read(tokens, hasAttributes)
			if inert == 0 && hasAttributes {
				f.readElement(string(name), attributes, inPlayer)
			}
			if token == html.SelfClosingTagToken && (f.xml || foreign > 0 || string(name) == "svg") {
				tokens.NextIsNotRawText()
				continue
			}
			switch string(name) {
			case "noscript": // for a reader without scripts, and often the one plain copy of a lazy image
				tokens.NextIsNotRawText()
			case "template":
				if inert > 0 || attributes["shadowrootmode"] == "" {
					inert++
				}
			case "svg", "math":
				foreign++
			case "audio", "video":
				inPlayer = true
			case "style":
				inStyle = slices.Contains([]string{"", "text/css"}, attributes.keyword("type"))
			}
		}
	}
}

func (f *assetFinder) readElement(name string, attributes tagAttributes, inPlayer bool) {
	switch name {
	case "base":
		if !f.hasBase {
			f.base, f.hasBase = attributes["href"]
		}
	case "link":
		f.readLink(attributes)
	case "script":
		if isProgram([]byte(attributes["type"])) {
			f.add(cmp.Or(attributes["src"], attributes["href"], attributes["xlink:href"]), AssetScript)
		}
	case "img", "amp-img":
		f.readImage(attributes)
	case "source":
		if inPlayer {
			f.add(attributes["src"], AssetMedia)
		} else {
			f.readImage(attributes)
		}
	case "image", "use", "feimage": // SVG's, but HTML reads <image src> as <img>
		f.add(cmp.Or(attributes["href"], attributes["xlink:href"], attributes["src"]), AssetImage)
	case "input":
		if attributes.keyword("type") == "image" {
			f.add(attributes["src"], AssetImage)
		}
	case "audio", "video", "track":
		f.add(attributes["poster"], AssetImage)
		f.add(attributes["src"], AssetMedia)
	case "embed", "object": // with any other type it is a link to a document
		if href := cmp.Or(attributes["data"], attributes["src"]); strings.HasPrefix(attributes.keyword("type"), "image/") {
			f.add(href, AssetImage)
		} else if notADocument.MatchString(attributes["type"]) {
			f.add(href, AssetMedia)
		}
	case "body", "table", "tr", "td", "th":
		f.add(attributes["background"], AssetImage)
	case "iframe":
		if inner := attributes["srcdoc"]; inner != "" && f.nesting < maxInlineNesting {
			f.nesting++
			f.readMarkup([]byte(inner))
			f.nesting--
		}
	}
	f.readCSS([]byte(attributes["style"]))
	for _, name := range lazyBackgrounds {
		if value := attributes[name]; strings.Contains(value, "url(") {
			f.readCSS([]byte(value))
		} else if looksLikeFile(value) {
			f.add(value, AssetImage)
		}
	}
}

func (f *assetFinder) readLink(attributes tagAttributes) {
	for relation := range strings.FieldsFuncSeq(attributes.keyword("rel"), isListSeparator) {
		switch relation {
		case "stylesheet":
			f.add(attributes["href"], AssetStyle)
		case "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon":
			f.add(attributes["href"], AssetIcon)
		case "manifest":
			f.add(attributes["href"], AssetData)
		case "modulepreload":
			f.add(attributes["href"], AssetScript)
		case "preload":
			if kind := preloadKinds[attributes.keyword("as")]; kind != "" {
				f.add(attributes["href"], kind)
				f.readSourceSet(attributes["imagesrcset"])
			}
		}
	}
}

func (f *assetFinder) readImage(attributes tagAttributes) {
	f.add(attributes["src"], AssetImage)
	f.readSourceSet(attributes["srcset"])
	for _, name := range lazySources {
		if looksLikeFile(attributes[name]) {
			f.add(attributes[name], AssetImage)
		}
	}
	for _, name := range lazySourceSets {
		if looksLikeFile(attributes[name]) {
			f.readSourceSet(attributes[name])
		}
	}
}

// looksLikeFile tells a URL from the flags, colours and templates that sites keep in attributes of the same names.
func looksLikeFile(value string) bool {
	return strings.ContainsAny(value, "./") && !strings.ContainsAny(value, "{<") &&
		!strings.HasPrefix(value, "rgb") && !strings.HasPrefix(value, "hsl") && !strings.Contains(value, "gradient(")
}

// readSourceSet follows the HTML standard, by which a URL ends at white space, and so may hold commas.
func (f *assetFinder) readSourceSet(set string) {
	for {
		set = strings.TrimLeft(set, whitespace+",")
		if set == "" {
			return
		}
		href, descriptors := set, ""
		if end := strings.IndexAny(set, whitespace); end >= 0 {
			href, descriptors = set[:end], set[end:]
		}
		f.add(strings.TrimRight(href, ","), AssetImage)
		set = descriptors
		if !strings.HasSuffix(href, ",") {
			_, set, _ = strings.Cut(descriptors, ",")
		}
	}
}
