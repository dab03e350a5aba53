package plugins

import (
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

func TestRoutesNamePagesOnlyWhereTheyAreRendered(t *testing.T) {
	host := newTestHost(t)
	filters := []Plugin{regexRules("-#/private", "+.")}
	rendering, plain := Settings{Routes: true, Filters: filters}, Settings{Filters: filters}
	for _, c := range []struct {
		urls      Settings
		url, want string
	}{
		{rendering, "HTTP://A.example:80#/guide", "http://a.example/#/guide"},
		{rendering, "http://a.example/#!/guide?page=2#top", "http://a.example/#!/guide?page=2"},
		{rendering, "http://a.example/#/", "http://a.example/"},
		{rendering, "http://a.example/#top", "http://a.example/"},
		{rendering, "http://a.example/#/private", ""},
		{Settings{Routes: true, Normalizers: []Plugin{{Uses: "ajax"}}}, "http://a.example/#!x", "http://a.example/?_escaped_fragment_=x"},
		{plain, "http://a.example/#/private", "http://a.example/"},
		{Settings{Normalizers: []Plugin{}}, "http://a.example/#/guide", "http://a.example/"},
	} {
		verdict := assert.Must(assert.Must(host.Host.Chain(t.Context(), c.urls)).Decide(t.Context(), []string{c.url}, Normalize|Filter))[0]
		if !verdict.Accepted {
			verdict.URL = ""
		}
		assert.Equal(t, c.want, verdict.URL)
	}
}
