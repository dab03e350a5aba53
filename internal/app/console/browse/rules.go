package browse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/crawlplan/crawlplan/internal/app/explain"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
	"github.com/crawlplan/crawlplan/plans"
	"github.com/crawlplan/crawlplan/plugins"
	"github.com/crawlplan/crawlplan/schema"
)

// Rules is a plan and its plugins, as the plan's files are now. It is safe for concurrent use.
type Rules struct {
	load    func() (*plans.Plan, error)
	last    atomic.Pointer[plans.Plan]
	current resourceCache[loadedPlan]

	loading sync.Mutex
	loaded  string // the fingerprint of the files when they were last read
}

// loadedPlan is one version of the plan, with its plugins.
type loadedPlan struct {
	plan *plans.Plan // nil if there is none
	host *plugins.Host
}

// NewRules starts from a plan, and calls load after one of its files has changed. With no plan the defaults hold,
// until load, if it is not nil, gives one.
func NewRules(plan *plans.Plan, load func() (*plans.Plan, error)) *Rules {
	r := &Rules{load: load}
	r.last.Store(plan)
	r.current.close = func(l loadedPlan) { l.host.Close() }
	return r
}

// Plan returns the last plan that was valid, or nil.
func (r *Rules) Plan() *plans.Plan { return r.last.Load() }

// Redact hides the plan's secrets in a text.
func (r *Rules) Redact(text string) string {
	if plan := r.Plan(); plan != nil {
		return plan.Redact(text)
	}
	return text
}

// Close stops the plugins.
func (r *Rules) Close() { r.current.shutdown() }

// PlanError says that the plan has a mistake as its files are now.
type PlanError struct{ error }

func planError(err error) PlanError {
	lines := []string{"the plan cannot be read as it is now:"}
	problems, isProblems := errors.AsType[schema.Problems](err)
	if !isProblems {
		lines = append(lines, err.Error())
	}
	for _, problem := range problems {
		if !problem.Warning {
			lines = append(lines, strings.TrimSuffix(schema.Problems{problem}.Error()+"; "+problem.Fix, "; "))
		}
	}
	return PlanError{errors.New(strings.Join(lines, "\n"))}
}

// Reload returns the plan as its files are now or, with a PlanError, the last one that was valid.
func (r *Rules) Reload() (*plans.Plan, error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	last := r.Plan()
	files := fingerprint(last)
	if r.load == nil || last != nil && files == r.loaded {
		return last, nil
	}
	plan, err := r.load()
	if err != nil {
		return last, planError(err)
	}
	r.last.Store(plan)
	r.loaded = files
	return plan, nil
}

func (r *Rules) use() (loadedPlan, func(), error) {
	plan, err := r.Reload()
	if err != nil {
		return loadedPlan{}, nil, err
	}
	return r.current.use(fmt.Sprintf("%p", plan), func() (loadedPlan, error) { return loadedPlan{plan, plugins.NewHost(nil)}, nil })
}

func fingerprint(plan *plans.Plan) string {
	if plan == nil {
		return ""
	}
	var stamp strings.Builder
	for _, path := range plan.Sources() {
		if file, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, file.Size(), file.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

func (c *Crawl) settings() (settings.Shared, error) {
	rules, release, err := c.rules.use()
	if err != nil {
		return settings.Shared{}, err
	}
	defer release()
	return explain.Settings(rules.plan, c.name)
}

// explain calls ask with a commit as the current plan sees it. The plan's plugins stay alive until ask returns.
func (c *Crawl) explain(ctx context.Context, snapshot *crawl.Snapshot, ask func(*explain.Crawl) error) error {
	rules, release, err := c.rules.use()
	if err != nil {
		return err
	}
	defer release()
	explained, err := explain.Open(ctx, snapshot, rules.host, rules.plan, c.name)
	if err != nil {
		return err
	}
	return ask(explained)
}
