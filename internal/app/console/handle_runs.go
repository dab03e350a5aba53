package console

import (
	"errors"
	"net/http"

	"github.com/crawlplan/crawlplan/internal/app/console/runs"
)

type paging struct {
	Offset int `key:"offset" min:"0" help:"How many to skip."`
	Limit  int `key:"limit" default:"25" min:"1" max:"1000" help:"The most to give."`
}

func (v *crawlView) history(r *http.Request, p paging) (runs.History, error) {
	history, err := v.runs.History(r.Context(), p.Offset, p.Limit)
	if err == nil {
		history.Cancellable, err = v.ownRun(r)
	}
	return history, err
}

type runParameter struct {
	ID string `key:"id" required:"true" help:"The run's id."`
}

func (v *crawlView) run(r *http.Request, p runParameter) (runs.Run, error) {
	return v.runs.Run(r.Context(), p.ID)
}

type fetchingParameters struct {
	Run string `key:"run" help:"The run's id. By default the newest."`
}

// Fetching is how fast a run fetches, and which hosts hold it up.
type Fetching struct {
	Run     *runs.Brief  `json:"run"` // nil before the first
	Rates   runs.Rates   `json:"rates"`
	Fetches []runs.Fetch `json:"fetches"`
	Hosts   runs.Hosts   `json:"hosts"`
}

func (v *crawlView) fetching(r *http.Request, p fetchingParameters) (Fetching, error) {
	run, err := v.runs.Run(r.Context(), p.Run)
	if p.Run == "" && errors.Is(err, runs.ErrNoRun) {
		return Fetching{}, nil
	}
	return Fetching{&run.Brief, run.Rates, run.Fetches, run.Hosts}, err
}
