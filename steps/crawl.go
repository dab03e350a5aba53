package steps

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/runner"
	"github.com/crawlplan/crawlplan/schema"
)

func crawlStep() step {
	cycles := pass((*crawlJob).split, (*crawlJob).compute, (*crawlJob).commit)
	return define[crawlJob, crawlOutputs](schema.Step{
		Name:    "crawl",
		Role:    schema.PicksURLs | schema.FetchesLists | schema.FollowsLinks,
		Summary: "Fetch all that is due, and all that it leads to.",
		Doc: "A link joins its host's queue as soon as it is found, so no host waits for another. " +
			"It leaves the same URLs, statuses, depths and pages as rounds of `generate`, `fetch` and `updatedb` that run to their end. " +
			"Progress is saved every few seconds, and an interrupted crawl carries on from there. See [Crawling](crawling.md).",
		Example: "- uses: crawl\n  with:\n    max_depth: 5\n    max_pages: 100000\n",
		Fetches: true,
		Access:  uses([]schema.Part{schema.Scores}, []schema.Part{schema.DB, schema.Pages, schema.Layout}),
	}, cycles).withDryRun(cycles)
}

type crawlSettings struct {
	MaxDepth  *int          `key:"max_depth" min:"0" help:"Fetch no URL that is more links than this from a seed."`
	Where     schema.Filter `key:"where" help:"Fetch only URLs for which this expression holds. It sees the fields that readdb prints."`
	PerHost   int           `key:"per_host" min:"1" help:"The most URLs that the step requests from one host."`
	MaxPages  int           `key:"max_pages" min:"1" help:"The most URLs that the step requests. The rest stay due."`
	TimeLimit time.Duration `key:"time_limit" min:"1ms" help:"Stop requesting after this long. Requests under way are abandoned."`
	requestSettings
}

type crawlOutputs struct {
	fetchOutputs
	Added    int  `json:"added" key:"added" help:"URLs that are new to the db."`
	Complete bool `json:"complete" key:"complete" help:"False if per_host, max_pages or time_limit left some URL or asset due."`
}

// cycleSteps are what a crawl does, in cycles. Its fetch follows links as it finds them, so one cycle usually does all
// of the work, and a second finds nothing left.
var cycleSteps = []string{"generate", "fetch", "updatedb"}

// cycle is what those steps know of the crawl that they are part of.
type cycle struct {
	crawlSettings
	number      int // from 0
	deadline    time.Time
	triedBefore int // the segments that the run had fetched when the crawl began
}

type crawlJob struct {
	configured[crawlSettings]
	Deadline    time.Time
	TriedBefore int

	Done  int             // steps, over all cycles
	Inner json.RawMessage `json:",omitempty"` // the state of the one under way

	Totals map[string]int // of the steps' outputs
	Left   int            // by the last fetch
	Moved  bool           // this cycle has changed something
	Notes  []runner.Note
	Picked Effect // by the first generate of a dry run
}

func (c *crawlJob) innerPath(done int) string {
	return fmt.Sprintf("%s (%s %d)", c.call.Path, cycleSteps[done%len(cycleSteps)], 1+done/len(cycleSteps))
}

// inner gives the step under way. Each commits under a path of its own, so a resumed crawl finds those that are done.
func (c *crawlJob) inner() (*Engine, *runner.Call) {
	engine, call := *c.engine, *c.call
	engine.cycle = &cycle{c.with, c.Done / len(cycleSteps), c.Deadline, c.TriedBefore}
	call.Path, call.Step.Uses = c.innerPath(c.Done), cycleSteps[c.Done%len(cycleSteps)]
	call.Step.With = maps.Clone(c.call.Step.With)
	maps.DeleteFunc(call.Step.With, func(key string, _ any) bool {
		isLimit := key == "per_host" || key == "time_limit" // which hold over all cycles
		return isLimit || !slices.ContainsFunc(engine.steps[call.Step.Uses].Settings, func(field schema.Field) bool { return field.Key == key })
	})
	return &engine, &call
}

func (c *crawlJob) start(ctx context.Context) (err error) {
	c.Totals = map[string]int{}
	if c.with.TimeLimit > 0 {
		c.Deadline = time.Now().Add(c.with.TimeLimit)
	}
	first := c.origin()
	first.Step = c.innerPath(0)
	var generated *crawl.Snapshot
	if c.call.Resumed {
		generated, err = c.store.CommitOf(ctx, first, 0)
	}
	c.TriedBefore = len(cmp.Or(generated, c.snapshot).TriedIn(first.Run))
	return err
}

func (c *crawlJob) split(ctx context.Context) ([]json.RawMessage, error) {
	if c.Totals == nil {
		if err := c.start(ctx); err != nil {
			return nil, err
		}
	}
	engine, call := c.inner()
	work, err := engine.Split(ctx, call, c.Inner)
	c.Inner = work.State
	return work.Tasks, err
}

func (c *crawlJob) compute(ctx context.Context, task json.RawMessage) (json.RawMessage, error) {
	engine, call := c.inner()
	return engine.Compute(ctx, call, c.Inner, task)
}

func (c *crawlJob) commit(ctx context.Context, results []json.RawMessage) error {
	engine, call := c.inner()
	outcome, err := engine.Commit(ctx, call, c.Inner, results)
	if err != nil {
		return err
	}
	c.Inner = outcome.Next
	if outcome.Next == nil {
		c.takeOutcome(call.Step.Uses, outcome)
		c.Done++
		if c.Done%len(cycleSteps) == 0 && !c.Moved {
			return c.end()
		}
	}
	c.again()
	return nil
}

func (c *crawlJob) takeOutcome(uses string, outcome runner.Outcome) {
	count := func(output string) int { return outcome.Outputs[output].(int) }
	switch uses {
	case "generate":
		c.Moved = false
		c.Notes = slices.DeleteFunc(c.Notes, func(note runner.Note) bool { return note.Latest })
		if dry := c.engine.options.DryRun; dry != nil && c.Done == 0 {
			c.Picked = dry.effect
		}
	case "fetch":
		for output := range outcome.Outputs {
			c.Totals[output] += count(output)
			c.Moved = c.Moved || output != "left" && !isAssetOutput(output) && count(output) > 0
		}
		c.Left, c.Totals["assets_left"] = count("left"), count("assets_left")
	case "updatedb":
		c.Totals["added"] += count("added")
		c.Moved = c.Moved || count("added")+count("updated") > 0
	}
	for _, note := range outcome.Notes {
		c.Notes = journal.AddNote(c.Notes, note)
	}
}

func (c *crawlJob) end() error {
	c.state.Notes = c.Notes
	var left []string
	if c.Left > 0 {
		left = append(left, text.Plural(c.Left, "URL"))
	}
	if assets := c.Totals["assets_left"]; assets > 0 {
		left = append(left, text.Plural(assets, "asset"))
	}
	if left != nil {
		warning := fmt.Sprintf("the crawl was cut short by %s, and leaves %s due", c.limitReached(), strings.Join(left, " and "))
		c.note(runner.Note{Text: warning, Warning: true, Latest: true})
		c.call.Log.Warn(warning)
	}
	outputs := map[string]any{"complete": left == nil}
	for output, total := range c.Totals {
		outputs[output] = total
	}
	outputs["left"] = c.Left
	return c.finish(outputs)
}

func (c *crawlJob) limitReached() string {
	switch {
	case !c.Deadline.IsZero() && (time.Now().After(c.Deadline) || c.with.PerHost == 0 && c.requests() < cmp.Or(c.with.MaxPages, math.MaxInt)):
		return "time_limit: " + schema.FormatDuration(c.with.TimeLimit)
	case c.with.PerHost > 0 && (c.with.MaxPages == 0 || c.requests() < c.with.MaxPages):
		return fmt.Sprint("per_host: ", c.with.PerHost)
	}
	return fmt.Sprint("max_pages: ", c.with.MaxPages)
}

func (c *crawlJob) requests() (count int) {
	for _, outcome := range []string{"success", "notmodified", "retry", "held", "gone", "redir_temp", "redir_perm", "denied"} {
		count += c.Totals[outcome]
	}
	return count
}

func (c *crawlJob) effect(context.Context, schema.Values) (Effect, error) {
	effect := Effect{Summary: "requests " + text.Plural(c.requests(), "URL"), Counts: map[string]int{"urls": c.requests(), "added": c.Totals["added"]}, Reasons: c.Picked.Reasons}
	switch {
	case c.Left > 0:
		effect.Summary += fmt.Sprintf(", and leaves %s for %s", text.Number(c.Left), c.limitReached())
	case c.requests() > 0:
		effect.Summary += ", and the new ones that they lead to"
	}
	return c.withRendering(c.withAssets(effect, c.Totals["assets"])), nil
}
