package render

import (
	"bytes"
	"context"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const (
	maxScriptsRead = 8
	// bareText is the main text of a page that has little more than a heading.
	bareText = 100
)

// What a script does, going by the names in it.
var (
	writers = []string{
		"innerHTML", "outerHTML", "textContent", "innerText", "createTextNode", "insertAdjacent", "replaceChildren", "insertRow",
		"document.write", "attachShadow", ".append(", ".prepend(", ".html(", ".text(", ".load(", "createRoot", ".render(", ".mount(",
	}
	dataLoaders = []string{"fetch(", "XMLHttpRequest", ".ajax(", ".getJSON(", "$.get(", "$.post(", "axios"}
	scrollers   = []string{"IntersectionObserver", `"scroll"`, `'scroll'`, "onscroll"}
	redirection = regexp.MustCompile(`\blocation(\.href)?\s*=[^=]|\blocation\.(replace|assign|reload)\(`)
	imports     = regexp.MustCompile(`\bimport\s*[("'{*]|\bimport \w+ from`)
	contentID   = regexp.MustCompile(`(?i)^#(main|page)?[-_]?(content|container|view|outlet|results|products|posts|articles|items|feed|list)([-_]?list)?$`)
	// library matches the scripts that can do anything, and by themselves do nothing.
	library = regexp.MustCompile(`(?i)^(jquery|underscore|lodash|bootstrap|modernizr|popper|polyfill|mathjax|highlight|prism)`)
)

func containsAny(code []byte, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(code, []byte(name)) })
}

// names tells whether a script seems to look for the element with a hook.
func names(code []byte, hook string) bool {
	spellings := []string{hook}
	if id, isID := strings.CutPrefix(hook, "#"); isID {
		spellings = append(spellings, id)
	}
	for _, quote := range []string{`"`, `'`, "`"} {
		for _, spelling := range spellings {
			if bytes.Contains(code, []byte(quote+spelling+quote)) || hook[0] == '#' && bytes.Contains(code, []byte(quote+hook+" ")) {
				return true
			}
		}
	}
	return false
}

// scriptFacts is what is known of a script that many pages share, so that it is searched only once.
type scriptFacts struct {
	mu                               sync.Mutex
	isRead                           bool
	writes, takesOver, loadsOnScroll bool
	hooks                            map[string]bool
}

// fills tells whether the script seems to add to a page.
func (f *scriptFacts) fills(code []byte, page *outline, scrolls bool) bool {
	const maxRemembered = 256
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.isRead {
		f.isRead, f.hooks, f.writes = true, map[string]bool{}, containsAny(code, writers)
		loads := containsAny(code, dataLoaders)
		f.takesOver = f.writes && (loads || containsAny(code, []string{"document.body", "document.write", "attachShadow"})) || imports.Match(code)
		f.loadsOnScroll = f.writes && loads && containsAny(code, scrollers)
	}
	if f.takesOver && page.mainLength < bareText || f.loadsOnScroll && scrolls {
		return true
	}
	return f.writes && slices.ContainsFunc(page.hooks, func(hook string) bool {
		isNamed, isKnown := f.hooks[hook]
		if !isKnown {
			isNamed = names(code, hook)
		}
		if len(f.hooks) < maxRemembered {
			f.hooks[hook] = isNamed
		}
		return isNamed
	})
}

// isFilledByItself tells whether the markup and its inline scripts show that a page needs a browser.
func (o *outline) isFilledByItself() bool {
	writes := containsAny(o.inline, writers)
	isNamed := func(hook string) bool {
		return names(o.inline, hook) || hook[0] == '#' && bytes.Contains(o.inline, []byte(hook[1:]+".inner"))
	}
	switch {
	case o.awaitsContent(), o.writesInPlace, bytes.Contains(o.inline, []byte("attachShadow")):
		return true
	case o.isThin() && (writes || redirection.Match(o.inline) || imports.Match(o.inline)):
		return true
	case len(o.scripts) > 0 && slices.ContainsFunc(o.hooks, contentID.MatchString): // whichever site its script is from
		return true
	case o.isThin() && len(o.scripts) > 0 && slices.ContainsFunc(o.hooks, func(hook string) bool { return hook[0] != '.' }):
		return true
	}
	// A library may do the writing, into the element that an inline script names.
	return writes && containsAny(o.inline, dataLoaders) || (writes || len(o.scripts) > 0) && slices.ContainsFunc(o.hooks, isNamed)
}

// needsBrowser is the rule of render.when: auto. Where the markup leaves it open, the site's own scripts are read.
func (v *visit) needsBrowser(ctx context.Context, hasRoute bool) (bool, error) {
	page := &v.plain
	switch {
	case !page.hasScripts():
		return v.hasButton(ctx), nil
	case hasRoute, page.isFilledByItself(), v.hasButton(ctx):
		return true, nil
	case len(page.hooks) == 0 && page.mainLength >= bareText && v.config.Scroll == 0:
		return false, nil
	}
	for _, address := range v.siteScripts() {
		script, facts, err := v.request(ctx, browser.Request{URL: address, Method: http.MethodGet, Kind: browser.Script, Header: http.Header{"Accept": {"*/*"}}})
		switch {
		case err != nil:
			return false, err
		case script.Outcome == outcomes.Success:
			if facts.fills(script.Body, page, v.config.Scroll > 0) {
				return true, nil
			}
		case v.stored.Exists, script.Transient && v.response.Turn.IsOwn(address), script.IsWhole() && script.Status/100 == 3:
			return true, nil // it may be the one that fills the page, which rendering finds out
		}
	}
	return false, nil
}

// siteScripts lists the page's scripts on its own domain, those at its end first: that is where a site's own stand.
func (v *visit) siteScripts() (urls []string) {
	base, err := parse.Resolve(v.source.URL, v.plain.base)
	if err != nil {
		base = v.source.URL
	}
	for _, src := range slices.Backward(v.plain.scripts) {
		address, err := parse.Resolve(base, src)
		address, _, _ = strings.Cut(address, "#")
		isSites := err == nil && urlkey.Domain(urlkey.Host(address)) == urlkey.Domain(urlkey.Host(base))
		if isSites && !library.MatchString(path.Base(address)) && len(urls) < maxScriptsRead {
			urls = append(urls, address)
		}
	}
	return urls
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
