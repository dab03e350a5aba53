package parse

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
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

func (a tagAttributes) read(tag *element) {
	clear(a)
	for _, found := range slices.Backward(tag.attributes) {
		a[strings.ToLower(string(found.name))] = string(unescapeAttribute(found.value))
	}
}

// mayLoad is false for most tags, which have only attributes that never name an asset.
func mayLoad(tag *element) bool {
	return slices.ContainsFunc(tag.attributes, func(found attribute) bool {
		switch string(found.name) {
		case "class", "id", "title", "name", "target", "role", "align", "valign", "width", "colspan", "tabindex":
			return false
		case "href":
			return tag.name != atom.A
		}
		return true
	})
}

func (a tagAttributes) keyword(name string) string {
	return strings.ToLower(strings.Trim(a[name], whitespace))
}

func (f *assetFinder) readMarkup(markup []byte) {
	c := acquireCollector("")
	defer c.release()
	s, attributes := scanner{markup: markup, out: c, tag: &c.scratch, keepsAttributes: true}, tagAttributes{}
	s.tag.escaped = true
	var token Token
	var inPlayer bool
	var foreign, inert int // open <svg> and <math> elements, and <template> elements whose content nothing loads
	for s.at < len(markup) {
		if isToken := s.readToken(&token); !isToken || token.Kind == TextToken {
			continue
		}
		if token.Kind == EndTag {
			switch token.Atom {
			case atom.Template:
				inert = max(0, inert-1)
			case atom.Svg, atom.Math:
				foreign = max(0, foreign-1)
			case atom.Audio, atom.Video:
				inPlayer = false
			}
			continue
		}
		if inert == 0 && mayLoad(s.tag) {
			attributes.read(s.tag)
			f.readElement(strings.ToLower(string(token.Name)), attributes, inPlayer)
		}
		if token.SelfClosing && (f.xml || foreign > 0 || token.Atom == atom.Svg) {
			s.at -= len(token.Text) // it has no content
			continue
		}
		switch token.Atom {
		case atom.Template:
			if inert > 0 || len(token.Attribute("shadowrootmode")) == 0 {
				inert++
			}
		case atom.Svg, atom.Math:
			foreign++
		case atom.Audio, atom.Video:
			inPlayer = true
		case atom.Style:
			if language := bytes.Trim(token.Attribute("type"), whitespace); inert == 0 && (len(language) == 0 || equalFold(language, "text/css")) {
				f.readCSS(token.Text)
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
