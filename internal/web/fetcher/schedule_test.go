package fetcher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/settings"
)

func TestDelayRunsFromTheEndOfARequest(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["a.test"] = taking(300 * time.Millisecond)
		w.fetch("a.test/1", "b.test/1", "a.test/2", "b.test/2")
		w.wantLog("a.test", "0s a.test/robots.txt", "1s a.test/1", "2.3s a.test/2")
		w.wantLog("b.test", "0s b.test/robots.txt", "1s b.test/1", "2s b.test/2")
	})
}

func TestEachConnectionKeepsTheDelay(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.Connections = 2
		w.routes["a.test/robots.txt"] = taking(100 * time.Millisecond)
		w.routes["a.test"] = taking(200 * time.Millisecond)
		w.fetch(numbered("a.test", 4)...)
		w.wantLog("", "0s a.test/robots.txt", "100ms a.test/0", "1.1s a.test/1", "1.3s a.test/2", "2.3s a.test/3")
	})
}

func TestPaceLastsAcrossFetches(t *testing.T) {
	simulate(t, func(w *web) {
		w.fetch("a.test/1")
		w.fetch("a.test/2")
		var both sync.WaitGroup
		for _, f := range []*Fetcher{w.fetcher(), w.fetcher()} {
			both.Go(func() { fetchAll(w.t, f, w.options, "http://a.test/3?a", "http://a.test/3?b") })
		}
		both.Wait()
		for i, line := range w.log {
			if !strings.HasPrefix(line, fmt.Sprintf("%ds ", i)) || len(w.log) != 7 {
				t.Fatalf("not seven requests, a second apart: %q", w.log)
			}
		}
	})
}

func TestAQueueThatAnotherProcessUsedRestsFirst(t *testing.T) {
	simulate(t, func(w *web) {
		w.options.QueuesIdle = false
		w.routes["a.test/robots.txt"] = text("User-agent: *\nCrawl-delay: 5")
		w.fetch("a.test/1")
		time.Sleep(time.Minute)
		w.fetch("a.test/2")
		w.wantLog("", "1s a.test/robots.txt", "6s a.test/1", "1m11s a.test/2")
	})
}

func TestQueueBy(t *testing.T) {
	urls := []string{"a.x.test/", "A.x.test:81/", "b.x.test/", "y.test/"}
	for by, want := range map[string]time.Duration{"host": 3, "domain": 5, "ip": 7} {
		simulate(t, func(w *web) {
			w.config.QueueBy = by
			w.dns["y.test"] = "127.0.0.9 127.0.0.1"
			w.fetch(urls...)
			if took := time.Since(w.began); took != want*time.Second {
				t.Errorf("by %s took %v: %q", by, took, w.log)
			}
		})
	}
}

func TestSpellingsOfAHostShareAQueue(t *testing.T) {
	f := newFetcher(t, NewHosts(), loopback())
	for _, url := range []string{"http://bücher.test/", "https://B%C3%BCcher.test:8/", "http://xn--bcher-kva.test./?a"} {
		if key := f.QueueKey(t.Context(), url); key != "xn--bcher-kva.test" {
			t.Errorf("%s is queued as %q", url, key)
		}
	}
}

func TestAQueueOfSeveralHostsKeepsItsOrder(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.QueueBy = "domain"
		w.fetch("a.x.test/p1", "b.x.test/p2", "b.x.test/p3", "a.x.test/p4")
		w.wantLog("/p", "1s a.x.test/p1", "3s b.x.test/p2", "4s b.x.test/p3", "5s a.x.test/p4")
	})
}

func TestAHostWithItsOwnPace(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.QueueBy = "domain"
		w.config.Hosts = map[string]settings.Host{"Wiki.x.test": {Delay: new(10 * time.Millisecond)}}
		if queue, delay, connections := Pace(w.config, "https://wiki.x.test/"); queue != "wiki.x.test" || delay != 10*time.Millisecond || connections != 1 {
			t.Errorf("its pace is %s, %v, %d", queue, delay, connections)
		}
		w.fetch("a.x.test/1", "wiki.x.test/1", "wiki.x.test/2")
		w.wantLog("wiki", "0s wiki.x.test/robots.txt", "10ms wiki.x.test/1", "20ms wiki.x.test/2")
		w.wantLog("a.x", "0s a.x.test/robots.txt", "1s a.x.test/1")
	})
}

func TestASlowNameServerHoldsUpNoOtherHost(t *testing.T) {
	simulate(t, func(w *web) {
		w.config.QueueBy = "ip"
		w.hosts.names.ask = func(ctx context.Context, network, host string) ([]netip.Addr, error) {
			if host == "slow.test" {
				time.Sleep(10 * time.Second)
			}
			return w.lookup(ctx, network, host)
		}
		w.fetch("slow.test/p", "a.test/p")
		w.wantLog("/p", "1s a.test/p", "11s slow.test/p")
	})
}

func TestAHandlerDoesNotHoldTheQueue(t *testing.T) {
	simulate(t, func(w *web) {
		err := w.fetcher().fetchAll(w.t.Context(), requests("http://a.test/p1", "http://a.test/p2"), w.options, func(r *Response) error {
			time.Sleep(time.Minute)
			if r.Duration != 0 {
				t.Errorf("the request took %v", r.Duration)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
		w.wantLog("/p", "1s a.test/p1", "2s a.test/p2")
	})
}

func TestWhatTheDeadlineCutsOffGetsNoAnswer(t *testing.T) {
	simulate(t, func(w *web) {
		w.routes["b.test"] = hang
		w.options.Deadline = time.Now().Add(2500 * time.Millisecond)
		if got := w.fetch(append(numbered("a.test", 5), "b.test/")...); len(got) != 2 || !time.Now().Equal(w.options.Deadline) {
			t.Errorf("%d answers after %v", len(got), time.Since(w.began))
		}
		w.options.Deadline = time.Time{}
		w.routes["b.test"] = text("")
		w.fetch("b.test/").want(t, "b.test/", outcomes.Success, "")
	})
}

func TestErrorsEndTheFetch(t *testing.T) {
	failure := errors.New("disk full")
	for _, source := range []string{"handler", "requests", "guard", "context"} {
		simulate(t, func(w *web) {
			ctx, cancel := context.WithCancel(w.t.Context())
			defer cancel()
			want, list, handle := failure, requests(withScheme(numbered("a.test", 9))...), func(*Response) error { return nil }
			switch source {
			case "handler":
				handle = func(*Response) error { return failure }
			case "requests":
				list = func(yield func(Request, error) bool) { yield(Request{}, failure) }
			case "guard":
				w.options.Guard = func() error { return failure }
			case "context":
				want, handle = context.Canceled, func(*Response) error { cancel(); return nil }
			}
			if err := w.fetcher().fetchAll(ctx, list, w.options, handle); !errors.Is(err, want) || len(w.log) > 2 {
				t.Errorf("%s: got %v after %q", source, err, w.log)
			}
			if source == "guard" {
				w.wantLog("")
			}
		})
	}
}

func TestALongQueueSpillsAndStarvesNoOther(t *testing.T) {
	const count = 150_000
	simulate(t, func(w *web) {
		w.routes["a.test/robots.txt"] = func(out http.ResponseWriter, _ *http.Request) {
			time.Sleep(10 * time.Second)
			fmt.Fprint(out, "User-agent: *\nDisallow: /")
		}
		f, padding, answered := w.fetcher(), strings.Repeat("x", 100), 0
		w.options.Threads = 2
		var mu sync.Mutex
		seen := make([]bool, count)
		err := f.fetchAll(w.t.Context(), func(yield func(Request, error) bool) {
			for i := 0; i < count && yield(Request{URL: fmt.Sprintf("http://a.test/%d", i), ETag: padding}, nil); i++ {
			}
			yield(Request{URL: "http://b.test/p"}, nil)
		}, w.options, func(r *Response) error {
			mu.Lock()
			defer mu.Unlock()
			if r.Outcome == outcomes.Success {
				for fetch := range f.fetches {
					if held := fetch.spill.inMemory; held > backlogMemory+2*blockSize || fetch.spill.fileSize == 0 {
						t.Errorf("%d bytes are in memory, and %d on disk", held, fetch.spill.fileSize)
					}
				}
				return nil
			}
			var i int
			if _, err := fmt.Sscanf(r.URL, "http://a.test/%d", &i); err != nil || r.ETag != padding || seen[i] {
				return fmt.Errorf("got %+v", r.Request)
			}
			seen[i] = true
			answered++
			return nil
		})
		if err != nil || answered != count {
			t.Errorf("%d answers, and %v", answered, err)
		}
		w.wantLog("/p", "1s b.test/p")
	})
}

func TestBacklogKeepsOrderAndFields(t *testing.T) {
	var b backlog
	s := spillFile{inMemory: backlogMemory - 3*blockSize}
	defer func() { s.file.discard() }()
	made := func(i int) *job {
		request := Request{URL: fmt.Sprint("u", i), ETag: "e", LastModified: "m", Tag: "\x00\xff", SitemapsOnly: i%2 == 0}
		return &job{Request: request, order: i, earlier: 1, lastStatus: 503, lastReason: "r"}
	}
	for pushed, popped := 0, 0; popped < 5000; popped++ {
		for ; pushed < min(5000, 3*popped+1); pushed++ {
			if err := b.push(made(pushed), &s); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := b.pop(&s); err != nil || !reflect.DeepEqual(got, made(popped)) {
			t.Fatalf("job %d is %+v, %v", popped, got, err)
		}
	}
	if s.fileSize == 0 || b.count != 0 {
		t.Errorf("%d bytes spilled, %d jobs left", s.fileSize, b.count)
	}
}

func TestStatus(t *testing.T) {
	simulate(t, func(w *web) {
		w.options.Threads = 4
		w.routes["a.test"], w.routes["b.test"], w.routes["c.test"] = text("12345"), status(403), taking(time.Second)
		f := w.fetcher()
		seen := make(chan Status, 1)
		time.AfterFunc(1500*time.Millisecond, func() { seen <- f.Status() })
		fetchAll(t, f, w.options, withScheme(append(numbered("a.test", 4), "b.test/1", "b.test/2", "c.test/"))...)
		want := Status{Waiting: 3, Active: 1, Done: 2, Queued: 4, Queues: 2,
			Slowest: []QueueStatus{{"a.test", 3, 3 * time.Second}, {"b.test", 1, time.Second}}}
		if during := <-seen; !reflect.DeepEqual(during, want) {
			t.Errorf("got %+v\nwant %+v", during, want)
		}
		if got, want := f.Status(), (Status{Done: 7}); !reflect.DeepEqual(got, want) {
			t.Errorf("at the end: %+v", got)
		}
	})
}
