package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

var (
	errTimeout = errors.New("render.timeout has passed")
	errCrashed = failure("the page crashed the browser, or ran out of memory")
)

const maxListed = 1000

// redirect is the cause with which a visit ends when a script sends the browser elsewhere.
type redirect string

func (r redirect) Error() string { return "a script redirects to " + string(r) }

// navigation is what becomes of a page that tries to leave.
type navigation int

const (
	report navigation = iota // the visit ends with a redirect
	block                    // the page stays
	follow                   // the next page is loaded
)

// visit is one page in a tab.
type visit struct {
	tab           *tab
	page          Page
	session       string
	frame         string
	ctx           context.Context
	stop          context.CancelCauseFunc
	began         time.Time
	awaited       string // what has not happened, if time runs out
	storageScript string
	loaders       sync.WaitGroup
	changed       chan struct{} // something below has

	mu                          sync.Mutex
	navigation                  navigation
	ownOnly                     bool              // requests to other origins are refused
	documents                   int               // that the main frame has asked for
	documentURL, documentOrigin string            // of the first of those, as the browser spells them
	loading                     map[*Request]bool // requests with the Loader
	unfinished                  map[string]bool
	ignored                     map[string]bool
	repeats                     map[string]int
	requested                   map[string]Kind
	activity                    int // counts requests and their ends
	lastActivity                time.Time
}

func newVisit(ctx context.Context, t *tab, page Page) *visit {
	v := &visit{
		tab: t, page: page, session: t.session, frame: t.target, began: time.Now(), awaited: "the page's scripts did not finish",
		changed: make(chan struct{}, 1), unfinished: map[string]bool{}, ignored: map[string]bool{}, repeats: map[string]int{},
		requested: map[string]Kind{}, loading: map[*Request]bool{},
	}
	v.ctx, v.stop = context.WithCancelCause(ctx)
	return v
}

// end returns once the Loader is no longer being called.
func (v *visit) end() {
	v.locked(func() { v.stop(nil) })
	v.loaders.Wait()
}

func (v *visit) locked(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	select {
	case v.changed <- struct{}{}:
	default:
	}
}

func (v *visit) noteActivity() {
	v.activity++
	v.lastActivity = time.Now()
}

func (v *visit) onEvent(method string, params json.RawMessage) {
	var event struct {
		RequestID, Type string
		Request         struct{ URL string }
	}
	switch method {
	case "Network.requestWillBeSent":
		_ = json.Unmarshal(params, &event)
		v.locked(func() {
			if !v.ignored[event.RequestID] {
				v.unfinished[event.RequestID] = true
			}
			if kind := kinds[event.Type]; (kind == Script || kind == Style) && strings.HasPrefix(event.Request.URL, "http") && len(v.requested) < maxListed {
				v.requested[event.Request.URL] = kind
			}
		})
	case "Network.loadingFinished", "Network.loadingFailed":
		_ = json.Unmarshal(params, &event)
		v.locked(func() {
			if v.unfinished[event.RequestID] {
				delete(v.unfinished, event.RequestID)
				v.noteActivity()
			}
		})
	case "Page.javascriptDialogOpening":
		_ = json.Unmarshal(params, &event)
		v.tab.devtools.send(v.session, "Page.handleJavaScriptDialog", object{"accept": event.Type == "beforeunload"})
	case "Inspector.targetCrashed", "Inspector.detached":
		v.stop(errCrashed)
	}
}

// navigate hands the page its cookies and storage, and starts to load it.
func (v *visit) navigate(ctx context.Context) error {
	for _, cookie := range v.page.Cookies {
		// One that the browser refuses is only hidden from scripts.
		_ = v.tab.run(ctx, command{"Network.setCookie", object{"url": v.page.URL, "path": "/", "name": cookie.Name, "value": cookie.Value}})
	}
	if storage := v.page.Storage; len(storage.Local)+len(storage.Session) > 0 {
		var added struct{ Identifier string }
		params := object{"source": `if ("__crawlplan" in window) ` + callOf("restore", v.page.URL, storage)}
		if err := v.tab.devtools.call(ctx, v.session, "Page.addScriptToEvaluateOnNewDocument", params, &added); err != nil {
			return err
		}
		v.storageScript = added.Identifier
	}
	var navigated struct{ ErrorText string }
	if err := v.tab.devtools.call(ctx, v.session, "Page.navigate", object{"url": v.page.URL}, &navigated); err != nil {
		return err
	}
	if navigated.ErrorText != "" && ctx.Err() == nil {
		return failure("the browser did not open the page: %s", navigated.ErrorText)
	}
	return context.Cause(ctx)
}

// callOf spells a call of a function of page.js.
func callOf(function string, arguments ...any) string {
	return fmt.Sprintf("__crawlplan.%s(...%s)", function, text.JSON(append([]any{}, arguments...)))
}

// evaluate calls a function of page.js. If the page is replaced meanwhile, it calls that of the new one.
func (v *visit) evaluate(ctx context.Context, result any, function string, arguments ...any) error {
	const attempts = 2 * maxDocuments
	params := object{"expression": callOf(function, arguments...), "awaitPromise": true, "returnByValue": true}
	for attempt := 1; ; attempt++ {
		var reply struct {
			Result           struct{ Value any }
			ExceptionDetails *struct{ Exception struct{ Description string } }
		}
		reply.Result.Value = result
		err := v.tab.devtools.call(ctx, v.session, "Runtime.evaluate", params, &reply)
		switch {
		case errors.As(err, new(*protocolError)) && attempt < attempts:
			if err := sleep(ctx, pollInterval); err != nil {
				return err
			}
		case err == nil && reply.ExceptionDetails != nil:
			return failure("the page could not be read: %s", firstLine(reply.ExceptionDetails.Exception.Description))
		default:
			return err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}

func (v *visit) snapshot(ctx context.Context) (Result, error) {
	var taken struct {
		HTML, URL, Thrown string
		TooLong           bool
	}
	if err := v.evaluate(ctx, &taken, "snapshot", v.page.MaxDOM); err != nil {
		return Result{}, err
	}
	if taken.TooLong || len(taken.HTML) > int(v.page.MaxDOM) {
		return Result{}, failure("the DOM is longer than http.max_body (%s)", v.page.MaxDOM)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return Result{DOM: []byte(taken.HTML), URL: taken.URL, Requested: maps.Clone(v.requested), Thrown: firstLine(taken.Thrown)}, nil
}
