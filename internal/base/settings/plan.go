package settings

import (
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

// Plan declares the keys at the top of a plan, for its checks, its JSON Schema and its reference.
type Plan struct {
	Version int            `key:"version" default:"1" help:"The version of the plan language: 1."`
	Extends string         `key:"extends" help:"The path of a plan whose vars, sections and steps this one takes, with its own values over them. Lists of filters, normalizers, page rules, plugins, tests and steps add up, the base's first."`
	Vars    map[string]any `key:"vars" help:"Named values for expressions. --var NAME=VALUE and --var-file FILE override them, with the types of their defaults."`
	Shared
	Workspace schema.Path `key:"workspace" default:".crawlplan" help:"The folder or s3:// URL that holds the runs and the crawls."`
	Keep      int         `key:"keep" default:"7" min:"0" help:"For how many past runs gc keeps the last commit."`
	Notify    *Notify     `key:"notify" help:"Where the summary is posted when a run ends, however it ends."`
	Steps     []any       `key:"steps" help:"What a run does. Each step waits for the one above it, unless it has needs."`
}

// Notify is where a run's summary is posted.
type Notify struct {
	URL     string            `key:"url" required:"true" format:"url" secret:"true" help:"Where the summary is posted, as JSON."`
	Headers map[string]string `key:"headers" secret:"true" help:"Headers of the request."`
}

// Step declares the keys of an item of steps.
type Step struct {
	ID              string           `key:"id" help:"The step's name: letters, digits and _, unique among its siblings. By default the value of uses, or group."`
	Uses            string           `key:"uses" help:"The step to run, or the path of another plan to run as a group, such as ./other.yaml."`
	With            map[string]any   `key:"with" help:"The step's settings, or the vars of the other plan."`
	Steps           []any            `key:"steps" help:"The steps of a group."`
	Needs           []string         `key:"needs" help:"The siblings that must end first. Left out, it is the step above; [] is none."`
	If              schema.Condition `key:"if" help:"The step is skipped unless this expression holds. A skipped step's outputs are zero."`
	Repeat          *Repeat          `key:"repeat" help:"Run the step in rounds."`
	Foreach         []any            `key:"foreach" help:"Run the step once for each element, side by side, with the element as item."`
	Retry           *Retry           `key:"retry" help:"Try the step again if it fails."`
	Timeout         time.Duration    `key:"timeout" min:"1ms" help:"The step fails if an attempt takes longer."`
	ContinueOnError bool             `key:"continue_on_error" help:"Let the run go on if the step fails. Under foreach it holds for each item."`
	Crawl           schema.Crawl     `key:"crawl" default:"main" help:"The crawl to work on: a name in the workspace or, with a slash in it, a location."`
	HTTP            HTTP             `key:"http" help:"Overrides the plan's http, key by key."`
	URLs            URLs             `key:"urls" help:"Overrides the plan's urls, key by key."`
	Recrawl         Recrawl          `key:"recrawl" help:"Overrides the plan's recrawl, key by key."`
	Pages           Pages            `key:"pages" help:"Overrides the plan's pages, key by key."`
	Render          Render           `key:"render" help:"Overrides the plan's render, key by key."`
	Assets          Assets           `key:"assets" help:"Overrides the plan's assets, key by key."`
}

// Repeat is the rounds of a step.
type Repeat struct {
	Max   int              `key:"max" required:"true" min:"1" help:"The most rounds."`
	Until schema.Condition `key:"until" help:"Tested after each round: the rounds end when it holds."`
}

// Retry is how a step that fails is tried again.
type Retry struct {
	Max   int           `key:"max" required:"true" min:"0" max:"1000" help:"The most attempts after the first."`
	Delay time.Duration `key:"delay" default:"10s" help:"The pause before each of them."`
}
