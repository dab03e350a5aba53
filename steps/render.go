package steps

import (
	"context"
	"path/filepath"

	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/web/browser"
	"github.com/crawlplan/crawlplan/internal/work/fetch"
	"github.com/crawlplan/crawlplan/internal/work/render"
	"github.com/crawlplan/crawlplan/runner"
)

// renderSettings leaves a worker to find its own browser: a plan does not choose the programs of another machine.
func (j *job) renderSettings() settings.Render {
	config := j.shared().Render
	if j.call.Distributed {
		config.Browser = ""
	}
	return config
}

// renderer gives nil if the step renders nothing.
func (j *job) renderer(ctx context.Context) (*render.Renderer, error) {
	shared := j.shared()
	shared.Render = j.renderSettings()
	if !shared.Render.IsOn() {
		return nil, nil
	}
	assets, err := j.assetRules(ctx)
	if err != nil {
		return nil, err
	}
	return j.engine.browsers.Renderer(ctx, shared, assets)
}

func (j *job) noteRendering(totals fetch.Totals) {
	if totals.Rendered > 0 {
		j.note(runner.Note{Text: "pages rendered in a browser", Count: totals.Rendered})
	}
	j.noteEach(totals.NotLoaded, runner.Note{Text: "pages rendered without a script or data: "})
	if unrendered := totals.Unrendered.Lines(); len(unrendered) > 0 {
		text := "pages are stored without what their scripts draw: they need a browser, but "
		if j.call.Distributed {
			text += "on a worker "
		}
		j.note(runner.Note{Text: text + totals.WhyNoBrowser, Count: unrendered[0].Count, Example: unrendered[0].Example, Warning: true})
	}
}

// withRendering adds to a forecast how pages would be rendered. It starts no browser.
func (j *job) withRendering(effect Effect) Effect {
	config := j.shared().Render
	if !config.IsOn() || effect.Counts["urls"] == 0 {
		return effect
	}
	which, isWord := map[string]string{settings.RenderAuto: "the pages that need it", settings.RenderAlways: "every page"}[config.When.Source]
	if !isWord {
		which = "the pages that render.when chooses"
	}
	switch program, err := browser.Find(config.Browser); {
	case err == nil:
		effect.Summary += "; " + filepath.Base(program) + " renders " + which
	case config.NeedsBrowser():
		effect.Summary = "would fail here: render.when needs a browser, but " + err.Error()
	default:
		effect.Summary += "; it renders none, since " + err.Error()
	}
	return effect
}
