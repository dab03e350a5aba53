package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/crawlplan/crawlplan/internal/app/console/control"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
)

// Action names the run that was started, or asked to stop.
type Action struct {
	Run string `json:"run"`
}

var errReadOnly = httpError{http.StatusForbidden, errors.New("this console only watches: it has no plan, or was started with --read-only")}

func (v *crawlView) start(r *http.Request, _ none) (Action, error) {
	if v.options.Launcher == nil {
		return Action{}, errReadOnly
	}
	id, err := v.options.Launcher.Start(r.Context())
	if refusal, refused := errors.AsType[control.RefusedError](err); refused {
		if live, _ := v.ownRun(r); live != nil { // without it, the refusal stands as it is
			refusal.Run = live.ID
		}
		err = refusal
	}
	return Action{id}, err
}

// ownRun returns the run that is going on and that the console can cancel, or nil.
func (v *crawlView) ownRun(r *http.Request) (*runs.Brief, error) {
	if v.options.Launcher == nil {
		return nil, nil
	}
	return v.runs.LiveRun(r.Context(), v.options.Launcher.Owns)
}

func (v *crawlView) cancel(r *http.Request, p runParameter) (Action, error) {
	if v.options.Launcher == nil {
		return Action{}, errReadOnly
	}
	run, err := runs.Find(r.Context(), v.options.Workspace, p.ID)
	if err != nil {
		return Action{}, err
	}
	return Action{run.ID}, v.options.Launcher.Cancel(r.Context(), run)
}

// Notification is what is read of a notify post. All else about the run is taken from its journal.
type Notification struct {
	Run string `json:"run"`
}

// Receipt is the answer to a notification.
type Receipt struct {
	Run    string `json:"run"`
	Deploy bool   `json:"deploy"` // its index is deployed once, if the run succeeds
}

func (v *crawlView) notify(r *http.Request, _ none) (Receipt, error) {
	var posted Notification
	err := json.NewDecoder(r.Body).Decode(&posted)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return Receipt{}, httpError{http.StatusRequestEntityTooLarge, fmt.Errorf("the body is longer than %d bytes", maxBody)}
	case err != nil || posted.Run == "":
		return Receipt{}, httpError{http.StatusBadRequest, errors.New("the body must be a JSON object with a run's id as its run, as notify posts")}
	}
	run, err := runs.Find(r.Context(), v.options.Workspace, posted.Run)
	if err != nil {
		return Receipt{}, err
	}
	v.notifications.Inc()
	v.options.Log.Info("notified by run " + run.ID)
	receipt := Receipt{Run: run.ID}
	if v.options.Deployer != nil {
		receipt.Deploy, err = v.options.Deployer.Enqueue(r.Context(), run)
	}
	return receipt, err
}
