package parse

import (
	"bytes"
	"strings"

	"github.com/crawlplan/crawlplan/internal/web/charset"
)

// AssetKind says what a page uses an asset for.
type AssetKind string

// The kinds of asset.
const (
	AssetStyle  AssetKind = "style"
	AssetScript AssetKind = "script"
	AssetImage  AssetKind = "image"
	AssetIcon   AssetKind = "icon"
	AssetFont   AssetKind = "font"
	AssetMedia  AssetKind = "media" // audio, video and subtitles
	AssetData   AssetKind = "data"  // a web app manifest, or what a script requests
)

// Asset is a file that a page or a style sheet loads.
type Asset struct {
	URL  string // an absolute http or https URL, with no fragment, user or password
	Href string // as it is first spelled, with its character references or CSS escapes decoded
	Kind AssetKind
}

// PageAssets lists what an HTML or XHTML page loads, each URL once and in the page's order. It gives nil for any other
// type. The limits on a page's links hold for its assets too.
func PageAssets(source Source) []Asset {
	mediaType, syntax := source.MediaType(), charset.HTML
	if mediaType == typeXHTML {
		syntax = charset.XML
	} else if mediaType != typeHTML {
		return nil
	}
	markup, encoding := charset.Decode(source.Body, source.ContentType, syntax)
	finder := assetFinder{xml: mediaType == typeXHTML}
	finder.readMarkup(markup)
	base := newResolver(source.URL)
	if finder.hasBase {
		base = base.rebased([]byte(finder.base))
	}
	base.queryEncoding = charset.ForQueries(encoding)
	return finder.resolve(&base)
}

// StyleAssets lists what a style sheet imports or names, as PageAssets does. The source's URL must be the one that
// served the sheet, after any redirects.
func StyleAssets(source Source) []Asset {
	sheet, _ := charset.Decode(source.Body, source.ContentType, charset.Text)
	var finder assetFinder
	finder.readCSS(sheet)
	base := newResolver(source.URL)
	return finder.resolve(&base)
}

// assetFinder gathers references, which wait unresolved until the end because a <base> may follow them.
type assetFinder struct {
	found   []Asset
	spelled map[string]bool
	base    string
	hasBase bool
	xml     bool
	nesting int // how many srcdoc attributes the markup lies in
}

func (f *assetFinder) add(href string, kind AssetKind) {
	href = strings.Trim(href, whitespace)
	// An empty reference or a bare fragment names the document itself, and a data: URL holds its own content.
	if href == "" || href[0] == '#' || len(href) > maxReference || hasOtherScheme([]byte(href)) || f.spelled[href] || len(f.found) == maxLinks {
		return
	}
	if f.spelled == nil {
		f.spelled = map[string]bool{}
	}
	href = strings.Clone(href)
	f.spelled[href] = true
	f.found = append(f.found, Asset{Href: href, Kind: kind})
}

func (f *assetFinder) resolve(base *resolver) (assets []Asset) {
	var set linkSet
	listed := map[string]bool{}
	for _, asset := range f.found {
		place, _, _ := bytes.Cut([]byte(asset.Href), []byte("#"))
		ok := set.resolve(base, place)
		if ok && !listed[string(set.target)] {
			asset.URL = string(set.target)
			listed[asset.URL] = true
			assets = append(assets, asset)
		}
	}
	return assets
}
