package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/crawlplan/crawlplan/schema"
)

const (
	startTimeout = time.Minute
	leaveTimeout = 5 * time.Second
	// A renderer and a browser grow with the pages that they have shown, so each is replaced after so many.
	pagesPerContext = 100
	pagesPerProcess = 1000
)

//go:embed page.js
var pageScript string

// tab is a browser that shows one page at a time.
type tab struct {
	*process
	devtools  *devtools
	current   atomic.Pointer[visit] // nil between pages, when every request is refused
	isKilled  atomic.Bool
	pages     int
	longPolls []string // URLs, without their queries

	// The browser context, which holds the cookies and caches, serves one origin.
	origin, userAgent        string
	context, target, session string
	pagesInContext           int
}

func startTab(ctx context.Context, program string) (*tab, error) {
	path, err := Find(program)
	if err != nil {
		return nil, err
	}
	t := &tab{}
	if t.process, err = startProcess(path); err != nil {
		return nil, fmt.Errorf("%w works: %s does not start: %w", ErrUnavailable, path, err)
	}
	t.devtools = newDevtools(t.commands, t.onEvent)
	go t.devtools.read(t.replies)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it does not answer"))
	defer cancel()
	// On the browser's own session, interception also sees frames, popups and workers.
	if err := t.devtools.call(ctx, "", "Fetch.enable", nil, nil); err != nil {
		t.kill()
		return nil, fmt.Errorf("%w works: %s does not start: %w", ErrUnavailable, path, t.complaint(err))
	}
	return t, nil
}

func (t *tab) kill() {
	t.isKilled.Store(true)
	t.process.kill()
}

func (t *tab) isSpent() bool { return t.isKilled.Load() || t.pages >= pagesPerProcess }

func (t *tab) onEvent(method string, params json.RawMessage) {
	v := t.current.Load()
	switch {
	case method == "Fetch.requestPaused":
		var paused pausedRequest
		_ = json.Unmarshal(params, &paused) // what is left of a malformed one is refused
		if v == nil {
			t.refuse(paused.RequestID)
		} else {
			v.onRequest(&paused)
		}
	case v != nil:
		v.onEvent(method, params)
	}
}

func (t *tab) refuse(requestID string) {
	t.devtools.send("", "Fetch.failRequest", object{"requestId": requestID, "errorReason": "BlockedByClient"})
}

// command is one call of the protocol on the tab's session.
type command struct {
	method string
	params object
}

func (t *tab) run(ctx context.Context, commands ...command) error {
	for _, c := range commands {
		if err := t.devtools.call(ctx, t.session, c.method, c.params, nil); err != nil {
			return err
		}
	}
	return nil
}

// prepare leaves the tab blank, in a context that no other origin has used.
func (t *tab) prepare(ctx context.Context, page Page) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	origin := originOf(page.URL)
	if t.origin == origin && t.userAgent == page.UserAgent && t.pagesInContext < pagesPerContext {
		return t.run(ctx, command{"Storage.clearDataForOrigin", object{"origin": origin, "storageTypes": "cookies,local_storage,indexeddb,cache_storage,file_systems"}},
			command{"Network.clearBrowserCookies", nil})
	}
	if t.context != "" {
		if err := t.devtools.call(ctx, "", "Target.disposeBrowserContext", object{"browserContextId": t.context}, nil); err != nil {
			return err
		}
	}
	t.origin, t.userAgent, t.pagesInContext = origin, page.UserAgent, 0
	if err := t.openContext(ctx); err != nil {
		return err
	}
	return t.run(ctx,
		command{"Page.enable", nil},
		command{"Inspector.enable", nil},
		command{"Network.enable", object{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}},
		command{"Network.setBypassServiceWorker", object{"bypass": true}},
		command{"Emulation.setUserAgentOverride", object{"userAgent": page.UserAgent}},
		command{"Page.addScriptToEvaluateOnNewDocument", object{"source": pageScript}})
}

func (t *tab) openContext(ctx context.Context) error {
	var made struct{ BrowserContextID, TargetID, SessionID string }
	err := t.devtools.call(ctx, "", "Target.createBrowserContext", nil, &made)
	if err == nil {
		err = t.devtools.call(ctx, "", "Browser.setDownloadBehavior", object{"behavior": "deny", "browserContextId": made.BrowserContextID}, nil)
	}
	if err == nil {
		err = t.devtools.call(ctx, "", "Target.createTarget", object{"url": "about:blank", "browserContextId": made.BrowserContextID}, &made)
	}
	if err == nil {
		err = t.devtools.call(ctx, "", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made)
	}
	t.context, t.target, t.session = made.BrowserContextID, made.TargetID, made.SessionID
	return err
}

// show works on a page within its limits of time and memory. Afterwards the tab is blank again, or killed.
func (t *tab) show(ctx context.Context, page Page, work func(context.Context, *visit) error) error {
	t.pages++
	t.pagesInContext++
	timed, stopTimer := context.WithTimeoutCause(ctx, page.Timeout, errTimeout)
	defer stopTimer()
	v := newVisit(timed, t, page)
	t.current.Store(v)
	go v.watchMemory()
	err := work(v.ctx, v)
	v.end()

	_, hasMoved := errors.AsType[redirect](err)
	if err != nil && !hasMoved || t.leave(ctx, v) != nil {
		t.kill()
	}
	t.current.Store(nil)
	switch {
	case err == nil || hasMoved || errors.As(err, new(*Failure)):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errTimeout):
		return failure("%s within render.timeout (%s)", v.awaited, schema.FormatDuration(page.Timeout))
	case errors.Is(err, errGone):
		return errCrashed
	}
	return failure("the browser failed: %v", err)
}

// leave unloads a page, so that its scripts take nothing from the next.
func (t *tab) leave(ctx context.Context, v *visit) error {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if v.storageScript != "" {
		if err := t.run(ctx, command{"Page.removeScriptToEvaluateOnNewDocument", object{"identifier": v.storageScript}}); err != nil {
			return err
		}
	}
	// The second command is answered only once the page's last handler has returned.
	return t.run(ctx, command{"Page.navigate", object{"url": "about:blank"}}, command{"Runtime.evaluate", object{"expression": "0"}})
}
