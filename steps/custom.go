package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crawlplan/crawlplan/internal/work/export"
	"github.com/crawlplan/crawlplan/schema"
)

// Custom is a step that a Go program adds through runner/api. It is one task, which changes no part of a crawl.
type Custom struct {
	schema.Step // with its name, summary, settings, outputs and check
	// ReadsPages gives it the setting pages, and lets Run call eachPage.
	ReadsPages bool
	Run        func(ctx context.Context, with schema.Values, eachPage func(visit func(*export.Page) error) error) (schema.Values, error)
}

// CatalogWith is Catalog with a program's own steps. It fails if a name is taken.
func CatalogWith(custom []Custom) (schema.Catalog, error) {
	catalog := Catalog()
	for _, c := range custom {
		isTaken := slices.ContainsFunc(catalog.Steps, func(other schema.Step) bool { return other.Name == c.Name }) ||
			slices.ContainsFunc(commandSteps(), func(other step) bool { return other.Name == c.Name })
		if isTaken {
			return schema.Catalog{}, fmt.Errorf("there already is a step named %q", c.Name)
		}
		catalog.Steps = append(catalog.Steps, c.step().Step)
	}
	return catalog, nil
}

type customSettings struct {
	Pages pageChoice `key:"pages" help:"Which pages the step is given. By default all that an export would have."`
}

type customJob struct {
	configured[struct{}]
	custom Custom
	pages  pageChoice
}

type customResult struct {
	Outputs schema.Values
	Export  export.Result
}

func (c Custom) step() step {
	s := step{Step: c.Step, passes: []phases{pass((*customJob).split, (*customJob).run, (*customJob).commit)}, readOutcome: readValues(c.Outputs)}
	s.Access = uses(nil, nil)
	if c.ReadsPages {
		s.Role, s.Settings = schema.ReadsContent, slices.Concat(c.Settings, schema.Describe[customSettings]())
		s.Access = func(with schema.Values) []schema.Access { return []schema.Access{c.choice(with).access()} }
		s.passes = append([]phases{refreshExtracts()}, s.passes...)
	}
	s.start = func(j *job) (any, error) {
		work := &customJob{custom: c, pages: c.choice(j.call.Step.With)}
		return work, work.configure(j)
	}
	return s
}

func (c Custom) choice(with schema.Values) pageChoice {
	if !c.ReadsPages {
		return pageChoice{}
	}
	settings, _ := schema.Decode[customSettings](with) // the plan's check has passed them
	return settings.Pages
}

func (c *customJob) split(ctx context.Context) ([]whole, error) {
	if c.pages.Changes == "" {
		return []whole{{}}, nil
	}
	return []whole{{}}, c.bindAccepted(ctx, isDeletions)
}

// run fails if the pages could not be read, even if the step has ignored that.
func (c *customJob) run(ctx context.Context, _ whole) (result customResult, err error) {
	var readErr error
	readAll := false
	result.Outputs, err = c.custom.Run(ctx, c.call.Step.With, func(visit func(*export.Page) error) error {
		var options export.Options
		var stop error
		err := c.pages.complete(ctx, c.job, &options, c.pages.cursor())
		if err == nil {
			result.Export, err = export.Visit(ctx, c.snapshot, options, func(page *export.Page) error {
				stop = visit(page)
				return stop
			})
		}
		if stop == nil {
			readErr = err
		}
		readAll = err == nil
		return err
	})
	if err == nil && readErr == nil && !readAll && c.pages.Changes != "" {
		err = errors.New("the step has not read all of its pages, so the cursor of pages.changes cannot move")
	}
	return result, cmp.Or(err, readErr)
}

func (c *customJob) commit(ctx context.Context, results []customResult) error {
	return c.pages.moveCursor(ctx, c.job, c.pages.cursor(), results[0].Export, results[0].Outputs)
}
