package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
	"github.com/crawlplan/crawlplan/steps"
)

// Forecast is what a run would do, as far as the crawls' state tells.
type Forecast struct {
	Run     string       `json:"run"` // whether it would be resumed
	Crawls  []CrawlState `json:"crawls"`
	Steps   []StepEffect `json:"steps"`
	Due     Due          `json:"due"`
	Unknown []string     `json:"unknown"`

	Settings []SettingOrigin `json:"settings"`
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
	Step string `json:"step"`
	steps.Effect
}

// forecaster walks through a plan as a run would, and does its steps as a dry run.
type forecaster struct {
	Forecast
	plan    *plans.Plan
	engine  *steps.Engine
	due     dueCounter
	skipped bool // a step that may make a crawl could not be done
}

// position is a step's position in the walk through the plan.
type position struct {
	path   string
	rounds int  // how many times it stands for
	later  bool // it comes after the first round of a repeat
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
	f := &forecaster{plan: plan, due: dueCounter{hosts: map[string]*hostCount{}, queues: map[string]*queue{}}}
	crawls := &overlays{folder: scratch, byLocation: map[string]storage.FS{}}
	f.engine = steps.NewEngine(steps.Options{
		Workspace: workspace, Run: "preview", Plugins: host, DryRun: &steps.DryRun{Overlay: crawls.over, Request: f.request},
	})
	f.Forecast = Forecast{Crawls: []CrawlState{}, Steps: []StepEffect{}, Unknown: []string{}, Settings: settingOrigins(plan)}
	err = f.walk(ctx, plan.Root, position{rounds: 1})
	f.Due = f.due.summary()
	return f.Forecast, err
}

func (f *forecaster) walk(ctx context.Context, node *plans.Node, at position) error {
	if f.dependsOnRun(node, "if") {
		f.addUnknown("whether %s runs; it is counted as if it does", node.Path())
	} else if enabled, err := node.Enabled(plans.Scope{}); err != nil {
		return err
	} else if !enabled {
		f.addEffect(at, steps.Effect{Summary: "is skipped, since its if is false"})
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
		inner.path = strings.TrimPrefix(at.path+"."+child.ID, ".")
		if node.Kind == plans.Foreach {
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
func (f *forecaster) repeat(ctx context.Context, node *plans.Node, at position) error {
	body, most := node.Children[0], min(node.Max, 1<<20)
	if at.later {
		return f.walk(ctx, body, position{at.path + "[1..]", min(at.rounds*most, 1<<20), true})
	}
	if err := f.walk(ctx, body, position{at.path + "[1]", 1, false}); err != nil || most == 1 {
		return err
	}
	if f.dependsOnRun(node, "repeat.until") {
		f.addUnknown("how many of its %d rounds %s takes", node.Max, node.Path())
	}
	return f.walk(ctx, body, position{at.path + "[2..]", most - 1, true})
}

func (f *forecaster) dependsOnRun(node *plans.Node, prefix string) bool {
	return slices.ContainsFunc(f.plan.Settings(node), func(s plans.Setting) bool { return s.Late && strings.HasPrefix(s.Key, prefix) })
}

func (f *forecaster) addUnknown(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.Unknown, text) {
		f.Unknown = append(f.Unknown, text)
	}
}

func (f *forecaster) request(url string, http *settings.HTTP) {
	if len(f.due.hosts) == 0 {
		f.addUnknown("what the sites answer: their robots.txt and its Crawl-delay, errors, redirects, and the links on the pages")
	}
	f.due.add(url, http)
}

func (f *forecaster) addEffect(at position, effect steps.Effect) {
	isIdle := effect.Counts["urls"] == 0 && effect.Counts["added"] == 0
	if effect.Summary == "" || at.later && isIdle {
		return
	}
	if at.later {
		effect.Reasons = nil // the first round has given them
	}
	effect.Summary = f.plan.Redact(effect.Summary)
	effect.Reasons = effect.Reasons[:min(len(effect.Reasons), maxInJSON)]
	for i, line := range effect.Reasons {
		effect.Reasons[i].Reason, effect.Reasons[i].Example = f.plan.Redact(line.Reason), f.plan.Redact(line.Example)
	}
	f.Steps = append(f.Steps, StepEffect{at.path, effect})
}

func (f *forecaster) step(ctx context.Context, node *plans.Node, at position) error {
	late, fetches := f.dependsOnRun(node, "with."), node.Spec().Fetches
	step, unresolved := f.plan.Resolve(node, plans.Scope{})
	if unresolved != nil && !late {
		f.addEffect(at, steps.Effect{Summary: "would fail here: " + unresolved.Error()})
	}
	shared, err := f.plan.Sections(node)
	if err != nil {
		f.skip("what %s does: %v", node.Path(), err)
		return nil
	}
	step.Uses, step.Crawl, step.Shared = node.Uses, node.Crawl, shared
	if err := f.engine.Prepare(ctx, step); err != nil {
		return err
	}
	switch possible := f.engine.CanForecast(node.Uses); {
	case !possible && fetches:
		f.skip("the URLs that %s finds", node.Path())
	case possible && !fetches && (late || unresolved != nil): // a step that fetches is counted with its defaults
		f.skip("what %s does, since its settings depend on the run", node.Path())
	case possible:
		return f.do(ctx, node, step, at)
	}
	return nil
}

// skip passes over a step that cannot be done before the run.
func (f *forecaster) skip(format string, args ...any) {
	f.skipped = true
	f.addUnknown(format, args...)
}

func (f *forecaster) do(ctx context.Context, node *plans.Node, step plans.Resolved, at position) error {
	names := []schema.Crawl{step.Crawl}
	for _, access := range node.Spec().Access(step.With) {
		names = append(names, cmp.Or(access.Crawl, step.Crawl))
	}
	for _, name := range names {
		if err := f.addCrawlState(ctx, name); err != nil {
			return err
		}
	}
	effect, err := f.engine.Forecast(ctx, at.path, step, at.rounds)
	switch {
	case f.skipped && errors.Is(err, crawl.ErrNoCrawl):
		f.addUnknown("what %s does, since it reads a crawl that does not exist yet", node.Path())
	case steps.IsRefusal(err):
		f.addEffect(at, steps.Effect{Summary: "would fail here: " + err.Error()})
	case err != nil:
		return err
	default:
		f.addEffect(at, effect)
	}
	return nil
}

// addCrawlState records a crawl's state before the first step that uses it.
func (f *forecaster) addCrawlState(ctx context.Context, name schema.Crawl) error {
	store, err := f.engine.Open(ctx, name)
	if err != nil || slices.ContainsFunc(f.Crawls, func(state CrawlState) bool { return state.Location == store.Location() }) {
		return err
	}
	snapshot, err := store.Latest(ctx)
	if err == nil {
		f.Crawls = append(f.Crawls, CrawlState{name, store.Location(), snapshot.Number > 0, snapshot.URLs, len(snapshot.Segments)})
	}
	return err
}

// overlays returns each crawl one overlay, in a temporary folder.
type overlays struct {
	folder     string
	mutex      sync.Mutex
	byLocation map[string]storage.FS
}

func (o *overlays) over(base storage.FS) storage.FS {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	location := base.Location("")
	if o.byLocation[location] == nil {
		scratch := storage.Folder(filepath.Join(o.folder, strconv.Itoa(len(o.byLocation))))
		o.byLocation[location] = storage.Overlay(scratch, base)
	}
	return o.byLocation[location]
}
