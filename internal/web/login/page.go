// Package login reads what logging in takes from pages and files: forms, logout links, and cookies.txt.
// It makes no request. The fetcher keeps the sessions.
package login

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/base/urlkey"
	"github.com/crawlplan/crawlplan/internal/web/charset"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

const (
	// maxText bounds what is read of an element's text.
	maxText          = 200
	maxInlineScripts = 64 << 10
)

// Page is what an HTML page says about logging in and out.
type Page struct {
	URL         string
	Title       string
	Forms       []*Form
	LoggedIn    bool     // it has what logged_in selects
	Logouts     []string // the targets of its logout links
	OffersOut   bool     // it has a link, form or button for logging out
	OffersLogin bool     // it links to a login page
	Alert       string   // the text of its first error message
	Refresh     string   // where it sends a browser within a few seconds
	Scripts     bool
	TextLength  int // in bytes, without scripts and styles

	inlineScripts string
	showsOut      bool // some way of logging out is not hidden
}

// ReadPage gives nil for a body that is no HTML page, or too large for a tree. loggedIn may be nil.
func ReadPage(ctx context.Context, source parse.Source, loggedIn *selector.Selector) *Page {
	if mediaType := source.MediaType(); mediaType != "text/html" && mediaType != "application/xhtml+xml" {
		return nil
	}
	page, showsLoggedIn := &Page{URL: source.URL}, false
	root, release, err := parse.EditedTree(ctx, source, func(root *html.Node) {
		if loggedIn != nil {
			for node := range loggedIn.Select(ctx, root) { // as the page spells its links
				page.LoggedIn, showsLoggedIn = true, showsLoggedIn || !isHidden(node)
			}
		}
		copyTargetsToHref(root)
	})
	if err != nil {
		return nil
	}
	defer release()
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			page.note(node)
		} else if isText(node) {
			page.TextLength += len(strings.TrimSpace(node.Data))
		}
	}
	page.Forms = readForms(root, source.URL)
	if page.HasPasswordForm() {
		_, from := charset.Decode(source.Body, source.ContentType, charset.HTML)
		for _, form := range page.Forms {
			form.pageEncoding = charset.ForQueries(from)
		}
	}
	// A script may keep both of a page's states in the tree, and hide one. A closed menu hides its links too.
	if slices.ContainsFunc(page.Forms, (*Form).IsShownLogin) {
		page.LoggedIn, page.OffersOut = showsLoggedIn, page.showsOut
	}
	return page
}

var hidingStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)

// isHidden goes by the markup alone, and knows the classes that the common style sheets have for it.
func isHidden(node *html.Node) bool {
	isHiding := func(class string) bool {
		return slices.Contains([]string{"hidden", "d-none", "is-hidden", "ng-hide"}, class)
	}
	for ; node != nil; node = node.Parent {
		if has(node, "hidden") || node.DataAtom == atom.Dialog && !has(node, "open") ||
			hidingStyle.MatchString(attribute(node, "style")) || slices.ContainsFunc(strings.Fields(attribute(node, "class")), isHiding) {
			return true
		}
	}
	return false
}

// soonRefresh matches a refresh within ten seconds. A later one is more likely the end of an idle session.
var soonRefresh = regexp.MustCompile(`(?i)^\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)`)

// copyTargetsToHref puts the URLs of forms and refreshes where the tree's builder will resolve them.
func copyTargetsToHref(root *html.Node) {
	for node := range root.Descendants() {
		target := ""
		switch node.DataAtom {
		case atom.Form:
			target = attribute(node, "action")
		case atom.Button, atom.Input:
			target = attribute(node, "formaction")
		case atom.Meta:
			if match := soonRefresh.FindStringSubmatch(attribute(node, "content")); match != nil && strings.EqualFold(attribute(node, "http-equiv"), "refresh") {
				target = match[1]
			}
		default:
			continue
		}
		node.Attr = slices.DeleteFunc(node.Attr, func(a html.Attribute) bool { return a.Key == "href" })
		if strings.TrimSpace(target) != "" {
			node.Attr = append(node.Attr, html.Attribute{Key: "href", Val: target})
		}
	}
}

func (p *Page) note(node *html.Node) {
	target, route := urlkey.CutRoute(attribute(node, "href"))
	target, _, _ = strings.Cut(target, "#")
	target += route
	switch node.DataAtom {
	case atom.Title:
		if p.Title == "" {
			p.Title = textOf(node)
		}
	case atom.Script:
		p.Scripts = true
		if node.FirstChild != nil && len(p.inlineScripts) < maxInlineScripts {
			p.inlineScripts += node.FirstChild.Data
		}
	case atom.Meta:
		if target != "" && node.Parent.DataAtom != atom.Noscript {
			p.Refresh = target
		}
	case atom.A, atom.Area:
		p.noteLink(node, target)
	case atom.Form:
		if IsLogoutURL(target) {
			p.noteWayOut(node)
		}
	case atom.Button, atom.Input:
		if saysLogout(node) {
			p.noteWayOut(node)
		}
	default:
		if p.Alert == "" && isAlert(node) && !isHidden(node) {
			p.Alert = textOf(node)
		}
	}
}

func (p *Page) noteLink(node *html.Node, target string) {
	if !IsLogoutURL(target) && !saysLogout(node) {
		p.OffersLogin = p.OffersLogin || IsLoginURL(target)
		return
	}
	p.noteWayOut(node)
	if target != "" && target != p.URL { // href="#" leaves the work to a script
		p.Logouts = append(p.Logouts, target)
	}
}

func (p *Page) noteWayOut(node *html.Node) {
	p.OffersOut, p.showsOut = true, p.showsOut || !isHidden(node)
}

func saysLogout(node *html.Node) bool {
	labels := []string{textOf(node), attribute(node, "title"), attribute(node, "aria-label")}
	if kind := inputType(node); kind == "submit" || kind == "button" {
		labels = append(labels, attribute(node, "value"))
	}
	for child := range node.ChildNodes() {
		labels = append(labels, attribute(child, "alt"))
	}
	names := strings.Fields(attribute(node, "class") + " " + attribute(node, "id"))
	return slices.ContainsFunc(labels, isLogoutLabel) || slices.ContainsFunc(names, isLogoutName)
}

func isAlert(node *html.Node) bool {
	names := attribute(node, "class") + attribute(node, "id")
	return attribute(node, "role") == "alert" || strings.Contains(names, "error") || strings.Contains(names, "alert")
}

// HasPasswordForm tells whether some form asks for a password.
func (p *Page) HasPasswordForm() bool {
	return slices.ContainsFunc(p.Forms, func(f *Form) bool { return len(f.passwords()) > 0 })
}

func attribute(node *html.Node, name string) string {
	value, _ := lookUp(node, name)
	return value
}

func has(node *html.Node, name string) bool {
	_, found := lookUp(node, name)
	return found
}

func lookUp(node *html.Node, name string) (value string, found bool) {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func isText(node *html.Node) bool {
	return node.Type == html.TextNode && node.Parent.DataAtom != atom.Script && node.Parent.DataAtom != atom.Style
}

// textOf gives the start of an element's text, on one line.
func textOf(node *html.Node) string {
	const maxNodes = 50
	var words []string
	visited := 0
	for inner := range node.Descendants() {
		if isText(inner) {
			words = append(words, strings.Fields(text.Prefix(strings.TrimSpace(inner.Data), 2*maxText))...)
		}
		visited++
		if visited == maxNodes {
			break
		}
	}
	return text.Cut(strings.Join(words, " "), maxText)
}
