package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"

	"github.com/crawlplan/crawlplan/internal/app/console/browse"
	"github.com/crawlplan/crawlplan/internal/app/console/control"
	"github.com/crawlplan/crawlplan/internal/app/console/runs"
	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/search"
	"github.com/crawlplan/crawlplan/internal/search/indexing"
)

// httpError is an error with an HTTP status.
type httpError struct {
	status int
	error
}

// Failure is the API's answer to a request that was refused, or failed.
type Failure struct {
	Error string `json:"error"`
}

func statusOf(err error) int {
	refused, isRefusal := errors.AsType[httpError](err)
	switch {
	case isRefusal:
		return refused.status
	case errors.As(err, new(browse.InputError)):
		return http.StatusBadRequest
	case errors.Is(err, runs.ErrNoRun), errors.Is(err, browse.ErrNoBody), errors.Is(err, indexing.ErrNoIndex):
		return http.StatusNotFound
	case errors.As(err, new(control.RefusedError)), errors.As(err, new(browse.PlanError)):
		return http.StatusConflict
	case errors.As(err, new(*search.MissingError)), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// describeError returns the status and message for an error, and logs it if it is a server error.
func (c *Console) describeError(r *http.Request, err error) (status int, message string) {
	status, message = statusOf(err), c.options.Rules.Redact(err.Error())
	if errors.Is(r.Context().Err(), context.DeadlineExceeded) {
		message = fmt.Sprintf("there was no answer within %s", requestTimeout)
	}
	if status == http.StatusInternalServerError {
		c.options.Log.Error(r.Pattern + ": " + message)
	}
	return status, message
}

func writeJSON(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	var body bytes.Buffer
	if err := text.WriteJSON(&body, answer); err != nil {
		writeError(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a client that has gone needs no answer
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, Failure{message})
}

func (c *Console) apiHandler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o := c.serve(route, r, route.api != "")
		switch download, isDownload := o.answer.(browse.Download); {
		case o.err != nil:
			status, message := c.describeError(r, o.err)
			writeError(w, status, message)
		case isDownload:
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": download.Name}))
			_, _ = w.Write(download.Body)
		default:
			writeJSON(w, http.StatusOK, o.answer)
		}
	}
}

// page is what a template is given. After an error it has no Answer.
type page struct {
	Name, Title        string
	Path               string
	Parameters, Answer any
	Status             int
	Error              string
	NoIndex            bool                    // the error is that, for which the page has advice
	Expression         *browse.ExpressionError // the error, if it has a place
	PlanMistake        string                  // why the plan cannot be read as it is now
}

// runToShow gives the run that a request has acted on, or that it had no need to: a second click is no failure.
func (o response) runToShow() string {
	if refusal, refused := errors.AsType[control.RefusedError](o.err); refused {
		return refusal.Run
	}
	acted, _ := o.answer.(Action)
	return acted.Run
}

func (c *Console) newPage(route route, r *http.Request, o response) page {
	shown := page{Name: route.name, Title: route.title, Path: r.URL.Path, Parameters: o.parameters, Answer: o.answer, Status: http.StatusOK}
	if route.method == http.MethodPost {
		shown.Name = "failure"
	} else if _, err := c.options.Rules.Reload(); err != nil {
		shown.PlanMistake = c.options.Rules.Redact(err.Error())
	}
	if o.err != nil {
		shown.Status, shown.Error = c.describeError(r, o.err)
	}
	if mistake, located := errors.AsType[browse.ExpressionError](o.err); located {
		shown.Expression = &mistake
	}
	switch {
	case errors.Is(o.err, indexing.ErrNoIndex):
		shown.NoIndex, shown.Status = true, http.StatusOK
	case errors.As(o.err, new(browse.PlanError)):
		shown.Error = "This page needs the plan, and fills once that is mended."
	}
	return shown
}

func (c *Console) pageHandler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o := c.serve(route, r, route.method == http.MethodPost)
		if run := o.runToShow(); run != "" {
			http.Redirect(w, r, o.view.link("/runs/"+run), http.StatusSeeOther)
			return
		}
		shown := c.newPage(route, r, o)
		var body bytes.Buffer
		if err := o.view.templates.ExecuteTemplate(&body, shown.Name, shown); err != nil {
			status, message := c.describeError(r, err)
			http.Error(w, message, status)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(shown.Status)
		_, _ = body.WriteTo(w)
	}
}
