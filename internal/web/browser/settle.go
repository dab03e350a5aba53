package browser

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	// lostRequestTime is how long to wait for the end of a request that has been answered. That of a worker's script,
	// for one, is never reported to its page.
	lostRequestTime = time.Second
	// blankPatience is how long a page that shows nothing is given for work that cannot be seen, as in a worker.
	blankPatience = 3 * time.Second
	// maxBusyTime is how long a page that shows something may take to settle. It may hold a request open for ever.
	maxBusyTime = 10 * time.Second
	maxPresses  = 500
)

// pageState is what page.js says of a page.
type pageState struct {
	Blank   bool // it shows no text, or only that it is loading
	Loading bool // some part of it says that it is loading
	Size    int  // of its text, links and images
	Found   bool // it has the element of wait_for
}

// open loads the page, and waits until it is drawn.
func (v *visit) open(ctx context.Context) error {
	if err := v.navigate(ctx); err != nil {
		return err
	}
	var blankSince time.Time
	for {
		state, err := v.settle(ctx)
		if blankSince.IsZero() {
			blankSince = time.Now()
		}
		switch {
		case err != nil:
			return err
		case !state.Found:
			v.awaited = fmt.Sprintf("no element matched render.wait_for (%s)", v.page.WaitFor)
		case !state.Blank || v.page.WaitFor != "" || time.Since(blankSince) >= min(blankPatience, v.page.Timeout/4):
			return nil
		}
	}
}

// settle waits until the page has no request under way, no timer that is soon due, and a DOM that has stopped changing.
// Timers are not waited for: while nothing is being loaded, the page's clock skips ahead to each in turn.
func (v *visit) settle(ctx context.Context) (state pageState, err error) {
	limit := time.Now().Add(min(maxBusyTime, v.page.Timeout/3, v.page.Timeout*9/10-time.Since(v.began)))
	for {
		if err := v.awaitIdle(ctx, limit); err != nil {
			return state, err
		}
		before, _ := v.network()
		if err := v.evaluate(ctx, &state, "quiet", v.page.WaitFor); err != nil {
			return state, err
		}
		isStill := func() bool {
			activity, isIdle := v.network()
			return isIdle && activity == before
		}
		skipped := 0
		for more := true; more && isStill(); {
			if err := v.evaluate(ctx, &more, "skip"); err != nil {
				return state, err
			}
			if more {
				skipped++
			}
		}
		isAwaited := state.Blank || state.Loading && time.Since(v.began) < v.page.Timeout*4/5
		if skipped == 0 && isStill() || time.Now().After(limit) && !isAwaited {
			return state, nil
		}
	}
}

// awaitSlowData gives the site most of the page's time to answer the requests for data that are still open. Those that
// it does not answer are long polls, for which the tab's later pages do not wait.
func (v *visit) awaitSlowData(ctx context.Context) error {
	open := v.openData()
	if len(open) == 0 {
		return nil
	}
	for ; len(open) > 0; open = v.openData() {
		if time.Since(v.began) > v.page.Timeout*4/5 {
			v.tab.longPolls = append(v.tab.longPolls, open...)
			return nil
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	_, err := v.settle(ctx)
	return err
}

// openData lists the unanswered requests for data of the page's origin, less the known long polls.
func (v *visit) openData() (urls []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for request := range v.loading {
		url, _, _ := strings.Cut(request.URL, "?")
		if request.Kind == Data && originOf(url) == v.documentOrigin && !slices.Contains(v.tab.longPolls, url) {
			urls = append(urls, url)
		}
	}
	return urls
}

// network gives a count that grows with each request and each answer, and whether none is awaited.
func (v *visit) network() (activity int, isIdle bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.activity, len(v.loading) == 0 && len(v.unfinished) == 0
}

func (v *visit) awaitIdle(ctx context.Context, limit time.Time) error {
	began := time.Now()
	for {
		v.mu.Lock()
		if len(v.loading) == 0 && min(time.Since(v.lastActivity), time.Since(began)) > lostRequestTime {
			clear(v.unfinished)
		}
		v.mu.Unlock()
		if _, isIdle := v.network(); isIdle || time.Now().After(limit) {
			return nil
		}
		select {
		case <-v.changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// expand scrolls and presses for as long as that brings more. It leaves the last part of the time for reading the page.
func (v *visit) expand(ctx context.Context) error {
	if v.page.Scroll == 0 && len(v.page.Click) == 0 {
		return nil
	}
	v.locked(func() { v.navigation = block })
	scrolls, presses := v.page.Scroll, maxPresses
	for (scrolls > 0 || presses > 0) && time.Since(v.began) < v.page.Timeout*3/5 {
		v.locked(func() { clear(v.repeats) })
		var pressed, scrolled bool
		var before int
		err := v.evaluate(ctx, &before, "keepIfFullest")
		if err == nil && presses > 0 {
			err = v.evaluate(ctx, &pressed, "press", append([]string{}, v.page.Click...))
			presses--
		}
		if err == nil && !pressed && scrolls > 0 {
			err = v.evaluate(ctx, &scrolled, "scroll")
			scrolls--
		}
		if err != nil || !pressed && !scrolled {
			return err
		}
		if state, err := v.settle(ctx); err != nil || scrolled && state.Size <= before {
			return err
		}
	}
	return nil
}
