package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestARepeatCarriesTheSameID(t *testing.T) {
	var got []string
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = append(got, strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Idempotency-Key"),
			r.Header.Get("Authorization"), r.Header.Get("Content-Type"), string(body)}, " "))
		if len(got) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer receiver.Close()
	err := Post(t.Context(), receiver.URL+"/hook/?k=1", map[string]string{"authorization": "key"}, "r1", map[string]string{"id": "r"})
	want := `POST /hook/?k=1 r1 key application/json {"id":"r1","run":"r"}`
	if err != nil || !slices.Equal(got, []string{want, want}) {
		t.Errorf("got %q, %v; want twice %q", got, err, want)
	}
}
