package render

import (
	"bytes"
	"context"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const maxScriptsRead = 12

var (
	redirection = regexp.MustCompile(`\blocation(\.href)?\s*=[^=]|\blocation\.(replace|assign|reload)\(`)
	contentID   = regexp.MustCompile(`(?i)^#(main|page)?[-_]?(content|container|view|outlet|results|products|posts?|articles?|items|feed|list)([-_]?list)?$`)
	// library matches the scripts that can do anything, and by themselves do nothing.
	library = regexp.MustCompile(`(?i)^(jquery|underscore|lodash|bootstrap|modernizr|popper|polyfill|mathjax|highlight|prism)`)
)

// needsBrowser is the rule of render.when: auto. Where the markup leaves it open, the site's own scripts are read.
func (v *visit) needsBrowser(ctx context.Context, hasRoute bool) (bool, error) {
	page := &v.plain
	if !page.hasScripts() {
		return v.hasButton(ctx), nil
	}
	inline := readScript(page.inline)
	hasLostText := float64(page.length) < keptShare*float64(v.stored.TextLength) // which scripts drew last time
	if hasRoute || hasLostText || page.isFilledByItself(inline) || v.hasButton(ctx) {
		return true, nil
	}
	scripts, isInDoubt, err := v.readSiteScripts(ctx, inline)
	if isInDoubt || err != nil {
		return isInDoubt, err
	}
	takesOver := func(s *script) bool { return s.takesOver && page.isBare() || s.loadsOnScroll && v.config.Scroll > 0 }
	return slices.ContainsFunc(scripts, takesOver) || v.isFilledBy(append(scripts, inline)), nil
}

// isFilledByItself tells whether the markup and its inline scripts show that a page needs a browser.
func (o *outline) isFilledByItself(inline *script) bool {
	hasOthers := len(o.scripts) > 0
	isNamed := func(hook string) bool {
		return inline.names(hook) || hook[0] == '#' && bytes.Contains(o.inline, []byte(hook[1:]+".inner"))
	}
	switch {
	case o.awaitsContent(), o.hasSparseRoot, o.writesInPlace, bytes.Contains(o.inline, []byte("attachShadow")):
		return true
	case o.isThin() && (inline.writes || inline.hasImports || redirection.Match(o.inline)):
		return true
	case hasOthers && slices.ContainsFunc(o.hooks, contentID.MatchString): // whichever site its script is from
		return true
	case hasOthers && o.isThin() && slices.ContainsFunc(o.hooks, func(hook string) bool { return hook[0] != '.' && hook[0] != '[' }):
		return true
	}
	// A library may do the writing, into the element that an inline script names.
	return inline.writes && inline.loads || (inline.writes || inline.hasImports || hasOthers) && slices.ContainsFunc(o.hooks, isNamed)
}

// isFilledBy tells whether one of the scripts seems to write into the page's main text. The more text an element has,
// the plainer the signs must be.
func (v *visit) isFilledBy(scripts []*script) bool {
	// A module may find the element, and leave the rest to those that it imports.
	var modules script
	if slices.ContainsFunc(scripts, func(s *script) bool { return s.hasImports }) {
		modules.writes = slices.ContainsFunc(scripts, func(s *script) bool { return s.writes })
		modules.loads = slices.ContainsFunc(scripts, func(s *script) bool { return s.loads })
	}
	var rewritten []string
	for _, s := range scripts {
		writes, loads := s.writes || modules.writes, s.loads || modules.loads
		if (writes || s.hasImports) && slices.ContainsFunc(v.plain.hooks, s.names) {
			return true
		}
		if writes && loads && slices.ContainsFunc(v.plain.sparse, func(id []byte) bool { return s.looksUp["#"+string(id)] && !isWidget("#"+string(id)) }) {
			return true
		}
		rewritten = append(rewritten, s.rewrites...)
	}
	return hasInMainText(v.source, rewritten)
}

// readSiteScripts reads the page's scripts on its own domain, and the modules that they import. The page is in doubt if
// one that cannot be read may be the one that fills it.
func (v *visit) readSiteScripts(ctx context.Context, inline *script) (scripts []*script, isInDoubt bool, err error) {
	base, err := parse.Resolve(v.source.URL, v.plain.base)
	if err != nil {
		base = v.source.URL
	}
	var urls []string
	domain := urlkey.Domain(urlkey.Host(base))
	add := func(base string, references []string) {
		for _, reference := range slices.Backward(references) { // a site's own scripts stand last
			if len(urls) == maxScriptsRead || library.MatchString(path.Base(reference)) {
				continue
			}
			address, err := parse.Resolve(base, reference)
			address, _, _ = strings.Cut(address, "#")
			if err == nil && urlkey.Domain(urlkey.Host(address)) == domain && !slices.Contains(urls, address) {
				urls = append(urls, address)
			}
		}
	}
	add(base, v.plain.scripts)
	add(base, inline.modules)
	hasRoom := len(v.plain.hooks) > 0 || v.plain.isBare() || v.stored.Exists // for a script to fill
	for i := 0; i < len(urls); i++ {
		if !hasRoom && v.cache.hasFailed(v.keyOf(urls[i], "")) {
			continue // a full page does not wait for it again
		}
		request := browser.Request{URL: urls[i], Method: http.MethodGet, Kind: browser.Script, Header: http.Header{"Accept": {"*/*"}}}
		answer, reading, err := v.request(ctx, request)
		switch {
		case err != nil:
			return nil, false, err
		case answer.Outcome == outcomes.Success && !isPageForScript(request, answer):
			s := reading.of(answer.Body)
			scripts = append(scripts, s)
			add(urls[i], s.modules)
		case v.stored.Exists, hasRoom && (answer.Transient && v.response.Turn.IsOwn(urls[i]) || answer.IsWhole() && answer.Status/100 == 3):
			return nil, true, nil
		case hasRoom && answer.Outcome != outcomes.Denied:
			v.row.Render = "" // not spared for good: the script may be back while the page answers 304
		}
	}
	return scripts, false, nil
}

// hasButton tells whether the page has something that render.click asks to press.
func (v *visit) hasButton(ctx context.Context) bool {
	if len(v.clicks) == 0 {
		return false
	}
	root, release, err := parse.Tree(ctx, v.source)
	if err != nil {
		return false
	}
	defer release()
	for _, button := range v.clicks {
		for range button.Select(ctx, root) {
			return true
		}
	}
	return false
}
