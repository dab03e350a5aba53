// Package settings declares the keys of a plan, and interprets their values: hosts, address ranges, crawl names and files.
package settings

import (
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Shared is the plan's sections as one step sees them, after the overrides of the groups around it and its own.
type Shared struct {
	Agent   Agent   `key:"agent" help:"Who is crawling. Any plan that fetches needs it."`
	HTTP    HTTP    `key:"http" help:"How requests are made and paced."`
	Recrawl Recrawl `key:"recrawl" help:"When a known URL is due again."`
	URLs    URLs    `key:"urls" help:"Which URLs belong to the crawl, and how they are spelled."`
	Pages   Pages   `key:"pages" help:"How stored pages are read: their content and their fields."`
	Render  Render  `key:"render" help:"Which pages are loaded in a browser, and how."`
	Assets  Assets  `key:"assets" help:"What a page may load, and whether that is kept."`
}

// Recrawl is the schedule of known URLs.
type Recrawl struct {
	Interval time.Duration `key:"interval" default:"30d" help:"How long after a fetch a URL is due again. With 0s it is due in every run."`
	Adaptive bool          `key:"adaptive" help:"Shorten a page's interval by a fifth when it has changed, and lengthen it by two fifths when it has not."`
	Min      time.Duration `key:"min" default:"1m" help:"The shortest adaptive interval."`
	Max      time.Duration `key:"max" default:"365d" help:"The longest adaptive interval."`
	GiveUp   time.Duration `key:"give_up" default:"90d" never:"true" help:"How long a URL may give nothing but failures or temporary redirects before it counts as gone or redirected, or never."`
	Confirm  time.Duration `key:"confirm" default:"3d" help:"How long the loss of most of a site's pages must last to be believed, beside three runs. Until then those answers are held, and the pages kept. 0s believes it at once."`
}

// Defaults gives the sections of a plan that sets none.
func Defaults() Shared {
	shared, err := schema.Decode[Shared](nil)
	if err != nil {
		panic(err) // a default in a struct tag is misspelt
	}
	shared.URLs.Normalizers = DefaultNormalizers()
	return shared
}

// DefaultNormalizers gives those of a plan that names none.
func DefaultNormalizers() []Plugin { return []Plugin{{Uses: "basic"}} }
