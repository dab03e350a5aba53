package settings

import "github.com/crawlplan/crawlplan/schema"

// URLs is the URL chain and the scope of links.
type URLs struct {
	Follow      string    `key:"follow" default:"host" enum:"host,domain,any" help:"Where a link or redirect may lead from its page. Scheme, port and a leading www. make no difference."`
	Normalizers []Plugin  `key:"normalizers" help:"Plugins that rewrite a URL, in order. Left out, it is the basic normalizer alone."`
	Filters     []Plugin  `key:"filters" help:"Plugins that must all accept a URL once it is normalized."`
	Tests       []URLTest `key:"tests" help:"Expected answers of the chain, which the test command checks."`

	// Routes says that #/route and #!route name pages, as they do in a plan that renders.
	Routes bool
}

// Plugin is one normalizer or filter of the URL chain.
type Plugin struct {
	Uses   string            `key:"uses" help:"The name of a stock plugin."`
	Run    []string          `key:"run" help:"A plugin program and its arguments. It starts in the plan's folder."`
	With   map[string]any    `key:"with" secret:"true" help:"The plugin's settings."`
	Env    map[string]string `key:"env" secret:"true" help:"Environment variables for the program."`
	SHA256 string            `key:"sha256" help:"The checksum that the program's file must have."`

	// Dir is the folder of the plan that names the plugin: file settings and the program are relative to it.
	Dir string
	// Places tells where the plugin ("") and each of its values ("run", "with.rules.0") stand in the plan.
	Places map[string]schema.Position
}

// URLTest is an answer that the chain must give.
type URLTest struct {
	URL     string `key:"url" required:"true" help:"The URL, as a seed list or a page might spell it."`
	Expect  string `key:"expect" default:"accept" enum:"accept,reject" help:"Whether the filters take it."`
	Becomes string `key:"becomes" help:"The URL after the normalizers."`

	At schema.Position
	// Unused, if it is not empty, says why the rules that the test is about have no effect on the crawl.
	Unused string
}
