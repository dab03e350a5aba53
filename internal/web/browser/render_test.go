package browser

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
	"github.com/crawlplan/crawlplan/internal/dev/testenv"
)

const moreOnRequest = `let n = 0; const more = async () => { await fetch('/data.txt'); n++; document.querySelector('ul').insertAdjacentHTML('beforeend', '<li style="height:2000px">item' + n) };`

func TestWhatScriptsDraw(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	files := map[string]string{
		"/data.txt": "data", "/module.js": "document.body.append('module')", "/slow.txt": "hang",
		"/worker.js": "fetch('/data.txt').then(r => r.text()).then(postMessage)",
	}
	for name, c := range map[string]struct {
		body, script string
		set          func(*Page)
		want         string
	}{
		"late data":        {body: "Title", script: `setTimeout(async () => { const text = await (await fetch('/data.txt')).text(); setTimeout(say, 3000, text) }, 4000)`, want: "Title data"},
		"a late module":    {body: "Title<p>", script: `setTimeout(() => import('/module.js'), 2000)`, want: "Title module"},
		"debouncing":       {body: "Title", script: `const end = Date.now() + 2000; const wait = () => new Date() < end ? setTimeout(wait, end - Date.now()) : say('done'); wait()`, want: "Title done"},
		"a distant timer":  {body: "Title", script: `setTimeout(() => location = '/logout', 60000); clearTimeout(setTimeout(say, 900, 'cancelled'))`, want: "Title"},
		"a long wait":      {body: "<p>Loading…</p>", script: `setTimeout(() => document.body.innerText = 'done', 14000)`, want: "done"},
		"polling":          {body: "Title", script: `const poll = () => fetch('/data.txt?t=' + Date.now()).then(poll); poll(); new EventSource('/slow.txt')`, want: "Title"},
		"a worker":         {script: `new Worker('/worker.js').onmessage = (e) => say(e.data)`, want: "data"},
		"dialogs":          {script: `alert(1); say(confirm('Delete it?')); say(prompt('Name')); onbeforeunload = (e) => e.preventDefault()`, want: "false null"},
		"the agent":        {body: "<noscript>Turn on scripts</noscript>", script: `say(navigator.userAgent + ' ü')`, want: "tester (crawlplan) ü"},
		"a service worker": {script: `navigator.serviceWorker.register('/worker.js').catch(() => say('refused'))`, want: "refused"},
		"taken names":      {script: `var URL = 'a', Node = 'b', Promise; say(URL + Node)`, want: "ab"},
		"a hash route":     {script: `say(location.hash)`, set: func(p *Page) { p.URL += "#/guide" }, want: "#/guide"},
		"shadow trees": {
			body:   `<x-a><b slot=s>slotted</b>unshown</x-a><div><template shadowrootmode=open>declared</template></div>`,
			script: `document.querySelector('x-a').attachShadow({mode: 'closed'}).innerHTML = 'before <slot name=s></slot> <slot name=t>fallback</slot>'`,
			want:   "before slotted fallback declared",
		},
		"a session": {
			script: `say(document.cookie); say(localStorage.token)`, want: "a=b c",
			set: func(p *Page) {
				p.Cookies, p.Storage.Local = []*http.Cookie{{Name: "a", Value: "b"}}, map[string]string{"token": "c"}
			},
		},
		"wait_for": {
			body: "Title", script: `setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<h1>late</h1>'), 5001)`,
			set: func(p *Page) { p.WaitFor = "h1" }, want: "Title late",
		},
		"endless scrolling": {
			body:   `<ul><li style="height:2000px">item0</ul><hr>`,
			script: moreOnRequest + `new IntersectionObserver(([e]) => e.isIntersecting && more()).observe(document.querySelector('hr'))`,
			set:    func(p *Page) { p.Scroll = 3 }, want: "item0 item1 item2 item3",
		},
		"load more": {
			body: `<ul></ul><button onclick="n < 7 && more()">More</button><a class=away href=/away>Away</a>`, script: moreOnRequest,
			set: func(p *Page) { p.Click = []string{".away", "button"} }, want: "item1 item2 item3 item4 item5 item6 item7 More Away",
		},
		"toggles stay open": {
			body: strings.Repeat(`<p onclick="this.textContent = this.textContent == 'shut' ? 'wide open' : 'shut'">shut</p>`, 2),
			set:  func(p *Page) { p.Click = []string{"p"} }, want: "wide open wide open",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := (&site{files: files}).page(c.body, c.script)
			if c.set != nil {
				c.set(&page)
			}
			result, err := sharedPool.Render(t.Context(), page)
			assert.NoError(t, err)
			assert.Equal(t, c.want, textOf(result.DOM))
		})
	}
}

func TestAPageThatHoldsARequestOpenIsTaken(t *testing.T) {
	needBrowser(t)
	testenv.FullOnly(t)
	t.Parallel()
	page := (&site{files: map[string]string{"/poll": "hang"}}).page("", `say('drawn'); fetch('/poll')`)
	page.Timeout = 30 * time.Second
	result, err := sharedPool.Render(t.Context(), page)
	assert.NoError(t, err)
	assert.Equal(t, "drawn", textOf(result.DOM))
}

func TestSlowDataIsAwaitedByAPageThatShowsText(t *testing.T) {
	needBrowser(t)
	testenv.FullOnly(t)
	t.Parallel()
	slow := &site{files: map[string]string{"/data.txt": "data"}}
	page := slow.page("Title", `fetch('/data.txt').then(r => r.text()).then(t => say(' ' + t))`)
	page.Load = func(ctx context.Context, request Request) *Response {
		_ = sleep(ctx, maxBusyTime+2*time.Second)
		return slow.load(ctx, request)
	}
	result, err := sharedPool.Render(t.Context(), page)
	assert.NoError(t, err)
	assert.Equal(t, "Title data", textOf(result.DOM))
}

func TestTheFilesOfABrowserGoWhenItsOwnerIsKilled(t *testing.T) {
	t.Parallel()
	p := assert.Must(startProcess(script(t, `cat <&3; mkdir -p "$HOME/written-last"`)))
	defer p.kill()
	_, _ = p.commands.Close(), p.lifeline.Close() // as a kill does
	assert.NoError(t, p.sweeper.Wait())
	_, err := os.Stat(p.home)
	assert.Equal(t, true, errors.Is(err, os.ErrNotExist))
}

func TestScriptsThatMoveThePage(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	s := &site{files: map[string]string{"/": "reloaded"}}
	render := func(script string) Result {
		result, err := sharedPool.Render(t.Context(), s.page("Title", script))
		assert.NoError(t, err)
		return result
	}
	assert.Equal(t, Result{Redirect: "http://other.test/#/a"}, render(`location.replace('http://other.test/#/a')`))
	assert.Equal(t, Result{Redirect: "http://localhost/new"}, render(`setTimeout(() => location = '/new', 3000)`))
	assert.Contains(t, string(render(`history.replaceState(null, '', '/docs/start')`).DOM), `<base href="/docs/start">`)
	assert.Equal(t, 0, len(s.asked))
	assert.Equal(t, "reloaded", textOf(render(`document.cookie = 'passed=1'; location.reload()`).DOM))
	assert.Equal(t, "passed=1", s.asked[0].Header.Get("Cookie"))
}

func TestAPageLeavesNothingForTheNext(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	pool := NewPool("", 1, slog.New(slog.DiscardHandler))
	defer pool.Close()
	const plain = `say([document.cookie, localStorage.length, sessionStorage.length, name].join('|'))`
	for _, c := range []struct {
		script, failure string
		timeout         time.Duration
	}{
		{script: `say('a'); const mark = () => { document.cookie = 'a=b'; localStorage.a = sessionStorage.a = name = 'b'; fetch('/late', {keepalive: true}) }; onpagehide = mark`},
		{script: `for (;;);`, failure: "did not finish within render.timeout (1s)", timeout: time.Second},
		{script: `const kept = []; for (;;) kept.push(new Uint8Array(64 << 20).fill(1))`, failure: "limit of 1GiB of memory"},
		{script: `const kept = []; for (;;) kept.push(new Array(1e6).fill(0.5))`, failure: "memory"},
		{script: `say('x'.repeat(2 << 20))`, failure: "the DOM is longer than http.max_body (1MiB)"},
	} {
		s := &site{}
		page := s.page("", c.script)
		if c.timeout > 0 {
			page.Timeout = c.timeout
		}
		_, err := pool.Render(t.Context(), page)
		if failed, ok := errors.AsType[*Failure](err); c.failure == "" || !ok {
			assert.NoError(t, err)
			assert.Equal(t, "", c.failure)
		} else {
			assert.Contains(t, failed.Reason, c.failure)
		}
		next, err := pool.Render(t.Context(), s.page("", plain))
		assert.NoError(t, err)
		assert.Equal(t, "|0|0|", textOf(next.DOM))
		assert.Equal(t, []string(nil), s.urls())
	}

	process, crashing := pool.idle[0].command.Process, (&site{}).page("", `fetch('/now')`)
	crashing.Load = func(context.Context, Request) *Response {
		killGroup(process)
		return nil
	}
	_, err := pool.Render(t.Context(), crashing)
	assert.Equal(t, errCrashed, err)

	_, err = pool.Render(t.Context(), (&site{}).page("after a crash", ""))
	assert.NoError(t, err)
	killGroup(pool.idle[0].command.Process)
	next, err := pool.Render(t.Context(), (&site{}).page("after a death between pages", ""))
	assert.NoError(t, err)
	assert.Equal(t, "after a death between pages", textOf(next.DOM))
}

func TestSubmitFormFillsEachStep(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	s := &site{files: map[string]string{"/session": "ok", "/home": "<script>document.cookie = 'sid=1'</script>Welcome"}}
	page := s.page("", `
		setTimeout(() => document.body.innerHTML = '<input name=user><button onclick="second()">Next</button>', 500);
		function second() {
			const user = document.querySelector('input').value;
			document.body.innerHTML = '<form><input id=password type=password><button>Log in</button></form>';
			document.forms[0].onsubmit = async (event) => {
				event.preventDefault();
				await fetch('http://other.test/' + password.value).catch(() => {});
				await fetch('/session', {method: 'POST', body: user + ':' + password.value});
				localStorage.token = 't';
				location = '/home';
			};
		}`)
	session, err := sharedPool.SubmitForm(t.Context(), page, map[string]string{"user": "bot", "password": "pw"})
	assert.NoError(t, err)
	assert.Equal(t, []string{"http://localhost/home", "http://localhost/session"}, s.urls())
	assert.Equal(t, []string{"bot:pw", "Welcome", "sid=1; Path=/", "t"},
		[]string{string(s.asked[0].Body), textOf(session.DOM), session.Cookies[0].String(), session.Storage.Local["token"]})
}

func TestABrowserThatDoesNotStartSaysWhy(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]string{
		"no-such-browser": "render.browser names no-such-browser",
		script(t, `echo "No usable sandbox!" >&2; echo more >&2`): "does not start: No usable sandbox!",
	} {
		err := NewPool(program, 1, nil).Check(t.Context())
		assert.Equal(t, true, errors.Is(err, ErrUnavailable))
		assert.Contains(t, err.Error(), want)
	}
}
