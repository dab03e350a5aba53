package service

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestOnlyFailuresThatMayPassAreTriedAgain(t *testing.T) {
	for status, wantTries := range map[int]int{204: 1, 302: 1, 400: 1, 401: 1, 408: 3, 429: 3, 500: 3, 501: 1, 503: 3} {
		tries := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			tries++
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		client, _ := New(server.URL, nil, Patience{Tries: 3, Pause: time.Millisecond})
		_, err := client.Send(t.Context(), Request{Method: http.MethodPost})
		server.Close()
		if tries != wantTries || (err == nil) != (status == 204) || err != nil && Status(err) != status {
			t.Errorf("status %d: %d tries, want %d; error %v", status, tries, wantTries, err)
		}
	}
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	var times []time.Time
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		times = append(times, time.Now())
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	client, _ := New(server.URL, nil, Patience{Tries: 2, Pause: time.Millisecond})
	_, err := client.Send(t.Context(), Request{Method: http.MethodGet})
	if Status(err) != http.StatusTooManyRequests || len(times) != 2 || times[1].Sub(times[0]) < time.Second {
		t.Errorf("tries at %v, error %v", times, err)
	}
}

func TestErrorsShowNoCredential(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	address := strings.Replace(server.URL, "//", "//user:hush@", 1) + "/hush?key=hush"
	client, _ := New(address, nil, Patience{Tries: 1})
	_, refused := client.Send(t.Context(), Request{Method: http.MethodGet})
	server.Close()
	_, unreachable := client.Send(t.Context(), Request{Method: http.MethodGet})
	_, malformed := New("htp://hush", nil, Patience{})
	for _, err := range []error{refused, unreachable, malformed} {
		if err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v", err)
		}
	}
}
