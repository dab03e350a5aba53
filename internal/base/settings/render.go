package settings

import (
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// The values of Render.When that are no expressions.
const (
	RenderNever  = "never"
	RenderAuto   = "auto"
	RenderAlways = "always"
)

// Render is which pages are loaded in a browser, and how.
type Render struct {
	When    schema.Filter `key:"when" default:"never" format:"render" help:"Which pages are rendered: never; auto, for those that scripts draw or fill; always; or those for which an expression over url, host and path holds."`
	WaitFor string        `key:"wait_for" format:"css" help:"A CSS selector that a rendered page must come to have. Left out, the page is taken once it has settled."`
	Scroll  int           `key:"scroll" default:"0" min:"0" max:"1000" help:"How often to scroll to the end of a page, at most, for it to load more."`
	Click   []string      `key:"click" format:"css" help:"CSS selectors of buttons to press for as long as they bring more."`
	Tabs    int           `key:"tabs" default:"2" min:"1" max:"64" help:"Pages that one process renders at once."`
	Timeout time.Duration `key:"timeout" default:"30s" min:"1ms" help:"The longest that rendering one page may take."`
	Browser string        `key:"browser" help:"The Chromium, Chrome or Edge to run, by name or path. Left out, it is looked for on the PATH and where the system keeps it. A worker uses its own."`
}

// IsOn tells whether any page may be rendered.
func (r Render) IsOn() bool { return r.When.Source != "" && r.When.Source != RenderNever }

// NeedsBrowser tells whether a step cannot do without a browser.
func (r Render) NeedsBrowser() bool { return r.IsOn() && r.When.Source != RenderAuto }

// RenderView is a URL as the expression in render.when sees it.
type RenderView struct {
	URL  string `key:"url" help:"The normalized URL."`
	Host string `key:"host" help:"Its host, without the port."`
	Path string `key:"path" help:"Its path, without the query."`
}

// Assets is what a page may load, and whether that is kept.
type Assets struct {
	From    string   `key:"from" default:"any" enum:"host,domain,any" help:"Where a page's scripts, styles, images and data may come from. Scheme, port and a leading www. make no difference."`
	Filters []Plugin `key:"filters" help:"Plugins that must all accept an asset's URL. Those of urls do not judge assets."`
	Store   bool     `key:"store" help:"Fetch and keep the assets of each page, for audits and replay."`
}

// Chain gives the settings of the URL chain that judges assets. It has no normalizers.
func (a Assets) Chain() URLs { return URLs{Normalizers: []Plugin{}, Filters: a.Filters} }
