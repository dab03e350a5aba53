package preview

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/crawlplan/crawlplan/internal/crawl"
	"github.com/crawlplan/crawlplan/internal/frontier"
	"github.com/crawlplan/crawlplan/internal/storage"
	"github.com/crawlplan/crawlplan/internal/tally"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// Forecast is what a run would do, as far as the crawls' state tells.
type Forecast struct {
	Run     string       `json:"run"` // whether it would be resumed
	Crawls  []CrawlState `json:"crawls"`
	Steps   []StepEffect `json:"steps"`
	Due     Due          `json:"due"`
	Unknown []string     `json:"unknown"`
}

// CrawlState is a crawl before the run.
type CrawlState struct {
	Name     schema.Crawl `json:"name"`
	Location string       `json:"location"`
	Exists   bool         `json:"exists"`
	URLs     int64        `json:"urls"`
	Segments int          `json:"segments"`
}

// StepEffect is what one step would do.
type StepEffect struct {
	Step    string         `json:"step"`
	Summary string         `json:"summary"`
	Counts  map[string]int `json:"counts,omitempty"`
	Reasons []tally.Line   `json:"reasons,omitempty"` // for what it would leave out
}

// forecaster walks through a plan as a run would, with drafts in the place of its crawls.
type forecaster struct {
	Forecast
	plan      *plans.Plan
	host      *plugins.Host
	workspace storage.FS
	scratch   storage.FS
	drafts    map[string]*draft // by location
	due       dueCounter
}

// turn is a step's place in the walk.
type turn struct {
	path   string
	rounds int // how many times it stands for
	later  bool
}

// Run forecasts a plan's next run.
func Run(ctx context.Context, host *plugins.Host, plan *plans.Plan) (Forecast, error) {
	workspace, err := storage.At(ctx, plan.Workspace)
	if err != nil {
		return Forecast{}, err
	}
	scratch, err := os.MkdirTemp("", "crawlplan-preview-")
	if err != nil {
		return Forecast{}, err
	}
	defer os.RemoveAll(scratch)
	f := &forecaster{plan: plan, host: host, workspace: workspace, scratch: storage.Folder(scratch), drafts: map[string]*draft{}}
	f.Forecast = Forecast{Crawls: []CrawlState{}, Steps: []StepEffect{}, Unknown: []string{}}
	err = f.walk(ctx, plan.Root, turn{rounds: 1})
	f.Due = f.due.summary()
	return f.Forecast, err
}

func (f *forecaster) walk(ctx context.Context, node *plans.Node, at turn) error {
	if f.isLate(node, "if") {
		f.doubt("whether %s runs; it is counted as if it does", node.Path())
	} else if enabled, err := node.Enabled(plans.Scope{}); err != nil {
		return err
	} else if !enabled {
		f.note(at, StepEffect{Summary: "is skipped, since its if is false"})
		return nil
	}
	switch node.Kind {
	case plans.Step:
		return f.step(ctx, node, at)
	case plans.Repeat:
		return f.repeat(ctx, node, at)
	}
	for i, child := range node.InOrder() {
		inner := at
		if inner.path = strings.TrimPrefix(at.path+"."+child.ID, "."); node.Kind == plans.Foreach {
			inner.path = fmt.Sprintf("%s[%d]", at.path, i+1)
		}
		if err := f.walk(ctx, child, inner); err != nil {
			return err
		}
	}
	return nil
}

// repeat walks the first round, and then all later ones as one: with no page fetched, they can only use up what is
// known to be due.
func (f *forecaster) repeat(ctx context.Context, node *plans.Node, at turn) error {
	body, most := node.Children[0], min(node.Max, 1<<20)
	if at.later {
		return f.walk(ctx, body, turn{at.path + "[1..]", min(at.rounds*most, 1<<20), true})
	}
	if err := f.walk(ctx, body, turn{at.path + "[1]", 1, false}); err != nil || most == 1 {
		return err
	}
	if f.isLate(node, "repeat.until") {
		f.doubt("how many of its %d rounds %s takes", node.Max, node.Path())
	}
	return f.walk(ctx, body, turn{at.path + "[2..]", most - 1, true})
}

func (f *forecaster) isLate(node *plans.Node, prefix string) bool {
	return slices.ContainsFunc(f.plan.Settings(node), func(s plans.Setting) bool { return s.Late && strings.HasPrefix(s.Key, prefix) })
}

func (f *forecaster) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.Unknown, text) {
		f.Unknown = append(f.Unknown, text)
	}
}

func (f *forecaster) note(at turn, effect StepEffect) {
	isIdle := !slices.ContainsFunc([]string{"urls", "added"}, func(key string) bool { return effect.Counts[key] > 0 })
	effect.Step, effect.Summary = at.path, f.plan.Redact(effect.Summary)
	effect.Reasons = effect.Reasons[:min(len(effect.Reasons), mostListed)]
	for i, line := range effect.Reasons {
		effect.Reasons[i].Reason, effect.Reasons[i].Example = f.plan.Redact(line.Reason), f.plan.Redact(line.Example)
	}
	if effect.Summary != "" && (!at.later || !isIdle) {
		f.Steps = append(f.Steps, effect)
	}
}

// call is a step with all that its forecast needs.
type call struct {
	plans.Resolved
	turn
	node  *plans.Node
	crawl *draft
	rules frontier.Rules
}

func (f *forecaster) step(ctx context.Context, node *plans.Node, at turn) (err error) {
	c := call{turn: at, node: node}
	late := f.isLate(node, "with.")
	if c.Resolved, err = f.plan.Resolve(node, plans.Scope{}); err != nil && !late {
		f.note(at, StepEffect{Summary: "would fail here: " + err.Error()})
	}
	resolved := err == nil
	if c.Shared, err = f.plan.Sections(node); err != nil {
		f.doubt("what %s does: %v", node.Path(), err)
		return nil
	}
	if c.rules.Chain, err = f.host.Chain(ctx, c.Shared.URLs); err != nil {
		return err
	}
	foresee, foreseeable := foresights[node.Uses]
	switch {
	case node.Uses == "sitemap":
		f.doubt("the URLs that %s finds", node.Path())
	case foreseeable && node.Uses != "fetch" && (late || !resolved):
		f.doubt("what %s does, since its settings depend on the run", node.Path())
	case foreseeable:
		if c.crawl, err = f.open(ctx, node.Crawl); err != nil {
			return err
		}
		c.crawl.written = true
		c.rules.Follow, c.rules.Purged = c.Shared.URLs.Follow, c.crawl.Purged
		effect, err := foresee(f, ctx, c)
		f.note(at, effect)
		return err
	}
	return nil
}

// foresights holds the steps whose work can be told from the state alone.
var foresights = map[string]func(*forecaster, context.Context, call) (StepEffect, error){
	"inject": (*forecaster).inject, "generate": (*forecaster).generate, "fetch": (*forecaster).fetch,
	"updatedb": (*forecaster).updatedb, "mergesegs": (*forecaster).mergesegs, "mergedb": (*forecaster).mergedb,
}

func (f *forecaster) open(ctx context.Context, name schema.Crawl) (*draft, error) {
	store, err := crawl.Open(ctx, f.workspace, name)
	if err != nil {
		return nil, err
	}
	if opened := f.drafts[store.Location()]; opened != nil {
		return opened, nil
	}
	snapshot, err := store.Latest(ctx)
	if err != nil {
		return nil, err
	}
	f.Crawls = append(f.Crawls, CrawlState{name, store.Location(), snapshot.Number > 0, snapshot.URLs, len(snapshot.Segments)})
	snapshot.FS = overlay{f.scratch, snapshot.FS}
	f.drafts[store.Location()] = &draft{Snapshot: snapshot, fetched: map[string]bool{}}
	return f.drafts[store.Location()], nil
}
