package extract

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlplan/crawlplan/internal/base/credential"
	"github.com/crawlplan/crawlplan/internal/base/document"
	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/charset"
	"github.com/crawlplan/crawlplan/internal/web/content"
	"github.com/crawlplan/crawlplan/internal/web/fields"
	"github.com/crawlplan/crawlplan/internal/web/office"
	"github.com/crawlplan/crawlplan/internal/web/parse"
)

// Reading is how a page reads under the rules and plugins.
type Reading struct {
	Rules             []int    // the indexes of those that match it
	Skip              bool     // if so, nothing else is read
	Plugins           []string // those that have read it, each by its name and line
	SkipReason        string   // if a plugin skips it: the plugin's name, and its reason
	Title             *string  // if a plugin has set it
	Content, Markdown string
	Outline           document.Outline // of that Content and Markdown; empty for a page that has no tree
	Menus             string           // the lines of the page's text that are not in the content, less what a rule removes
	MediaType         string
	Fields            map[string]any // those of its rules and plugins; a missing one is nil
	Problems          []fields.Problem
}

// Read works out a page's content and fields. The text is all that parsing found, and serves where there is no tree.
func (r *Rules) Read(ctx context.Context, page *record.Page, body []byte, text string) (Reading, error) {
	d, err := r.draft(ctx, page, body, text)
	if err != nil {
		return Reading{}, err
	}
	err = r.runPlugins(ctx, []*draft{d})
	return d.Reading, err
}

// TitleOr gives the title that a plugin has set, or else the page's own.
func (r Reading) TitleOr(own string) string { return *cmp.Or(r.Title, &own) }

func (r *Rules) draft(ctx context.Context, page *record.Page, body []byte, text string) (*draft, error) {
	recipe, err := r.recipeFor(page)
	if err != nil {
		return nil, err
	}
	return newDraft(recipe.read(ctx, page, body, text), recipe, page, body), ctx.Err()
}

func (r *recipe) read(ctx context.Context, page *record.Page, body []byte, text string) Reading {
	reading := Reading{Rules: r.rules, Skip: r.skip}
	if r.skip {
		return reading
	}
	source := parse.Source{URL: credential.Strip(cmp.Or(page.FetchedAs, page.URL)), ContentType: page.MarkupType(), Body: body}
	readFields := func(root *html.Node) {
		reading.Fields, reading.Problems = r.fields.Read(ctx, fields.Page{Root: root, URL: source.URL, Language: page.Language})
		withoutLogins(reading.Fields)
		for i, problem := range reading.Problems {
			reading.Problems[i].Why = credential.StripAll(problem.Why)
		}
	}
	reading.MediaType = source.MediaType()
	isRead, shown := false, text
	if len(body) > 0 {
		// Selectors are written for the page's source, so they see its links as it spells them.
		root, release, err := parse.EditedTree(ctx, source, func(root *html.Node) {
			readFields(root)
			if len(r.remove) > 0 {
				r.removeUnwanted(ctx, root)
				shown = content.Whole(root).Text()
			}
			r.keepChosen(ctx, root)
		})
		if err == nil {
			isRead = r.readContent(root, office.Reads(reading.MediaType), &reading, text)
			release()
		}
	}
	if reading.Fields == nil {
		readFields(nil)
	}
	if !isRead {
		reading.Content, reading.Markdown, reading.Outline = text, markdownOfText(source, text), nil
	}
	reading.Menus = linesOutside(reading.Content, shown)
	return reading
}

// withoutLogins takes passwords out of the URLs in a value, as they are taken out of a page's links.
func withoutLogins(value any) any {
	switch value := value.(type) {
	case string:
		return credential.StripAll(value)
	case []any:
		for i, item := range value {
			value[i] = withoutLogins(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withoutLogins(member)
		}
	}
	return value
}

func (r *recipe) removeUnwanted(ctx context.Context, root *html.Node) {
	for _, matcher := range r.remove {
		for _, node := range outermost(ctx, root, matcher) {
			node.Parent.RemoveChild(node)
		}
	}
}

// keepChosen leaves in the tree only what the content selector matches, if there is one.
func (r *recipe) keepChosen(ctx context.Context, root *html.Node) {
	if r.content == nil {
		return
	}
	chosen := outermost(ctx, root, r.content)
	for root.FirstChild != nil {
		root.RemoveChild(root.FirstChild)
	}
	for _, node := range chosen {
		if node.Parent != nil {
			node.Parent.RemoveChild(node)
		}
		block := &html.Node{Type: html.ElementNode, DataAtom: atom.Div, Data: "div"}
		block.AppendChild(node)
		root.AppendChild(block)
	}
}

// outermost gives the elements that match, but for those within another.
func outermost(ctx context.Context, root *html.Node, matcher *selector.Selector) (found []*html.Node) {
	for node := range matcher.Select(ctx, root) {
		if node == root {
			return slices.Collect(root.ChildNodes())
		}
		if len(found) == 0 || !slices.Contains(slices.Collect(node.Ancestors()), found[len(found)-1]) {
			found = append(found, node)
		}
	}
	return found
}

// readContent is false if no rule says what the content is, and none was found: the page's text then serves.
func (r *recipe) readContent(root *html.Node, isDocument bool, into *Reading, text string) bool {
	part := content.Whole(root)
	isChosen := r.whole || r.content != nil
	if !isChosen && !isDocument { // a document has no menus
		part = content.Main(root)
	}
	written, err := part.Write()
	into.Content, into.Markdown, into.Outline = written.Text, written.Markdown, written.Outline
	if err != nil {
		into.Markdown = asParagraphs(into.Content)
	}
	return isChosen || len(r.remove) > 0 || into.Content != "" || text == ""
}

// markdownOfText gives the source of a page that is Markdown, and the text of any other.
func markdownOfText(source parse.Source, text string) string {
	switch mediaType := source.MediaType(); {
	case strings.HasSuffix(mediaType, "markdown") && len(source.Body) > 0:
		decoded, _ := charset.Decode(source.Body, source.ContentType, charset.Text)
		return strings.TrimSuffix(string(decoded), "\n")
	case strings.Contains(mediaType, "html") || office.Reads(mediaType):
		return asParagraphs(text)
	}
	return content.Escape(text) // a PDF's lines may end within a sentence
}

func asParagraphs(text string) string { return strings.ReplaceAll(content.Escape(text), "\n", "\n\n") }

// IsMissing tells whether the page lacks a required field, or has a value that is not of its type.
func IsMissing(problems []fields.Problem) bool {
	return slices.ContainsFunc(problems, func(p fields.Problem) bool { return p.Counts })
}
