package settings

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Pages is how stored pages are read.
type Pages struct {
	Rules   []PageRule   `key:"rules" help:"What a page's content and fields are. All rules that match a page apply, in order, and a later one overrides."`
	Plugins []PagePlugin `key:"plugins" help:"Programs that read each page after the rules, in order. Each may set its title, content and fields, or skip it."`
	Tests   []PageTest   `key:"tests" help:"Expected readings of saved pages, which the test command checks."`
}

// The values of PageRule.Content that are no selectors.
const (
	ContentAuto = "auto"
	ContentAll  = "all"
)

// PageRule is how some pages are read.
type PageRule struct {
	Where   schema.Filter `key:"where" format:"page" help:"The pages that the rule is for, by url, host, title, content_type and language. Left out, it is for every page."`
	Content string        `key:"content" help:"A CSS selector for the content; or auto, the default, which finds the main text; or all."`
	Remove  []string      `key:"remove" format:"css" help:"CSS selectors of what is no part of the content. Fields still see it."`
	Fields  Fields        `key:"fields" help:"Named values to take from the page. A text is short for {css: TEXT}."`
	Skip    *bool         `key:"skip" help:"The page is stored and its links are followed, but it is neither indexed nor exported."`

	At schema.Position `json:"-"`
}

// PageView is a page as the where of a page rule sees it.
type PageView struct {
	URL         string `key:"url" help:"The normalized URL."`
	Host        string `key:"host" help:"Its host, without the port."`
	Title       string `key:"title" help:"The page's title."`
	ContentType string `key:"content_type" help:"Its media type, such as text/html, without parameters."`
	Language    string `key:"language" help:"Its language, as declared or detected."`
}

var fieldName = regexp.MustCompile(`^[A-Za-z0-9_]{1,64}$`)

// IsFieldName tells whether a field may have this name.
func IsFieldName(name string) bool { return fieldName.MatchString(name) }

// Fields are the fields of a page or of a nested item, by name.
type Fields map[string]Field

// The types of a field's value.
const (
	TypeText   = "text"
	TypeNumber = "number"
	TypeDate   = "date"
	TypeURL    = "url"
	TypeBool   = "bool"
)

// Field is one value to take from a page. It has exactly one of CSS, XPath, Meta and Schema.
type Field struct {
	CSS      string `key:"css" short:"true" format:"css" help:"A CSS selector. The value is the text of the first element that it matches."`
	XPath    string `key:"xpath" format:"xpath" help:"An XPath 1.0 expression."`
	Meta     string `key:"meta" help:"The name, property or itemprop of a meta tag, such as og:image."`
	Schema   string `key:"schema" help:"A type and a path in the page's JSON-LD or microdata, such as Product.offers.price. In a nested field, only the path."`
	Attr     string `key:"attr" help:"Take this attribute of the element, and not its text."`
	Match    string `key:"match" format:"regexp" help:"A regular expression. The value is its first group, or else all that it matches."`
	Type     string `key:"type" default:"text" enum:"text,number,date,url,bool" help:"What the value is read as. Numbers and dates are read as the page's language writes them."`
	Decimal  string `key:"decimal" format:"decimal" help:"The decimal mark of a number, a point or a comma, where the page's language does not settle it."`
	Layout   string `key:"layout" format:"date-layout" help:"The form of a date, such as DD.MM.YYYY, where the page's language does not settle it."`
	All      bool   `key:"all" help:"Give a list of all matches, and not the first."`
	Required bool   `key:"required" help:"A page without this value counts in the output missing of extract."`
	Fields   Fields `key:"fields" nests:"true" help:"Make each match an item with these fields, which are looked for inside it."`

	At schema.Position `json:"-"`
}

// Shape describes the field's values, as in "a list of number". Fields of one shape fit one column.
func (f Field) Shape() string {
	shape := f.Type
	if len(f.Fields) > 0 {
		var members []string
		for _, name := range slices.Sorted(maps.Keys(f.Fields)) {
			members = append(members, name+": "+f.Fields[name].Shape())
		}
		shape = "{" + strings.Join(members, ", ") + "}"
	}
	if f.All {
		return "a list of " + shape
	}
	return shape
}

// Names lists the fields in the order in which the plan has them.
func (f Fields) Names() []string {
	return slices.SortedFunc(maps.Keys(f), func(a, b string) int {
		return cmp.Or(cmp.Compare(f[a].At.Line, f[b].At.Line), cmp.Compare(f[a].At.Column, f[b].At.Column), cmp.Compare(a, b))
	})
}

// PageTest is how a saved page must read.
type PageTest struct {
	File        schema.File    `key:"file" required:"true" help:"The saved page."`
	URL         string         `key:"url" required:"true" format:"url" help:"The URL that it was saved from, which decides the rules that apply."`
	ContentType string         `key:"content_type" help:"The type that the site gives the page. Left out, it is told from the file."`
	Fields      map[string]any `key:"fields" help:"The values that these fields must have. null is a missing one."`
	Contains    []string       `key:"contains" help:"Phrases that the content must have."`
	Lacks       []string       `key:"lacks" help:"Phrases that the content must not have."`
	Skip        bool           `key:"skip" help:"Whether a rule or a plugin must skip the page."`

	// Places tells where the test ("") and each of its values ("fields.price", "contains.0") stand in the plan.
	Places Places
	// Unused, if it is not empty, says why the rules that the test is about have no effect on the crawl.
	Unused string
}

// InstantOf reads the value of a field of type date. A day stands for its start, and a time without an offset is in UTC.
func InstantOf(value string) time.Time {
	for _, completion := range []string{"", "Z", "T00:00:00Z"} {
		if instant, err := time.Parse(time.RFC3339, value+completion); err == nil {
			return instant
		}
	}
	return time.Time{}
}
